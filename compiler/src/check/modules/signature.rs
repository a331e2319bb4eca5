//! Module types.

use std::rc::Rc;

use super::Checker;
use super::matching::check_realisation;
use super::substitute::{Depth, ids_of};
use crate::check::definition;
use crate::check::env::{Abstract, Env, Functor, Module, Signature, Term, TypeBinding};
use crate::check::rewrite::{Replacement, Substitution, own_args};
use crate::check::scope::dotted;
use crate::check::types::Inference;
use crate::diagnostic::{Diagnostic, Result};
use crate::syntax::ast::{self, Ident, SignatureKind, Spec};
use crate::typed::{Lifting, Type, TypeDefinition, TypeParam};

impl Checker<'_> {
    /// A signature whose ids are all new.
    pub(super) fn signature(&mut self, written: &ast::Signature) -> Result<Signature> {
        match &written.kind {
            SignatureKind::Path(path) => {
                let (named, mut renaming) = (self.cx.scope.signature(path)?.clone(), Substitution::default());
                self.rename(&ids_of(&named, Depth::InsideFunctors), &mut renaming, written.span)?;
                Ok(self.substitute_signature(&renaming, &named))
            }
            SignatureKind::Specs(specs) => {
                self.specs(specs).map(|(abstracts, env)| Signature { abstracts, module: Module::Plain(env) })
            }
            SignatureKind::With { signature, path, params, definition } => {
                let signature = self.signature(signature)?;
                self.refine(signature, path, params, definition)
            }
            SignatureKind::Arrow { name, param, result } => {
                let mark = self.cx.scope.mark();
                let param = self.parameter(name.as_ref(), param)?;
                let result = self.signature(result)?;
                self.cx.scope.leave(mark);
                let functor =
                    Functor { id: self.new_functor(), generated: ids_of(&result, Depth::Members), param, result };
                Ok(Signature { abstracts: Vec::new(), module: Module::Functor(Rc::new(functor)) })
            }
        }
    }

    /// Binds the parameter of a functor.
    pub(super) fn parameter(&mut self, name: Option<&Ident>, written: &ast::Signature) -> Result<Signature> {
        let first_type = self.cx.names.types.len();
        let signature = self.signature(written)?;
        if let Some(name) = name {
            self.qualify_types(first_type, name);
            self.cx.scope.bind_term(&name.name, Term::Module(signature.module.clone()));
        }
        Ok(signature)
    }

    pub(super) fn specs(&mut self, specs: &[Spec]) -> Result<(Vec<Abstract>, Rc<Env>)> {
        let (mark, mut abstracts, mut env) = (self.cx.scope.mark(), Vec::new(), Env::default());
        for spec in specs {
            match spec {
                Spec::Value { name, type_params, ty } => {
                    let value = definition::spec(&mut self.cx, name, type_params, ty)?;
                    self.define_term(&mut env, name, Term::Value(Rc::new(value)));
                }
                Spec::Type(ast::TypeBinding { name, lifting, params, definition: None }) => {
                    let outside = self.cx.scope.mark();
                    let params = Inference::new(&mut self.cx).type_params(params)?;
                    self.cx.scope.leave(outside);
                    let id = self.cx.new_abstract_type(name.name.clone(), *lifting);
                    let definition = TypeDefinition {
                        body: Type::Named(id, own_args(&params).into()).into(),
                        params: params.clone(),
                    };
                    self.define_type(
                        &mut env,
                        name,
                        TypeBinding { declares: Some(id), ..TypeBinding::new(*lifting, definition) },
                    );
                    abstracts.push(Abstract { id, params, path: vec![name.name.clone()] });
                }
                Spec::Type(binding) => {
                    let ty = self.abbreviation(binding)?;
                    self.define_type(&mut env, &binding.name, ty);
                }
                Spec::Module { name, signature } => {
                    let inner = self.parameter(Some(name), signature)?;
                    let nested =
                        |inner: Abstract| Abstract { path: [vec![name.name.clone()], inner.path].concat(), ..inner };
                    abstracts.extend(inner.abstracts.into_iter().map(nested));
                    env.terms.insert(name.name.clone(), Term::Module(inner.module));
                }
                Spec::Include(written) => {
                    let Signature { abstracts: more, module: Module::Plain(members) } = self.signature(written)? else {
                        return Err(Diagnostic::new(written.span, "the type of a parametric module can't be included"));
                    };
                    abstracts.extend(more);
                    env.include(&members);
                    self.cx.scope.open(members);
                }
            }
        }
        self.cx.scope.leave(mark);
        Ok((abstracts, Rc::new(env)))
    }

    /// `signature with path params = ty`.
    fn refine(
        &mut self,
        mut signature: Signature,
        path: &[Ident],
        params: &[ast::TypeParam],
        ty: &ast::Type,
    ) -> Result<Signature> {
        let name = &path[path.len() - 1];
        let is_named = |open: &Abstract| open.path.iter().eq(path.iter().map(|part| &part.name));
        let refined: Vec<_>;
        (refined, signature.abstracts) = signature.abstracts.into_iter().partition(is_named);
        let Some(last) = refined.last() else {
            return Err(Diagnostic::new(
                name.span,
                format!("this module type has no abstract type `{}`", dotted(path)),
            ));
        };
        let lifting = self.cx.lifting(last.id);
        let mut binding = definition::abbreviation(&mut self.cx, name, Lifting::Full, params, ty)?;
        // The type is no longer abstract, so it may hide more than the spec allowed.
        binding.lifting = lifting.min(definition::needed_lifting(&self.cx, &binding.definition.body));
        let (binding, mut substitution) = (Rc::new(binding), Substitution::default());
        for open in refined {
            check_realisation(&self.cx, &open, &binding, name.span)?;
            for pair in open.params.iter().zip(&binding.definition.params) {
                match pair {
                    (TypeParam::Type(wanted), TypeParam::Type(given))
                        if self.cx.lifting(*wanted) > self.cx.lifting(*given) =>
                    {
                        let message =
                            format!("the parameters of `{}` are less lifted than in the module type", dotted(path));
                        return Err(Diagnostic::new(name.span, message));
                    }
                    _ => {}
                }
            }
            substitution.types.insert(open.id, Replacement::Defined(binding.clone()));
        }
        Ok(self.substitute_signature(&substitution, &signature))
    }
}
