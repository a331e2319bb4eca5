"""Every entry of awkward.fut, under its Python name."""

import inspect
import re
from pathlib import Path

import awkward as a
import numpy as np
import pytest


def test_this_file_calls_every_entry():
    called = set(re.findall(r"\ba\.(\w+)\(", Path(__file__).read_text()))
    entries = re.findall(r"^entry ", Path(__file__).with_name("awkward.fut").read_text(), re.MULTILINE)
    assert len(a.futhark.tuning_params) == len(entries)
    assert set(a.futhark.tuning_params) - called == set()


def test_entry_names():
    assert (a.step_prime(x_prime=1), a.op_plus_plus_plus(1, 2), a._hidden(1), a.trailing_(1)) == (2, 4, 3, 4)
    assert (a.to_upper(0), a.to_upper_3(0), a.to_upper_2(0)) == (4, 5, 6)
    assert a.new(self=1, ctx=2, out0=3) == a.Context().new(self=1, ctx=2, out0=3) == 123
    assert a.async_(lambda_=1, fn=2, function=3) == a.sync_(crate=1, none=2, arguments=3) == 123
    assert (a.free(0), a.constructor(0)) == (7, 8)


def test_input_names():
    assert a.patterns((1, 2.0), 0, 0, {"x": 3, "y": 4}) == 15
    assert (a.same_name(1, 2), list(inspect.signature(a.same_name).parameters)) == (12, ["x", "x_2"])
    assert (a.point_free(arg0=[1, 2]), a.unused(_x=0)) == (3, 9)


def test_constants_and_unit():
    assert (a.constant(), a.constant_pair(), a.constant_table().tolist()) == (42, (1, True), [2, 3, 5, 7])
    assert (a.no_output(1), a.unit_input(()), a.unit_in_outputs(1), a.empty_record(())) == ((), 10, (1, ()), ())
    assert (list(a.units(2)), a.count_units(a.units(3)), a.count_units([()])) == ([(), ()], 3, 1)
    assert (a.unit_alias(()), a.unit_field({"nil": (), "n": 1})) == ((), a.WithUnit(nil=(), n=1))
    assert a.unit_variant(a.UnitPayload.Nil(())) == a.UnitPayload.Nil(())


def test_type_field_and_variant_names():
    assert a.primed({"pos'": 1, "pos": 2}) == a.primed({"pos_prime": 1, "pos": 2}) == a.StatePrime(pos_prime=1, pos=2)
    record = a.Self(class_=1, ctx=2, fn=3, free=4, int=5, new=6, self=7, struct=8)
    assert a.keyword_fields(record) == record
    assert a.case_fields({"aB": 1, "a_b": 2}) == a.Context_(a_b_2=1, a_b=2)
    variants = [a.Reserved.None_(), a.Reserved.Self(1), a.Reserved.New(), a.Reserved.None_2(), a.Reserved.Variant(2)]
    assert [a.keyword_variants(it) for it in variants] == variants
    assert len(set(variants)) == 5
    assert a.module_paths(a.GeoT(x=1), a.GeoInnerT(y=2)) == a.GeoInnerT(y=3)
    with pytest.raises(TypeError, match="given twice"):
        a.primed({"pos'": 1, "pos_prime": 1, "pos": 2})


def test_aliases_and_sealed_types():
    index, vector = a.aliases(1, [2])
    assert (index, vector.tolist(), a.named_tuple(1)) == (1, [2], (1, 0.5))
    pair, same, record = a.nested_outputs(1)
    assert (pair, same, record.a) == ((1, 1.5), 1, 1)
    assert (a.sealed_scalar(1), a.sealed_array([1]).tolist(), a.sealed_record(1).secret) == (1, [1], 1)


def test_one_structure_is_one_class():
    assert a.Position is a.Point
    assert a.named_point(a.inferred_point(1)) == a.Point(x=1, y=1)
    assert a.inline_record(a.Point(x=1, y=2)) == 3
    assert a.inline_sum(a.LeftRight.Left(1)) == a.LeftRight.Left(1)


def test_type_and_size_parameters():
    both, inner = {"fst": (5, True), "snd": (6, False)}, a.NoneSome.Some(1)
    assert a.applied(a.OptionI32.Some(1), a.OptionOptionU8.Some(inner), both) == a.OptionI32.Some(1)
    assert a.applied(a.OptionI32.Some(1), a.OptionOptionU8.None_(), both) == a.OptionI32.Some(5)
    assert (a.option_array(a.OptionF32Array.Some([1, 2])), a.option_array(a.OptionF32Array.None_())) == (3, 0)
    columns = a.existential({"a": [1, 2, 3], "b": [4, 5, 6]})
    assert (a.dot(columns), a.dot3(columns), a.size_expression([1], [2, 3])) == (32, 32, 6)
    with pytest.raises(a.ProgramError, match="size"):
        a.dot3({"a": [1], "b": [1]})


def test_tuples_and_numeric_fields():
    assert a.every_scalar((*range(11), True)) is True
    assert a.numeric_fields({"0": 1, "2": 2, "10": 3, "a": 4}, a.Type0(_0=5)) == 35
    half, halves = a.halves(0.5, [1, 2])
    assert (half, halves.tolist(), halves.dtype) == (0.5, [1.5, 2.5], np.float16)
    assert a.rank4(np.zeros((2, 1, 0, 3), np.uint8), [True]) == (2, 1)


def test_sums():
    assert a.one_variant(a.Single.Only(1, 2), a.SingleEmpty.Only()) == a.Single.Only(1, 2)
    assert a.enum(a.Colour.Blue()) == a.Colour.Blue() != a.Colour.Red()
    assert a.shared_slots(a.Signs.Uints([2**32 - 1]))._0.tolist() == [2**32 - 1]
    assert a.shared_slots(a.Signs.Ints([-1]))._0.tolist() == [-1]
    assert (a.shared_slots(a.Signs.Byte(255))._0, a.shared_slots(a.Signs.Sbyte(-1))._0) == (255, -1)
    red, blue = a.Colour.Red(), a.Colour.Blue()
    nested = [a.Nested.At(a.Point(x=1, y=2)), a.Nested.Colours(red, blue), a.Nested.Tuple((1, 2)), a.Nested.Void()]
    assert [a.nested_sum(it) for it in nested] == nested
    assert (a.fixed_size(a.make_fixed(4))._0, a.fixed_size(a.Fixed.Triple([1, 2, 3]))._0[2]) == (4, 3)
    with pytest.raises(a.ProgramError, match="have an entry build it"):
        a.fixed_size(a.Fixed.Scalar(1))


def test_arrays_of_records_and_sums():
    particles = a.record_array([{"mass": 1, "vel": [2, 3]}])
    assert (particles.vel.tolist(), particles[0].vel.tolist(), particles[0].mass) == ([[2, 3]], [2, 3], 1)
    pairs = a.tuple_array([(1, 2), (3, 4)])
    assert (list(pairs), pairs._1.tolist()) == ([(1, 2), (3, 4)], [2, 4])
    assert list(a.tuple_array({"0": [1], "_1": [2]})) == [(1, 2)]
    assert (a.unit_column([((), 1), ((), 2)]), list(a.sum_array(2))) == (2, [a.Colour.Green()] * 2)

    branch = {"colour": a.Colour.Red(), "leaves": [a.Leaf(1), a.Leaf(2)], "origin": a.Point(x=3, y=4)}
    forest = a.record_of_arrays({"branches": [branch], "year": 5})
    assert (forest.year, forest.branches.leaves.id.tolist(), forest.branches.colour[0]) == (5, [[1, 2]], a.Colour.Red())
    assert (forest.branches[0].leaves[1], forest.branches[0].origin) == (a.Leaf(2), a.Point(x=3, y=4))


def test_tables_of_awkward_records():
    branch = {"colour": a.Colour.Red(), "leaves": [a.Leaf(1), a.Leaf(2)], "origin": a.Point(x=3, y=4)}
    branches = a.record_of_arrays({"branches": [branch] * 2, "year": 5}).branches
    frame, records = a.futhark.to_pandas(branches), np.asarray(branches)
    assert list(frame) == ["colour", "leaves.id", "origin.x", "origin.y"]
    assert (records["colour"][1], records["leaves"]["id"].tolist()) == (a.Colour.Red(), [[1, 2], [1, 2]])
    for table in [frame, records]:
        assert repr(type(branches)(table)) == repr(branches)
    with pytest.raises(TypeError, match="the column `colour` .* no form in Arrow"):
        a.futhark.to_arrow(branches)

    pairs = a.futhark.to_arrow(a.tuple_array([(1, 2)]))
    assert (pairs.to_pydict(), list(a.tuple_array(pairs))) == ({"0": [1], "1": [2]}, [(1, 2)])
    cells = np.asarray(a.record_grid(2))
    assert (cells.shape, cells[1, 1].tolist()) == ((2, 2), (11, True))
    with pytest.raises(ValueError, match="one dimension"):
        a.futhark.to_pandas(a.record_grid(2))


def test_grids():
    cells, tiles = a.record_grid(2), a.sum_grid(2)
    assert (cells.age.tolist(), cells[1, 1]) == ([[0, 1], [10, 11]], a.Cell(alive=True, age=11))
    assert list(tiles) == [[a.Tile.Floor(), a.Tile.Wall(1)], [a.Tile.Wall(0), a.Tile.Floor()]]
    assert repr(tiles) == "TileArray2([[Tile.Floor(), Tile.Wall(1)], [Tile.Wall(0), Tile.Floor()]])"
    assert repr(a.sum_grid(0)) == "TileArray2([], shape=(0, 0))"
    assert a.array_alias({"t": [1, 2]})[1].t == 2
    assert a.array_of_alias([[{"v": 1}], [{"v": 2}], [{"v": 3}]]) == 3


def test_consumption_and_aliasing():
    first, second = a.twice(a.identity([1, 2]))
    assert (a.consume(first).tolist(), second.tolist()) == ([-1, 2], [1, 2])
    assert (a.consume(a.constant_table())[0], a.constant_table()[0]) == (-1, 2)

    buffer = a.Buffer(data=second, tag=0)
    assert (a.consume_record(buffer).tolist(), second.tolist()) == ([-1, 2], [1, 2])
    with pytest.raises(a.ConsumedError):
        a.consume_record(buffer)

    shared = np.array([1, 2, 3], np.int32)
    assert a.consume_field({"hot": shared, "cold": shared}).tolist() == [-1, 2, 3]
    assert a.consume_and_read(shared, shared).tolist() == [4, 4, 4]
    same = a.identity(shared)
    assert (a.consume_and_read(same, same).tolist(), shared.tolist()) == ([4, 4, 4], [1, 2, 3])
