//! Every kind of value, in and out.
#![forbid(unsafe_code)]

use values::futhark::{CountedFields, SeriesFields, f16};
use values::*;

type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

const FIGURES: [Figure; 4] =
    [Figure::Blank, Figure::Circle(Point { x: 1.0, y: 2.0 }, 3.0), Figure::Label(200, true), Figure::Label(7, false)];

fn some(ctx: &Context, elements: &[i32]) -> Result<Maybe> {
    Maybe::new(ctx, MaybeVariant::Some(Array::from_slice(ctx, [elements.len()], elements)?))
}

#[test]
fn every_scalar_keeps_its_extremes() -> Outcome {
    let ctx = Context::new()?;
    let low = (i8::MIN, i16::MIN, i32::MIN, i64::MIN, 0, 0, 0, 0, f16::MIN, f32::MIN, f64::NEG_INFINITY, false);
    let high = (
        i8::MAX,
        i16::MAX,
        i32::MAX,
        i64::MAX,
        u8::MAX,
        u16::MAX,
        u32::MAX,
        u64::MAX,
        f16::MAX,
        f32::MAX,
        f64::MAX,
        true,
    );
    assert_eq!((ctx.same_scalars(low)?, ctx.same_scalars(high)?), (low, high));
    macro_rules! reversed {
        ($($at:tt)*) => {
            let arrays = ctx.reverse_arrays(($(&[low.$at, high.$at],)*))?;
            $(assert_eq!(arrays.$at.to_vec()?, [high.$at, low.$at]);)*
        };
    }
    reversed!(0 1 2 3 4 5 6 7 8 9 10 11);
    Ok(())
}

#[test]
fn arrays_of_higher_rank() -> Outcome {
    let ctx = Context::new()?;
    let turned = ctx.turn_cube(([2, 3, 1], &[1, 2, 3, 4, 5, 6][..]))?;
    assert_eq!((turned.shape(), turned.to_vec()?), ([3, 2, 1], vec![1, 4, 2, 5, 3, 6]));
    assert_eq!(ctx.turn_cube(([2, 0, 5], &[][..]))?.shape(), [0, 2, 5]);
    assert_eq!(Array::<i16, 3>::from_bytes(&ctx, &turned.to_bytes()?)?.to_vec()?, turned.to_vec()?);
    assert_eq!(ctx.count_true(&[true, false, true])?, 2);
    Ok(())
}

#[test]
fn arrays_of_sums_are_built_from_their_elements() -> Outcome {
    let ctx = Context::new()?;
    assert_eq!(ctx.weights(&FIGURES)?.to_vec()?, [0.0, 123.0, 200.0, -7.0]);
    assert_eq!(ctx.weights(&FIGURES[..0])?.shape(), [0]);
    let reversed = FigureArray::from_bytes(&ctx, &ctx.reverse_figures(&FIGURES)?.to_bytes()?)?;
    assert!(reversed.to_vec()?.iter().eq(FIGURES.iter().rev()));
    assert_eq!(ctx.turn_figures(([2, 2], &FIGURES[..]))?.to_vec()?, [0, 2, 1, 3].map(|at| FIGURES[at]));
    let maybes = [some(&ctx, &[1, 2])?, Maybe::new(&ctx, MaybeVariant::None)?, some(&ctx, &[3, 4])?];
    assert_eq!(ctx.or_zeros(&maybes)?.to_vec()?, [1, 2, 0, 0, 3, 4]);
    let ragged = ctx.or_zeros(&[some(&ctx, &[1, 2])?, some(&ctx, &[3])?]);
    assert!(matches!(ragged, Err(Error::Argument(it)) if it.contains("`ms`")));
    Ok(())
}

#[test]
fn set_changes_no_other_value() -> Outcome {
    let ctx = Context::new()?;
    let (origin, far) = (Point { x: 0.0, y: 0.0 }, Point { x: 8.0, y: 9.0 });
    assert_eq!(ctx.corners()?.set([0], far)?.get([0])?, far);
    assert_eq!(ctx.corners()?.get([0])?, origin);
    let points = PointArray::from_slice(&ctx, [2], &[origin, origin])?;
    let column = points.x()?;
    assert_eq!(ctx.mirror(points.set([1], far)?)?.y()?.to_vec()?, [0.0, 8.0]);
    assert_eq!(column.to_vec()?, [0.0, 0.0]);
    let figures = FigureArray::from_slice(&ctx, [4], &FIGURES)?;
    let changed = figures.clone().set([0], FIGURES[2])?.set([2], FIGURES[1])?;
    assert_eq!((changed.to_vec()?, figures.to_vec()?), ([2, 1, 1, 3].map(|at| FIGURES[at]).to_vec(), FIGURES.to_vec()));
    assert!(matches!(figures.set([4], Figure::Blank), Err(Error::Index(_))));
    Ok(())
}

#[test]
fn records_with_arrays_stack_into_an_array() -> Outcome {
    let ctx = Context::new()?;
    let rows = [
        Series::new(&ctx, SeriesFields { id: 1, samples: &[0.5, 0.25] })?,
        Series::new(&ctx, SeriesFields { id: u32::MAX, samples: &[1.0, 0.0] })?,
    ];
    assert_eq!(ctx.series_sums(&rows)?.to_vec()?, [1.75, 4_294_967_296.0]);
    let stacked = SeriesArray::from_slice(&ctx, [2], &rows)?
        .set([1], Series::new(&ctx, SeriesFields { id: 2, samples: &[3.0, 4.0] })?)?;
    assert_eq!(ctx.series_sums(&stacked)?.to_vec()?, [1.75, 9.0]);
    assert!(matches!(
        stacked.set([0], Series::new(&ctx, SeriesFields { id: 2, samples: &[3.0] })?),
        Err(Error::Argument(_))
    ));
    Ok(())
}

#[test]
fn unused_variants_have_sizes() -> Outcome {
    let ctx = Context::new()?;
    assert_eq!(ctx.size_of(Maybe::from_bytes(&ctx, &ctx.none(5)?.to_bytes()?)?)?, 5);
    assert_eq!(ctx.or_else(Maybe::new(&ctx, MaybeVariant::None)?, &[1, 2])?.to_vec()?, [1, 2]);
    let nones = vec![Maybe::new(&ctx, MaybeVariant::None)?; 3];
    assert_eq!(ctx.each_or_else(nones, &[1, 2])?.to_vec()?, [1, 2, 1, 2, 1, 2]);
    assert_eq!(ctx.or_else(some(&ctx, &[3, 4])?, &[1, 2])?.to_vec()?, [3, 4]);
    Ok(())
}

#[test]
fn arrays_of_unit_are_only_a_shape() -> Outcome {
    let ctx = Context::new()?;
    let counted = Counted::from_bytes(&ctx, &ctx.marks(100_000)?.to_bytes()?)?;
    assert_eq!((counted.marks()?.shape(), ctx.count_marks(&counted)?), ([100_000], 200_000));
    assert_eq!(ctx.count_marks(Counted::new(&ctx, CountedFields { marks: &[(); 3], total: 1 })?)?, 4);
    Ok(())
}
