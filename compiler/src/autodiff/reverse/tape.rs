//! What a loop carries for its sweep. A saved scalar has an array with an element for each step. A saved array, whose
//! shape may change, has a flat buffer that grows, and saved scalars for its place there and its shape.

use crate::ir::code::{Code, range};
use crate::ir::{Atom, Index, Op, ScalarOp, Statement, Type, Var};
use crate::scalar::Scalar;

/// Later steps may save far less than the first, so a guess reserves at most this many elements.
const MOST_FORESEEN: i64 = 9 << 20;

/// The values that are added to those a loop carries. Its methods emit to the end of the loop's body.
#[derive(Default)]
pub struct Tape {
    /// The code for the initial values.
    pub before: Vec<Statement>,
    pub initial: Vec<Atom>,
    pub params: Vec<Var>,
    pub next: Vec<Atom>,
    pub results: Vec<Var>,
}

/// Which step of a loop this is.
#[derive(Clone, Copy)]
pub struct Step {
    pub number: Atom,
    /// How many there are, if that is known before the loop.
    pub total: Option<Atom>,
}

/// Where the sweep finds a saved value.
pub enum Track {
    Scalar(Atom),
    Array { buffer: Atom, starts: Atom, shapes: Vec<Atom> },
}

impl Tape {
    /// Carries one more value, and gives what it is after the loop.
    pub fn carry(&mut self, code: &mut Code, initial: Atom, step: impl FnOnce(&mut Code, Atom) -> Atom) -> Atom {
        let vars = code.vars_like(&[initial; 2]);
        self.initial.push(initial);
        self.params.push(vars[0]);
        self.next.push(step(code, vars[0].into()));
        self.results.push(vars[1]);
        vars[1].into()
    }

    /// Carries a running total of `amount`, and gives what it is before this step and after the loop.
    pub fn count(&mut self, code: &mut Code, amount: Atom) -> (Atom, Atom) {
        let total = self.carry(code, Atom::size(0), |code, so_far| code.scalar(ScalarOp::Add, &[so_far, amount]));
        (self.params[self.params.len() - 1].into(), total)
    }

    pub fn save(&mut self, code: &mut Code, step: Step, value: Atom) -> Track {
        let Type { element, rank, .. } = code.ty(value);
        if rank == 0 {
            return Track::Scalar(self.save_scalar(code, step, value));
        }
        let shape = code.shape(value);
        let length = code.product(&shape);
        let (start, _) = self.count(code, length);
        let empty = self.buffer(code, element, Atom::size(0));
        let buffer = self.carry(code, empty, |code, buffer| {
            let (buffer, flat) = (with_room(code, buffer, [start, length], step), code.reshape(value, &[length]));
            code.update(buffer, &[range(start, length)], flat)
        });
        let shapes = shape.into_iter().map(|size| self.save_scalar(code, step, size)).collect();
        Track::Array { buffer, starts: self.save_scalar(code, step, start), shapes }
    }

    fn save_scalar(&mut self, code: &mut Code, step @ Step { number, total }: Step, value: Atom) -> Atom {
        let initial = self.buffer(code, code.ty(value).element, total.unwrap_or(Atom::size(0)));
        self.carry(code, initial, |code, buffer| {
            let buffer = if total.is_some() { buffer } else { with_room(code, buffer, [number, Atom::size(1)], step) };
            code.update(buffer, &[Index::At(number)], value)
        })
    }

    fn buffer(&mut self, code: &mut Code, element: Scalar, length: Atom) -> Atom {
        code.aside(&mut self.before, |code| code.zeros(element, &[length]))
    }
}

impl Track {
    pub fn load(&self, code: &mut Code, step: Atom) -> Atom {
        match self {
            Self::Scalar(values) => code.index(*values, &[Index::At(step)]),
            Self::Array { buffer, starts, shapes } => {
                let (start, shape) = (code.index(*starts, &[Index::At(step)]), code.rows_at(shapes, step));
                let length = code.product(&shape);
                let flat = code.index(*buffer, &[range(start, length)]);
                code.reshape(flat, &shape)
            }
        }
    }
}

/// A buffer with room for `length` elements from `start`. It at least doubles, so growing takes linear time in all.
/// Where the steps are counted, the first makes room for all, as if they were alike.
fn with_room(code: &mut Code, buffer: Atom, [start, length]: [Atom; 2], step: Step) -> Atom {
    let (end, capacity) = (code.scalar(ScalarOp::Add, &[start, length]), code.size(buffer, 0));
    let fits = code.scalar(ScalarOp::LessEqual, &[end, capacity]);
    let grow = |code: &mut Code| {
        let ty = code.ty(buffer);
        let foreseen = step.total.map_or(end, |total| {
            let each = code.scalar(ScalarOp::Max, &[length, Atom::size(1)]);
            let most = code.scalar(ScalarOp::Divide, &[Atom::size(MOST_FORESEEN), each]);
            let steps = code.scalar(ScalarOp::Min, &[total, most]);
            code.scalar(ScalarOp::Multiply, &[steps, length])
        });
        let added = code.scalar(ScalarOp::Max, &[end, foreseen]);
        let more = code.zeros(ty.element, &[added]);
        vec![code.emit_one(Op::Concat(buffer, more), ty)]
    };
    code.branch(fits, |_| vec![buffer], grow)[0]
}
