//! Operations on one array: their shapes, and reading an element from where it comes from.

use super::small::MOST_CHOICES;
use super::{Definition, Goal, Key, Simplifier};
use crate::ir::code::{places, range};
use crate::ir::{Atom, Index, Op, ScalarOp, Type, Var};

impl Simplifier<'_> {
    /// Any operation that gives one array, but `Index`.
    pub(super) fn array(&mut self, op: Op, ty: Type) -> Atom {
        let (definition, shape) = match op {
            Op::Iota(count) => (Definition::Iota, vec![count]),
            Op::Replicate { count, value } => (Definition::Replicate(value), [vec![count], self.shape(value)].concat()),
            Op::Stack(ref rows) => {
                (Definition::Stack(rows.clone()), [vec![Atom::size(rows.len() as i64)], self.shape(rows[0])].concat())
            }
            Op::Transpose(array) => {
                if let Definition::Transpose(original) = self.known(array).definition {
                    return original;
                }
                let mut shape = self.shape(array);
                shape.swap(0, 1);
                (Definition::Transpose(array), shape)
            }
            Op::Reshape { array, ref shape } if *shape == self.shape(array) => return array,
            Op::Reshape { array, ref shape } => (Definition::Reshaped(array), shape.clone()),
            Op::Concat(first, second) => {
                let mut shape = self.shape(first);
                shape[0] = self.scalar(ScalarOp::Add, &[shape[0], self.shape(second)[0]]);
                (Definition::Unknown, shape)
            }
            Op::Copy(array) if matches!(self.known(array).definition, Definition::Output) => return array,
            Op::ToAccumulator(array) => (Definition::Holding(array), self.shape(array)),
            Op::FromAccumulator(it) if let Definition::Holding(array) = self.known(it).definition => {
                return self.resolve(array);
            }
            Op::Accumulate { accumulator, ref indices, value } => {
                let sum = self.small_sum(accumulator, indices, value);
                (sum.map_or(Definition::Unknown, Definition::Holding), self.shape(accumulator))
            }
            Op::Copy(array) | Op::Update { array, .. } | Op::FromAccumulator(array) => {
                (Definition::Unknown, self.shape(array))
            }
            _ => unreachable!("bulk operations are sweeps by now"),
        };
        if let Some(stack) = self.in_scalars(&op, &shape) {
            return stack;
        }
        if let Op::Update { array, ref indices, value } = op {
            let result = self.emit(op.clone(), ty, definition, shape);
            if self.code.ty(value).rank == 0 && !self.code.ty(array).is_accumulator {
                self.remember(self.depth(), Key::Index(result, indices.clone()), value);
            }
            return result;
        }
        self.emit(op, ty, definition, shape)
    }

    /// Reshapes a dense parameter to the shape that it was checked to have, so that its strides are constants.
    pub(super) fn show_constant_rows(&mut self, param: Var) {
        let (ty, shape) = (self.code.ty(param), self.shape(param.into()));
        if ty.rank > 1 && shape[ty.rank - 1].as_var().is_none() {
            let op = Op::Reshape { array: param.into(), shape: shape.clone() };
            let reshaped = self.emit(op, ty, Definition::Unknown, shape);
            self.replace(&[param], &[reshaped]);
        }
    }

    /// An element of a reshaped array, if finding it in the source costs little or saves a copy.
    fn element_of_reshaped(&mut self, array: Atom, source: Atom, indices: &[Index]) -> Option<Atom> {
        let position: Vec<Atom> = indices.iter().map(|it| it.as_at()).collect::<Option<_>>()?;
        let (shape, sizes) = (self.shape(array), self.shape(source));
        let is_constant = position.iter().chain(&shape[1..]).chain(&sizes[1..]).all(|it| it.as_var().is_none());
        let is_unflattened = shape[1..].ends_with(&sizes[1..]);
        let is_free = is_constant || is_unflattened || sizes[1..].iter().all(|&it| it == Atom::size(1));
        if position.len() < shape.len() || !is_free || sizes.contains(&Atom::size(0)) {
            return None;
        }
        let position = Index::reshaped(&position, &shape, &sizes, |op, operands| self.scalar(op, &operands));
        Some(self.index(source, places(&position)))
    }

    pub(super) fn index(&mut self, array: Atom, mut indices: Vec<Index>) -> Atom {
        let (array, shape) = (self.resolve(array), self.shape(array));
        while indices.last().is_some_and(|&last| last == range(Atom::size(0), shape[indices.len() - 1])) {
            indices.pop();
        }
        if indices.is_empty() {
            return array;
        }
        let key = Key::Index(array, indices.clone());
        self.read_through(array, &indices).or_else(|| self.recall(&key)).unwrap_or_else(|| {
            let counts =
                indices.iter().filter_map(|it| if let Index::Range { count, .. } = it { Some(*count) } else { None });
            let width = shape.last().copied().filter(|_| self.goal == Goal::Lowering && indices.len() > 1);
            let shape: Vec<Atom> = counts.chain(shape[indices.len()..].iter().copied()).collect();
            let ty = Type::array(self.element(array), shape.len());
            let definition = if ty.rank > 0 { Definition::Part(array, indices.clone()) } else { Definition::Unknown };
            let part = self.emit(Op::Index { array, indices }, ty, definition, shape);
            self.remember(self.depth(), key, part);
            self.lasting.widths.extend(part.as_var().zip(width).filter(|_| ty.rank == 0));
            part
        })
    }

    fn read_through(&mut self, array: Atom, indices: &[Index]) -> Option<Atom> {
        let (first, rest) = (indices[0].as_at(), indices[1..].to_vec());
        // Looking at a part later keeps all of its array from being updated in place.
        let is_part = |value: &Atom| matches!(self.known(*value).definition, Definition::Part(..));
        Some(match &self.known(array).definition {
            Definition::Replicate(value) if is_part(value) => return None,
            Definition::Stack(rows) if self.code.ty(array).rank > 1 && rows.iter().any(is_part) => return None,
            Definition::Iota => first?,
            Definition::Evaluated(value, is_uniform) => {
                let position: Vec<Atom> = indices.iter().map(|it| it.as_at()).collect::<Option<_>>()?;
                value.element(&position, *is_uniform).filter(|_| position.len() == value.shape.len())?.into()
            }
            &Definition::Reshaped(source) => self.element_of_reshaped(array, source, indices)?,
            &Definition::Replicate(value) => first.map(|_| self.index(value, rest))?,
            Definition::Stack(rows) if rows.len() == 1 && first.is_some() => self.index(rows[0], rest),
            Definition::Stack(rows) => match first?.as_integer() {
                Some(at) => self.index(*rows.get(usize::try_from(at).ok()?)?, rest),
                None if self.is_worth_choosing(array, indices) => {
                    let elements = rows.clone().into_iter().map(|row| self.index(row, rest.clone())).collect();
                    self.choose(first?, elements)
                }
                None => return None,
            },
            &Definition::Transpose(original) => {
                let second = indices.get(1).copied().unwrap_or(range(Atom::size(0), self.shape(array)[1]));
                first.or(second.as_at())?;
                self.index(original, [&[second, indices[0]], indices.get(2..).unwrap_or_default()].concat())
            }
            Definition::Part(whole, outer) => {
                let (whole, mut outer) = (*whole, outer.clone());
                for index in &mut outer {
                    match index {
                        Index::At(at) => *at = self.resolve(*at),
                        Index::Range { start, count, stride } => {
                            [start, count, stride].into_iter().for_each(|it| *it = self.resolve(*it));
                        }
                    }
                }
                let composed = Index::composed(&outer, indices, |op, operands| self.scalar(op, &operands));
                self.index(whole, composed)
            }
            _ => return None,
        })
    }

    /// Whether an element of a `Stack` is better chosen among its scalars than loaded.
    fn is_worth_choosing(&self, array: Atom, indices: &[Index]) -> bool {
        let shape = self.shape(array);
        let choices = |(index, size): (&Index, &Atom)| index.as_at()?.as_var().map_or(Some(1), |_| size.as_integer());
        let most = if self.is_table(array) { MOST_CHOICES / 2 } else { MOST_CHOICES };
        let is_at_hand = shape.len() == 1 || self.small_shape(array).is_some();
        is_at_hand
            && indices.len() == shape.len()
            && indices.iter().zip(&shape).map(choices).product::<Option<i128>>().is_some_and(|it| it <= most as i128)
    }

    fn choose(&mut self, at: Atom, elements: Vec<Atom>) -> Atom {
        let first = self.resolve(elements[0]);
        elements.into_iter().zip(0..).skip(1).fold(first, |otherwise, (element, place)| {
            let is_there = self.scalar(ScalarOp::Equal, &[at, Atom::size(place)]);
            self.scalar(ScalarOp::Select, &[is_there, element, otherwise])
        })
    }
}
