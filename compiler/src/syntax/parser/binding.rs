//! The constructs that bind values: definitions, `let`, lambdas, loops and `match`.

use super::Parser;
use super::atom::variable;
use super::pattern::definable;
use crate::diagnostic::{Diagnostic, Result};
use crate::syntax::ast::{Binding, Expr, ExprKind, FunctionBinding, Ident, LoopForm, Pattern, PatternKind, TypeParam};
use crate::syntax::token::Kind;

impl Parser<'_> {
    /// What follows `def`.
    pub(super) fn value_binding(&mut self) -> Result<FunctionBinding> {
        let is_infix = match self.kind(0) {
            Kind::Name | Kind::Underscore => self.kind(1) == Kind::Symbol,
            Kind::OpenParen | Kind::OpenBrace => !self.at_operator_name(),
            _ => false,
        };
        if !is_infix {
            return self.function_binding();
        }
        let left = self.pattern_atom()?;
        if !self.at(Kind::Symbol) {
            return Err(self.expected("an operator").hint("a top-level definition binds one name, not a pattern"));
        }
        let name = definable(self.take_ident())?;
        let params = vec![left, self.pattern_atom()?];
        self.function_body(name, Vec::new(), params)
    }

    fn function_binding(&mut self) -> Result<FunctionBinding> {
        let (name, type_params, params) = (self.bound_name()?, self.type_params()?, self.pattern_atoms()?);
        if matches!(self.kind(0), Kind::OpenBracket | Kind::Quote) {
            return Err(self.expected("`=`").hint("size and type parameters come before the other parameters"));
        }
        self.function_body(name, type_params, params)
    }

    fn function_body(
        &mut self,
        name: Ident,
        type_params: Vec<TypeParam>,
        params: Vec<Pattern>,
    ) -> Result<FunctionBinding> {
        let result = self.eat(Kind::Colon).then(|| self.ty()).transpose()?;
        self.expect(Kind::Equals)?;
        Ok(FunctionBinding { name, type_params, params, result, body: self.expr()? })
    }

    pub(super) fn let_chain(&mut self) -> Result<ExprKind> {
        let mut bindings = Vec::new();
        loop {
            let keyword = self.advance();
            bindings.push(self.binding()?);
            let has_in = self.eat(Kind::In);
            if self.at(Kind::Let) {
                continue;
            }
            if !has_in {
                let error = self.expected("`in` or another `let`").hint("the last `let` needs `in` before its body");
                return Err(self.pointing_back(error, keyword));
            }
            return Ok(ExprKind::Let(bindings, self.expr()?.into()));
        }
    }

    fn binding(&mut self) -> Result<Binding> {
        if self.at_update_binding() {
            let name = self.take_ident();
            let pattern = Pattern { kind: PatternKind::Name(name.name.clone()), span: name.span };
            let steps = self.steps(Vec::new())?;
            self.expect(Kind::Equals)?;
            let kind = ExprKind::Update { target: variable(name).into(), steps, value: self.expr()?.into() };
            let value = Expr { kind, span: self.since(pattern.span) };
            return Ok(Binding::Value { sizes: Vec::new(), pattern, value });
        }
        let name_length = if self.at_operator_name() { 3 } else { usize::from(self.at(Kind::Name)) };
        if name_length > 0 && !matches!(self.kind(name_length), Kind::Equals | Kind::Colon) {
            let function = self.function_binding()?;
            if function.params.is_empty() {
                return Err(Diagnostic::new(function.name.span, "this local function has no parameters")
                    .hint("to update an array, leave no space before `[`"));
            }
            return Ok(Binding::Function(function));
        }
        let (sizes, pattern) = (self.size_names()?, self.pattern()?);
        self.expect(Kind::Equals)?;
        Ok(Binding::Value { sizes, pattern, value: self.expr()? })
    }

    /// Tells `let a[i] = …` and `let a.f = …` from `let f[n] x = …`.
    fn at_update_binding(&self) -> bool {
        if !self.at(Kind::Name) || self.kind(1) != Kind::OpenBracket || self.here().end != self.token(1).span.start {
            return self.at(Kind::Name) && self.kind(1) == Kind::Dot;
        }
        let mut ahead = 1;
        while [0, 1, 2].map(|more| self.kind(ahead + more)) == [Kind::OpenBracket, Kind::Name, Kind::CloseBracket] {
            ahead += 3;
        }
        matches!(self.kind(ahead), Kind::Equals | Kind::Dot | Kind::OpenBracket)
    }

    pub(super) fn lambda(&mut self) -> Result<ExprKind> {
        self.advance();
        let params = self.pattern_atoms()?;
        if params.is_empty() {
            return Err(self.expected("a parameter"));
        }
        let result = self.eat(Kind::Colon).then(|| self.type_term()).transpose()?;
        self.expect(Kind::Arrow)?;
        Ok(ExprKind::Lambda { params, result, body: self.expr()?.into() })
    }

    pub(super) fn match_cases(&mut self) -> Result<ExprKind> {
        let keyword = self.advance();
        let (value, mut cases) = (self.expr()?, Vec::new());
        self.expect_for(Kind::Case, keyword)?;
        loop {
            let pattern = self.pattern()?;
            self.expect(Kind::Arrow)?;
            cases.push((pattern, self.expr()?));
            if !self.eat(Kind::Case) {
                return Ok(ExprKind::Match(value.into(), cases));
            }
        }
    }

    pub(super) fn loop_expr(&mut self) -> Result<ExprKind> {
        let keyword = self.advance();
        let pattern = self.pattern()?;
        let initial = if self.eat(Kind::Equals) { self.expr()? } else { same_names(&pattern)? };
        let form = self.loop_form()?;
        self.expect_for(Kind::Do, keyword)?;
        let body = self.expr()?.into();
        Ok(ExprKind::Loop { pattern: pattern.into(), initial: initial.into(), form: form.into(), body })
    }

    fn loop_form(&mut self) -> Result<LoopForm> {
        if self.eat(Kind::While) {
            return Ok(LoopForm::While(self.expr()?));
        }
        if !self.eat(Kind::For) {
            return Err(self.expected("`for` or `while`"));
        }
        let pattern = self.pattern()?;
        let can_count = matches!(pattern.kind, PatternKind::Name(_) | PatternKind::Wildcard);
        if can_count && self.eat_symbol("<") {
            Ok(LoopForm::Below(pattern, self.expr()?))
        } else if self.eat(Kind::In) {
            Ok(LoopForm::In(pattern, self.expr()?))
        } else {
            Err(self.expected(if can_count { "`<` or `in`" } else { "`in`" }))
        }
    }
}

/// The initial value of a loop that has none: the variables with the names of its parameters.
fn same_names(pattern: &Pattern) -> Result<Expr> {
    let span = pattern.span;
    let kind = match &pattern.kind {
        PatternKind::Name(name) => return Ok(variable(Ident { name: name.clone(), span })),
        PatternKind::Ascribe(inner, _) => return same_names(inner),
        PatternKind::Literal(value, suffix) => ExprKind::Literal(*value, *suffix),
        PatternKind::Record(fields) => {
            let fields = fields.iter().map(|(name, field)| Ok((name.clone(), same_names(field)?)));
            ExprKind::Record(fields.collect::<Result<_>>()?)
        }
        PatternKind::Constructor(name, payload) => {
            ExprKind::Constructor(name.clone(), payload.iter().map(same_names).collect::<Result<_>>()?)
        }
        PatternKind::Wildcard => {
            return Err(Diagnostic::new(span, "this loop parameter has no name to take its initial value from")
                .hint("write `= value` after the pattern"));
        }
    };
    Ok(Expr { kind, span })
}
