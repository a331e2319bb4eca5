//! The expressions that can be arguments with no parentheses around them.

use super::{Parser, numbered};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Ident, Index, Pattern, PatternKind, Step};
use crate::syntax::token::Kind;

/// The parameter of `(.a)`. No name in a program has a `#` in it.
const SECTION_PARAM: &str = "_section#";

impl Parser<'_> {
    pub(super) fn at_atom(&self) -> bool {
        match self.kind(0) {
            Kind::Name => self.operator_length().is_none(),
            Kind::Literal(_) | Kind::String(_) | Kind::Constructor | Kind::Hole => true,
            kind => matches!(kind, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace),
        }
    }

    pub(super) fn atom(&mut self) -> Result<Expr> {
        self.with_accesses(self.here(), Self::primary)
    }

    /// What `first` parses, and then any fields and indexes.
    fn with_accesses(&mut self, start: Span, first: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        self.chain(
            first,
            |parser| parser.at(Kind::Dot) || parser.at_index(),
            |parser, value| {
                Ok(Expr { kind: ExprKind::Access(value.into(), parser.step()?), span: parser.since(start) })
            },
        )
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.here();
        let kind = match self.kind(0) {
            Kind::Name => self.named()?,
            Kind::Literal(literal) => {
                self.advance();
                let (value, suffix) = self.input.literals[literal as usize];
                ExprKind::Literal(value, suffix)
            }
            Kind::String(string) => {
                self.advance();
                ExprKind::String(self.input.strings[string as usize].clone())
            }
            Kind::Hole => {
                self.advance();
                ExprKind::Hole
            }
            Kind::Constructor => ExprKind::Constructor(self.take_constructor().name, Vec::new()),
            Kind::OpenBracket => ExprKind::Array(self.list(Kind::CloseBracket, Self::expr)?),
            Kind::OpenBrace => ExprKind::Record(self.list(Kind::CloseBrace, Self::field_value)?),
            Kind::OpenParen => return self.bracketed(Self::parenthesized),
            Kind::Dot if matches!(self.kind(1), Kind::Literal(_)) => {
                return Err(self.expected("an expression").hint("a number needs a digit before its point"));
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expr { kind, span: self.since(start) })
    }

    /// `a.b.c` or `m.(body)`.
    fn named(&mut self) -> Result<ExprKind> {
        let path = self.path()?;
        if !(self.at(Kind::Dot) && self.kind(1) == Kind::OpenParen) {
            return Ok(ExprKind::Path(path));
        }
        self.advance();
        Ok(ExprKind::Open(path, self.bracketed(Self::parenthesized)?.into()))
    }

    fn field_value(&mut self) -> Result<(Ident, Expr)> {
        let can_stand_alone = self.at(Kind::Name) && matches!(self.kind(1), Kind::Comma | Kind::CloseBrace);
        let field = self.field()?;
        if can_stand_alone {
            return Ok((field.clone(), variable(field)));
        }
        self.expect(Kind::Equals)?;
        Ok((field, self.expr()?))
    }

    /// What follows the `(` at `open`: a tuple, a section, or one expression.
    fn parenthesized(&mut self, open: Span) -> Result<Expr> {
        let kind = if self.at(Kind::CloseParen) {
            ExprKind::Record(Vec::new())
        } else if self.at(Kind::Dot) {
            self.access_section(open)?
        } else if self.at_last_operator() {
            ExprKind::Path(self.operator()?)
        } else if self.operator_length().is_some() && !self.at_symbol("-") {
            ExprKind::RightSection { operator: self.operator()?, right: self.expr()?.into() }
        } else {
            let first = self.expr()?;
            if !self.at_last_operator() {
                return Ok(
                    match <[Expr; 1]>::try_from(self.rest_of_list(first, open, Kind::CloseParen, Self::expr)?) {
                        Ok([only]) => only,
                        Err(items) => {
                            Expr { kind: ExprKind::Record(numbered(items, |item| item.span)), span: self.since(open) }
                        }
                    },
                );
            }
            let start = self.here();
            let operator = Expr { kind: ExprKind::Path(self.operator()?), span: self.since(start) };
            ExprKind::Apply(operator.into(), vec![first])
        };
        self.expect_for(Kind::CloseParen, open)?;
        Ok(Expr { kind, span: self.since(open) })
    }

    /// The inside of `(.a[i])` or `(.[i].a)`.
    fn access_section(&mut self, open: Span) -> Result<ExprKind> {
        let param = Ident { name: SECTION_PARAM.into(), span: self.here() };
        let params = vec![Pattern { kind: PatternKind::Name(param.name.clone()), span: param.span }];
        let body = self.with_accesses(open, |_| Ok(variable(param)))?.into();
        Ok(ExprKind::Lambda { params, result: None, body })
    }

    /// Adds any fields and indexes that are next.
    pub(super) fn steps(&mut self, mut steps: Vec<Step<Expr>>) -> Result<Vec<Step<Expr>>> {
        while self.at(Kind::Dot) || self.at(Kind::OpenBracket) {
            self.check_depth(steps.len())?;
            steps.push(self.step()?);
        }
        Ok(steps)
    }

    /// `.field`, `[index]` or `.[index]`.
    fn step(&mut self) -> Result<Step<Expr>> {
        self.eat(Kind::Dot);
        if self.at(Kind::OpenBracket) { self.index() } else { Ok(Step::Field(self.field()?)) }
    }

    /// The fields in `with 0.1`, which were read as one number.
    pub(super) fn two_numeric_fields(&mut self) -> Result<[Ident; 2]> {
        let numbers = self.text(0).split_once('.').and_then(|(a, b)| Some([a.parse::<u32>().ok()?, b.parse().ok()?]));
        let numbers = numbers.ok_or_else(|| self.expected("a field's name or number"))?;
        let span = self.advance();
        Ok(numbers.map(|number| Ident { name: number.to_string().into(), span }))
    }

    pub(super) fn index(&mut self) -> Result<Step<Expr>> {
        let indexes = self.bracketed(|parser, open| {
            parser.in_index = true;
            let first = parser.dimension()?;
            parser.rest_of_list(first, open, Kind::CloseBracket, Self::dimension)
        })?;
        Ok(Step::Index(indexes))
    }

    fn dimension(&mut self) -> Result<Index<Expr>> {
        let start = match (!self.at(Kind::Colon)).then(|| self.expr()).transpose()? {
            Some(position) if !self.at(Kind::Colon) => return Ok(Index::At(position)),
            start => start,
        };
        Ok(Index::Slice { start, end: self.slice_part()?, stride: self.slice_part()? })
    }

    /// Nothing, `:`, or `:` and an expression.
    fn slice_part(&mut self) -> Result<Option<Expr>> {
        let is_there = self.eat(Kind::Colon) && !matches!(self.kind(0), Kind::Colon | Kind::Comma | Kind::CloseBracket);
        is_there.then(|| self.expr()).transpose()
    }
}

pub(super) fn variable(name: Ident) -> Expr {
    Expr { span: name.span, kind: ExprKind::Path(vec![name]) }
}
