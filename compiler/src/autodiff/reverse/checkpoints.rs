//! Cutting a loop into segments, so that its tape holds the state at the start of each, and the steps of only one.
//!
//! The sweep of any loop runs the loops inside it again. So all that this takes is a nest in place of the loop.
//!
//! ```text
//! for n from s |i, s| step    ▶  for (n / l) from s |k, s| { for l from (copy s) |j, s| step }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use super::in_place::InPlace;
use crate::autodiff::activity::Activity;
use crate::ir::ScalarOp::*;
use crate::ir::code::Code;
use crate::ir::{Atom, Body, Lambda, Op, Renaming, Statement, StripMined, Type, Var};
use crate::scalar::Scalar;

/// The first steps of a loop may save this much, and so may each segment of the rest.
const TAPE_BYTES: f64 = (32 << 20) as f64;
/// What a step is taken to save besides the arrays that it makes anew.
const SCALAR_BYTES: f64 = 32.0;
/// How many operations deep a count is followed.
const REACH: usize = 6;
/// With more levels, the length of a segment might overflow.
const MOST_LEVELS: u32 = 16;

/// Cutting a loop more than doubles its code, so one with no mark is cut only where its tape is likely to be large.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outermost,
    /// In a map or a called function, only a loop that makes arrays anew is cut.
    InRow,
    InLoop,
}

pub struct Checkpoints<'a> {
    pub active: &'a Activity,
    pub in_place: InPlace,
    pub marks: &'a [StripMined],
}

impl Checkpoints<'_> {
    pub fn add(&self, code: &mut Code, body: &mut Body, is_called: bool) {
        self.body(code, body, if is_called { Place::InRow } else { Place::Outermost }, None);
    }

    /// `spent` is the mark of the loop around, which is not for those inside it.
    fn body(&self, code: &mut Code, body: &mut Body, place: Place, spent: Option<StripMined>) {
        let (mut renaming, mut statements) = (Renaming::default(), Vec::new());
        for mut statement in std::mem::take(&mut body.statements) {
            let Statement { results, op, span } = &mut statement;
            let marks = self.marks.iter().copied().filter(|it| it.span.contains(*span) && op.is_loop());
            let nearest = marks.max_by_key(|it| it.span.start);
            let inner = match op {
                Op::If { .. } => place,
                Op::Map { .. } if place != Place::InLoop => Place::InRow,
                _ => Place::InLoop,
            };
            let has_state = |params: &[Var]| params.iter().any(|&it| code.ty(it).rank > 0 && !self.in_place.has(it));
            let is_automatic =
                place == Place::Outermost || place == Place::InRow && op.carried().is_some_and(|it| has_state(it.1));
            let mark = nearest.filter(|_| nearest != spent);
            op.scopes_mut(|_, body| self.body(code, body, inner, nearest.or(spent)));
            code.span = *span;
            let may_cut = results.iter().any(|&it| self.active.has(it))
                && !results.iter().any(|&it| code.ty(it).is_accumulator)
                && !op.contains(&|op| matches!(op, Op::Trace(_)));
            let cut = |code: &mut Code| match (&*op, mark) {
                (Op::For { bound, .. }, _) if code.ty(*bound).element == Scalar::U64 => None,
                (Op::For { bound, initial, body }, Some(mark)) if !self.saves_little(body) => {
                    Some(strip_mine(code, *bound, initial, body, mark))
                }
                (Op::For { bound, initial, body }, _) if is_automatic => self.counted(code, *bound, initial, body),
                (Op::While { initial, condition, body }, _) if is_automatic => {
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

    /// Whether a step only updates a few elements of an array, so that a checkpoint may take more than the whole tape.
    fn saves_little(&self, step: &Lambda) -> bool {
        step.params.iter().any(|&param| self.in_place.has(param))
            && !step.body.contains(&|op| op.is_loop() || matches!(op, Op::Map { .. } | Op::Call(..)))
    }

    /// How many steps fit the tape, and how many steps save as much as a checkpoint does.
    fn lengths(&self, code: &mut Code, initial: &[Atom], step: &Lambda) -> [Atom; 2] {
        let (mut each, mut state) =
            (self.scalar_bytes(code, &FirstStep::of(initial, step), &step.body), Atom::double(0.0));
        for (&value, &param) in initial.iter().zip(&step.params[step.params.len() - initial.len()..]) {
            let element = Atom::double(code.ty(value).element.size() as f64);
            let bytes = code.shape(value).into_iter().fold(element, |bytes, size| times(code, bytes, size));
            state = code.scalar(Add, &[state, bytes]);
            if !self.in_place.has(param) {
                each = code.scalar(Add, &[each, bytes]);
            }
        }
        [Atom::double(TAPE_BYTES), state].map(|bytes| {
            let steps = code.scalar(Divide, &[bytes, each]);
            whole(code, steps)
        })
    }

    /// A loop or a map in a step can't run again if it reads an array that changes in place, so all that it reads is saved.
    fn scalar_bytes(&self, code: &mut Code, first: &FirstStep<'_>, body: &Body) -> Atom {
        let mut bytes = Atom::double(SCALAR_BYTES);
        for Statement { op, .. } in &body.statements {
            let count = match op {
                _ if !op.free_variables().iter().any(|&var| self.in_place.has(var)) => continue,
                Op::For { bound: count, .. } | Op::Map { count, .. } => first.value(code, *count, REACH),
                _ => None,
            };
            let count = count.map_or(Atom::size(1), |count| step_count(code, count));
            op.scopes(|_, body| {
                let each = self.scalar_bytes(code, first, body);
                let all = times(code, each, count);
                bytes = code.scalar(Add, &[bytes, all]);
            });
        }
        bytes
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
        let square = [rest, per_checkpoint].into_iter().fold(Atom::double(1.0), |product, it| times(code, product, it));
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

/// Works out, before a loop, the counts that its first step will have.
struct FirstStep<'a> {
    inside: FxHashSet<Var>,
    definitions: FxHashMap<Var, &'a Op>,
    initial: Renaming,
}

impl<'a> FirstStep<'a> {
    fn of(initial: &[Atom], Lambda { params, body }: &'a Lambda) -> Self {
        let (mut inside, mut definitions) = (body.bound_variables(), FxHashMap::default());
        inside.extend(params);
        body.walk(&mut |statement| {
            definitions.extend(statement.results.first().map(|&result| (result, &statement.op)))
        });
        Self { inside, definitions, initial: Renaming::new(&params[params.len() - initial.len()..], initial) }
    }

    fn value(&self, code: &mut Code, atom: Atom, reach: usize) -> Option<Atom> {
        let atom = self.initial.get(atom);
        let Some(var) = atom.as_var().filter(|var| self.inside.contains(var)) else { return Some(atom) };
        match self.definitions.get(&var).filter(|_| reach > 0)? {
            Op::Size { array, axis } => self.value(code, *array, 0).map(|array| code.size(array, *axis)),
            Op::Scalar(op, operands) => {
                let operands: Vec<Atom> =
                    operands.iter().map(|&it| self.value(code, it, reach - 1)).collect::<Option<_>>()?;
                let ty = code.ty(var).element;
                Some(code.scalar_of(*op, &operands, ty))
            }
            _ => None,
        }
    }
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
    let root = code.scalar(Power, &[base, Atom::double(1.0 / f64::from(levels))]);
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
