//! Every entry of awkward.fut.
#![forbid(unsafe_code)]

use awkward::futhark::{
    BranchFields, BufferFields, CellFields, ColdHotFields, ColumnsFields, ForestFields, ParticleFields, f16,
};
use awkward::*;

type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

#[test]
fn names_of_entries_and_inputs() -> Outcome {
    let ctx = Context::new()?;
    assert_eq!([ctx.step_prime(0)?, ctx.op_plus_plus_plus(1, 2)?, ctx._hidden(0)?, ctx.trailing_(0)?], [1, 4, 2, 3]);
    assert_eq!([ctx.to_upper(0)?, ctx.to_upper_3(0)?, ctx.to_upper_2(0)?], [4, 5, 6]);
    assert_eq!([ctx.new_(1, 2, 3)?, ctx.async_(1, 2, 3)?, ctx.sync_(1, 2, 3)?], [123; 3]);
    assert_eq!([ctx.free(0)?, ctx.constructor(0)?, ctx.unused(0)?], [7, 8, 9]);
    assert_eq!(ctx.patterns((1, 2.5), 0, 0, XY { x: 3, y: 4 })?, 15);
    assert_eq!([ctx.same_name(1, 2)?, ctx.point_free(&[1, 2, 3])?], [12, 6]);
    Ok(())
}

#[test]
fn constants_and_unit() -> Outcome {
    let ctx = Context::new()?;
    assert_eq!((ctx.constant()?, ctx.constant_pair()?), (42, (1, true)));
    assert_eq!(ctx.consume(ctx.constant_table()?)?.to_vec()?, [-1, 3, 5, 7]);
    assert_eq!(ctx.constant_table()?.to_vec()?, [2, 3, 5, 7]);
    assert_eq!([ctx.no_output(1), ctx.empty_record(()), ctx.unit_alias(())], [Ok(()), Ok(()), Ok(())]);
    assert_eq!((ctx.unit_input(())?, ctx.unit_in_outputs(3)?), (10, (3, ())));
    assert_eq!((ctx.units(5)?.shape(), ctx.count_units(ctx.units(5)?)?, ctx.count_units(&[(); 3])?), ([5], 5, 3));
    assert_eq!(ctx.unit_field(WithUnit { n: 1, nil: () })?, WithUnit { n: 1, nil: () });
    for value in [UnitPayload::Nil(()), UnitPayload::N(2)] {
        assert_eq!(ctx.unit_variant(value)?, value);
    }
    assert_eq!(ctx.unit_column(&[((), 1), ((), 2)])?, 2);
    Ok(())
}

#[test]
fn names_of_types_fields_and_variants() -> Outcome {
    let ctx = Context::new()?;
    let (primed, cased) = (StatePrime { pos: 1, pos_prime: 2 }, Context_ { a_b: 1, a_b_2: 2 });
    assert_eq!((ctx.primed(primed)?, ctx.case_fields(cased)?), (primed, cased));
    let keywords = Self_ { class: 1, ctx: 2, fn_: 3, free: 4, int: 5, new: 6, self_: 7, struct_: 8 };
    assert_eq!(ctx.keyword_fields(keywords)?, keywords);
    for value in [Reserved::None, Reserved::Self_(1), Reserved::New, Reserved::None_2, Reserved::Variant(0.5)] {
        assert_eq!(ctx.keyword_variants(value)?, value);
    }
    assert_eq!(ctx.module_paths(GeoT { x: 2.0 }, GeoInnerT { y: 3 })?, GeoInnerT { y: 5 });
    Ok(())
}

#[test]
fn aliases_sealed_types_and_equal_structures() -> Outcome {
    let ctx = Context::new()?;
    let (index, vector) = ctx.aliases(1, &[2.0])?;
    assert_eq!((index, vector.to_vec()?, ctx.named_tuple(1)?), (1, vec![2.0], (1, 0.5)));
    assert_eq!(ctx.nested_outputs(2)?, ((2, 1.5), 2, A { a: 2 }));
    assert_eq!((ctx.sealed_scalar(1)?, ctx.sealed_array(&[2])?.to_vec()?), (1, vec![2]));
    assert_eq!(ctx.sealed_record(3)?, SealedRecord { secret: 3 });
    let position: Position = ctx.named_point(ctx.inferred_point(2.0)?)?;
    assert_eq!((position, ctx.inline_record(position)?), (Point { x: 2.0, y: 2.0 }, 4.0));
    assert_eq!(
        [ctx.inline_sum(LeftRight::Left(1))?, ctx.inline_sum(LeftRight::Right)?],
        [LeftRight::Left(1), LeftRight::Right]
    );
    Ok(())
}

#[test]
fn type_and_size_parameters() -> Outcome {
    let ctx = Context::new()?;
    let both = BothI32Bool { fst: (7, true), snd: (8, false) };
    assert_eq!(ctx.applied(OptionI32::Some(1), OptionOptionU8::Some(NoneSome::Some(200)), both)?, OptionI32::Some(1));
    assert_eq!(ctx.applied(OptionI32::None, OptionOptionU8::Some(NoneSome::None), both)?, OptionI32::Some(7));
    let some = OptionF32ArrayVariant::Some(Array::from_slice(&ctx, [2], &[1.0, 2.0])?);
    assert_eq!(ctx.option_array(OptionF32Array::new(&ctx, some)?)?, 3.0);
    assert_eq!(ctx.option_array(OptionF32Array::new(&ctx, OptionF32ArrayVariant::None)?)?, 0.0);
    let columns: HiddenSize = ctx.existential(Columns::new(&ctx, ColumnsFields { a: &[1, 2, 3], b: &[4, 5, 6] })?)?;
    assert_eq!([ctx.dot(&columns)?, ctx.dot3(&columns)?, ctx.size_expression(&[1], &[2, 3])?], [32, 32, 6]);
    assert!(matches!(ctx.dot3(Columns::new(&ctx, ColumnsFields { a: &[1], b: &[2] })?), Err(Error::Program(_))));
    assert!(matches!(ctx.dot(Columns::new(&ctx, ColumnsFields { a: &[1], b: &[2, 3] })?), Err(Error::Program(_))));
    assert!(matches!(ctx.size_expression(&[1], &[2]), Err(Error::Program(_))));
    Ok(())
}

#[test]
fn tuples_and_numeric_fields() -> Outcome {
    let ctx = Context::new()?;
    for flag in [false, true] {
        assert_eq!(ctx.every_scalar((1, 2, 3, 4, 5, 6, 7, 8, f16::ONE, 1.0, 1.0, flag))?, flag);
    }
    assert_eq!(ctx.numeric_fields(Type0210A { _0: 1, _2: 2, _10: 3, a: 4 }, Type0 { _0: 5 })?, 35);
    let (one, sums) = ctx.halves(f16::ONE, &[f16::from_f32(0.5)])?;
    assert_eq!((one, sums.to_vec()?), (f16::ONE, vec![f16::from_f32(1.5)]));
    assert_eq!(ctx.rank4(([2, 1, 3, 1], &[0; 6][..]), &[true; 3])?, (2, 3));
    Ok(())
}

#[test]
fn sums() -> Outcome {
    let ctx = Context::new()?;
    assert_eq!(ctx.one_variant(Single::Only(1, 0.5), SingleEmpty::Only)?, Single::Only(1, 0.5));
    for colour in [Colour::Red, Colour::Green, Colour::Blue] {
        assert_eq!(ctx.enum_(colour)?, colour);
    }
    let point = Point { x: 1.0, y: 2.0 };
    for value in [Nested::At(point), Nested::Colours(Colour::Red, Colour::Green), Nested::Tuple((1, 2)), Nested::Void] {
        assert_eq!(ctx.nested_sum(value)?, value);
    }
    let through = |variant| ctx.shared_slots(Signs::new(&ctx, variant)?)?.unpack();
    assert!(matches!(through(SignsVariant::Byte(200))?, SignsVariant::Byte(200)));
    assert!(matches!(through(SignsVariant::Sbyte(-3))?, SignsVariant::Sbyte(-3)));
    let unsigned = through(SignsVariant::Uints(Array::from_slice(&ctx, [2], &[1, u32::MAX])?))?;
    assert!(matches!(unsigned, SignsVariant::Uints(it) if it.to_vec()? == [1, u32::MAX]));
    let signed = through(SignsVariant::Ints(Array::from_slice(&ctx, [1], &[-1])?))?;
    assert!(matches!(signed, SignsVariant::Ints(it) if it.to_vec()? == [-1]));
    Ok(())
}

#[test]
fn a_sum_keeps_the_sizes_of_its_unused_variants() -> Outcome {
    let ctx = Context::new()?;
    let restored = Fixed::from_bytes(&ctx, &ctx.make_fixed(4)?.to_bytes()?)?;
    assert!(matches!(ctx.fixed_size(restored)?.unpack()?, FixedVariant::Scalar(4)));
    let triple = Fixed::new(&ctx, FixedVariant::Triple(Array::from_slice(&ctx, [3], &[1, 2, 3])?))?;
    assert!(matches!(ctx.fixed_size(triple)?.unpack()?, FixedVariant::Triple(it) if it.to_vec()? == [1, 2, 3]));
    let refusal = ctx.fixed_size(Fixed::new(&ctx, FixedVariant::Scalar(4))?).unwrap_err();
    assert!(refusal.to_string().contains("unused variants"));
    Ok(())
}

#[test]
fn arrays_of_records_and_sums() -> Outcome {
    let ctx = Context::new()?;
    let particles = ctx.record_array(&[
        Particle::new(&ctx, ParticleFields { mass: 1.0, vel: &[2.0, 3.0] })?,
        Particle::new(&ctx, ParticleFields { mass: 4.0, vel: &[5.0, 6.0] })?,
    ])?;
    assert_eq!(
        (particles.vel()?.to_vec()?, particles.get([1])?.vel()?.to_vec()?),
        (vec![2.0, 3.0, 5.0, 6.0], vec![5.0, 6.0])
    );
    assert_eq!(ctx.tuple_array(I32F32Array::new(&ctx, &[1, 2], &[0.5, 1.5])?)?.to_vec()?, [(1, 0.5), (2, 1.5)]);
    assert!(matches!(I32F32Array::new(&ctx, &[1, 2], &[0.5]), Err(Error::Argument(it)) if it.contains("column")));
    assert_eq!(ctx.sum_array(2)?.to_vec()?, [Colour::Green; 2]);
    assert_eq!(ctx.record_grid(2)?.get([1, 0])?, Cell { age: 10, alive: false });
    assert_eq!(ctx.sum_grid(2)?.to_vec()?, [Tile::Floor, Tile::Wall(1), Tile::Wall(0), Tile::Floor]);
    assert_eq!(ctx.array_alias(Series::new(&ctx, &[1.0, 2.0])?)?.get([1])?.t, 2.0);
    let cells = CellArray2::new(&ctx, CellFields { age: ([2, 1], &[7, 8][..]), alive: ([2, 1], &[true, false][..]) })?;
    assert_eq!(cells.get([1, 0])?, Cell { age: 8, alive: false });
    // The name of this element is left to inference: upstream loses `reading`, and the bundled compiler keeps it.
    assert_eq!(ctx.array_of_alias(([3, 0], &[][..]))?, 3);

    let branch = |colour, id| {
        Branch::new(
            &ctx,
            BranchFields { colour, leaves: &[Leaf { id }, Leaf { id: id + 1 }], origin: Point { x: 1.0, y: 2.0 } },
        )
    };
    let forest =
        Forest::new(&ctx, ForestFields { branches: &[branch(Colour::Red, 1)?, branch(Colour::Blue, 3)?], year: 1999 })?;
    let forest = Forest::from_bytes(&ctx, &ctx.record_of_arrays(forest)?.to_bytes()?)?;
    let branches = forest.branches()?;
    assert_eq!((forest.year()?, branches.colour()?.to_vec()?), (1999, vec![Colour::Red, Colour::Blue]));
    assert_eq!(branches.get([1])?.leaves()?.to_vec()?, [Leaf { id: 3 }, Leaf { id: 4 }]);
    Ok(())
}

#[test]
fn consumption_and_aliasing() -> Outcome {
    let ctx = Context::new()?;
    let xs = ctx.identity(&[1, 2, 3])?;
    let (first, second) = ctx.twice(ctx.identity(&[1, 2, 3])?)?;
    assert_eq!((ctx.consume(first)?.to_vec()?, second.to_vec()?), (vec![-1, 2, 3], vec![1, 2, 3]));
    assert_eq!(ctx.consume_record(Buffer::new(&ctx, BufferFields { data: &xs, tag: 0 })?)?.to_vec()?, [-1, 2, 3]);
    assert_eq!(ctx.consume_field(ColdHot::new(&ctx, ColdHotFields { cold: &xs, hot: &xs })?)?.to_vec()?, [-1, 2, 3]);
    assert_eq!(ctx.consume_and_read(xs.clone(), &xs)?.to_vec()?, [4, 4, 4]);
    assert_eq!(xs.to_vec()?, [1, 2, 3]);
    let (first, second) = ctx.twice(xs)?;
    assert_eq!(ctx.consume_and_read(first, second)?.to_vec()?, [4, 4, 4]);
    Ok(())
}
