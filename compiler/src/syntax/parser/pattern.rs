//! Patterns.

use super::{Parser, numbered};
use crate::diagnostic::{Diagnostic, Result};
use crate::syntax::ast::{Ident, Literal, Pattern, PatternKind};
use crate::syntax::token::Kind;

impl Parser<'_> {
    pub(super) fn pattern(&mut self) -> Result<Pattern> {
        self.attributes()?;
        let start = self.here();
        let pattern = if self.at(Kind::Constructor) {
            let kind = PatternKind::Constructor(self.take_constructor().name, self.pattern_atoms()?);
            Pattern { kind, span: self.since(start) }
        } else {
            self.pattern_atom()?
        };
        self.ascribed(pattern)
    }

    fn ascribed(&mut self, pattern: Pattern) -> Result<Pattern> {
        if !self.eat(Kind::Colon) {
            return Ok(pattern);
        }
        let start = pattern.span;
        Ok(Pattern { kind: PatternKind::Ascribe(pattern.into(), self.ty()?), span: self.since(start) })
    }

    /// Any number of parameters, or a constructor's payload.
    pub(super) fn pattern_atoms(&mut self) -> Result<Vec<Pattern>> {
        let mut patterns = Vec::new();
        while self.at_pattern_atom() {
            self.check_depth(patterns.len())?;
            patterns.push(self.pattern_atom()?);
        }
        Ok(patterns)
    }

    fn at_pattern_atom(&self) -> bool {
        use Kind::{Attribute, Constructor, Name, OpenBrace, OpenParen, Underscore};
        self.at_symbol("-")
            || matches!(
                self.kind(0),
                Name | Underscore | Kind::Literal(_) | Constructor | OpenParen | OpenBrace | Attribute
            )
    }

    pub(super) fn pattern_atom(&mut self) -> Result<Pattern> {
        self.attributes()?;
        let start = self.here();
        let kind = match self.kind(0) {
            Kind::Name => PatternKind::Name(self.take_ident().name),
            Kind::Underscore => {
                self.advance();
                PatternKind::Wildcard
            }
            Kind::Constructor => PatternKind::Constructor(self.take_constructor().name, Vec::new()),
            Kind::Literal(literal) => {
                self.advance();
                let (value, suffix) = self.input.literals[literal as usize];
                PatternKind::Literal(value, suffix)
            }
            Kind::Symbol if self.eat_symbol("-") => self.negative_literal()?,
            Kind::OpenParen if self.at_operator_name() => PatternKind::Name(self.bound_name()?.name),
            Kind::OpenParen => match <[Pattern; 1]>::try_from(self.list(Kind::CloseParen, Self::pattern)?) {
                Ok([only]) => return Ok(only),
                Err(items) => PatternKind::Record(numbered(items, |item| item.span)),
            },
            Kind::OpenBrace => PatternKind::Record(self.list(Kind::CloseBrace, Self::field_pattern)?),
            _ => return Err(self.expected("a pattern")),
        };
        Ok(Pattern { kind, span: self.since(start) })
    }

    fn negative_literal(&mut self) -> Result<PatternKind> {
        let Kind::Literal(literal) = self.kind(0) else {
            return Err(self.expected("a number"));
        };
        let (value, suffix) = self.input.literals[literal as usize];
        let value = match value {
            Literal::Integer(value) => Literal::Integer(-value),
            Literal::Float(value) => Literal::Float(-value),
            Literal::Bool(_) => return Err(self.expected("a number")),
        };
        self.advance();
        Ok(PatternKind::Literal(value, suffix))
    }

    /// `field = pattern`, `name` or `name: type`.
    fn field_pattern(&mut self) -> Result<(Ident, Pattern)> {
        let can_stand_alone = self.at(Kind::Name);
        let field = self.field()?;
        if can_stand_alone && !self.at(Kind::Equals) {
            let name = Pattern { kind: PatternKind::Name(field.name.clone()), span: field.span };
            return Ok((field, self.ascribed(name)?));
        }
        self.expect(Kind::Equals)?;
        Ok((field, self.pattern()?))
    }

    /// Whether something like `(+)` is next.
    pub(super) fn at_operator_name(&self) -> bool {
        self.at(Kind::OpenParen) && self.kind(1) == Kind::Symbol && self.kind(2) == Kind::CloseParen
    }

    /// A name, or an operator in parentheses.
    pub(super) fn value_name(&mut self) -> Result<Ident> {
        if self.at_operator_name() {
            self.enclosed(Kind::CloseParen, |parser| Ok(parser.take_ident()))
        } else {
            self.name()
        }
    }

    /// A [`Self::value_name`] that is being defined.
    pub(super) fn bound_name(&mut self) -> Result<Ident> {
        definable(self.value_name()?)
    }
}

/// Refuses the operators that no function can stand in for.
pub(super) fn definable(name: Ident) -> Result<Ident> {
    let reason = match &*name.name {
        "&&" | "||" => "a function would always evaluate both operands",
        "!" => "it is a prefix operator, and only infix operators can be defined",
        _ => return Ok(name),
    };
    Err(Diagnostic::new(name.span, format!("`{}` can't be redefined", name.name)).note(reason))
}
