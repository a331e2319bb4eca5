//! Opens stored bytes as the type that they name, and reads every part of what is accepted.

use std::fmt::Debug;

use values::futhark::CountedFields;
use values::*;

/// Adds the checksum.
pub fn seal(body: &[u8]) -> Vec<u8> {
    [body, &crc32fast::hash(body).to_le_bytes()].concat()
}

/// The structure that stored bytes name.
pub fn structure_of(bytes: &[u8]) -> Option<&str> {
    let (len, rest) = bytes.get(12..)?.split_first_chunk()?;
    std::str::from_utf8(rest.get(..usize::from_le_bytes(*len))?).ok()
}

/// Whether a walk over the elements, or an entry's result for them, is cheap. Even an empty array has sizes.
fn is_small(shape: &[usize]) -> bool {
    shape.iter().map(|&size| size.max(1)).product::<usize>() <= 1 << 12
}

/// The manifest doesn't say which sizes are equal, so it is the entry that refuses those that aren't.
fn runs<T: Debug>(result: Result<T>) {
    assert!(result.as_ref().err().is_none_or(|error| error.to_string().contains("invalid sizes")), "{result:?}");
}

fn read_maybe(ctx: &Context, maybe: &Maybe) -> Result<()> {
    let size = ctx.size_of(maybe)?;
    if let MaybeVariant::Some(elements) = maybe.unpack()? {
        assert_eq!(ctx.or_else(maybe, vec![0; size as usize])?.to_vec()?, elements.to_vec()?);
    }
    Ok(())
}

fn read_board(ctx: &Context, board: &Board) -> Result<()> {
    runs(ctx.board_sum(board));
    board.extras()?.to_vec()?;
    for cell in board.cells()?.to_vec()? {
        match cell.unpack()? {
            CellVariant::Wide(rows) => _ = rows.to_vec()?,
            CellVariant::Empty => {}
            CellVariant::Inner(maybe, _) => read_maybe(ctx, &maybe)?,
            CellVariant::Path(points, _) => _ = points.to_vec()?,
        }
    }
    read_maybe(ctx, &board.title()?)
}

/// Gives the error of `from_bytes`. It panics if a value opens and then can't be used, or is stored as other bytes.
pub fn open(ctx: &Context, bytes: &[u8]) -> Result<()> {
    macro_rules! open_as {
        ($class:ty, |$value:ident| $read:expr) => {{
            let $value = <$class>::from_bytes(ctx, bytes)?;
            let read = || -> Result<()> {
                assert_eq!(ctx.adopt(&$value)?.to_bytes()?, bytes);
                $read;
                Ok(())
            };
            read().unwrap();
        }};
    }
    match structure_of(bytes).unwrap_or_default() {
        "[]bool" => open_as!(Array<bool, 1>, |flags| {
            assert_eq!(ctx.count_true(&flags)?, flags.to_vec()?.into_iter().map(i64::from).sum::<i64>())
        }),
        "[][][]i16" => open_as!(Array<i16, 3>, |cube| if is_small(&cube.shape()) {
            assert_eq!(ctx.turn_cube(ctx.turn_cube(&cube)?)?.to_vec()?, cube.to_vec()?)
        }),
        "[]()" => open_as!(UnitArray, |units| {
            assert_eq!(
                ctx.count_marks(Counted::new(ctx, CountedFields { marks: &units, total: 0 })?)?,
                units.shape()[0] as i64
            )
        }),
        it if it.starts_with("[]{x") => {
            open_as!(PointArray, |points| { assert_eq!(ctx.mirror(ctx.mirror(&points)?)?.to_bytes()?, bytes) })
        }
        it if it.starts_with("[][]<") => open_as!(FigureArray2, |grid| if is_small(&grid.shape()) {
            assert_eq!(ctx.turn_figures(ctx.turn_figures(&grid)?)?.to_bytes()?, bytes);
            ctx.weights(grid.to_vec()?)?;
        }),
        it if it.starts_with("[]{id") => {
            open_as!(SeriesArray, |rows| { assert_eq!(ctx.series_sums(&rows)?.shape(), [rows.to_vec()?.len()]) })
        }
        it if it.starts_with("<#none") => open_as!(Maybe, |maybe| read_maybe(ctx, &maybe)?),
        it if it.starts_with("[]<#none") => open_as!(MaybeArray, |maybes| if maybes.shape() != [0] {
            ctx.or_zeros(&maybes)?.to_vec()?;
            maybes.to_vec()?.iter().try_for_each(|maybe| read_maybe(ctx, maybe))?;
        }),
        it if it.starts_with("{marks") => open_as!(Counted, |counted| {
            assert_eq!(ctx.count_marks(&counted)?, counted.total()?.wrapping_add(counted.marks()?.shape()[0] as i64))
        }),
        _ => open_as!(Board, |board| read_board(ctx, &board)?),
    }
    Ok(())
}
