//! Cutting a loop into segments, so that its tape holds the state at the start of each, and the steps of only one.
//!
//! The sweep of any loop runs the loops inside it again. So all that this takes is a nest in place of the loop.
//!
//! ```text
//! for n from s |i, s| step    ▶  for (n / l) from s |k, s| { for l from (copy s) |j, s| step }
//! ```

use super::in_place::InPlace;
use crate::autodiff::activity::Activity;
use crate::ir::ScalarOp::*;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Constant, Lambda, Op, Renaming, Statement, StripMined, Type};
use crate::scalar::Scalar;

/// The first steps of a loop may save this much, and so may each segment of the rest.
const TAPE_BYTES: f64 = (32 << 20) as f64;
/// What a step is taken to save besides the arrays that it makes anew.
const SCALAR_BYTES: f64 = 32.0;
/// With more levels, the length of a segment might overflow.
const MOST_LEVELS: u32 = 16;

pub struct Checkpoints<'a> {
    pub active: &'a Activity,
    pub in_place: InPlace,
    pub marks: &'a [StripMined],
}

impl Checkpoints<'_> {
    /// A loop with no mark is cut only if it `is_outermost`, as the tape of any other lasts for one step or row.
    pub fn add(&self, code: &mut Code, body: &mut Body, is_outermost: bool) {
        self.body(code, body, is_outermost, None);
    }

    /// `spent` is the mark of the loop around, which is not for those inside it.
    fn body(&self, code: &mut Code, body: &mut Body, is_outermost: bool, spent: Option<StripMined>) {
        let (mut renaming, mut statements) = (Renaming::default(), Vec::new());
        for mut statement in std::mem::take(&mut body.statements) {
            let Statement { results, op, span } = &mut statement;
            let marks = self.marks.iter().copied().filter(|it| it.span.contains(*span) && op.is_loop());
            let nearest = marks.max_by_key(|it| it.span.start);
            let (mark, is_branch) = (nearest.filter(|_| nearest != spent), matches!(op, Op::If { .. }));
            op.scopes_mut(|_, body| self.body(code, body, is_outermost && is_branch, nearest.or(spent)));
            code.span = *span;
            let may_cut = results.iter().any(|&it| self.active.has(it))
                && !results.iter().any(|&it| code.ty(it).is_accumulator)
                && !op.contains(&|op| matches!(op, Op::Trace(_)));
            let cut = |code: &mut Code| match (&*op, mark) {
                (Op::For { bound, .. }, _) if code.ty(*bound).element == Scalar::U64 => None,
                (Op::For { bound, initial, body }, Some(mark)) => Some(strip_mine(code, *bound, initial, body, mark)),
                (Op::For { bound, initial, body }, _) if is_outermost => self.counted(code, *bound, initial, body),
                (Op::While { initial, condition, body }, _) if is_outermost => {
                    Some(self.uncounted(code, initial, condition, body))
                }
                _ => None,
            };
            match may_cut.then(|| code.aside(&mut statements, cut)).flatten() {
                Some(values) => renaming.extend(results, &values),
                None => statements.push(statement),
            }
        }
        body.statements = statements;
        if !renaming.is_empty() {
            body.each_use_mut(&mut |atom| *atom = renaming.get(*atom));
        }
    }

    /// How many steps fit the tape, and how many steps save as much as a checkpoint does.
    fn lengths(&self, code: &mut Code, initial: &[Atom], step: &Lambda) -> [Atom; 2] {
        let (mut each, mut state) = (self.scalar_bytes(code, step, &step.body), float(0.0));
        for (&value, &param) in initial.iter().zip(&step.params[step.params.len() - initial.len()..]) {
            let element = float(code.ty(value).element.size() as f64);
            let bytes = code.shape(value).into_iter().fold(element, |bytes, size| times(code, bytes, size));
            state = code.scalar(Add, &[state, bytes]);
            if !self.in_place.has(param) {
                each = code.scalar(Add, &[each, bytes]);
            }
        }
        [float(TAPE_BYTES), state].map(|bytes| {
            let steps = code.scalar(Divide, &[bytes, each]);
            whole(code, steps)
        })
    }

    /// A loop in a step that updates an array in place can't run again, so all its own steps are saved.
    fn scalar_bytes(&self, code: &mut Code, step: &Lambda, body: &Body) -> Atom {
        let inside = step.body.bound_variables();
        let is_known =
            |bound: Atom| bound.as_var().is_none_or(|it| !inside.contains(&it) && !step.params.contains(&it));
        body.statements.iter().fold(float(SCALAR_BYTES), |bytes, Statement { op, .. }| match op {
            Op::For { bound, initial, body } if is_known(*bound) && initial.iter().any(|&it| self.in_place.has(it)) => {
                let (each, count) = (self.scalar_bytes(code, step, &body.body), step_count(code, *bound));
                let all = times(code, each, count);
                code.scalar(Add, &[bytes, all])
            }
            _ => bytes,
        })
    }

    /// None if the loop is known to be short.
    fn counted(&self, code: &mut Code, bound: Atom, initial: &[Atom], step: &Lambda) -> Option<Vec<Atom>> {
        let (count, [fitting, per_checkpoint]) = (step_count(code, bound), self.lengths(code, initial, step));
        if count.as_integer().is_some_and(|count| count <= fitting.as_integer().unwrap_or(4)) {
            return None;
        }
        let first = code.scalar(Min, &[count, fitting]);
        let (state, rest) =
            (nest(code, step, initial, [Atom::size(0), first], &[]), code.scalar(Subtract, &[count, first]));
        // At this length, a segment's tape takes as much memory as all checkpoints.
        let square = [rest, per_checkpoint].into_iter().fold(float(1.0), |product, it| times(code, product, it));
        let balanced = code.scalar(Sqrt, &[square]);
        let balanced = whole(code, balanced);
        let length = code.scalar(Max, &[fitting, balanced]);
        Some(nest(code, step, &state, [first, rest], &[length]))
    }

    /// Each segment is longer than the one before, which keeps its tape in balance with the checkpoints.
    fn uncounted(&self, code: &mut Code, initial: &[Atom], condition: &Lambda, step: &Lambda) -> Vec<Atom> {
        let [fitting, per_checkpoint] = self.lengths(code, initial, step);
        let segment = |code: &mut Code, state: &[Atom], length: Atom| {
            let goes_on = |code: &mut Code, number: Atom, state: &[Atom]| {
                let parts = [code.scalar(Less, &[number, length]), code.apply(condition, state)[0]];
                code.scalar(And, &parts)
            };
            repeat_while(code, state, goes_on, |code, _, state| code.apply(step, state))
        };
        let state = segment(code, initial, fitting);
        let later = |code: &mut Code, number: Atom, state: &[Atom]| {
            let (balanced, state) = (code.scalar(Multiply, &[number, per_checkpoint]), copies(code, state));
            let length = code.scalar(Max, &[fitting, balanced]);
            segment(code, &state, length)
        };
        repeat_while(code, &state, |code, _, state| code.apply(condition, state)[0], later)
    }
}

fn float(value: f64) -> Atom {
    Constant::float(Scalar::F64, value).into()
}

fn times(code: &mut Code, number: Atom, count: Atom) -> Atom {
    let count = code.convert(count, Scalar::F64);
    code.scalar(Multiply, &[number, count])
}

/// A float as a count of at least 1. Rounding also cuts it off from any derivative.
fn whole(code: &mut Code, number: Atom) -> Atom {
    let rounded = code.scalar(Ceil, &[number]);
    let count = code.convert(rounded, Scalar::I64);
    code.scalar(Max, &[count, Atom::size(1)])
}

/// How often a `For` runs, as an `i64`.
pub fn step_count(code: &mut Code, bound: Atom) -> Atom {
    let bound = code.convert(bound, Scalar::I64);
    code.scalar(Max, &[bound, Atom::size(0)])
}

/// As the copies are new arrays, the loop around saves them whole.
fn copies(code: &mut Code, state: &[Atom]) -> Vec<Atom> {
    state.iter().map(|&value| code.extract(value, &[])).collect()
}

fn strip_mine(code: &mut Code, bound: Atom, initial: &[Atom], step: &Lambda, mark: StripMined) -> Vec<Atom> {
    let (count, levels) = (step_count(code, bound), mark.levels.clamp(1, MOST_LEVELS));
    let base = code.convert(count, Scalar::F64);
    let root = code.scalar(Power, &[base, float(1.0 / f64::from(levels))]);
    let (root, mut length) = (whole(code, root), Atom::size(1));
    let longer = |_| {
        length = code.scalar(Multiply, &[length, root]);
        length
    };
    let lengths: Vec<Atom> = (1..levels).map(longer).collect();
    nest(code, step, initial, [Atom::size(0), count], &lengths)
}

/// Runs `count` steps from `start`, in segments of the last length, and those in segments of the one before.
fn nest(code: &mut Code, step: &Lambda, state: &[Atom], [start, count]: [Atom; 2], lengths: &[Atom]) -> Vec<Atom> {
    let Some((&length, shorter)) = lengths.split_last() else {
        return code.repeat(count, state.to_vec(), |code, at, state| {
            let (index, ty) = (code.scalar(Add, &[start, at]), code.ty(step.params[0]).element);
            let index = code.convert(index, ty);
            code.apply(step, &[&[index], state].concat())
        });
    };
    let segments = code.divide_up(count, length);
    code.repeat(segments, state.to_vec(), |code, at, state| {
        let (done, state) = (code.scalar(Multiply, &[at, length]), copies(code, state));
        let left = code.scalar(Subtract, &[count, done]);
        let own = [code.scalar(Add, &[start, done]), code.scalar(Min, &[left, length])];
        nest(code, step, &state, own, shorter)
    })
}

/// A `While` whose parts also get the number of the step.
fn repeat_while(
    code: &mut Code,
    state: &[Atom],
    goes_on: impl FnOnce(&mut Code, Atom, &[Atom]) -> Atom,
    step: impl FnOnce(&mut Code, Atom, &[Atom]) -> Vec<Atom>,
) -> Vec<Atom> {
    let initial = [&[Atom::size(0)], state].concat();
    let types: Vec<Type> = code.types_of(&initial);
    let condition = code.closure(&types, |code, params| vec![goes_on(code, params[0], &params[1..])]);
    let body = code.closure(&types, |code, params| {
        [vec![code.scalar(Add, &[params[0], Atom::size(1)])], step(code, params[0], &params[1..])].concat()
    });
    code.emit(Op::While { initial, condition, body }, &types).split_off(1)
}
