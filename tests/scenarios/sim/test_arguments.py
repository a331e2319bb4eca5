"""What goes in as an argument, and what is refused."""

import array
import collections
import decimal
import functools
import inspect
import pickle
import pydoc
import resource
import types
import weakref

import numpy as np
import pandas as pd
import pytest
import sim


class OnlyDLPack:
    def __init__(self, elements):
        self.__dlpack__, self.__dlpack_device__ = elements.__dlpack__, elements.__dlpack_device__


class Three:
    def __index__(self):
        return 3


def misaligned():
    return np.frombuffer(b"\0" + np.array([1, 2], np.int32).tobytes(), np.int32, offset=1)


@pytest.mark.parametrize(
    "xs",
    [
        (1, 2),
        [1.0, np.int8(2)],
        [Three()],
        range(3),
        b"\1\2",
        bytearray(b"\1\2"),
        array.array("i", [1, 2]),
        memoryview(array.array("q", [1, 2])),
        collections.deque([1, 2]),
        misaligned(),
        np.array([2, 1], np.int32)[::-1],
        np.broadcast_to(np.int32(1), 3),
        np.array([1, 2], np.longlong),
        np.array([1, 2], np.ulonglong),
        np.array([1, 2], ">i4"),
        pickle.loads(pickle.dumps(np.array([1, 2], np.int32))),
        np.array([1, 2], np.longdouble),
        np.array([1, 2], object),
        np.ma.array([1, 2], mask=False),
        pd.Series([1, 2]),
        OnlyDLPack(np.array([1, 2], np.int32)),
    ],
)
def test_anything_like_an_array_goes_in(xs):
    assert sim.total(xs) == 3


def test_empty_arrays_go_in():
    assert sim.total([]) == sim.total(np.array([])) == sim.total(np.array([], object)) == 0
    assert (sim.row_sums([]).shape, sim.row_sums([[], []]).tolist()) == ((0,), [0, 0])


def test_an_array_of_another_type_is_converted():
    assert sim.total(sim.scale(2, [1, 2])) == 6


def test_an_array_of_the_right_type_goes_in_without_a_copy():
    def peak_kib():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    xs = np.ones(1 << 26, np.int32)
    before = peak_kib()
    for given in [xs, memoryview(xs), OnlyDLPack(xs), pd.Series(xs, copy=False)]:
        assert sim.total(given) == len(xs)
    assert peak_kib() - before < xs.nbytes // 1024 // 4


@pytest.mark.parametrize(
    ("xs", "error", "message"),
    [
        ([1, 0.5], ValueError, r"`xs\[1\]`: 0.5 is not a value of type i32"),
        ([2**31], OverflowError, r"`xs\[0\]`: 2147483648"),
        ([10**5000], OverflowError, "too large"),
        ([True], TypeError, "True is not"),
        ([None], TypeError, "expected a value of type i32, not NoneType"),
        ([[1]], TypeError, "not list"),
        ([np.ma.masked], ValueError, "masked"),
        (np.array([1, np.nan]), ValueError, r"`xs`: NaN at index \[1\]"),
        (np.array([True]), ValueError, "`xs`"),
        (np.array([1j]), TypeError, "complex128"),
        (np.array(["1"]), TypeError, "`xs`"),
        (np.array([1], "datetime64[s]"), TypeError, "datetime64"),
        (np.array(1, np.int32), ValueError, "rank 1"),
        (np.ma.array([1, 2], mask=[False, True]), ValueError, "`xs`: it has masked"),
        (np.array([1], np.longdouble) + np.finfo(np.longdouble).eps, ValueError, "`xs`"),
        (1, TypeError, r"expected an array of type \[\]i32, not int"),
        ({1}, TypeError, "not set"),
        ({0: 1}, TypeError, "not dict"),
    ],
    ids=lambda it: type(it).__name__,
)
def test_a_bad_array_is_refused_with_its_place(xs, error, message):
    with pytest.raises(error, match=message):
        sim.total(xs)


def test_a_large_integer_beside_a_float_is_not_rounded():
    with pytest.raises(ValueError, match=r"`rows\[0\]\[0\]`: 9007199254740993"):
        sim.row_sums([[2**53 + 1, 0.5]])
    with pytest.raises(sim.ProgramError, match="9007199254740993"):
        sim.gather([1], [2**53 + 1, 0.0])


@pytest.mark.parametrize("second", [[3], np.ones(3)])
def test_ragged_rows_are_refused(second):
    with pytest.raises(ValueError, match=r"`rows\[1\]`: it has length ., but the first row has length 2"):
        sim.row_sums([[1, 2], second])


def test_a_list_may_change_while_it_is_read():
    class Clearing:
        def __index__(self):
            xs.clear()
            return 1

    xs = [Clearing(), 2, 3]
    assert sim.total(xs) == 6


def test_the_callers_own_exception_comes_through():
    class Failing:
        def __array__(self, dtype=None, copy=None):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        sim.total(Failing())


@pytest.mark.parametrize("a", [3, 3.0, np.uint64(3), np.float16(3), np.longdouble(3), np.array(3), Three()])
def test_anything_like_a_number_goes_in(a):
    assert sim.add(a, 1) == 4


@pytest.mark.parametrize(
    "a", ["1", None, True, np.True_, 1j, decimal.Decimal(1), [1], np.array([1]), sim.Vec2(x=1, y=2)]
)
def test_anything_else_is_not_a_number(a):
    with pytest.raises(TypeError, match="argument `a`"):
        sim.add(a, 1)


@pytest.mark.parametrize(
    ("particle", "message"),
    [
        ({"mass": 1}, "`p`: the field 'pos' is missing; the fields are mass, pos"),
        ({"mass": 1, "pos": {"x": 1, "y": 2, "z": 3}}, "`p.pos`: there is no field 'z'"),
        (sim.Particle(mass=1, pos=sim.Vec2(x="1", y=2)), "`p.pos.x`: expected a value of type f32, not str"),
        (sim.Vec2(x=1, y=2), "expected sim.Particle or a dict, not sim.Vec2"),
        (sim.Force.Calm(), "not sim.Force.Calm"),
    ],
)
def test_a_bad_record_is_refused_with_its_place(particle, message):
    with pytest.raises(TypeError, match=message):
        sim.heavier(particle)


def test_tables_go_in_as_arrays_of_records():
    frame = pd.DataFrame({"mass": [1.5, 2], "pos.x": [3, 4], "pos.y": [5, 6]})
    assert sim.ParticleArray(frame)[1] == sim.Particle(mass=2, pos=sim.Vec2(x=4, y=6))
    assert sim.total_mass({"mass": [1, 2], "pos": pd.DataFrame({"x": [0, 0], "y": [0, 0]})}) == 3
    assert sim.total_mass(pd.DataFrame({"mass": [1], "pos": [sim.Vec2(x=0, y=0)]})) == 1
    assert sim.total_mass(np.array([(7, (0, 0))], [("mass", "f4"), ("pos", [("x", "f4"), ("y", "f4")])])) == 7
    with pytest.raises(ValueError, match="`particles`: the column 'pos' overlaps"):
        sim.total_mass(frame.assign(pos=0))
    with pytest.raises(ValueError, match="`particles`: the column `mass` has shape"):
        sim.total_mass({"mass": [1], "pos": {"x": [], "y": []}})
    with pytest.raises(TypeError, match=r"expected an array of type \[\]particle, not str"):
        sim.total_mass("mass")


def test_a_refused_call_consumes_nothing():
    xs = sim.scale(1, [1, 2])
    with pytest.raises(TypeError, match="`value`"):
        sim.poke(xs, 0, None)
    assert sim.poke(xs, 0, 5).tolist() == [5, 2]
    with pytest.raises(sim.ConsumedError, match="argument `xs`"):
        sim.poke(xs, 0, 5)


@pytest.mark.parametrize("owner", [sim, sim.Context()], ids=["module", "context"])
def test_entries_behave_as_python_functions(owner):
    assert (owner.add(b=1, a=2), owner.add.__name__, str(inspect.signature(owner.add))) == (3, "add", "(a, b)")
    assert owner.add.__doc__.endswith("Futhark: entry add (a: i32) (b: i32) : i32")
    assert "add(a, b)" in pydoc.plain(pydoc.render_doc(owner.add))
    for args, kwargs, message in [
        ((1,), {}, r"add\(\) is missing a value for 'b'"),
        ((1, 2, 3), {}, "3 positional arguments, but takes 2"),
        ((1, 2), {"a": 1}, "multiple values for argument 'a'"),
        ((1, 2), {"c": 1}, "unexpected keyword argument 'c'"),
    ]:
        with pytest.raises(TypeError, match=message):
            owner.add(*args, **kwargs)


def test_entries_take_every_form_of_call():
    context = sim.Context()
    for add in [sim.add, sim.add.__call__, context.add, functools.partial(sim.Context.add, context)]:
        assert add(*[1, 2]) == add(1, **{"b": 2}) == functools.partial(add, b=2)(1) == 3
    assert (weakref.ref(sim.add)(), repr(sim.add)) == (sim.add, "<entry add (a: i32) (b: i32) : i32>")
    assert sim.norm(v=types.MappingProxyType({"x": 3, "y": 4})) == 5
    with pytest.raises(TypeError, match="expected sim.Context"):
        sim.Context.add(a=context, b=1)
    with pytest.raises(TypeError, match="cannot create"):
        type(sim.add)()


def test_entries_and_errors_pickle_by_name():
    for thing in [sim.add, sim.Context.add, sim.ProgramError]:
        assert pickle.loads(pickle.dumps(thing)) is thing
    error = pickle.loads(pickle.dumps(sim.ConsumedError("gone")))
    assert (type(error), error.args) == (sim.ConsumedError, ("gone",))
    with pytest.raises(TypeError, match="belong to one process"):
        pickle.dumps(sim.Context().add)
    for arguments in [(), (1, 2, 3)]:
        with pytest.raises(TypeError, match="expected sim.Context"):
            sim.Context.add(*arguments)


def test_pandas_data_loses_no_value_on_its_way_through_numpy():
    assert sim.row_sums(pd.DataFrame({"a": [2], "b": [0.5]})).tolist() == [2.5]
    assert sim.total(pd.Series([1, 2], dtype="Int64")) == 3
    with pytest.raises((ValueError, OverflowError), match="rows"):
        sim.row_sums(pd.DataFrame({"a": [2**53 + 1], "b": [0.0]}))
    with pytest.raises(ValueError, match="`xs`: there is a null in row 1"):
        sim.identity(pd.Series([1, None], dtype="Int64"))


def test_a_handle_that_is_converted_still_chooses_the_context():
    context = sim.Context()
    assert sim.scale(2, context.row_sums([[1, 2]])).context == context
