//! Expressions, from the loosest operators down to application.

use super::Parser;
use crate::diagnostic::Result;
use crate::syntax::ast::{Expr, ExprKind, Path, RangeKind, Step};
use crate::syntax::token::Kind;

/// How tightly an operator binds, from the loosest. All but `<|` group to the left.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// Looser than any operator.
    Whole,
    Range,
    Backticks,
    With,
    PipeRight,
    PipeLeft,
    Or,
    And,
    Compare,
    Bits,
    Shift,
    Add,
    Multiply,
    Power,
}

impl Level {
    /// An operator binds like the longest built-in one that it starts with.
    fn of(symbol: &str) -> Self {
        match symbol.as_bytes() {
            [b'|', b'>', ..] => Self::PipeRight,
            [b'<', b'|', ..] => Self::PipeLeft,
            [b'|', b'|', ..] => Self::Or,
            [b'&', b'&', ..] => Self::And,
            [b'<', b'<', ..] | [b'>', b'>', ..] => Self::Shift,
            [b'*', b'*', ..] => Self::Power,
            [b'&' | b'^' | b'|', ..] => Self::Bits,
            [b'+' | b'-', ..] => Self::Add,
            [b'*' | b'/' | b'%', ..] => Self::Multiply,
            _ => Self::Compare,
        }
    }
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        let start = self.here();
        self.chain(
            |parser| parser.operators(Level::Whole),
            |parser| parser.at(Kind::Coerce) || (parser.at(Kind::Colon) && !parser.in_index),
            |parser, value| {
                let node = if parser.at(Kind::Coerce) { ExprKind::Coerce } else { ExprKind::Ascribe };
                parser.advance();
                Ok(Expr { kind: node(value.into(), parser.ty()?.into()), span: parser.since(start) })
            },
        )
    }

    /// An expression whose operators all bind more tightly than `outer`.
    fn operators(&mut self, outer: Level) -> Result<Expr> {
        let start = self.here();
        self.chain(
            Self::operand,
            |parser| {
                parser.next_level().is_some_and(|level| level > outer)
                    && !(outer == Level::Whole && parser.at_last_operator())
            },
            |parser, left| Ok(Expr { kind: parser.operation(left.into())?, span: parser.since(start) }),
        )
    }

    fn next_level(&self) -> Option<Level> {
        match self.kind(0) {
            Kind::DotDot | Kind::Through | Kind::UpTo | Kind::DownTo => Some(Level::Range),
            Kind::With => Some(Level::With),
            Kind::Backtick => Some(Level::Backticks),
            _ => self.operator_length().map(|length| Level::of(self.text(length - 1))),
        }
    }

    /// How many tokens the next infix operator has, if one is next: `+`, `m.+` or a name in backticks.
    pub(super) fn operator_length(&self) -> Option<usize> {
        let in_backticks = self.at(Kind::Backtick);
        let mut ahead = usize::from(in_backticks);
        while self.kind(ahead) == Kind::Name && self.kind(ahead + 1) == Kind::Dot {
            ahead += 2;
        }
        if in_backticks {
            return Some(ahead + 2);
        }
        (self.kind(ahead) == Kind::Symbol && self.text(ahead) != "!").then_some(ahead + 1)
    }

    /// Whether the next operator ends a section, as in `(x +)`.
    pub(super) fn at_last_operator(&self) -> bool {
        self.operator_length().is_some_and(|length| self.kind(length) == Kind::CloseParen)
    }

    /// Takes the infix operator that is next.
    pub(super) fn operator(&mut self) -> Result<Path> {
        if self.eat(Kind::Backtick) {
            let path = self.path()?;
            self.expect(Kind::Backtick)?;
            return Ok(path);
        }
        let mut path = Vec::new();
        if self.at(Kind::Name) {
            path = self.path()?;
            self.advance();
        }
        path.push(self.take_ident());
        Ok(path)
    }

    /// The operator that is next, and what is to its right.
    fn operation(&mut self, left: Box<Expr>) -> Result<ExprKind> {
        match self.next_level().unwrap_or(Level::Whole) {
            Level::Range => self.range(left),
            Level::With => self.update(left),
            Level::PipeLeft => {
                let operator = self.operator()?;
                let right = self.nested(|parser| parser.operators(Level::PipeRight))?.into();
                Ok(ExprKind::Infix { operator, left, right })
            }
            level => Ok(ExprKind::Infix { operator: self.operator()?, left, right: self.operators(level)?.into() }),
        }
    }

    fn range(&mut self, start: Box<Expr>) -> Result<ExprKind> {
        let second = self.eat(Kind::DotDot).then(|| self.operators(Level::Range).map(Box::new)).transpose()?;
        let kind = match self.kind(0) {
            Kind::Through => RangeKind::Through,
            Kind::UpTo => RangeKind::UpTo,
            Kind::DownTo => RangeKind::DownTo,
            _ => {
                let hint = "`a..<b` stops before `b`, and `a...b` includes it";
                return Err(self.expected("`...`, `..<` or `..>`").hint(hint));
            }
        };
        self.advance();
        Ok(ExprKind::Range { start, second, end: self.operators(Level::Range)?.into(), kind })
    }

    fn update(&mut self, target: Box<Expr>) -> Result<ExprKind> {
        self.advance();
        let mut steps = Vec::new();
        if self.at(Kind::OpenBracket) {
            steps.push(self.index()?);
        } else if matches!(self.kind(0), Kind::Literal(_)) && self.text(0).contains('.') {
            steps.extend(self.two_numeric_fields()?.map(Step::Field));
        } else {
            steps.push(Step::Field(self.field()?));
        }
        let steps = self.steps(steps)?;
        self.expect(Kind::Equals)?;
        Ok(ExprKind::Update { target, steps, value: self.operators(Level::With)?.into() })
    }

    /// What an infix operator can have on either side.
    fn operand(&mut self) -> Result<Expr> {
        let form: fn(&mut Self) -> Result<ExprKind> = match self.kind(0) {
            Kind::Let => Self::let_chain,
            Kind::If => Self::conditional,
            Kind::Loop => Self::loop_expr,
            Kind::Match => Self::match_cases,
            Kind::Backslash => Self::lambda,
            Kind::Assert => Self::assertion,
            Kind::Attribute => |parser| Ok(ExprKind::Attribute(parser.attribute()?, parser.expr()?.into())),
            Kind::Symbol if matches!(self.text(0), "-" | "!") => Self::prefixed,
            _ => return self.application(),
        };
        let start = self.here();
        Ok(Expr { kind: self.nested_form(form)?, span: self.since(start) })
    }

    fn prefixed(&mut self) -> Result<ExprKind> {
        let node = if self.at_symbol("-") { ExprKind::Negate } else { ExprKind::Not };
        self.advance();
        Ok(node(self.operand()?.into()))
    }

    fn conditional(&mut self) -> Result<ExprKind> {
        let keyword = self.advance();
        let condition = self.expr()?.into();
        self.expect_for(Kind::Then, keyword)?;
        let then = self.expr()?.into();
        self.expect_for(Kind::Else, keyword)?;
        Ok(ExprKind::If { condition, then, otherwise: self.expr()?.into() })
    }

    fn assertion(&mut self) -> Result<ExprKind> {
        self.advance();
        Ok(ExprKind::Assert { condition: self.atom()?.into(), body: self.expr()?.into() })
    }

    fn application(&mut self) -> Result<Expr> {
        let start = self.here();
        if self.at(Kind::Constructor) {
            let kind = ExprKind::Constructor(self.take_constructor().name, self.arguments()?);
            return Ok(Expr { kind, span: self.since(start) });
        }
        let (function, arguments) = (self.atom()?, self.arguments()?);
        if arguments.is_empty() {
            return Ok(function);
        }
        Ok(Expr { kind: ExprKind::Apply(function.into(), arguments), span: self.since(start) })
    }

    fn arguments(&mut self) -> Result<Vec<Expr>> {
        let mut arguments = Vec::new();
        while self.at_atom() {
            self.check_depth(arguments.len())?;
            arguments.push(self.atom()?);
        }
        if self.at(Kind::Backslash) {
            arguments.push(self.operand()?);
        }
        if self.at_symbol("!") {
            return Err(self
                .expected("an argument or an infix operator")
                .hint("put `!` and its operand in parentheses"));
        }
        Ok(arguments)
    }
}
