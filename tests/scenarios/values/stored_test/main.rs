//! Stored values: the kept samples, and seeded random values with and without damage.
//!
//! `FUZZ_ROUNDS` and `FUZZ_SEED` lengthen and vary the random test.
#![forbid(unsafe_code)]

mod open;
mod writer;

use fastrand::Rng;
use values::futhark::{BoardFields, SeriesFields, f16};
use values::*;

use open::{open, seal, structure_of};

type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

fn samples() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let byte = |hex: &str, at: usize| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap();
    let lines = include_str!(env!("STORED_SAMPLES")).lines().skip(1).map(|line| line.split_once(' ').unwrap());
    lines.map(move |(name, hex)| (name, (0..hex.len() / 2).map(|at| byte(hex, at)).collect()))
}

fn sample(name: &str) -> Vec<u8> {
    samples().find(|it| it.0 == name).unwrap().1
}

/// Checks that a value is stored as the sample, and gives what the sample opens as.
macro_rules! reopened {
    ($ctx:expr, $name:expr, $class:ty, $value:expr) => {{
        let (bytes, opened) = (sample($name), <$class>::from_bytes($ctx, &sample($name))?);
        assert_eq!((&$value.to_bytes()?, &opened.to_bytes()?), (&bytes, &bytes), "{}", $name);
        opened
    }};
}

const FIGURES: [Figure; 4] =
    [Figure::Blank, Figure::Circle(Point { x: 1.0, y: 2.0 }, 3.0), Figure::Label(200, false), Figure::Blank];
const POINTS: [Point; 2] = [Point { x: 0.0, y: 0.0 }, Point { x: 1.0, y: 2.0 }];

fn some(ctx: &Context, elements: &[i32]) -> Result<Maybe> {
    Maybe::new(ctx, MaybeVariant::Some(Array::from_slice(ctx, [elements.len()], elements)?))
}

fn option(maybe: &Maybe) -> Result<Option<Vec<i32>>> {
    match maybe.unpack()? {
        MaybeVariant::None => Ok(None),
        MaybeVariant::Some(elements) => elements.to_vec().map(Some),
    }
}

#[test]
fn samples_of_arrays_of_scalars() -> Outcome {
    let ctx = &Context::new()?;
    macro_rules! check {
        ($($ty:ident)*) => { $(check!($ty, [$ty::MIN, $ty::MAX]);)* };
        ($ty:ident, $elements:expr) => {
            let opened = reopened!(ctx, stringify!($ty), Array<$ty, 1>, Array::from_slice(ctx, [2], &$elements)?);
            assert_eq!(opened.to_vec()?, $elements);
        };
    }
    check!(i8 i16 i32 i64 u8 u16 u32 u64);
    check!(f16, [f16::from_f32(-0.5), f16::INFINITY]);
    check!(f32, [-0.5, f32::INFINITY]);
    check!(f64, [-0.5, f64::INFINITY]);
    check!(bool, [false, true]);
    for (name, shape, elements) in [("cube", [2, 1, 2], vec![1i16, 2, 3, 4]), ("empty-cube", [2, 0, 5], vec![])] {
        let opened = reopened!(ctx, name, Array<i16, 3>, Array::from_slice(ctx, shape, &elements)?);
        assert_eq!((opened.shape(), opened.to_vec()?), (shape, elements));
    }
    Ok(())
}

#[test]
fn samples_of_records_and_sums() -> Outcome {
    let ctx = &Context::new()?;
    assert_eq!(reopened!(ctx, "points", PointArray, ctx.corners()?).to_vec()?, POINTS);
    assert_eq!(reopened!(ctx, "figures", FigureArray, FigureArray::from_slice(ctx, [4], &FIGURES)?).to_vec()?, FIGURES);
    let grid = reopened!(ctx, "figure-grid", FigureArray2, FigureArray2::from_slice(ctx, [2, 2], &FIGURES)?);
    assert_eq!((grid.shape(), grid.to_vec()?), ([2, 2], FIGURES.to_vec()));

    let rows = [
        Series::new(ctx, SeriesFields { id: 7, samples: &[0.5, 0.25] })?,
        Series::new(ctx, SeriesFields { id: 8, samples: &[1.0, 2.0] })?,
    ];
    let series = reopened!(ctx, "series", Series, rows[0]);
    assert_eq!((series.id()?, series.samples()?.to_vec()?), (7, vec![0.5, 0.25]));
    let stacked = reopened!(ctx, "series-array", SeriesArray, SeriesArray::from_slice(ctx, [2], &rows)?);
    assert_eq!((stacked.id()?.to_vec()?, stacked.samples()?.to_vec()?), (vec![7, 8], vec![0.5, 0.25, 1.0, 2.0]));

    let rows = [Maybe::new(ctx, MaybeVariant::None)?, some(ctx, &[1, 2])?];
    assert_eq!(option(&reopened!(ctx, "some", Maybe, rows[1]))?, Some(vec![1, 2]));
    let none = reopened!(ctx, "padded-none", Maybe, ctx.none(30_000)?);
    assert_eq!((option(&none)?, ctx.size_of(&none)?), (None, 30_000));
    let maybes = reopened!(ctx, "maybes", MaybeArray, MaybeArray::from_slice(ctx, [2], &rows)?);
    assert_eq!(maybes.to_vec()?.iter().map(option).collect::<Result<Vec<_>>>()?, [None, Some(vec![1, 2])]);

    assert_eq!(reopened!(ctx, "units", UnitArray, ctx.marks(3)?.marks()?).shape(), [3]);
    let counted = reopened!(ctx, "counted", Counted, ctx.marks(3)?);
    assert_eq!((counted.marks()?.shape(), counted.total()?), ([3], 3));
    Ok(())
}

#[test]
fn the_sample_with_each_kind_inside_another() -> Outcome {
    let ctx = &Context::new()?;
    let cells = [
        Cell::new(ctx, CellVariant::Path(ctx.corners()?, (-3, true)))?,
        Cell::new(ctx, CellVariant::Empty)?,
        Cell::new(ctx, CellVariant::Inner(some(ctx, &[5])?, FIGURES[1]))?,
        Cell::new(ctx, CellVariant::Wide(Array::from_slice(ctx, [2, 1], &[6.0, 7.0])?))?,
    ];
    let half = f16::from_f32(0.5);
    let extras = [0, 1, 2, 3].map(|a_prime| Mixed { _0: -1, _2: half, _10: true, z: 2, a_prime, a_b: 3, ab: () });
    let board = reopened!(
        ctx,
        "board",
        Board,
        Board::new(ctx, BoardFields { cells: &cells, extras: &extras, title: some(ctx, &[9])? })?
    );
    assert_eq!((board.extras()?.to_vec()?, option(&board.title()?)?), (extras.to_vec(), Some(vec![9])));
    let cells = board.cells()?.to_vec()?.iter().map(Cell::unpack).collect::<Result<Vec<_>>>()?;
    let [CellVariant::Path(path, pair), CellVariant::Empty, CellVariant::Inner(inner, figure), CellVariant::Wide(wide)] =
        &cells[..]
    else {
        panic!("the cells are {cells:?}")
    };
    assert_eq!((path.to_vec()?, *pair, wide.to_vec()?), (POINTS.to_vec(), (-3, true), vec![6.0, 7.0]));
    assert_eq!((option(inner)?, *figure, ctx.board_sum(&board)?), (Some(vec![5]), FIGURES[1], 160.0));
    Ok(())
}

#[test]
fn every_cut_and_every_changed_byte_is_noticed() -> Outcome {
    let (ctx, whole) = (Context::new()?, sample("maybes"));
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        for bytes in [&changed, &whole[..at], &seal(&whole[..at.min(whole.len() - 5)])] {
            let refusal = MaybeArray::from_bytes(&ctx, bytes).unwrap_err();
            assert!(matches!(&refusal, Error::Stored(it) if !it.contains("newer")), "at {at}: {refusal}");
        }
    }
    Ok(())
}

#[test]
fn a_later_format_is_named() -> Outcome {
    let mut bytes = sample("some");
    bytes[8] = 2;
    let refusal = Maybe::from_bytes(&Context::new()?, &seal(&bytes[..bytes.len() - 4])).unwrap_err();
    assert!(matches!(refusal, Error::Stored(it) if it.contains("format 2") && it.contains("newer bindgen-fut")));
    Ok(())
}

#[test]
fn a_few_bytes_cannot_ask_for_much() -> Outcome {
    let ctx = Context::new()?;
    for huge in [1 << 20, 1 << 33, 1 << 59, u64::MAX] {
        let sizes = |sizes: &[u64]| sizes.iter().flat_map(|size| size.to_le_bytes()).collect::<Vec<u8>>();
        for (name, value) in [
            ("units", sizes(&[huge])),
            ("cube", sizes(&[huge, 0, 1])),
            ("figure-grid", sizes(&[huge, 0])),
            ("some", [vec![0], sizes(&[huge])].concat()),
            ("maybes", [sizes(&[2]), vec![0, 0], sizes(&[huge])].concat()),
        ] {
            let bytes = seal(&[writer::header(structure_of(&sample(name)).unwrap()), value].concat());
            let refusal = open(&ctx, &bytes).unwrap_err();
            assert!(matches!(&refusal, Error::Stored(it) if it.contains("too large")), "{name}: {refusal}");
        }
    }
    Ok(())
}

/// Changes a byte, a size or the length, where sizes begin at the offsets `sizes`.
fn damage(random: &mut Rng, bytes: &mut Vec<u8>, start: usize, sizes: &[usize]) {
    let at = random.usize(start.min(bytes.len() - 1)..bytes.len());
    match (random.u32(..6), random.choice(sizes).filter(|&&at| at + 8 <= bytes.len())) {
        (0..=2, Some(&at)) => {
            let size = [random.u64(..4), random.u64(..5000), 1 << random.u32(..64), u64::MAX >> random.u32(..8)];
            bytes[at..at + 8].copy_from_slice(&random.choice(size).unwrap().to_le_bytes());
        }
        (3, _) => bytes.truncate(at),
        (4, _) => _ = bytes.splice(at..at, vec![random.u8(..2); random.usize(1..=16)]),
        _ => bytes[at] = random.choice([0, 1, 2, 3, 4, 128, 255]).unwrap(),
    }
}

#[test]
fn random_values_open_and_damaged_ones_are_refused_or_sound() -> Outcome {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (ctx, first) = (Context::new()?, setting("FUZZ_SEED", 0));
    let names = "bool cube points figure-grid series-array some maybes counted board board board";
    let seeds: Vec<Vec<u8>> = names.split(' ').map(sample).collect();
    let (mut refused, mut accepted) = (0, 0);
    for seed in first..first + setting("FUZZ_ROUNDS", 60) {
        println!("FUZZ_SEED={seed}");
        let (random, structure) =
            (&mut Rng::with_seed(seed), structure_of(&seeds[seed as usize % seeds.len()]).unwrap());
        let (body, sizes) = writer::random_value(random, structure);
        open(&ctx, &seal(&body))?;
        for _ in 0..12 {
            let mut damaged = body.clone();
            for _ in 0..random.u32(1..=2) {
                damage(random, &mut damaged, writer::header(structure).len(), &sizes);
            }
            match open(&ctx, &seal(&damaged)) {
                Ok(()) => accepted += 1,
                Err(Error::Stored(_)) => refused += 1,
                Err(other) => return Err(other.into()),
            }
        }
    }
    assert!(refused > 0 && accepted > 0, "{refused} were refused and {accepted} accepted");
    Ok(())
}
