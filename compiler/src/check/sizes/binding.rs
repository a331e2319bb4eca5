//! Patterns, `let`s, functions and definitions.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Sizing, node};
use crate::check::context::{Context, Role, Time};
use crate::check::env::Scheme;
use crate::check::query::{
    either_stars, free_vars, is_unwieldy, record_stars, surely_witnesses, to_size, witnessed_sizes,
};
use crate::check::rewrite::Substitution;
use crate::check::types::{Header, tail};
use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::Span;
use crate::syntax::ast::{self, Ident, PatternKind as Written};
use crate::typed::{
    Binding, Definition, Expr, ExprKind, Function, FunctionType, Param, Pattern, PatternKind, ResultType, Size, Stars,
    Type, TypeParam, VarId, compare_fields,
};

impl Sizing<'_, '_> {
    /// Checks a pattern, against the type of its value if there is one yet, and brings its variables into scope.
    pub(super) fn bind_pattern(&mut self, written: &ast::Pattern, given: Option<&Type>) -> Result<Pattern> {
        let pattern = self.pattern(written, given)?;
        pattern.each_var(&mut |id| self.cx.bring_into_scope(id));
        Ok(pattern)
    }

    fn pattern(&mut self, written: &ast::Pattern, given: Option<&Type>) -> Result<Pattern> {
        let ((skeleton, id), span) = (self.facts.patterns[written].clone(), written.span);
        let whole = |this: &mut Self| given.cloned().unwrap_or_else(|| this.with_any_sizes(&skeleton, span));
        let (kind, ty) = match &written.kind {
            Written::Wildcard | Written::Name(_) => {
                let ty = whole(self);
                self.locals.extend(id.map(|id| (id, Rc::new(Scheme::new(Vec::new(), ty.clone())))));
                (id.map_or(PatternKind::Wildcard, PatternKind::Var), ty)
            }
            Written::Literal(literal, _) => (PatternKind::Literal(*literal), whole(self)),
            Written::Record(fields) => {
                let (mut parts, mut types) = (Vec::new(), Vec::new());
                for (field, part) in in_order(fields) {
                    let given = given.map(|record| self.field_type(record, &field.name));
                    let part = self.pattern(part, given.as_ref())?;
                    types.push((field.name.clone(), part.ty.clone()));
                    parts.push(part);
                }
                (PatternKind::Record(parts), Type::Record(types.into()))
            }
            Written::Constructor(name, parts) => {
                let ty = whole(self);
                let payload = self.payload(&ty, name);
                let parts = parts.iter().zip(&payload).map(|(part, ty)| self.pattern(part, Some(ty)));
                (PatternKind::Constructor(name.clone(), parts.collect::<Result<_>>()?), ty)
            }
            Written::Ascribe(inner, annotation) => {
                let annotation = self.annotation(annotation)?;
                let ty = self.leave_open(&annotation);
                if let Some(given) = given {
                    self.expect(&ty, given, span, || "the value doesn't fit this pattern's annotation".into())?;
                }
                return self.pattern(inner, Some(&ty));
            }
        };
        Ok(Pattern { kind, ty, span })
    }

    /// The stars in a pattern's annotations.
    pub(super) fn stars(&self, pattern: &ast::Pattern) -> Stars {
        match &pattern.kind {
            Written::Wildcard | Written::Name(_) | Written::Literal(..) => Stars::None,
            Written::Record(fields) => {
                record_stars(in_order(fields).into_iter().map(|(_, part)| self.stars(part)).collect())
            }
            Written::Constructor(_, parts) if parts.iter().any(|part| self.stars(part).any()) => Stars::All,
            Written::Constructor(..) => Stars::None,
            Written::Ascribe(inner, written) => {
                either_stars(&self.facts.annotations[written].ty.fresh, &self.stars(inner))
            }
        }
    }

    pub(super) fn bindings(&mut self, written: &[ast::Binding], body: &ast::Expr, span: Span) -> Result<Expr> {
        let start = self.cx.tick();
        let binding = |binding: &ast::Binding| match binding {
            ast::Binding::Value { sizes, pattern, value } => self.value_binding(sizes, pattern, value),
            ast::Binding::Function(function) => {
                let definition = self.definition(function)?;
                let scheme = Scheme::new(definition.type_params.clone(), function_type(&definition.function));
                self.locals.insert(definition.id, Rc::new(scheme));
                self.cx.bring_into_scope(definition.id);
                Ok(Binding::Function(Rc::new(definition)))
            }
        };
        let bindings = written.iter().map(binding).collect::<Result<Vec<_>>>()?;
        let body = self.expr(body)?;
        let ty = self.inline_sizes(&body.ty, &bindings);
        let is_local = |cx: &Context, id| matches!(*cx.role(id), Role::Named { born, .. } if born >= start);
        let (ty, binds) = self.leave_scope(&ty, &is_local, span)?;
        Ok(Expr { kind: ExprKind::Let(bindings, Box::new(body)), ty, binds, span })
    }

    /// Replaces in a type each `n` of a `let n = e` by `e`.
    fn inline_sizes(&mut self, ty: &Type, bindings: &[Binding]) -> Type {
        let mut ty = self.cx.resolve(ty);
        let mut free: FxHashSet<_> = free_vars(&ty).into_iter().collect();
        for binding in bindings.iter().rev() {
            let Binding::Value { pattern: Pattern { kind: PatternKind::Var(id), .. }, value, .. } = binding else {
                continue;
            };
            if free.contains(id) && matches!(value.ty, Type::Scalar(Scalar::I64)) && self.can_be_size(value) {
                let size = self.cx.resolve_size(&to_size(value));
                let inlined = self.cx.substitute(&Substitution::of_size(*id, size), &ty);
                if !has_unwieldy_size(&inlined) {
                    free = free_vars(&inlined).into_iter().collect();
                    ty = inlined;
                }
            }
        }
        ty
    }

    fn value_binding(&mut self, names: &[Ident], pattern: &ast::Pattern, value: &ast::Expr) -> Result<Binding> {
        let value = self.expr(value)?;
        // Each of these sizes is from now on another name for a size of the value.
        let sizes: Vec<_> = names.iter().map(|name| self.facts.sizes[name]).collect();
        for &id in &sizes {
            let stand_in = self.cx.copy_var(id, Role::Flexible { level: self.cx.now() });
            self.cx.set_role(id, Role::Solved(Size::Var(stand_in)));
        }
        let pattern = self.bind_pattern(pattern, Some(&value.ty))?;
        if let Some((name, _)) = names.iter().zip(&sizes).find(|&(_, &id)| !surely_witnesses(&pattern.ty, id)) {
            let message = format!("the size `{}` is not that of any array in the pattern", name.name);
            return Err(
                Diagnostic::new(name.span, message).note("it is read off the value, by the pattern's annotation")
            );
        }
        Ok(Binding::Value { sizes, pattern, value })
    }

    pub(super) fn lambda(
        &mut self,
        params: &[ast::Pattern],
        result: Option<&ast::Type>,
        body: &ast::Expr,
        span: Span,
    ) -> Result<Expr> {
        let function = self.function(params, result, body, None)?;
        let ty = function_type(&function);
        Ok(node(ExprKind::Lambda(Rc::new(function)), ty, span))
    }

    fn function(
        &mut self,
        written_params: &[ast::Pattern],
        written_result: Option<&ast::Type>,
        written_body: &ast::Expr,
        header: Option<&Header>,
    ) -> Result<Function> {
        let start = self.cx.tick();
        let param = |pattern| Ok(Param { pattern: self.bind_pattern(pattern, None)?, consumed: self.stars(pattern) });
        let params = written_params.iter().map(param).collect::<Result<Vec<_>>>()?;
        let annotation = written_result.map(|written| self.annotation(written)).transpose()?;
        if let Some(header) = header.filter(|header| header.is_recursive) {
            self.bind_recursive(header, &params, annotation.as_ref(), written_body.span);
        }
        let declared = annotation.as_ref().map(|annotation| self.leave_open(annotation));
        let body = self.expr(written_body)?;
        let span = tail(written_body).span;
        if let Some(declared) = &declared {
            self.expect(declared, &body.ty, span, || "this doesn't have the sizes of the declared result".into())?;
        }

        // A function's type can name a whole parameter, but not a part of one.
        let mut parts = FxHashSet::default();
        for param in &params {
            if !parts.is_empty() {
                self.refuse_parts(&param.pattern.ty, &parts, param.pattern.span)?;
            }
            if name_of(param).is_none() {
                param.pattern.each_var(&mut |id| parts.extend([id]));
            }
        }
        if let (Some(annotation), Some(written), Some(_)) = (&annotation, written_result, header) {
            let anonymous = annotation.exists.iter().map(|&id| (id, Size::Constant(0))).collect();
            let explicit =
                self.cx.substitute(&Substitution { sizes: anonymous, ..Substitution::default() }, &annotation.ty);
            self.refuse_parts(&explicit, &parts, written.span)?;
        }
        let is_local =
            |cx: &Context, id| parts.contains(&id) || matches!(*cx.role(id), Role::Unknown { born } if born >= start);
        let mut result = self.hide(declared.as_ref().unwrap_or(&body.ty), &is_local, span)?;
        result.fresh = annotation.map(|annotation| annotation.fresh).unwrap_or_default();
        params.iter().for_each(|param| param.pattern.each_var(&mut |id| self.cx.end_scope(id)));
        Ok(Function { params, result, result_is_written: written_result.is_some(), body })
    }

    fn refuse_parts(&mut self, ty: &Type, parts: &FxHashSet<VarId>, span: Span) -> Result<()> {
        let Some(id) = free_vars(&self.cx.resolve(ty)).into_iter().find(|id| parts.contains(id)) else { return Ok(()) };
        let name = self.cx.name(id);
        Err(Diagnostic::new(span, format!("a size here depends on `{name}`, which the function's type can't mention"))
            .related(self.cx.span(id), format!("`{name}` is only a part of a parameter"))
            .hint(format!("make `{name}` a parameter by itself")))
    }

    /// Gives a function a type for its own body, where only its written size parameters are chosen anew.
    fn bind_recursive(&mut self, header: &Header, params: &[Param], annotation: Option<&ResultType>, span: Span) {
        let mut result = annotation.cloned().unwrap_or_else(|| {
            let ty = self.with_any_sizes(&header.result, span);
            let ty = self.force_all(&ty);
            ResultType { exists: free_vars(&ty), ..ty.into() }
        });
        // The arguments of a recursive call mention the parameters, so the type needs other names for them.
        let mut renaming = Substitution::default();
        let names: Vec<_> = params
            .iter()
            .map(|param| renaming.refresh(self.cx, name_of(param).as_slice(), &Role::Binder).pop())
            .collect();
        result.exists = renaming.refresh(self.cx, &result.exists, &Role::Binder);
        result.ty = self.cx.substitute(&renaming, &result.ty);
        for (param, name) in params.iter().zip(names).rev() {
            let (consumed, param) = (param.consumed.clone(), self.cx.substitute(&renaming, &param.pattern.ty));
            result = Type::Function(Rc::new(FunctionType { name, param, consumed, result })).into();
        }
        let sizes = header.type_params.iter().copied().filter(|param| matches!(param, TypeParam::Size(_))).collect();
        self.locals.insert(header.id, Rc::new(Scheme::new(sizes, result.ty)));
    }

    /// Checks a top-level definition or a local function, and makes it general in the sizes that are left open.
    pub fn definition(&mut self, binding: &ast::FunctionBinding) -> Result<Definition> {
        let facts = self.facts.clone();
        let header = &facts.functions[binding];
        let start = self.cx.tick();
        self.bring_sizes_into_scope(&header.type_params);
        let mut function = self.function(&binding.params, binding.result.as_ref(), &binding.body, Some(header))?;
        let free = free_vars(&self.force_all(&function_type(&function)));
        function.result.ty = self.cx.resolve(&function.result.ty);
        for &param in &header.type_params {
            match param {
                TypeParam::Size(id) if !free.contains(&id) => return Err(unused_size_param(self.cx, id)),
                _ => {}
            }
        }
        for (param, written) in function.params.iter().zip(&binding.params) {
            if let Written::Wildcard = written.kind {
                let sizes = free_vars(&self.cx.resolve(&param.pattern.ty));
                self.cx.ignored_sizes.extend(sizes);
            }
        }
        let mut type_params = header.type_params.clone();
        type_params.extend(self.generalise(free, start));
        let (id, is_recursive, span) = (header.id, header.is_recursive, binding.name.span);
        Ok(Definition { id, type_params, function: Rc::new(function), attributes: Vec::new(), is_recursive, span })
    }

    fn generalise(&mut self, free: Vec<VarId>, start: Time) -> Vec<TypeParam> {
        let mut params = Vec::new();
        for id in free {
            if self.cx.level(id) >= Some(start) {
                self.cx.set_role(id, Role::Named { born: start, died: start });
                params.push(TypeParam::Size(id));
            }
        }
        params
    }
}

pub fn unused_size_param(cx: &Context, id: VarId) -> Diagnostic {
    Diagnostic::new(cx.span(id), format!("the size parameter `{}` is not used in the type", cx.name(id)))
        .note("nothing could tell its value")
}

fn has_unwieldy_size(ty: &Type) -> bool {
    witnessed_sizes(ty).iter().any(is_unwieldy) || ty.parts().any(has_unwieldy_size)
}

pub(super) fn in_order(fields: &[(Ident, ast::Pattern)]) -> Vec<&(Ident, ast::Pattern)> {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by(|a, b| compare_fields(&a.0.name, &b.0.name));
    fields
}

fn name_of(param: &Param) -> Option<VarId> {
    if let PatternKind::Var(id) = param.pattern.kind { Some(id) } else { None }
}

/// The type of a function, or of a constant if it has no parameters.
pub fn function_type(function: &Function) -> Type {
    let arrow = |result, param: &Param| {
        let (name, consumed) = (name_of(param), param.consumed.clone());
        Type::Function(Rc::new(FunctionType { name, param: param.pattern.ty.clone(), consumed, result })).into()
    };
    function.params.iter().rfold(function.result.clone(), arrow).ty
}
