"""A program's names may be those of Python's builtins and of our own members."""

import inspect
import pickle

import pythonic


def test_entries():
    context = pythonic.Context()
    assert (pythonic.globals(), pythonic.futhark_(), context.close_(), context.mro()) == (1, 2, 3, 4)
    assert context.abc(self=1, futhark_=2) == (1, 2)
    assert list(inspect.signature(context.abc).parameters) == ["self", "futhark_"]
    assert pythonic.futhark.backend == "multicore"


def test_fields():
    plain = pythonic.Plain(cls=1, float=2, int=3, mro=4, np=5, self=6, typing=True)
    assert pythonic.int(plain) == pickle.loads(pickle.dumps(plain)) == plain
    held = pythonic.bool(pythonic.Held(cls=1, context_=2, property=[3], self=4, to_bytes_=5, tuple=(6, 7)))
    held = pythonic.Held.from_bytes(held.to_bytes())
    assert (held.cls, held.context_, held.property[0], held.self, held.to_bytes_) == (1, 2, 3, 4, 5)
    assert (held.tuple, held.context) == ((6, 7), pythonic.futhark.default_context())


def test_columns():
    rows = pythonic.list(2)
    assert (rows.shape, rows.shape_[0, 1], rows.set_[1, 0], rows[1, 1].shape) == ((2, 2), 1, 1, 1)
    assert rows.set((0, 0), {"set": 1, "shape": 2, "list": 3})[0, 0] == pythonic.Row(set=1, shape=2, list=3)


def test_variants():
    assert pythonic.builtins(pythonic.Kind.Kind(1)) == pythonic.Kind.Kind(1)
    assert pythonic.dataclasses(pythonic.Holder.Holder([1]))._0.tolist() == [1]
    assert isinstance(pythonic.dataclasses(pythonic.Holder.Context()), pythonic.Holder.Context)
