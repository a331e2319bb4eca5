//! Working sizes out from their expressions, and reading them off values.

use super::Elaborator;
use super::frame::{Bound, BoundType, FrameId};
use super::value::Value;
use crate::ir::{self, Atom, Body, Op};
use crate::typed::{Expr, Lifting, Size, Type, TypeArg, TypeParam, VarId};

/// Where a type is written: in the code that binds the sizes, or in an abstract type's definition.
struct Place<'a> {
    frame: FrameId,
    /// The abstract type's parameters, with its arguments and where those are written.
    inside: Option<(&'a [TypeParam], &'a [TypeArg], &'a Place<'a>)>,
}

impl<'a> Place<'a> {
    fn argument(&self, param: TypeParam) -> Option<(&'a TypeArg, &'a Place<'a>)> {
        let (params, arguments, outer) = self.inside?;
        Some((&arguments[params.iter().position(|&it| it == param)?], outer))
    }

    /// The variable of the binding code that a size is, if it is one.
    fn variable(&self, size: &Size) -> Option<VarId> {
        let &Size::Var(id) = size else { return None };
        match self.argument(TypeParam::Size(id)) {
            Some((TypeArg::Size(size), outer)) => outer.variable(size),
            _ => self.inside.is_none().then_some(id),
        }
    }
}

/// The names to read off a value, and the frame to bind them in.
struct Reading<'a> {
    wanted: &'a [TypeParam],
    frame: FrameId,
}

impl Elaborator<'_> {
    /// A size, or none if it mentions one that has no value here.
    pub(super) fn size(&mut self, size: &Size, frame: FrameId) -> Option<Atom> {
        match size {
            Size::Constant(size) => Some(Atom::size(*size)),
            Size::Var(id) => self.variable(*id, &[], frame).ok().map(|value| value.atom()),
            Size::Expr(expr) => self.size_expr(expr, frame),
            Size::Variable(_) => unreachable!("the type checker leaves no variable"),
        }
    }

    fn size_expr(&mut self, expr: &Expr, frame: FrameId) -> Option<Atom> {
        let (frame, span) = (self.frames.child(frame), self.code.span);
        let built = self.body(|this| this.expr(expr, frame));
        self.code.span = span;
        let (body, size) = built.ok()?;
        // Many sizes turn out not to be needed. A branch lets their checks go with them.
        if body.statements.iter().any(|statement| statement.results.is_empty()) {
            let otherwise = Body { statements: Vec::new(), results: vec![Atom::size(0)] };
            return Some(self.code.emit_one(Op::If { condition: Atom::TRUE, then: body, otherwise }, ir::Type::I64));
        }
        body.statements.into_iter().for_each(|statement| self.code.push(statement));
        Some(size.atom())
    }

    /// Binds in `frame` the sizes that a value of type `ty` shows: those of `sizes`, and any that have no value yet.
    pub(super) fn read_sizes(&mut self, ty: &Type, value: &Value, sizes: &[VarId], frame: FrameId) {
        self.read_params(ty, value, &sizes.iter().map(|&id| TypeParam::Size(id)).collect::<Vec<_>>(), frame);
    }

    /// As [`Self::read_sizes`], for type parameters too. Each is bound by the first value that shows it.
    pub(super) fn read_params(&mut self, ty: &Type, value: &Value, wanted: &[TypeParam], frame: FrameId) {
        self.read(ty, &Place { frame, inside: None }, value, 0, &Reading { wanted, frame });
    }

    fn read(&mut self, ty: &Type, place: &Place<'_>, value: &Value, depth: usize, reading: &Reading<'_>) {
        match (ty, value) {
            (Type::Array(size, inner), Value::Array(element)) => {
                if let Some(id) = place.variable(size).filter(|&id| self.is_wanted(id, reading)) {
                    let size = self.code.size(element.first_leaf(), depth);
                    self.frames.bind(reading.frame, id, Value::Scalar(size));
                }
                self.read(inner, place, element, depth + 1, reading);
            }
            (Type::Record(types), Value::Record(fields)) => {
                types
                    .iter()
                    .zip(&**fields)
                    .for_each(|((_, ty), (_, field))| self.read(ty, place, field, depth, reading));
            }
            (Type::Sum(types), Value::Sum(_, variants)) => {
                let payloads =
                    types.iter().zip(&**variants).flat_map(|((_, types), (_, payload))| types.iter().zip(payload));
                payloads.for_each(|(ty, part)| self.read(ty, place, part, depth, reading));
            }
            (Type::Named(_, arguments), Value::Stream(array, _)) if let [TypeArg::Type(ty)] = &**arguments => {
                self.read(ty, place, array, depth, reading);
            }
            (Type::Named(id, arguments), _) => {
                if let Some((TypeArg::Type(ty), outer)) = place.argument(TypeParam::Type(*id)) {
                    self.read(ty, outer, value, depth, reading);
                } else if place.inside.is_none() && reading.wanted.contains(&TypeParam::Type(*id)) {
                    // Values of a lifted type need not have the same sizes.
                    if self.names.types[id.0 as usize].1 == Lifting::None {
                        let types = &mut self.frames.get_mut(reading.frame).types;
                        types.entry(*id).or_insert_with(|| BoundType::Of(value.clone(), depth));
                    }
                } else if let Some(BoundType::Abstract(definition, frame)) = self.frames.ty(place.frame, *id).cloned()
                    && !arguments.is_empty()
                {
                    let inside = Place { frame, inside: Some((&definition.params, arguments, place)) };
                    self.read(&definition.body.ty, &inside, value, depth, reading);
                }
            }
            _ => {}
        }
    }

    fn is_wanted(&mut self, id: VarId, &Reading { wanted, frame }: &Reading<'_>) -> bool {
        if wanted.contains(&TypeParam::Size(id)) {
            !matches!(self.frames.get_mut(frame).values.get(&id), Some(Bound::Value(_)))
        } else {
            self.frames.value(frame, id).is_none()
        }
    }
}
