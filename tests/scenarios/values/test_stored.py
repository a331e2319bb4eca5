"""The kept samples are what Python stores, and open whole. The other languages are held to the same bytes."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import values
from values import Cell, Figure, Maybe, Point

LINES = Path(os.environ["STORED_SAMPLES"]).read_text().splitlines()[1:]
SAMPLES = {name: bytes.fromhex(text) for name, text in map(str.split, LINES)}

POINTS = [Point(x=0, y=0), Point(x=1, y=2)]
FIGURES = [Figure.Blank(), Figure.Circle(Point(x=1, y=2), 3), Figure.Label(200, False), Figure.Blank()]


def reopened(name: str, value: Any) -> Any:
    """Check that `value` is stored as the sample, and give what the sample opens as."""
    opened = type(value).from_bytes(SAMPLES[name])
    assert value.to_bytes() == opened.to_bytes() == SAMPLES[name]
    return opened


def arrays_of_scalars() -> dict[str, np.ndarray]:
    arrays = {"bool": np.array([False, True])}
    for dtype in map(np.dtype, ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]):
        elements = [-0.5, math.inf] if dtype.kind == "f" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
        arrays[f"{dtype.kind}{8 * dtype.itemsize}"] = np.array(elements, dtype)
    return arrays | {"cube": np.array([[[1, 2]], [[3, 4]]], np.int16), "empty-cube": np.zeros((2, 0, 5), np.int16)}


@pytest.mark.parametrize(("name", "array"), arrays_of_scalars().items())
def test_samples_of_arrays_of_scalars(name: str, array: np.ndarray) -> None:
    np.testing.assert_array_equal(np.asarray(reopened(name, values.Array(array))), array, strict=True)


def test_samples_of_records_and_sums() -> None:
    assert list(reopened("points", values.corners())) == POINTS
    assert list(reopened("figures", values.FigureArray(FIGURES))) == FIGURES
    assert list(reopened("figure-grid", values.FigureArray2([FIGURES[:2], FIGURES[2:]]))) == [FIGURES[:2], FIGURES[2:]]

    rows = [values.Series(id=7, samples=[0.5, 0.25]), values.Series(id=8, samples=[1, 2])]
    series, stacked = reopened("series", rows[0]), reopened("series-array", values.SeriesArray(rows))
    assert (series.id, series.samples.tolist()) == (7, [0.5, 0.25])
    assert (stacked.id.tolist(), stacked.samples.tolist()) == ([7, 8], [[0.5, 0.25], [1, 2]])

    assert reopened("some", Maybe.Some([1, 2]))._0.tolist() == [1, 2]
    assert values.size_of(reopened("padded-none", values.none(30_000))) == 30_000
    none, some = reopened("maybes", values.MaybeArray([Maybe.None_(), Maybe.Some([1, 2])]))
    assert (type(none), some._0.tolist()) == (Maybe.None_, [1, 2])

    assert list(reopened("units", values.marks(3).marks)) == [(), (), ()]
    counted = reopened("counted", values.marks(3))
    assert (len(counted.marks), counted.total) == (3, 3)


def test_the_sample_with_each_kind_inside_another() -> None:
    cells = [
        Cell.Path(POINTS, (-3, True)),
        Cell.Empty(),
        Cell.Inner(Maybe.Some([5]), FIGURES[1]),
        Cell.Wide([[6], [7]]),
    ]
    extras = [values.Mixed(_0=-1, _2=0.5, _10=True, z=2, a_prime=at, a_b=3, ab=()) for at in range(4)]
    board = reopened("board", values.Board(cells=cells, extras=extras, title=Maybe.Some([9])))
    path, empty, inner, wide = board.cells
    assert (list(path._0), path._1, type(empty), wide._0.tolist()) == (POINTS, (-3, True), Cell.Empty, [[6], [7]])
    assert (inner._0._0.tolist(), inner._1, board.title._0.tolist()) == ([5], FIGURES[1], [9])
    assert (list(board.extras), values.board_sum(board)) == (extras, 160)
