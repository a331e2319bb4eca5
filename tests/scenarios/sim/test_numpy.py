"""An `Array` does what a read-only NumPy array with the same elements does."""

import operator
import warnings

import numpy as np
import pandas as pd
import pytest
import sim

BINARY = [
    *[operator.add, operator.sub, operator.mul, operator.matmul, operator.truediv, operator.floordiv, operator.mod],
    *[operator.pow, operator.lshift, operator.rshift, operator.and_, operator.or_, operator.xor, divmod],
    *[operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge, operator.contains],
]
IN_PLACE = [getattr(operator, f"i{name}") for name in ["add", "sub", "mul", "matmul", "truediv", "floordiv", "mod"]]
IN_PLACE += [getattr(operator, f"i{name}") for name in ["pow", "lshift", "rshift", "and", "or", "xor"]]
ARGUMENTS = {
    **dict.fromkeys(["argpartition", "repeat", "searchsorted", "take", "clip", "dot"], (1,)),
    **dict.fromkeys(["astype", "getfield", "view"], (np.uint8,)),
    **{
        "choose": ([7, 8, 9, 6],),
        "compress": ([True],),
        "reshape": (-1, 1),
        "swapaxes": (0, -1),
        "to_device": ("cpu",),
    },
}
WRITERS = {"fill": (1,), "partition": (0,), "put": (0, 1), "resize": (1, 3), "setfield": (1, np.int8), "sort": ()}


@pytest.fixture(params=["f32", "i32", "bool", "matrix", "one", "empty"])
def xs(request):
    return {
        "f32": lambda: sim.scale(1, [3, 1, 2]),
        "i32": lambda: sim.Array([3, 0, 2], np.int32),
        "bool": lambda: sim.positive([1, 0, 1]),
        "matrix": lambda: sim.grid(3, 3),
        "one": lambda: sim.Array([0], np.int64),
        "empty": lambda: sim.scale(1, []),
    }[request.param]()


def outcome(function, *arguments):
    """The type and text of a result, or the type of an error."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return type(result := function(*arguments)), repr(result)
        except (TypeError, ValueError, IndexError) as error:
            return type(error)


def assert_alike(function, xs):
    assert outcome(function, xs) == outcome(function, np.asarray(xs))


@pytest.mark.parametrize("function", BINARY)
def test_operators_on_either_side(xs, function):
    masked = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    for other in [2, 0.5, True, np.float16(2), [1, 2, 3], np.array([1, 2, 3], np.int8), masked, None]:
        assert_alike(lambda it, other=other: function(it, other), xs)
        if function is not operator.contains:
            assert_alike(lambda it, other=other: function(other, it), xs)
    assert_alike(lambda it: function(it, it), xs)


def test_beside_a_pandas_series():
    xs, series = sim.scale(1, [3, 1, 2]), pd.Series([1.0, 2, 3], index=[7, 8, 9])
    for function in [operator.sub, operator.lt, operator.eq]:
        assert_alike(lambda it, function=function: (function(it, series), function(series, it)), xs)
    series += xs
    mask = sim.positive([1, 0, 1])
    assert series[mask].to_dict() == series.iloc[mask].to_dict() == series.to_frame()[mask][0].to_dict() == {7: 4, 9: 5}
    assert (pd.Series([5, 6, 7]) & sim.Array([3, 3, 3], np.int64)).tolist() == [1, 2, 3]


def test_conversions_and_unary_operators(xs):
    for function in [bool, int, float, complex, hash, abs, operator.neg, operator.pos, operator.invert, operator.index]:
        assert_alike(function, xs)


def test_ufuncs_and_functions(xs):
    functions = [np.sqrt, np.add.reduce, np.isnan, np.sum, np.mean, np.sort, np.argsort, np.unique, np.size, np.cumsum]
    functions += [np.flip, np.squeeze, np.transpose, np.median, np.linalg.norm, np.flatnonzero, np.zeros_like, np.round]
    for function in [*functions, lambda it: np.concatenate([it, it]), lambda it: np.where(it, it, -1)]:
        assert_alike(function, xs)


def test_as_an_index_or_a_mask(xs):
    table, xs = np.arange(12).reshape(3, 4), xs if xs.size else sim.Array([], np.int64)
    for function in [lambda it: table[it], lambda it: table[0, it], lambda it: table[it == 2], lambda it: it[it > 1]]:
        assert_alike(function, xs)
    assert sim.scale(1, [4, 5, 6])[sim.positive([1, 0, 1])].tolist() == [4, 6]


def test_every_method_and_attribute(xs, tmp_path):
    view = np.asarray(xs)
    assert {name for name in dir(view) if not name.startswith("_")} <= set(dir(xs))
    untold = {"base", "ctypes", "data", "flat", "dump", "tofile", *WRITERS}
    for name in {name for name in dir(view) if not name.startswith("_")} - untold:
        is_method = callable(getattr(np.ndarray, name))
        assert_alike(
            operator.methodcaller(name, *ARGUMENTS.get(name, ())) if is_method else operator.attrgetter(name), xs
        )
    xs.tofile(tmp_path / "elements")
    assert (tmp_path / "elements").read_bytes() == xs.data.tobytes() == xs.flat[:].tobytes() == view.tobytes()
    assert xs.sum(axis=0, keepdims=True).tolist() == view.sum(axis=0, keepdims=True).tolist()


def test_nothing_writes_to_it():
    xs = sim.Array([3, 1, 2], np.int32)
    writers = [operator.methodcaller(name, *arguments) for name, arguments in WRITERS.items()]
    writers += [lambda it, function=function: function(it, 1) for function in IN_PLACE]
    writers += [lambda it: it.byteswap(True), lambda it: it.setflags(write=True), lambda it: operator.setitem(it, 0, 9)]
    writers += [lambda it: np.add(it, 1, out=it), lambda it: np.add.at(it, [0], 1), lambda it: np.copyto(it, 0)]
    writers += [lambda it: it.cumsum(out=it), lambda it: it.T.fill(0), lambda it: np.put(it, 0, 1)]
    for write in writers:
        with pytest.raises((TypeError, ValueError)):
            write(xs)
    total = xs.copy()
    total += xs
    assert (xs.tolist(), total.tolist()) == ([3, 1, 2], [6, 2, 4])


def test_a_consumed_array_is_not_read():
    xs = sim.scale(1, [1, 2])
    row = xs.reshape(1, 2)
    assert sim.poke(xs, 0, 9)[0] == 9 and row.tolist() == [[1, 2]]
    for use in [bool, np.sqrt, lambda it: it == 1, lambda it: np.ones(2) + it, lambda it: it.T, lambda it: it.size]:
        with pytest.raises(sim.ConsumedError):
            use(xs)
