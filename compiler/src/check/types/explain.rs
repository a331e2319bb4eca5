//! Words for types that don't fit.

use std::rc::Rc;

use super::Inference;
use super::solver::{Clash, Place, Scalars, Shape};
use crate::check::context::subscripted;
use crate::check::query::LARGEST_TYPE;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::typed::{FunctionType, Lifting, Size, Stars, Type, TypeArg};

/// Types are cut short after about this many parts.
const PARTS_SHOWN: usize = 200;

/// The state of one message.
#[derive(Default)]
struct Shown {
    /// The variables so far, whose places here are their numbers.
    variables: Vec<u32>,
    parts: usize,
}

pub fn too_large(span: Span) -> Diagnostic {
    Diagnostic::new(span, "this type is too large").note(format!("written out, it has more than {LARGEST_TYPE} parts"))
}

impl Inference<'_, '_> {
    /// Completes an error about `found` not being `expected`.
    pub(super) fn mismatch(&mut self, error: Diagnostic, expected: &Type, found: &Type, clash: Clash) -> Diagnostic {
        let mut shown = Shown::default();
        let is_limit = matches!(clash, Clash::Lifted(..) | Clash::NotComparable(_) | Clash::TooLarge);
        let (expected, found) = (self.describe(expected, &mut shown), self.describe(found, &mut shown));
        let error = if is_limit { error } else { error.note(format!("expected: {expected}")) };
        self.explain_within(error.note(format!("found:    {found}")), clash, &mut shown)
    }

    pub(super) fn explain(&mut self, error: Diagnostic, clash: Clash) -> Diagnostic {
        self.explain_within(error, clash, &mut Shown::default())
    }

    fn explain_within(&mut self, error: Diagnostic, clash: Clash, shown: &mut Shown) -> Diagnostic {
        match clash {
            Clash::Different => error,
            Clash::Infinite => error.note("a type would have to contain itself"),
            Clash::TooLarge => error.note(format!("written out, the type has more than {LARGEST_TYPE} parts")),
            Clash::MissingField(name) => error.note(format!("only one of them has the field `{name}`")),
            Clash::MissingConstructor(name) => error.note(format!("only one of them has the constructor `#{name}`")),
            Clash::Payload(name) => error.note(format!("they differ in how many values `#{name}` holds")),
            Clash::NotComparable(ty) => {
                error.note(format!("values of type `{}` can't be compared for equality", self.describe(&ty, shown)))
            }
            Clash::OutOfScope(id) => {
                let name = &self.cx.names.types[id.0 as usize].0;
                error.note(format!("the type parameter `{name}` would be used outside its function"))
            }
            Clash::Lifted(ty, place) => {
                let (what, mark) = match ty {
                    Type::Named(id, _) if self.cx.lifting(id) == Lifting::Size => ("may hide sizes", '~'),
                    Type::Named(..) => ("may be a function", '^'),
                    _ => ("is a function", '^'),
                };
                let fact = format!("`{}` {what}", self.describe(&ty, shown));
                match place {
                    Place::Anywhere => error.note(fact),
                    Place::Element => error.note(format!("{fact}, so it can't be in an array")),
                    Place::Branch => error.note(format!("{fact}, so it can't come out of an `if` or a `match`")),
                    Place::Loop => error.note(format!("{fact}, so it can't be a loop's parameter")),
                    Place::Argument(id, _) => {
                        let name = &self.cx.names.types[id.0 as usize].0;
                        error.note(format!("{fact}, so the type parameter `{name}` would have to be `'{mark}{name}`"))
                    }
                }
            }
        }
    }

    pub(super) fn show(&mut self, ty: &Type) -> String {
        self.describe(ty, &mut Shown::default())
    }

    fn describe(&mut self, ty: &Type, shown: &mut Shown) -> String {
        shown.parts = 0;
        let ty = self.printable(ty, shown);
        self.cx.names.show(&ty)
    }

    /// The same type with no sizes, and with a name that says what is known in place of each variable.
    fn printable(&mut self, ty: &Type, shown: &mut Shown) -> Type {
        const NO_SIZE: Size = Size::Variable(0);
        shown.parts += 1;
        let text = match self.solver.head(ty) {
            _ if shown.parts > PARTS_SHOWN => "…".to_owned(),
            Type::Variable(index) => self.describe_variable(index, shown),
            Type::Array(_, row) => return Type::Array(NO_SIZE, Rc::new(self.printable(&row, shown))),
            Type::Function(function) => {
                let param = self.printable(&function.param, shown);
                let result = self.printable(&function.result.ty, shown).into();
                return Type::Function(Rc::new(FunctionType { name: None, param, consumed: Stars::None, result }));
            }
            Type::Named(id, args) => {
                let arg = |arg: &TypeArg| match arg {
                    TypeArg::Size(_) => TypeArg::Size(NO_SIZE),
                    TypeArg::Type(ty) => TypeArg::Type(self.printable(ty, shown)),
                };
                return Type::Named(id, args.iter().map(arg).collect());
            }
            ty => return super::map_parts(&ty, &mut |part| self.printable(part, shown)),
        };
        Type::Named(self.cx.new_type(text.into(), Lifting::None), Rc::new([]))
    }

    fn describe_variable(&mut self, index: u32, shown: &mut Shown) -> String {
        match self.solver.variables[index as usize].shape.clone() {
            Shape::Any => {
                let number = shown.variables.iter().position(|&other| other == index).unwrap_or_else(|| {
                    shown.variables.push(index);
                    shown.variables.len() - 1
                });
                subscripted('t', number).to_string()
            }
            Shape::Scalar(scalars) => match scalars {
                Scalars::SIGNED => "<signed integer>",
                Scalars::INTEGERS => "<integer>",
                Scalars::FLOATS => "<float>",
                Scalars::NUMBERS => "<number>",
                Scalars::INTEGERS_AND_BOOL => "<integer or bool>",
                _ => "<number or bool>",
            }
            .to_owned(),
            Shape::Record(fields) => {
                let field = |(name, ty): &(_, Type)| {
                    let ty = self.printable(ty, shown);
                    format!("{name}: {}, ", self.cx.names.show(&ty))
                };
                format!("{{{}…}}", fields.iter().map(field).collect::<String>())
            }
            Shape::Sum(constructors) => {
                let ty = self.printable(&Type::Sum(constructors.into()), shown);
                format!("({} | …)", self.cx.names.show(&ty))
            }
        }
    }
}
