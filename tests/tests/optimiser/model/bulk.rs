//! The prelude's functions of arrays.

use std::collections::HashMap;

use super::Machine;
use super::datum::Datum;
use super::index::{Selection, position, read, write};
use super::scalar::I64;

type Run = fn(&mut Machine<'_>, &[Datum]) -> Option<Datum>;

pub struct Bulk {
    names: &'static str,
    pub arity: usize,
    pub(super) run: Run,
}

const fn bulk(names: &'static str, arity: usize, run: Run) -> Bulk {
    Bulk { names, arity, run }
}

static ALL: &[Bulk] = &[
    bulk("copy opaque manifest id", 1, |_, given| Some(given[0].clone())),
    bulk("sized", 2, |_, given| Some(given[1].clone())),
    bulk("length", 1, |_, given| Some(Datum::size(given[0].array().rows.len()))),
    bulk("iota", 1, |machine, given| machine.iota(&given[0])),
    bulk("replicate", 2, |machine, given| {
        Some(Datum::of_rows(vec![given[1].clone(); machine.iota(&given[0])?.array().rows.len()], &given[1]))
    }),
    bulk("tabulate", 2, |machine, given| machine.tabulate(&given[1], &given[..1])),
    bulk("tabulate_2d", 3, |machine, given| machine.tabulate(&given[2], &given[..2])),
    bulk("tabulate_3d", 4, |machine, given| machine.tabulate(&given[3], &given[..3])),
    bulk("map", 2, map),
    bulk("map2", 3, map),
    bulk("map3", 4, map),
    bulk("zip", 2, zip),
    bulk("zip3", 3, zip),
    bulk("unzip unzip3", 1, |_, given| Some(Datum::Tuple(columns(&given[0], Datum::items).into()))),
    bulk("transpose", 1, |_, given| {
        let sample = Datum::of_rows(
            vec![given[0].array().sample.array().sample.clone(); given[0].array().rows.len()],
            &given[0].array().sample.array().sample,
        );
        Some(Datum::of_rows(columns(&given[0], |row| &row.array().rows), &sample))
    }),
    bulk("reverse", 1, |_, given| Some(like(&given[0], given[0].array().rows.iter().rev()))),
    bulk("rotate", 2, |_, given| {
        let rows = &given[1].array().rows;
        let (before, after) =
            rows.split_at(given[0].whole().checked_rem_euclid(rows.len() as i128).unwrap_or(0) as usize);
        Some(like(&given[1], after.iter().chain(before)))
    }),
    bulk("concat", 2, |_, given| Some(like(&given[0], given.iter().flat_map(|it| &it.array().rows)))),
    bulk("flatten", 1, |_, given| {
        Some(like(&given[0].array().sample, given[0].array().rows.iter().flat_map(|it| &it.array().rows)))
    }),
    bulk("reshape", 3, |machine, given| {
        let (width, flat) = (given[1].whole() as usize, given[2].array());
        let row = |at: usize| like(&given[2], (0..width).map(|column| flat.row(at * width + column)));
        Some(Datum::of_rows((0..machine.iota(&given[0])?.array().rows.len()).map(row).collect(), &row(0)))
    }),
    bulk("reduce reduce_comm", 3, |machine, given| machine.scan(given)?.pop()),
    bulk("scan", 3, |machine, given| Some(like(&given[2], &machine.scan(given)?[1..]))),
    bulk("exscan", 3, |machine, given| Some(like(&given[2], machine.scan(given)?.split_last()?.1))),
    bulk("filter", 2, |machine, given| Some(machine.partition(&given[..1], &given[1])?.items()[0].clone())),
    bulk("partition", 2, |machine, given| machine.partition(&given[..1], &given[1])),
    bulk("partition2", 3, |machine, given| machine.partition(&given[..2], &given[2])),
    bulk("scatter scatter_2d", 3, |machine, given| machine.scatter(&given[0], None, &given[1], &given[2])),
    bulk("reduce_by_index reduce_by_index_2d", 5, |machine, given| {
        machine.scatter(&given[0], Some(&given[1]), &given[3], &given[4])
    }),
    bulk("hist", 5, |machine, given| {
        let bins = (named("replicate")?.run)(machine, &[given[2].clone(), given[1].clone()])?;
        machine.scatter(&bins, Some(&given[0]), &given[3], &given[4])
    }),
];

pub fn named(name: &str) -> Option<&'static Bulk> {
    ALL.iter().find(|it| it.names.split(' ').any(|it| it == name))
}

/// An array of rows that have the shape of another's.
fn like<'d>(other: &Datum, rows: impl IntoIterator<Item = &'d Datum>) -> Datum {
    Datum::of_rows(rows.into_iter().cloned().collect(), &other.array().sample)
}

/// An array for each part of a row.
fn columns(array: &Datum, parts: fn(&Datum) -> &[Datum]) -> Vec<Datum> {
    let column = |(at, sample): (usize, &Datum)| {
        let rows = array.array().rows.iter().map(|row| parts(row).get(at).unwrap_or(sample).clone());
        Datum::of_rows(rows.collect(), sample)
    };
    parts(&array.array().sample).iter().enumerate().map(column).collect()
}

/// The row of each array at a position.
fn across(arrays: &[Datum], at: usize) -> Vec<Datum> {
    arrays.iter().map(|it| it.array().row(at).clone()).collect()
}

fn zip(_: &mut Machine<'_>, arrays: &[Datum]) -> Option<Datum> {
    let row = |at| Datum::Tuple(across(arrays, at).into());
    Some(Datum::of_rows((0..arrays[0].array().rows.len()).map(row).collect(), &row(0)))
}

fn map(machine: &mut Machine<'_>, given: &[Datum]) -> Option<Datum> {
    machine.build(given[1].array().rows.len(), |machine, at| machine.apply(&given[0], &across(&given[1..], at)))
}

impl Machine<'_> {
    fn iota(&mut self, count: &Datum) -> Option<Datum> {
        if count.whole() < 0 {
            self.fail(format!("an array can't have the negative size {}", count.whole()));
        }
        self.range(I64, 0, count.whole().max(0))
    }

    fn build(&mut self, count: usize, row: impl Fn(&mut Self, usize) -> Option<Datum>) -> Option<Datum> {
        let rows: Vec<Datum> = (0..count).map(|at| row(self, at)).collect::<Option<_>>()?;
        let sample = rows.first().cloned().or_else(|| self.sample(|machine| row(machine, 0)))?;
        Some(Datum::of_rows(rows, &sample))
    }

    fn tabulate(&mut self, function: &Datum, sizes: &[Datum]) -> Option<Datum> {
        let Some((count, inner)) = sizes.split_first() else { return Some(function.clone()) };
        let count = self.iota(count)?.array().rows.len();
        self.build(count, |machine, at| {
            let rest = machine.apply(function, &[Datum::size(at)])?;
            machine.tabulate(&rest, inner)
        })
    }

    /// The neutral element, and then each running total.
    fn scan(&mut self, given: &[Datum]) -> Option<Vec<Datum>> {
        let mut totals = vec![given[1].clone()];
        for row in &given[2].array().rows {
            totals.push(self.apply(&given[0], &[totals.last()?.clone(), row.clone()])?);
        }
        Some(totals)
    }

    /// The rows that each test is the first to pass, and then the others.
    fn partition(&mut self, tests: &[Datum], array: &Datum) -> Option<Datum> {
        let mut groups = vec![Vec::new(); tests.len() + 1];
        for row in &array.array().rows {
            let mut group = 0;
            while group < tests.len() && self.apply(&tests[group], std::slice::from_ref(row))?.whole() == 0 {
                group += 1;
            }
            groups[group].push(row);
        }
        Some(Datum::Tuple(groups.into_iter().map(|rows| like(array, rows)).collect()))
    }

    /// With an operator it is a histogram.
    fn scatter(&mut self, target: &Datum, operator: Option<&Datum>, indices: &Datum, values: &Datum) -> Option<Datum> {
        let (mut target, shape, mut written) = (target.clone(), target.shape(), HashMap::new());
        self.spend(values.weight() * 4)?;
        for (index, value) in indices.array().rows.iter().zip(&values.array().rows) {
            let index = if let Datum::Tuple(items) = index { items } else { std::slice::from_ref(index) };
            let place = index.iter().zip(&shape).map(|(at, &size)| position(at.whole(), size as i128));
            let Some(place) = place.collect::<Option<Vec<usize>>>() else { continue };
            let selections: Vec<Selection> = place.iter().copied().map(Selection::One).collect();
            let new = match operator {
                Some(operator) => self.apply(operator, &[read(&target, &selections), value.clone()])?,
                None => {
                    self.record.has_collision |= written.insert(place, value).is_some_and(|old| old != value);
                    value.clone()
                }
            };
            write(&mut target, &selections, &new);
        }
        Some(target)
    }
}
