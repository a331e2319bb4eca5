//! Nests shaped like a matrix product: for each row and column, a loop reads along a column that every row shares.
//!
//! The columns are taken a *panel* at a time, copied so that its lanes lie side by side whatever the array's layout.
//! The panel stays in the cache for all rows, and several rows share each load from it in registers.

use std::fmt;

use super::variation::{Analyser, Analysis, TYPICAL_LANES};
use super::{Estimate, Lanes, Setting};
use crate::backend::target::Target;
use crate::ir::{Atom, Body, Index, Op, Statement, Sweep, Var, cost};

/// What the body may cost outside its innermost loop, and inside it. Each row of a tile has a copy.
const MOST_COST: u64 = 60;
const MOST_ROWS: usize = 6;

#[derive(Debug)]
pub struct Tile {
    /// That of the sweep over the columns, which are the lanes.
    pub analysis: Analysis,
    pub size: usize,
    /// The position of that sweep in the body, and of the innermost loop in its body.
    pub columns_at: usize,
    pub steps_at: usize,
    /// The positions in that loop of the loads that come from panels.
    pub packed: Vec<usize>,
    /// How many registers the innermost loop carries for each that a value of `size` takes.
    carried: usize,
}

/// The one statement with a loop in a body, if all others are arithmetic, loads and checks.
fn only_loop<'b>(body: &'b Body, setting: Setting<'_>) -> Option<(usize, &'b Statement)> {
    let mut loops = body.statements.iter().enumerate().filter(|(_, it)| it.op.is_loop());
    let found = loops.next().filter(|_| loops.next().is_none())?;
    is_light(body.statements.iter().filter(|it| !it.op.is_loop()), setting).then_some(found)
}

fn is_light<'s>(statements: impl Iterator<Item = &'s Statement> + Clone, setting: Setting<'_>) -> bool {
    let is_simple = |op: &Op| matches!(op, Op::Scalar(..) | Op::Index { .. } | Op::Check { .. } | Op::If { .. });
    let is_scalar = |it: &Statement| it.results.iter().all(|var| setting.types[var.0 as usize].rank == 0);
    statements.clone().all(|it| is_scalar(it) && !it.op.contains(&|op| !is_simple(op)))
        && statements.map(|it| cost::of_statement(it, setting.types)).sum::<u64>() <= MOST_COST
}

/// The count, first values and body of a loop that makes no array.
pub fn counted_loop(op: &Op) -> Option<(Atom, &[Atom], &crate::ir::Lambda)> {
    match op {
        Op::For { bound, initial, body } => Some((*bound, initial, body)),
        Op::Sweep(it) if it.outputs.is_empty() && it.guard.is_none() => Some((it.count, &it.initial, &it.body)),
        _ => None,
    }
}

impl Tile {
    pub(super) fn of(rows: &Sweep, setting: Setting<'_>) -> Option<Self> {
        let (columns_at, Statement { results, op: Op::Sweep(columns), .. }) = only_loop(&rows.body.body, setting)?
        else {
            return None;
        };
        let is_perfect = rows.is_plain_map()
            && columns.is_plain_map()
            && columns.outputs.iter().all(|output| output.row_shape.is_empty())
            && rows.rows().iter().copied().eq(results.iter().map(|&it| Atom::from(it)))
            && columns_at + 1 == rows.body.body.statements.len();
        let (steps_at, steps) = only_loop(&columns.body.body, setting).filter(|_| is_perfect)?;
        let (count, initial, lambda) = counted_loop(&steps.op)?;
        let mut inside = rows.body.body.bound_variables();
        inside.insert(rows.index());
        let is_outside = |atom: Atom| atom.as_var().is_none_or(|var| !inside.contains(&var));
        let [column, step] = [columns.index(), lambda.params[0]].map(|it: Var| Index::At(it.into()));
        let is_packed = |at: &usize| match &lambda.body.statements[*at].op {
            Op::Index { array, indices } => {
                let is_fixed = |index: &Index| index.as_at().is_some_and(is_outside);
                let is_shared = indices.iter().all(|index| [column, step].contains(index) || is_fixed(index));
                is_outside(*array) && is_shared && indices.contains(&column) && indices.contains(&step)
            }
            _ => false,
        };
        let packed: Vec<usize> = (0..lambda.body.statements.len()).filter(is_packed).collect();
        let is_regular =
            is_outside(count) && is_outside(columns.count) && is_light(lambda.body.statements.iter(), setting);
        if packed.is_empty() || !is_regular || initial.iter().any(|it| it.ty(setting.types).rank > 0) {
            return None;
        }
        let mut analyser = Analyser::new(&columns.body, setting, false);
        analyser.packed = packed.iter().map(|&at| lambda.body.statements[at].results[0]).collect();
        analyser.settle(columns.body.body.statements.iter()).ok()?;
        let analysis = Some(analyser.analysis).filter(|it| !it.census.has_gathers_in_loops && !it.has_arrays())?;
        let size = Lanes::main_size(&analysis, &[], setting).max(2);
        let carried = initial.iter().map(|it| it.ty(setting.types).element.size().div_ceil(size)).sum::<usize>().max(1);
        Some(Self { analysis, size, columns_at, steps_at, packed, carried })
    }

    /// That of the whole nest. Rows share their loads, and a panel has to be packed.
    pub(super) fn cost(&self, rows: &Sweep) -> Estimate {
        let Op::Sweep(columns) = &rows.body.body.statements[self.columns_at].op else { unreachable!("it was checked") };
        let [rows, columns] =
            [rows, columns].map(|it| Estimate::of_count(it.count, |_| true).expect("every count is known"));
        let lanes = columns + (2.0 * TYPICAL_LANES as f64).into();
        &(&(&rows * 0.5 + 4.0.into()) * &lanes) * &(&self.analysis.census.vector_cost * (1.0 / TYPICAL_LANES as f64))
    }

    /// How many rows and columns a tile has.
    pub fn shape(&self, target: Target) -> (usize, usize) {
        let across = (target.vector_registers / 8 / self.carried.next_power_of_two()).max(1);
        let for_rows = target.vector_registers.saturating_sub(across * self.packed.len() + 4);
        ((for_rows / (across * self.carried)).clamp(1, MOST_ROWS), across * target.vector_bytes / self.size)
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "several rows at a time in registers, by a packed panel of columns in {}-bit lanes", 8 * self.size)
    }
}
