"""Arrays of records, to and from pandas, NumPy and Arrow."""

import gc
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sim
from sim.futhark import to_arrow, to_pandas

ROWS = [{"mass": at + 1.0, "pos": {"x": float(at), "y": 0.0}} for at in range(5)]
POSITION = pa.struct([("x", pa.float32()), ("y", pa.float32())])
SCHEMA = pa.schema([("mass", pa.float32()), ("pos", POSITION)])
TABLE = pa.Table.from_pylist(ROWS, SCHEMA)


class Stream:
    """A table of another library, which has only Arrow's C interface."""

    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def test_records_go_out_as_a_data_frame_of_their_own():
    particles = sim.spawn(2)
    frame = to_pandas(particles)
    expected = pd.DataFrame({"mass": [1, 2], "pos.x": [0, 1], "pos.y": [0, 0]}, dtype=np.float32)
    pd.testing.assert_frame_equal(frame, expected)
    frame.loc[0, "mass"] = 9
    assert (particles[0].mass, sim.total_mass(frame)) == (1, 11)


def test_records_go_out_as_a_structured_array():
    records = np.asarray(sim.spawn(2))
    assert records.dtype == np.dtype([("mass", "f4"), ("pos", [("x", "f4"), ("y", "f4")])])
    assert records.tolist() == [(1, (0, 0)), (2, (1, 0))]
    assert sim.heavier(records[1]) == sim.Particle(mass=4, pos=sim.Vec2(x=1, y=0))
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(sim.spawn(2), copy=False)


def test_records_go_out_as_an_arrow_table_that_outlives_them():
    particles = sim.spawn(5)
    tables = [to_arrow(particles), pa.table(particles)]
    particles.set(0, ROWS[4])
    del particles
    gc.collect()
    sim.spawn(5).set(0, ROWS[3])
    assert tables == [TABLE, TABLE]


def test_arrow_columns_go_out_without_a_copy():
    particles = sim.spawn(5)
    assert to_arrow(particles)["mass"].chunk(0).buffers()[1].address == np.asarray(particles.mass).ctypes.data


@pytest.mark.parametrize("convert", [to_pandas, to_arrow, np.asarray])
@pytest.mark.parametrize("count", [0, 1, 5])
def test_records_come_back_as_they_left(convert, count):
    particles = sim.spawn(count)
    assert list(sim.ParticleArray(convert(particles))) == list(particles)
    assert list(sim.ParticleArray(convert(particles)[1:4])) == list(particles)[1:4]


@pytest.mark.parametrize(
    "spell",
    [
        lambda table: table,
        lambda table: table.flatten(),
        lambda table: table.select(["pos", "mass"]),
        lambda table: table.combine_chunks().to_batches()[0],
        lambda table: table.to_struct_array(),
        lambda table: table.to_reader(),
        lambda table: table.to_pandas(),
        lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
        lambda table: table.flatten().to_pandas().astype("Float32"),
        lambda table: table.flatten().to_pandas().astype("category"),
        lambda table: table.set_column(0, "mass", table["mass"].cast(pa.int64()).dictionary_encode()),
        lambda table: {"mass": table["mass"], "pos": table["pos"]},
        Stream,
    ],
)
def test_every_spelling_of_a_table_goes_in_whole_sliced_and_in_chunks(spell):
    particles = list(sim.spawn(5))
    chunks = pa.concat_tables([TABLE.slice(3), TABLE.slice(0, 0), TABLE.slice(1, 2)])
    for table, expected in [(TABLE, particles), (TABLE[2:4], particles[2:4]), (chunks, particles[3:] + particles[1:3])]:
        assert list(sim.ParticleArray(spell(table))) == expected


@pytest.mark.parametrize(
    "table",
    [
        SCHEMA.empty_table(),
        pa.Table.from_batches([], SCHEMA),
        pa.table({"mass": [], "pos": []}),
        pd.DataFrame(columns=["mass", "pos.x", "pos.y"]),
    ],
)
def test_an_empty_table_goes_in(table):
    assert len(sim.ParticleArray(table)) == 0


@pytest.mark.parametrize(
    ("row", "place"),
    [
        ({"mass": None, "pos": {"x": 0, "y": 0}}, "particles.mass"),
        ({"mass": 1, "pos": None}, "particles.pos"),
        ({"mass": 1, "pos": {"x": 0, "y": None}}, "particles.pos.y"),
    ],
)
def test_a_null_is_refused_with_its_column_and_row(row, place):
    table = pa.concat_tables([TABLE, pa.Table.from_pylist([ROWS[0], row], SCHEMA)])
    for given in [table[2:], Stream(table[2:]), table[2:].to_pandas(types_mapper=pd.ArrowDtype)]:
        with pytest.raises(ValueError, match=f"`{place}`: there is a null in row 4"):
            sim.total_mass(given)
    assert sim.total_mass(table[:6]) == 16


def test_the_nulls_of_pandas_and_numpy_are_refused_too():
    frame = pd.DataFrame({"mass": [1, 2], "pos.x": [0, 0], "pos.y": [0, 0]})
    for dtype in ["Int64", "Float32", "category"]:
        with pytest.raises(ValueError, match="`particles.mass`: there is a null in row 1"):
            sim.total_mass(frame.assign(mass=pd.Series([1, None], dtype=dtype)))
    with pytest.raises(TypeError, match=r"`particles.mass\[1\]`: expected a value of type f32, not NoneType"):
        sim.total_mass(frame.assign(mass=pd.Series([1, None], dtype=object)))
    masked = np.ma.array(np.asarray(sim.spawn(2)))
    masked["mass"][1] = np.ma.masked
    with pytest.raises(ValueError, match="`particles.mass`: it has masked elements, the first in row 1"):
        sim.total_mass(masked)
    assert np.isnan(sim.total_mass(frame.assign(mass=[1, np.nan])))


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "category", "int64[pyarrow]"])
def test_a_null_is_refused_in_a_frame_that_stands_for_a_matrix(dtype):
    frame = pd.DataFrame({"a": [np.nan, 1, 2], "b": pd.Series([1, 2, None], dtype=dtype)})
    with pytest.raises(ValueError, match="`rows`: there is a null in row 2"):
        sim.row_sums(frame)
    np.testing.assert_equal(sim.row_sums(frame[:2]).tolist(), [np.nan, 3])


def test_each_chunk_may_have_a_dictionary_of_its_own():
    def chunk(first):
        unused_null = pa.array([*range(first, first + 100), None])
        return pa.DictionaryArray.from_arrays(pa.array(range(100), pa.int8()), unused_null)

    mass = pa.chunked_array([chunk(0), chunk(100)])
    assert sim.identity(mass).tolist() == list(range(200))
    assert sim.total_mass(pa.table({"mass": mass, "pos.x": mass, "pos.y": np.zeros(200)})) == sum(range(200))


def test_the_constructor_of_arrays_reads_a_stream_once():
    class Once:
        def __init__(self, *chunks):
            self.chunks = iter(chunks)

        def __arrow_c_stream__(self, requested_schema=None):
            return pa.chunked_array(list(self.chunks), pa.int32()).__arrow_c_stream__(requested_schema)

    assert sim.Array(Once([1, 2], [3])).tolist() == [1, 2, 3]


def test_the_constructor_of_arrays_looks_inside_objects():
    assert sim.Array(pd.DataFrame({"a": [1, 2], "b": [0.5, 1]})).tolist() == [[1, 0.5], [2, 1]]
    assert sim.Array(pd.Series([np.ones(2), np.zeros(2)]), np.float64).tolist() == [[1, 1], [0, 0]]
    with pytest.raises(ValueError, match="9007199254740993 is not a value of type f64"):
        sim.Array(pd.DataFrame({"a": [2**53 + 1], "b": [0.5]}))


def test_an_arrow_array_is_an_array():
    assert sim.total(pa.array([9, 1, 2])[1:]) == sim.total(pa.chunked_array([[1], [2]])) == 3
    assert sim.row_sums(pa.array([[1, 2], [3, 4]])).tolist() == [3, 7]
    for nullable in [pa.array([1, None]), pa.chunked_array([[1.0], [None]]), pd.array([1, None])]:
        with pytest.raises(ValueError, match="`xs`: there is a null in row 1"):
            sim.identity(nullable)


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        (TABLE.drop_columns("pos"), TypeError, "the field 'pos' is missing"),
        (TABLE.append_column("name", [["a"] * 5]), TypeError, "there is no field 'name'"),
        (TABLE.append_column("mass", TABLE["mass"]), ValueError, "'mass' overlaps"),
        (TABLE.set_column(0, "mass", [["a"] * 5]), TypeError, "`particles.mass`: .* not Arrow's string"),
        (TABLE.set_column(0, "mass", pa.array([[]] * 5, pa.map_(pa.int8(), pa.int8()))), TypeError, "not Arrow's map"),
        (TABLE.set_column(0, "mass", [[2**24 + 1] * 5]), ValueError, r"`particles.mass`: 16777217 at index \[0\]"),
        (TABLE.set_column(1, "pos", TABLE["mass"]), TypeError, "`particles.pos`: expected a table or structs"),
    ],
)
def test_a_bad_table_is_refused(table, error, message):
    with pytest.raises(error, match=message):
        sim.total_mass(table)


@pytest.mark.parametrize("convert", [to_pandas, to_arrow])
def test_only_records_are_a_table(convert):
    with pytest.raises(TypeError, match="expected an array of records or tuples, not ForceArray"):
        convert(sim.forces(1))


def test_arrow_reads_an_array_without_a_copy_and_keeps_it_unchanged():
    xs = sim.scale(1, [1, 2])
    exported = pa.array(xs)
    assert exported.buffers()[1].address == xs.ctypes.data
    assert (sim.poke(xs, 0, 9)[0], exported.to_pylist()) == (9, [1, 2])


def test_an_array_is_updated_in_place_once_arrow_has_let_go_of_it():
    xs = sim.scale(1, [1, 2])
    address, exported, unread = xs.ctypes.data, pa.array(xs), xs.__arrow_c_array__()
    del exported, unread
    assert sim.poke(xs, 0, 9).ctypes.data == address


def test_an_array_goes_to_arrow_with_no_pyarrow(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert [repr(it).split('"')[1] for it in sim.grid(2, 2).__arrow_c_array__()] == ["arrow_schema", "arrow_array"]
