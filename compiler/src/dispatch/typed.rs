//! Checking each marked function against its symbol's signature.

use rustc_hash::FxHashSet;

use super::registry::Registry;
use super::signature::{Dim, Port, Signature};
use crate::diagnostic::{Diagnostic, Result};
use crate::scalar::Scalar;
use crate::source::Sources;
use crate::typed::{
    self, Attribute, Definition, Expr, ExprKind, Item, Names, PatternKind, Size, Type, VarId, is_tuple,
};

struct Checker<'a> {
    names: &'a Names,
    registry: &'a Registry,
    sources: &'a Sources,
    warnings: &'a mut Vec<Diagnostic>,
    marked: FxHashSet<String>,
}

/// Checks every definition outside the prelude. An abstract element type is checked once it is known.
pub fn check(
    program: &typed::Program,
    registry: &Registry,
    sources: &Sources,
    warnings: &mut Vec<Diagnostic>,
) -> Result<()> {
    let mut checker = Checker { names: &program.names, registry, sources, warnings, marked: FxHashSet::default() };
    checker.items(&program.items)?;
    // A policy for a misspelt symbol would leave the real one to fall back in silence.
    match registry.symbols.iter().find(|(name, it)| it.signature.is_none() && !checker.marked.contains(*name)) {
        Some((name, _)) => Err(Diagnostic::new(None, format!("`{name}` has a fallback, but there is no such symbol"))),
        None => Ok(()),
    }
}

impl Checker<'_> {
    fn items(&mut self, items: &[Item]) -> Result<()> {
        items.iter().try_for_each(|item| match item {
            Item::Value(it) if !self.sources.file(it.span.file).in_prelude => self.definition(it),
            Item::Functor(_, body) => self.items(body),
            _ => Ok(()),
        })
    }

    fn definition(&mut self, definition: &Definition) -> Result<()> {
        refuse_marks_inside(&definition.function.body)?;
        let fault = |message: String| Diagnostic::new(definition.span, message);
        let name = match (definition.marks().count(), definition.symbol()) {
            (0, _) => return Ok(()),
            (1, Some(name)) => name,
            _ => return Err(fault("a function is marked as one symbol, as in `#[dispatch(gemm)]`".to_owned())),
        };
        if definition.function.params.is_empty() {
            return Err(fault(format!("a definition that is marked `{name}` must name its parameters")));
        }
        self.marked.insert(name.to_owned());
        let Some(signature) = self.registry.symbols.get(name).and_then(|symbol| symbol.signature.as_ref()) else {
            let unknown = fault(format!("nothing is registered under the name `{name}`"));
            self.warnings.extend(self.registry.is_configured.then_some(unknown));
            return Ok(());
        };
        let mut fitting = Fitting { names: self.names, sizes: vec![None; signature.sizes.len()], element: None };
        if fitting.function(&definition.function, signature) {
            return Ok(());
        }
        let params = definition.function.params.iter().map(|param| self.names.show(&param.pattern.ty));
        let found: Vec<String> = params.chain([self.names.show_result(&definition.function.result)]).collect();
        Err(misfit(definition.span, name, signature, &found.join(" -> ")))
    }
}

pub(super) fn misfit(span: crate::source::Span, name: &str, signature: &Signature, found: &str) -> Diagnostic {
    let fault = Diagnostic::new(span, format!("this function doesn't fit the symbol `{name}`"));
    let fault = fault.note(format!("expected: {}", signature.text)).note(format!("   found: {found}"));
    if signature.is_generic() { fault.hint("`t` is any one type of number") } else { fault }
}

fn refuse_marks_inside(expr: &Expr) -> Result<()> {
    if matches!(&expr.kind, ExprKind::Attribute(attribute, _) if attribute.is_dispatch()) {
        return Err(Diagnostic::new(expr.span, Attribute::MISPLACED_DISPATCH));
    }
    let mut children = Vec::new();
    expr.each_child(&mut |child| children.push(child));
    children.into_iter().try_for_each(refuse_marks_inside)
}

/// What a signature's sizes and `t` have been found to be.
struct Fitting<'n> {
    names: &'n Names,
    /// A variable is known by its id too, since sizes that have no name look alike.
    sizes: Vec<Option<(Option<VarId>, String)>>,
    element: Option<Scalar>,
}

impl Fitting<'_> {
    fn function(&mut self, function: &typed::Function, Signature { params, results, .. }: &Signature) -> bool {
        let found: Vec<&Type> = match &function.result.ty {
            Type::Record(items) if is_tuple(items.iter().map(|(name, _)| name)) => {
                items.iter().map(|it| &it.1).collect()
            }
            only => vec![only],
        };
        let param = |(param, port): (&typed::Param, &Port)| {
            let is_size = port.size.is_none_or(|size| match param.pattern.kind {
                PatternKind::Var(id) => self.size(&Size::Var(id), Dim::Named(size)),
                _ => false,
            });
            is_size && self.port(&param.pattern.ty, port)
        };
        (function.params.len(), found.len()) == (params.len(), results.len())
            && function.params.iter().zip(params).all(param)
            && found.into_iter().zip(results).all(|(ty, port)| self.port(ty, port))
    }

    fn port(&mut self, mut ty: &Type, port: &Port) -> bool {
        for &dim in &port.dims {
            match ty {
                Type::Array(size, inner) if self.size(size, dim) => ty = inner,
                _ => return false,
            }
        }
        match (ty, port.element) {
            (Type::Scalar(found), Some(expected)) => *found == expected,
            (Type::Scalar(found), None) => *found != Scalar::Bool && self.element.get_or_insert(*found) == found,
            (other, _) => matches!(other, Type::Named(..)),
        }
    }

    fn size(&mut self, size: &Size, dim: Dim) -> bool {
        let found = (if let Size::Var(id) = size { Some(*id) } else { None }, self.names.show_size(size));
        match dim {
            Dim::Fixed(count) => found.1 == count.to_string(),
            Dim::Named(at) => *self.sizes[at].get_or_insert_with(|| found.clone()) == found,
        }
    }
}
