//! Applications, whose arguments may turn up in the sizes of their results.

use std::rc::Rc;

use super::{Sizing, node};
use crate::check::context::Role;
use crate::check::query::{BOOL, free_vars, is_unwieldy, to_size, witnessed_sizes};
use crate::check::rewrite::{Rewriter, Substitution};
use crate::check::types::Callee;
use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::typed::{Argument, Expr, ExprKind, FunctionType, ResultType, Size, Type};

impl Sizing<'_, '_> {
    pub(super) fn infix(
        &mut self,
        operator: &[Ident],
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let short_circuit = match &*operator[operator.len() - 1].name {
            "&&" if self.is_built_in(operator) => ExprKind::And,
            "||" if self.is_built_in(operator) => ExprKind::Or,
            _ => {
                let function = self.path(operator);
                return self.apply(function, Callee::Operator(operator), [left, right], span);
            }
        };
        Ok(node(short_circuit(Box::new(self.expr(left)?), Box::new(self.expr(right)?)), BOOL, span))
    }

    fn is_built_in(&self, operator: &[Ident]) -> bool {
        self.cx.short_circuits.contains(&self.facts.uses[&operator[0]].value.id)
    }

    pub(super) fn apply<'e>(
        &mut self,
        function: Expr,
        callee: Callee,
        written: impl IntoIterator<Item = &'e ast::Expr>,
        span: Span,
    ) -> Result<Expr> {
        let values = written.into_iter().map(|argument| self.expr(argument)).collect::<Result<Vec<_>>>()?;
        let (mut ty, mut binds, mut arguments) = (function.ty.clone(), Vec::new(), Vec::new());
        for (at, value) in values.into_iter().enumerate() {
            let arrow = self.arrow(&ty);
            let (argument, result) = self.pass(&arrow, value, callee, at)?;
            for &id in &result.exists {
                let born = self.cx.tick();
                self.cx.names.vars[id.0 as usize] = (self.cx.make_up_name(), span);
                self.cx.set_role(id, Role::Unknown { born });
            }
            binds.extend(result.exists);
            arguments.push(argument);
            ty = result.ty;
        }
        ty = self.cx.resolve(&ty);
        if witnessed_sizes(&ty).iter().any(is_unwieldy) {
            let (shorter, unknown) = self.leave_scope(&ty, &|_, _| false, span)?;
            binds.extend(unknown);
            ty = shorter;
        }
        let infix = matches!(callee, Callee::Operator(_));
        Ok(Expr { kind: ExprKind::Apply { function: Box::new(function), arguments, infix }, ty, binds, span })
    }

    pub(super) fn right_section(&mut self, path: &[Ident], right: &ast::Expr, span: Span) -> Result<Expr> {
        let (operator, value) = (self.path(path), self.expr(right)?);
        let first = self.arrow(&operator.ty);
        let second = self.arrow(&first.result.ty);
        let (right, mut result) = self.pass(&second, value, Callee::Operator(path), 1)?;
        result.exists.extend(&first.result.exists);
        let ty = Type::Function(Rc::new(FunctionType { result, ..FunctionType::clone(&first) }));
        Ok(node(ExprKind::RightSection { operator: Box::new(operator), right: Box::new(right) }, ty, span))
    }

    fn arrow(&mut self, ty: &Type) -> Rc<FunctionType> {
        let Type::Function(function) = self.force(ty) else { unreachable!("the first pass found a function") };
        function
    }

    /// Gives a function one argument. The result's existential sizes are new.
    fn pass(
        &mut self,
        function: &FunctionType,
        value: Expr,
        callee: Callee,
        at: usize,
    ) -> Result<(Argument, ResultType)> {
        let span = value.span;
        self.expect(&function.param, &value.ty, span, || format!("{} doesn't fit its parameter", callee.argument(at)))?;
        let result = &function.result;
        let name = function.name.filter(|name| free_vars(&self.cx.resolve(&result.ty)).contains(name));
        if name.is_none() && result.exists.is_empty() && !self.has_existential_solution {
            return Ok((Argument { value, size: None }, result.clone()));
        }
        let (mut substitution, mut size, mut hidden) = (Substitution::default(), None, None);
        match name {
            None => {}
            Some(name) if self.can_be_size(&value) => drop(substitution.sizes.insert(name, to_size(&value))),
            Some(name) if matches!(value.ty, Type::Scalar(Scalar::I64)) => {
                substitution.sizes.insert(name, Size::Var(*size.insert(self.cx.new_unknown(span))));
            }
            Some(name) => hidden = Some(name),
        }
        let mut exists = substitution.refresh(self.cx, &result.exists, &Role::Binder);
        let mut rewriter = Rewriter::new(self.cx, &substitution);
        let mut ty = rewriter.ty(&result.ty);
        if !rewriter.in_params.is_empty() {
            let message = format!("{} gives a size that may differ from one call to the next", callee.argument(at));
            return Err(Diagnostic::new(span, message)
                .note(format!("a parameter in the type that is left would need it: {}", self.cx.names.show(&ty)))
                .hint("in place of composing the functions, apply one and then the other, perhaps with `|>`"));
        }
        exists.append(&mut rewriter.outermost);
        if let Some(name) = hidden {
            let outside = self.hide(&ty, &|_, id| id == name, span)?;
            exists.extend(outside.exists);
            ty = outside.ty;
        }
        Ok((Argument { value, size }, ResultType { exists, ty, fresh: result.fresh.clone() }))
    }
}
