//! Nests shaped like a matrix product, in which a group's threads share what they load along rows and columns.

use crate::backend::schedule::{Setting, counted_loop};
use crate::ir::{Index, Op, Outside, Statement, Sweep, Type};

/// Each load takes a little over 8 KiB of shared memory.
const MOST_SHARED_LOADS: usize = 3;
/// A thread has a copy of the innermost loop, and of what it carries, for each of 16 results.
const MOST_STATEMENTS: usize = 24;
const MOST_CARRIED: usize = 2;

/// The last two levels of a nest are its rows and columns. A thread beyond an edge repeats the work of one that is on it.
/// Its only checks come first, and pass or fail in all threads alike.
#[derive(Debug)]
pub struct Tiling {
    /// The position of the innermost loop in the body of the columns.
    pub steps_at: usize,
    /// The position of each shared load in that loop, and whether a row (0) or a column (1) has it in common.
    pub loads: Vec<(usize, usize)>,
}

impl Tiling {
    pub(super) fn of(levels: &[&Sweep], outside: &Outside, setting: Setting<'_>) -> Option<Self> {
        let (batches, &[rows, columns]) = levels.split_last_chunk()?;
        let is_plain = |Statement { results, op, .. }: &Statement| {
            matches!(op, Op::Scalar(..) | Op::Index { .. }) && setting.types[results[0].0 as usize].rank == 0
        };
        let may_lead =
            |it: &Statement| is_plain(it) || matches!(it.op, Op::Check { condition, .. } if outside.has(condition));
        let body = &columns.body.body.statements;
        let steps_at = body.iter().position(|it| !may_lead(it))?;
        let (count, initial, steps) = counted_loop(&body[steps_at].op)?;
        let before_inner = |level: &&Sweep| level.body.body.statements.iter().rev().skip(1).all(may_lead);
        let fits = levels.iter().all(|level| level.folds.is_empty())
            && columns.outputs.iter().all(|output| output.row_shape.is_empty())
            && batches.iter().chain([&rows]).all(before_inner)
            && body[steps_at + 1..].iter().chain(&steps.body.statements).all(is_plain)
            && body.len() + steps.body.statements.len() <= MOST_STATEMENTS
            && outside.has(count)
            && count.ty(setting.types) == Type::I64
            && initial.len() <= MOST_CARRIED
            && initial.iter().all(|it| it.ty(setting.types).rank == 0);

        let at = |level: &Sweep| Index::At(level.index().into());
        let step = Index::At(steps.params[0].into());
        let is_fixed = |index: &Index| {
            batches.iter().any(|batch| at(batch) == *index) || index.as_at().is_some_and(|it| outside.has(it))
        };
        let shared_by = |(position, statement): (usize, &Statement)| {
            let Op::Index { array, indices } = &statement.op else { return None };
            let side = [rows, columns].into_iter().position(|level| {
                let moving = [at(level), step];
                moving.iter().all(|it| indices.contains(it))
                    && indices.iter().all(|it| moving.contains(it) || is_fixed(it))
            })?;
            outside.has(*array).then_some((position, side))
        };
        let loads: Vec<_> = steps.body.statements.iter().enumerate().filter_map(shared_by).collect();
        let has_both = [0, 1].iter().all(|side| loads.iter().any(|load| load.1 == *side));
        (fits && has_both && loads.len() <= MOST_SHARED_LOADS).then_some(Self { steps_at, loads })
    }
}
