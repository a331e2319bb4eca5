//! Unification of types, with no regard to sizes.

use std::rc::Rc;

use crate::check::query::LARGEST_TYPE;
use crate::scalar::Scalar;
use crate::source::Span;
use crate::typed::{Lifting, Name, Names, Type, TypeId};

/// A set of scalar types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalars(u16);

impl Scalars {
    pub const SIGNED: Self = Self(0x00f);
    pub const INTEGERS: Self = Self(0x0ff);
    pub const FLOATS: Self = Self(0x700);
    pub const NUMBERS: Self = Self(0x7ff);
    pub const INTEGERS_AND_BOOL: Self = Self(0x8ff);
    pub const ALL: Self = Self(0xfff);

    pub fn contains(self, scalar: Scalar) -> bool {
        self.0 >> scalar as u16 & 1 == 1
    }
}

/// What an overloaded operator takes.
#[derive(Clone, Copy, Debug)]
pub enum Class {
    Scalars(Scalars),
    Comparable,
}

/// What is known of a type that is not yet known.
#[derive(Clone, Debug)]
pub enum Shape {
    Any,
    Scalar(Scalars),
    /// A record with at least these fields.
    Record(Vec<(Name, Type)>),
    /// A sum with at least these constructors.
    Sum(Vec<(Name, Vec<Type>)>),
}

impl Shape {
    pub fn parts(&self) -> Vec<Type> {
        match self {
            Self::Any | Self::Scalar(_) => Vec::new(),
            Self::Record(fields) => fields.iter().map(|(_, ty)| ty.clone()).collect(),
            Self::Sum(constructors) => constructors.iter().flat_map(|(_, payload)| payload).cloned().collect(),
        }
    }
}

/// A place that takes only some types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Anywhere,
    Element,
    Branch,
    Loop,
    Argument(TypeId, Lifting),
}

impl Place {
    pub fn lifting(self) -> Lifting {
        match self {
            Self::Anywhere => Lifting::Full,
            Self::Element => Lifting::None,
            Self::Branch | Self::Loop => Lifting::Size,
            Self::Argument(_, lifting) => lifting,
        }
    }
}

/// What every part of a type must satisfy.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub place: Place,
    pub is_compared: bool,
    /// The first [`TypeId`] that is out of scope.
    pub horizon: u32,
}

#[derive(Debug)]
pub struct Variable {
    pub solution: Option<Type>,
    pub shape: Shape,
    pub limits: Limits,
    pub span: Span,
}

/// Why two types can't be the same.
#[derive(Debug)]
pub enum Clash {
    Different,
    Infinite,
    TooLarge,
    MissingField(Name),
    MissingConstructor(Name),
    Payload(Name),
    NotComparable(Type),
    Lifted(Type, Place),
    OutOfScope(TypeId),
}

type Outcome = Result<(), Clash>;

#[derive(Default)]
pub struct Solver {
    pub variables: Vec<Variable>,
}

impl Solver {
    pub fn fresh(&mut self, shape: Shape, limits: Limits, span: Span) -> Type {
        self.variables.push(Variable { solution: None, shape, limits, span });
        Type::Variable(self.variables.len() as u32 - 1)
    }

    /// A type, or its solution if it is a variable that has one.
    pub fn head(&mut self, ty: &Type) -> Type {
        let Type::Variable(index) = *ty else { return ty.clone() };
        match self.variables[index as usize].solution.clone() {
            None => ty.clone(),
            Some(next @ Type::Variable(_)) => {
                let last = self.head(&next);
                self.variables[index as usize].solution = Some(last.clone());
                last
            }
            Some(solution) => solution,
        }
    }

    pub fn unify(&mut self, names: &Names, a: &Type, b: &Type) -> Outcome {
        let (a, b) = (self.head(a), self.head(b));
        match (&a, &b) {
            (Type::Variable(x), Type::Variable(y)) if x == y => return Ok(()),
            (Type::Variable(x), Type::Variable(y)) => return self.solve(names, *x.max(y), &Type::Variable(*x.min(y))),
            (Type::Variable(index), ty) | (ty, Type::Variable(index)) => return self.solve(names, *index, ty),
            (Type::Scalar(x), Type::Scalar(y)) if x == y => return Ok(()),
            (Type::Array(..), Type::Array(..)) | (Type::Function(_), Type::Function(_)) => {}
            (Type::Named(x, _), Type::Named(y, _)) if x == y => {}
            (Type::Record(x), Type::Record(y)) if Rc::ptr_eq(x, y) => return Ok(()),
            (Type::Sum(x), Type::Sum(y)) if Rc::ptr_eq(x, y) => return Ok(()),
            (Type::Record(x), Type::Record(y)) => {
                unshared(x, y).map_or(Ok(()), |name| Err(Clash::MissingField(name)))?
            }
            (Type::Sum(x), Type::Sum(y)) => {
                unshared(x, y).map_or(Ok(()), |name| Err(Clash::MissingConstructor(name)))?;
                if let Some(((name, _), _)) = x.iter().zip(&**y).find(|(x, y)| x.1.len() != y.1.len()) {
                    return Err(Clash::Payload(name.clone()));
                }
            }
            _ => return Err(Clash::Different),
        }
        a.parts().zip(b.parts()).try_for_each(|(a, b)| self.unify(names, a, b))
    }

    fn solve(&mut self, names: &Names, index: u32, ty: &Type) -> Outcome {
        let Variable { shape, limits, .. } = &self.variables[index as usize];
        let (shape, limits) = (shape.clone(), *limits);
        self.admit(names, ty, limits, Some(index), &mut { LARGEST_TYPE })?;
        match (shape, ty) {
            (Shape::Any, _) => {}
            (shape, Type::Variable(other)) => self.merge(names, shape, *other)?,
            (Shape::Scalar(scalars), Type::Scalar(scalar)) if scalars.contains(*scalar) => {}
            (Shape::Record(needed), Type::Record(fields)) => {
                for (name, ty) in needed {
                    self.unify(names, &ty, find(fields, &name).ok_or_else(|| Clash::MissingField(name.clone()))?)?;
                }
            }
            (Shape::Sum(needed), Type::Sum(constructors)) => {
                for (name, payload) in needed {
                    let other = find(constructors, &name).ok_or_else(|| Clash::MissingConstructor(name.clone()))?;
                    self.unify_payloads(names, &name, &payload, other)?;
                }
            }
            _ => return Err(Clash::Different),
        }
        self.variables[index as usize].solution = Some(ty.clone());
        Ok(())
    }

    /// Adds `shape` to what is known of a variable.
    fn merge(&mut self, names: &Names, shape: Shape, index: u32) -> Outcome {
        let limits = self.variables[index as usize].limits;
        for part in shape.parts() {
            self.admit(names, &part, limits, Some(index), &mut { LARGEST_TYPE })?;
        }
        self.variables[index as usize].shape = match (self.variables[index as usize].shape.clone(), shape) {
            (Shape::Any, shape) => shape,
            (Shape::Scalar(a), Shape::Scalar(b)) if a.0 & b.0 != 0 => Shape::Scalar(Scalars(a.0 & b.0)),
            (Shape::Record(mut fields), Shape::Record(more)) => {
                for (name, ty) in more {
                    match find(&fields, &name) {
                        Some(known) => self.unify(names, known, &ty)?,
                        None => fields.push((name, ty)),
                    }
                }
                Shape::Record(fields)
            }
            (Shape::Sum(mut constructors), Shape::Sum(more)) => {
                for (name, payload) in more {
                    match find(&constructors, &name) {
                        Some(known) => self.unify_payloads(names, &name, known, &payload)?,
                        None => constructors.push((name, payload)),
                    }
                }
                Shape::Sum(constructors)
            }
            _ => return Err(Clash::Different),
        };
        Ok(())
    }

    fn unify_payloads(&mut self, names: &Names, name: &Name, a: &[Type], b: &[Type]) -> Outcome {
        if a.len() != b.len() {
            return Err(Clash::Payload(name.clone()));
        }
        a.iter().zip(b).try_for_each(|(a, b)| self.unify(names, a, b))
    }

    /// Holds a type to `limits`, now and as more of it is inferred.
    pub fn limit(&mut self, names: &Names, ty: &Type, limits: Limits) -> Outcome {
        self.admit(names, ty, limits, None, &mut { LARGEST_TYPE })
    }

    /// As [`Self::limit`], for a type that is to be part of the variable `whole`.
    fn admit(&mut self, names: &Names, ty: &Type, mut limits: Limits, whole: Option<u32>, room: &mut usize) -> Outcome {
        *room = room.checked_sub(1).ok_or(Clash::TooLarge)?;
        let ty = self.head(ty);
        let lifting = match ty {
            Type::Scalar(_) => return Ok(()),
            Type::Variable(index) if whole == Some(index) => return Err(Clash::Infinite),
            Type::Variable(index) => {
                let Variable { limits: own, shape, .. } = &mut self.variables[index as usize];
                own.is_compared |= limits.is_compared;
                own.horizon = own.horizon.min(limits.horizon);
                if limits.place.lifting() < own.place.lifting() {
                    own.place = limits.place;
                }
                return shape.parts().iter().try_for_each(|part| self.admit(names, part, limits, whole, room));
            }
            Type::Named(id, _) if id.0 >= limits.horizon => return Err(Clash::OutOfScope(id)),
            Type::Named(id, _) => Some(names.types[id.0 as usize].1),
            Type::Function(_) => Some(Lifting::Full),
            Type::Array(..) | Type::Record(_) | Type::Sum(_) => None,
        };
        if let Some(lifting) = lifting {
            if limits.is_compared {
                return Err(Clash::NotComparable(ty));
            }
            if lifting > limits.place.lifting() {
                return Err(Clash::Lifted(ty, limits.place));
            }
            limits.place = Place::Anywhere;
        }
        ty.parts().try_for_each(|part| self.admit(names, part, limits, whole, room))
    }

    /// Adds the variables of a type that are not yet known, perhaps more than once.
    pub fn unsolved(&mut self, ty: &Type, found: &mut Vec<u32>) {
        match self.head(ty) {
            Type::Variable(index) => found.push(index),
            ty => ty.parts().for_each(|part| self.unsolved(part, found)),
        }
    }

    /// The first variable whose solution has grown beyond [`LARGEST_TYPE`] since it was found.
    pub fn too_large(&self) -> Option<Span> {
        let mut counts = vec![0; self.variables.len()];
        let mut all = (0..).zip(&self.variables);
        all.find(|&(index, _)| self.count(&Type::Variable(index), &mut counts) > LARGEST_TYPE).map(|(_, it)| it.span)
    }

    fn count(&self, ty: &Type, counts: &mut [usize]) -> usize {
        let Type::Variable(index) = *ty else {
            return ty
                .parts()
                .fold(1, |sum, part| if sum > LARGEST_TYPE { sum } else { sum + self.count(part, counts) });
        };
        if counts[index as usize] == 0 {
            let solution = self.variables[index as usize].solution.as_ref();
            counts[index as usize] = solution.map_or(1, |solution| self.count(solution, counts));
        }
        counts[index as usize]
    }
}

/// A field or a constructor, by name.
pub fn find<'m, T>(members: &'m [(Name, T)], name: &str) -> Option<&'m T> {
    members.iter().find(|(other, _)| **other == *name).map(|(_, member)| member)
}

/// A name that only one of two sorted lists has.
fn unshared<T>(a: &[(Name, T)], b: &[(Name, T)]) -> Option<Name> {
    let shared = a.iter().zip(b).take_while(|(a, b)| a.0 == b.0).count();
    let only = |own: &[(Name, T)], other| {
        own.get(shared).map(|(name, _)| name.clone()).filter(|name| find(other, name).is_none())
    };
    only(a, b).or_else(|| only(b, a))
}
