//! A quick test of whether an iteration may change what a sweep carries.
//!
//! A reduction that chooses between its operands, as a search for the least element and its place does, soon stops
//! changing. A strip in which no lane passes the test is left out.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Atom, Fold, Op, ScalarOp, Sweep, Type, Var};

/// Conditions share their parts, so a deeper one could make a test of any size.
const MOST_DEPTH: usize = 6;

#[derive(Debug, PartialEq)]
pub enum Condition {
    /// That a truth value of the body is this one.
    Is(Var, bool),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

const TRUE: Condition = Condition::All(Vec::new());
const FALSE: Condition = Condition::Any(Vec::new());

impl Condition {
    fn joined(is_all: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let ((neutral, decisive), mut kept) = (if is_all { (TRUE, FALSE) } else { (FALSE, TRUE) }, Vec::new());
        for part in parts {
            if part == decisive {
                return decisive;
            }
            if part != neutral && !kept.contains(&part) {
                kept.push(part);
            }
        }
        match kept.len() {
            1 => kept.remove(0),
            _ if is_all => Self::All(kept),
            _ => Self::Any(kept),
        }
    }

    fn add_variables(&self, vars: &mut FxHashSet<Var>) {
        match self {
            Self::Is(var, _) => _ = vars.insert(*var),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.add_variables(vars)),
        }
    }
}

#[derive(Debug)]
pub struct Change {
    /// It holds for every iteration that changes a carried value, and perhaps for others.
    pub condition: Condition,
    /// Whether the test needs each statement of the body. It needs all checks, which no iteration may leave out.
    pub is_needed: Vec<bool>,
}

impl Change {
    pub(super) fn of(sweep: &Sweep, types: &[Type]) -> Option<Self> {
        let is_scalar = |var: &Var| types[var.0 as usize].rank == 0;
        let only_reduces = sweep.outputs.is_empty() && sweep.folds.iter().all(|fold| matches!(fold, Fold::Reduce(_)));
        if !only_reduces || !sweep.carried().iter().all(is_scalar) {
            return None;
        }
        let (body, mut choices) = (&sweep.body.body, Choices::default());
        choices.sources.extend(sweep.carried().iter().map(|&var| (var, Source::One(var))));
        for statement in &body.statements {
            let sources =
                statement.op.free_variables().into_iter().filter_map(|var| choices.sources.get(&var).copied());
            let source = sources.reduce(|a, b| if a == b { a } else { Source::Several });
            match (&statement.op, &statement.results[..]) {
                (Op::Scalar(op, operands), &[result]) => {
                    choices.definitions.insert(result, (*op, operands));
                    choices.sources.extend(source.map(|it| (result, it)));
                    choices.key = choices.key.or(source);
                }
                (Op::Index { .. } | Op::Size { .. } | Op::Check { .. }, results)
                    if source.is_none() && results.iter().all(is_scalar) => {}
                _ => return None,
            }
        }
        let changes = sweep.carried().iter().zip(&body.results).map(|(&now, &next)| choices.differs(now, next, 0));
        let condition = Condition::joined(false, changes);
        if condition == TRUE || condition == FALSE {
            return None;
        }
        let (mut needed, mut is_needed) = (FxHashSet::default(), vec![false; body.statements.len()]);
        condition.add_variables(&mut needed);
        for (at, statement) in body.statements.iter().enumerate().rev() {
            is_needed[at] = statement.results.iter().all(|result| needed.contains(result));
            if is_needed[at] {
                needed.extend(statement.op.free_variables());
            }
        }
        Some(Self { condition, is_needed })
    }
}

/// The carried values that a variable depends on.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    One(Var),
    Several,
}

#[derive(Default)]
struct Choices<'a> {
    definitions: FxHashMap<Var, (ScalarOp, &'a [Atom])>,
    sources: FxHashMap<Var, Source>,
    /// The carried value that is looked at first. The others only break ties, so the test leaves them out.
    key: Option<Source>,
}

impl Choices<'_> {
    fn definition(&self, atom: Atom, depth: usize) -> Option<(ScalarOp, &[Atom])> {
        self.definitions.get(&atom.as_var()?).copied().filter(|_| depth < MOST_DEPTH)
    }

    fn differs(&self, now: Var, next: Atom, depth: usize) -> Condition {
        match self.definition(next, depth) {
            _ if next == now.into() => FALSE,
            Some((ScalarOp::Select, &[test, a, b])) => {
                self.choice(test, [a, b].map(|it| self.differs(now, it, depth + 1)), depth)
            }
            _ => TRUE,
        }
    }

    fn choice(&self, test: Atom, [then, otherwise]: [Condition; 2], depth: usize) -> Condition {
        let side = |(truth, side)| Condition::joined(true, [self.may_be(test, truth, depth + 1), side]);
        Condition::joined(false, [(true, then), (false, otherwise)].map(side))
    }

    fn may_be(&self, atom: Atom, truth: bool, depth: usize) -> Condition {
        let part = |it: Atom| self.may_be(it, truth, depth + 1);
        match (self.definition(atom, depth), atom.as_var()) {
            (Some((ScalarOp::Not, &[inner])), _) => self.may_be(inner, !truth, depth + 1),
            (Some((op @ (ScalarOp::And | ScalarOp::Or), &[a, b])), _) => {
                Condition::joined((op == ScalarOp::And) == truth, [a, b].map(part))
            }
            (Some((ScalarOp::Select, &[test, a, b])), _) => self.choice(test, [a, b].map(part), depth),
            (_, Some(var)) if self.sources.get(&var).is_none_or(|&it| Some(it) == self.key) => {
                Condition::Is(var, truth)
            }
            _ => TRUE,
        }
    }
}
