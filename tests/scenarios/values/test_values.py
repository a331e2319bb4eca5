"""The kinds of value that sim.fut leaves out."""

import math
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import values
from values import Figure, Maybe, Point
from values.futhark import to_arrow, to_pandas

INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
FLOATS = [np.float16, np.float32, np.float64]
LOWEST = (*(np.iinfo(ty).min for ty in INTEGERS), *(float(np.finfo(ty).min) for ty in FLOATS), False)
HIGHEST = (*(np.iinfo(ty).max for ty in INTEGERS), *(float(np.finfo(ty).max) for ty in FLOATS), True)
FIGURES = [Figure.Blank(), Figure.Circle(Point(x=1, y=2), 3), Figure.Label(200, False)]


def with_item(items, at, item):
    return (*items[:at], item, *items[at + 1 :])


@pytest.mark.parametrize("scalars", [LOWEST, HIGHEST])
def test_every_scalar_keeps_its_extremes(scalars):
    result = values.same_scalars(scalars)
    assert (result, [type(it) for it in result]) == (scalars, [int] * 8 + [float] * 3 + [bool])
    as_numpy = [ty(it) for ty, it in zip([*INTEGERS, *FLOATS, np.bool], scalars, strict=True)]
    assert values.same_scalars(as_numpy) == scalars


@pytest.mark.parametrize("at", range(8))
def test_an_integer_just_out_of_range_is_refused(at):
    for integer in [LOWEST[at] - 1, HIGHEST[at] + 1]:
        with pytest.raises(OverflowError, match=rf"`s\[{at}\]`: {integer} is not"):
            values.same_scalars(with_item(LOWEST, at, integer))


def test_floats_round_but_not_to_infinity():
    result = values.same_scalars((*LOWEST[:8], 0.1, -math.inf, math.nan, True))
    assert (result[8], result[9], math.isnan(result[10])) == (float(np.float16(0.1)), -math.inf, True)
    with pytest.raises(OverflowError, match="f16"):
        values.same_scalars(with_item(LOWEST, 8, 1e5))


@pytest.mark.parametrize("spell", [lambda items, ty: items, np.array, lambda *it: pa.array(np.array(*it))])
def test_arrays_of_every_scalar(spell):
    types = [*INTEGERS, *FLOATS, np.bool]
    arrays = values.reverse_arrays(
        [spell([low, high], ty) for low, high, ty in zip(LOWEST, HIGHEST, types, strict=True)]
    )
    assert [array.dtype for array in arrays] == types
    assert [tuple(array) for array in arrays] == list(zip(HIGHEST, LOWEST, strict=True))
    assert [np.asarray(array).dtype.type for array in arrays] == types
    assert [pickle.loads(pickle.dumps(array)).dtype for array in arrays] == types


def test_higher_ranks():
    cube = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    for given in [cube, cube.tolist(), list(cube), [cube[0], cube[1].tolist()]]:
        assert np.array_equal(values.turn_cube(given), cube.transpose(1, 0, 2))
    assert (values.turn_cube([]).shape, values.turn_cube([[], []]).shape) == ((0, 0, 0), (0, 2, 0))


def test_a_bool_that_is_neither_0_nor_1_is_true():
    assert values.count_true(np.array([0, 1, 2, 255], np.uint8).view(bool)) == 3


def test_arrays_of_sums():
    assert values.weights(FIGURES).tolist() == [0, 123, -200]
    assert list(values.reverse_figures(values.FigureArray(FIGURES))) == FIGURES[::-1]
    assert (len(values.reverse_figures([])), Figure.Blank() in values.FigureArray(FIGURES)) == (0, True)
    turned = values.turn_figures([FIGURES, FIGURES[::-1]])
    assert (turned.shape, turned[0, -1], turned[2]) == ((3, 2), FIGURES[2], [FIGURES[2], FIGURES[0]])
    assert list(pickle.loads(pickle.dumps(turned))) == list(turned)
    with pytest.raises(ValueError, match=r"`fs\[1\]`: it has length 1"):
        values.turn_figures([FIGURES, FIGURES[:1]])
    with pytest.raises(IndexError, match="2 indices"):
        turned[0, 0, 0]


def test_set_consumes_the_array_and_changes_nothing_else():
    corners = values.corners()
    xs = corners.x
    changed = corners.set(-1, Point(x=5, y=6))
    assert (list(changed), xs.tolist(), values.corners()[1]) == (
        [Point(x=0, y=0), Point(x=5, y=6)],
        [0, 1],
        Point(x=1, y=2),
    )
    with pytest.raises(values.ConsumedError):
        corners[0]
    assert list(values.FigureArray(FIGURES).set(0, FIGURES[2])) == [FIGURES[2], *FIGURES[1:]]


def test_a_refused_set_keeps_the_array():
    points = values.mirror([Point(x=1, y=2)])
    with pytest.raises(IndexError):
        points.set(1, Point(x=0, y=0))
    with pytest.raises(TypeError, match="`element`"):
        points.set(0, None)
    assert repr(points) == "PointArray([Point(x=2.0, y=1.0)])"


def test_unequal_columns_are_refused_before_anything_is_consumed():
    xs = values.Array([1], np.float32)
    with pytest.raises(ValueError, match="`ps`: the column `x` has shape"):
        values.add_xs(xs, {"x": [2], "y": []})
    assert values.add_xs(xs, {"x": [2], "y": [0]}).tolist() == [3]


def test_a_call_that_is_refused_for_its_sizes_consumes_nothing():
    xs = values.Array([1], np.float32)
    with pytest.raises(values.ProgramError, match="invalid sizes"):
        values.add_xs(xs, values.corners())
    assert values.add_xs(xs, [Point(x=2, y=0)]).tolist() == [3]

    def series():
        return values.Series(id=0, samples=[1, 2])

    samples, row = values.Array([1.0, 2.0]), series()
    for arguments in [
        (series(), Maybe.Some([5, 6]), values.SeriesArray([series()])),
        ({"id": 0, "samples": samples}, Maybe.None_(), [row, row]),
    ]:
        before = repr(arguments)
        with pytest.raises(values.ProgramError, match="invalid sizes"):
            values.shift(*arguments, [7, 8, 9])
        assert repr(arguments) == before
        # Once the entry has begun, it may have written to them.
        with pytest.raises(values.ProgramError, match="by"):
            values.shift(*arguments, [-7, 8])
        assert repr(arguments).count("consumed") == 3 + isinstance(arguments[2], list)


def test_arrays_of_records_with_arrays_inside():
    rows = [values.Series(id=1, samples=[1, 2]), {"id": 2, "samples": np.array([3.0, 4.0])}]
    assert values.series_sums(rows).tolist() == [4, 9]
    array = values.SeriesArray({"id": [1, 2], "samples": [[1, 2], [3, 4]]})
    assert (array.shape, array.samples.shape, array[1].samples.tolist()) == ((2,), (2, 2), [3, 4])
    with pytest.raises(ValueError, match="rows"):
        values.series_sums([rows[0], {"id": 2, "samples": [1]}])


def test_an_element_of_another_shape_is_refused_before_the_array_is_consumed():
    array = values.SeriesArray({"id": [1, 2], "samples": [[1, 2], [3, 4]]})
    with pytest.raises(ValueError, match="`element`"):
        array.set(0, {"id": 5, "samples": [6]})
    assert array.set(0, {"id": 5, "samples": [6, 7]}).samples.tolist() == [[6, 7], [3, 4]]


@pytest.mark.parametrize("convert", [to_pandas, to_arrow, np.asarray])
@pytest.mark.parametrize("shape", [(3, 2), (3, 0), (0, 0)])
def test_a_field_that_is_an_array_goes_out_and_in(convert, shape):
    samples = np.arange(math.prod(shape), dtype=np.float64).reshape(shape)
    table = convert(values.SeriesArray({"id": range(len(samples)), "samples": samples}))
    assert np.array_equal(values.SeriesArray(table).samples, samples)
    assert values.SeriesArray(table[1:]).samples.tolist() == samples[1:].tolist()


def test_a_field_that_is_an_array_takes_each_library_s_own_form():
    array = values.SeriesArray({"id": [1], "samples": [[2, 3]]})
    assert np.asarray(array).dtype == np.dtype([("id", "u4"), ("samples", "f8", (2,))])
    assert to_arrow(array).schema == pa.schema([("id", pa.uint32()), ("samples", pa.list_(pa.float64(), 2))])
    assert to_pandas(array)["samples"][0].tolist() == [2, 3]


@pytest.mark.parametrize("lists", [pa.list_, pa.large_list, pa.list_view])
def test_arrow_lists_go_in_if_they_are_regular(lists):
    def sums(*samples):
        table = pa.table({"id": range(len(samples)), "samples": pa.array(samples, lists(pa.float64()))})
        return values.series_sums(table[1:]).tolist()

    assert (sums([None], [1, 2], [3, 4]), sums([1])) == ([4, 9], [])
    for last, fault in [([3], "row 1 has a list of length 1"), (None, "null in row 1"), ([3, None], "null in row 1")]:
        with pytest.raises(ValueError, match=f"`rows.samples`: .*{fault}"):
            sums([], [1, 2], last)


def test_ragged_lists_in_a_data_frame_are_refused():
    with pytest.raises(ValueError, match=r"`rows.samples\[1\]`: it has length 1"):
        values.series_sums(pd.DataFrame({"id": [1, 2], "samples": [[1, 2], [3]]}))


def test_the_unused_variants_of_a_sum_have_sizes():
    assert values.or_else(Maybe.None_(), [1, 2]).tolist() == [1, 2]
    assert values.or_else(Maybe.Some([3, 4]), [1, 2]).tolist() == [3, 4]
    assert values.size_of(pickle.loads(pickle.dumps(values.none(5)))) == 5
    assert values.or_zeros([Maybe.None_(), Maybe.Some([1, 2])]).tolist() == [[0, 0], [1, 2]]


def test_arrays_of_unit():
    counted = values.marks(3)
    assert (list(counted.marks), values.count_marks(counted)) == ([(), (), ()], 6)
    assert values.count_marks({"marks": [(), ()], "total": 10}) == 12


@pytest.mark.parametrize("ty", [*INTEGERS, *FLOATS, np.bool])
@pytest.mark.parametrize("length", [0, 11])
def test_an_array_keeps_its_type_in_arrow(ty, length):
    elements = (np.arange(length) % 3).astype(ty)
    exported = pa.array(values.Array(elements))
    exported.validate(full=True)
    assert exported.equals(pa.array(elements))


@pytest.mark.parametrize("shape", [(2, 3, 4), (0, 3, 4), (2, 0, 4), (2, 3, 0)])
def test_inner_dimensions_are_arrows_lists_of_a_fixed_size(shape):
    cube = np.arange(math.prod(shape), dtype=np.int16).reshape(shape)
    exported = pa.array(values.Array(cube))
    exported.validate(full=True)
    assert (exported.type, exported.to_pylist()) == (pa.list_(pa.list_(pa.int16(), shape[2]), shape[1]), cube.tolist())


def test_an_array_goes_to_arrow_in_a_type_that_is_asked_for():
    assert pa.array(values.Array([1, 2], np.float32), pa.int8()).equals(pa.array([1, 2], pa.int8()))
    assert pa.table({"x": values.Array([0.5], np.float32)}, pa.schema({"x": pa.float64()}))["x"].type == pa.float64()
    with pytest.raises(ValueError, match="truncated"):
        pa.array(values.Array([0.5], np.float32), pa.int8())
    with pytest.raises(ValueError, match="mask"):
        pa.array(values.Array([0.5], np.float32), mask=np.array([True]))


def test_an_array_of_records_is_one_of_arrows_structs():
    exported = pa.array(values.corners())
    assert exported.type == pa.struct({"x": pa.float32(), "y": pa.float32()})
    assert exported.to_pylist() == [{"x": 0, "y": 0}, {"x": 1, "y": 2}]
