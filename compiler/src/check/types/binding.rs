//! Patterns, functions and definitions: all that binds names.

use std::rc::Rc;

use super::solver::{Limits, Place, Shape};
use super::{Header, Inference, function_of};
use crate::check::context::Role;
use crate::check::dialect::Dialect;
use crate::check::env::{Scheme, Term, TypeBinding, Value};
use crate::check::query::I64;
use crate::check::scope::check_distinct;
use crate::diagnostic::{Diagnostic, Result};
use crate::syntax::ast::{self, Ident, PatternKind};
use crate::typed::{Lifting, Type, TypeDefinition, TypeParam, VarId};

/// The variables of patterns, which are not in scope in their own pattern's annotations.
pub(super) type Variables = Vec<(Ident, VarId, Type)>;

impl<'a> Inference<'_, 'a> {
    /// Binds a new variable that has one type.
    pub(super) fn bind(&mut self, name: &Ident, ty: Type) -> VarId {
        let id = self.cx.new_var(name.name.clone(), name.span, Role::Binder);
        self.bind_scheme(name, id, Scheme::new(Vec::new(), ty));
        id
    }

    fn bind_scheme(&mut self, name: &Ident, id: VarId, scheme: Scheme) {
        self.cx.scope.bind_term(&name.name, Term::Value(Rc::new(Value { id, scheme, result_is_written: false })));
    }

    pub(super) fn bind_all(&mut self, variables: &[(Ident, VarId, Type)]) -> Result<()> {
        if variables.len() > 1 {
            check_distinct(variables.iter().map(|(name, ..)| name), "name")?;
        }
        for (name, id, ty) in variables {
            self.bind_scheme(name, *id, Scheme::new(Vec::new(), ty.clone()));
        }
        Ok(())
    }

    pub fn type_params(&mut self, params: &[ast::TypeParam]) -> Result<Vec<TypeParam>> {
        check_distinct(size_names(params), "size parameter")?;
        let types =
            params.iter().filter_map(|param| if let ast::TypeParam::Type(name, _) = param { Some(name) } else { None });
        check_distinct(types, "type parameter")?;
        let bind = |param: &ast::TypeParam| match param {
            ast::TypeParam::Size(name) => TypeParam::Size(self.bind(name, I64)),
            ast::TypeParam::Type(name, lifting) => {
                let id = self.cx.new_type(name.name.clone(), *lifting);
                let definition = TypeDefinition { params: Vec::new(), body: Type::Named(id, Rc::new([])).into() };
                let binding = TypeBinding { is_parameter: true, ..TypeBinding::new(*lifting, definition) };
                self.cx.scope.bind_type(&name.name, Rc::new(binding));
                TypeParam::Type(id)
            }
        };
        Ok(params.iter().map(bind).collect())
    }

    /// The type of a pattern, whose variables are added to `variables`.
    pub(super) fn pattern(&mut self, pattern: &'a ast::Pattern, variables: &mut Variables) -> Result<Type> {
        let (span, mut id) = (pattern.span, None);
        let ty = match &pattern.kind {
            PatternKind::Wildcard => self.fresh(Shape::Any, span),
            PatternKind::Name(name) => {
                let name = Ident { name: name.clone(), span };
                self.check_definable(&name)?;
                let (var, ty) = (self.cx.new_var(name.name.clone(), span, Role::Binder), self.fresh(Shape::Any, span));
                self.locals.push(var);
                variables.push((name, var, ty.clone()));
                id = Some(var);
                ty
            }
            PatternKind::Literal(literal, suffix) => self.literal(*literal, *suffix, span),
            PatternKind::Record(fields) => {
                check_distinct(fields.iter().map(|(name, _)| name), "field")?;
                let fields =
                    fields.iter().map(|(field, part)| Ok((field.name.clone(), self.pattern(part, variables)?)));
                Type::record(fields.collect::<Result<_>>()?)
            }
            PatternKind::Constructor(name, parts) => {
                let payload = parts.iter().map(|part| self.pattern(part, variables)).collect::<Result<_>>()?;
                self.fresh(Shape::Sum(vec![(name.clone(), payload)]), span)
            }
            PatternKind::Ascribe(inner, written) => {
                let (expected, found) = (self.annotation(written)?, self.pattern(inner, variables)?);
                self.expect(&expected, &found, inner.span, || "this pattern doesn't have its annotated type".into())?;
                expected
            }
        };
        self.facts.patterns.insert(pattern, (ty.clone(), id));
        Ok(ty)
    }

    /// Binds a pattern's variables to the parts of a value of type `ty`.
    pub(super) fn bind_pattern(&mut self, pattern: &'a ast::Pattern, ty: &Type) -> Result<()> {
        let mut variables = Variables::new();
        let expected = self.pattern(pattern, &mut variables)?;
        self.expect(&expected, ty, pattern.span, || "the value doesn't fit this pattern".into())?;
        self.bind_all(&variables)
    }

    fn check_definable(&self, name: &Ident) -> Result<()> {
        if matches!(&*name.name, "&&" | "||") && !self.cx.in_prelude {
            let error = Diagnostic::new(name.span, format!("`{}` can't be redefined", name.name));
            return Err(error.note("no function could leave its second operand unevaluated"));
        }
        Ok(())
    }

    /// Binds parameters, each in the scope of those before it, and returns their types.
    fn params(&mut self, params: &'a [ast::Pattern], type_params: &[ast::TypeParam]) -> Result<Vec<Type>> {
        let (mut variables, mut types) = (Variables::new(), Vec::new());
        for param in params {
            let earlier = variables.len();
            types.push(self.pattern(param, &mut variables)?);
            self.bind_all(&variables[earlier..])?;
        }
        check_distinct(size_names(type_params).chain(variables.iter().map(|(name, ..)| name)), "parameter")?;
        Ok(types)
    }

    fn result(&mut self, written: Option<&'a ast::Type>, body: &ast::Expr) -> Result<Type> {
        match written {
            Some(written) => self.annotation(written),
            None => Ok(self.fresh(Shape::Any, body.span)),
        }
    }

    fn body(&mut self, body: &'a ast::Expr, result: &Type) -> Result<()> {
        let found = self.expr(body)?;
        self.expect(result, &found, tail(body).span, || "this is not of the declared result type".into())
    }

    pub(super) fn lambda(
        &mut self,
        params: &'a [ast::Pattern],
        result: Option<&'a ast::Type>,
        body: &'a ast::Expr,
    ) -> Result<Type> {
        let mark = self.cx.scope.mark();
        let (params, result) = (self.params(params, &[])?, self.result(result, body)?);
        self.body(body, &result)?;
        self.cx.scope.leave(mark);
        Ok(curried(params, result))
    }

    /// Infers the type of a definition, in terms of its written type parameters.
    fn function(&mut self, binding: &'a ast::FunctionBinding, may_recur: bool) -> Result<(Header, Type)> {
        let ast::FunctionBinding { name, body, .. } = binding;
        self.check_definable(name)?;
        let mark = self.cx.scope.mark();
        let id = self.cx.new_var(name.name.clone(), name.span, Role::Binder);
        let type_params = self.type_params(&binding.type_params)?;
        let params = self.params(&binding.params, &binding.type_params)?;
        let result = self.result(binding.result.as_ref(), body)?;
        let ty = curried(params, result.clone());
        // A parameter with the function's own name hides it.
        let is_hidden = || matches!(self.cx.scope.term(&name.name), Some(Term::Value(value)) if value.id > id);
        if may_recur && !is_hidden() {
            self.bind_scheme(name, id, Scheme::new(Vec::new(), ty.clone()));
        }
        self.body(body, &result)?;
        self.cx.scope.leave(mark);
        Ok((Header { id, type_params, result, is_recursive: self.used.contains(&id) }, ty))
    }

    /// Binds a local function. In the current dialect it is polymorphic only in the type parameters that it declares.
    pub(super) fn local_function(&mut self, binding: &'a ast::FunctionBinding) -> Result<()> {
        let outside = self.limits(Place::Anywhere);
        let is_general = self.cx.dialect >= Dialect::GeneralLocals;
        if is_general {
            // This moves the horizon, which then tells the function's own variables from those around it.
            self.cx.new_type(binding.name.name.clone(), Lifting::None);
        }
        let (mut header, ty) = self.function(binding, false)?;
        if is_general {
            header.type_params.extend(self.generalise(&ty, outside));
        }
        self.share_variables(&ty, outside, &binding.name)?;
        self.locals.push(header.id);
        self.bind_scheme(&binding.name, header.id, Scheme::new(header.type_params.clone(), ty));
        self.facts.functions.insert(binding, header);
        Ok(())
    }

    /// What is not yet known of a local function's type is common to its uses, so it can't involve its type parameters.
    fn share_variables(&mut self, ty: &Type, outside: Limits, name: &Ident) -> Result<()> {
        let mut open = Vec::new();
        self.solver.unsolved(ty, &mut open);
        for index in open {
            if let Err(clash) = self.solver.limit(&self.cx.names, &Type::Variable(index), outside) {
                let error = Diagnostic::new(name.span, format!("can't tell the type of `{}`", name.name));
                return Err(self.explain(error, clash).hint("add a type annotation"));
            }
        }
        Ok(())
    }

    /// Infers all the types of a top-level definition.
    pub fn definition(&mut self, binding: &'a ast::FunctionBinding) -> Result<()> {
        let (name, is_function) = (&binding.name.name, !binding.params.is_empty());
        if is_function && self.cx.dialect >= Dialect::EarlierName {
            self.earlier = self.cx.scope.term(name).map(|term| (name.clone(), term.clone()));
        }
        let (mut header, ty) = self.function(binding, is_function && self.earlier.is_none())?;
        header.type_params.extend(self.settle(Some(&ty))?);
        self.facts.functions.insert(binding, header);
        Ok(())
    }

    pub(super) fn let_value(&mut self, sizes: &[Ident], pattern: &'a ast::Pattern, value: &'a ast::Expr) -> Result<()> {
        let found = self.expr(value)?;
        for size in sizes {
            let id = self.bind(size, I64);
            self.facts.sizes.insert(size, id);
        }
        let mut variables = Variables::new();
        let expected = self.pattern(pattern, &mut variables)?;
        if !sizes.is_empty() {
            check_distinct(sizes.iter().chain(variables.iter().map(|(name, ..)| name)), "name")?;
        }
        self.expect(&expected, &found, tail(value).span, || "this value doesn't fit the pattern that binds it".into())?;
        self.bind_all(&variables)
    }
}

fn size_names(params: &[ast::TypeParam]) -> impl Iterator<Item = &Ident> {
    params.iter().filter_map(|param| if let ast::TypeParam::Size(name) = param { Some(name) } else { None })
}

fn curried(params: Vec<Type>, result: Type) -> Type {
    params.into_iter().rfold(result, |result, param| function_of(param, result))
}

/// The part of an expression that gives its value, which is where to point if that is wrong.
pub fn tail(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::ExprKind::Let(_, inner) | ast::ExprKind::Attribute(_, inner) = &expr.kind {
        expr = inner;
    }
    expr
}
