//! Replaces ids throughout modules and signatures.

use std::rc::Rc;

use super::Checker;
use crate::check::context::Role;
use crate::check::env::{Abstract, Env, Functor, Ids, Module, Scheme, Signature, Term, TypeBinding, Value};
use crate::check::rewrite::{LARGEST_SIZE, Replacement, Rewriter, Substitution};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::Span;
use crate::typed::{Link, Size, TypeDefinition, TypeId, VarId};

/// Each use of a module type or a parametric module copies it, so a few lines can describe an enormous module.
const MOST_COPIED_MEMBERS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Members,
    InsideFunctors,
}

/// The ids that a signature declares, each kind in the order of its specs.
pub fn ids_of(signature: &Signature, depth: Depth) -> Ids {
    fn of_signature(signature: &Signature, depth: Depth, ids: &mut Ids) {
        ids.types.extend(signature.abstracts.iter().map(|open| open.id));
        of_module(&signature.module, depth, ids);
    }
    fn of_module(module: &Module, depth: Depth, ids: &mut Ids) {
        match module {
            Module::Plain(env) => env.terms.values().for_each(|term| match term {
                Term::Value(value) => ids.vars.push(value.id),
                Term::Module(inner) => of_module(inner, depth, ids),
            }),
            Module::Functor(functor) => {
                ids.functors.push(functor.id);
                if depth == Depth::InsideFunctors {
                    of_signature(&functor.param, depth, ids);
                    of_signature(&functor.result, depth, ids);
                }
            }
        }
    }
    let mut ids = Ids::default();
    of_signature(signature, depth, &mut ids);
    ids.vars.sort_unstable();
    ids.functors.sort_unstable();
    ids
}

impl Substitution {
    fn var(&self, id: VarId) -> VarId {
        if let Some(&Size::Var(new)) = self.sizes.get(&id) { new } else { id }
    }

    fn type_id(&self, id: TypeId) -> TypeId {
        if let Some(&Replacement::Renamed(new)) = self.types.get(&id) { new } else { id }
    }
}

impl Checker<'_> {
    /// Refuses to go on once substitution has given up on a size or a module.
    pub(super) fn check_growth(&self, span: Span) -> Result<()> {
        if let Some(span) = self.cx.overgrown {
            return Err(Diagnostic::new(span, "this size grows too large")
                .note(format!("written out, it has more than {LARGEST_SIZE} parts")));
        }
        if self.copied_members > MOST_COPIED_MEMBERS {
            return Err(Diagnostic::new(span, "the program's modules are too large")
                .note(format!("written out, they have more than {MOST_COPIED_MEMBERS} members")));
        }
        Ok(())
    }

    /// Adds to `renaming` a new id for each of `ids`, and returns the links to the new from the old.
    pub(super) fn rename(&mut self, ids: &Ids, renaming: &mut Substitution, span: Span) -> Result<Vec<Link>> {
        self.copied_members += 1 + ids.vars.len() + ids.types.len() + ids.functors.len();
        self.check_growth(span)?;
        let vars = renaming.refresh(&mut self.cx, &ids.vars, &Role::GLOBAL);
        let mut links: Vec<_> = vars.into_iter().zip(&ids.vars).map(|(to, &from)| Link::Value { to, from }).collect();
        for &from in &ids.types {
            let (name, lifting) = self.cx.names.types[from.0 as usize].clone();
            let to = self.cx.new_abstract_type(name, lifting);
            renaming.types.insert(from, Replacement::Renamed(to));
            links.push(Link::Type { to, from });
        }
        for &from in &ids.functors {
            let to = self.new_functor();
            renaming.functors.insert(from, to);
            links.push(Link::Functor { to, from });
        }
        Ok(links)
    }

    pub(super) fn substitute_signature(&mut self, substitution: &Substitution, signature: &Signature) -> Signature {
        let abstracts =
            signature.abstracts.iter().map(|open| Abstract { id: substitution.type_id(open.id), ..open.clone() });
        Signature { abstracts: abstracts.collect(), module: self.substitute_module(substitution, &signature.module) }
    }

    pub(super) fn substitute_module(&mut self, substitution: &Substitution, module: &Module) -> Module {
        match module {
            _ if self.copied_members > MOST_COPIED_MEMBERS => module.clone(),
            Module::Plain(env) => Module::Plain(Rc::new(self.substitute_env(substitution, env))),
            Module::Functor(functor) => Module::Functor(Rc::new(self.substitute_functor(substitution, functor))),
        }
    }

    pub(super) fn substitute_functor(&mut self, substitution: &Substitution, functor: &Functor) -> Functor {
        let functor_id = |id| *substitution.functors.get(id).unwrap_or(id);
        let Ids { vars, types, functors } = &functor.generated;
        Functor {
            id: functor_id(&functor.id),
            param: self.substitute_signature(substitution, &functor.param),
            result: self.substitute_signature(substitution, &functor.result),
            generated: Ids {
                vars: vars.iter().map(|&id| substitution.var(id)).collect(),
                types: types.iter().map(|&id| substitution.type_id(id)).collect(),
                functors: functors.iter().map(functor_id).collect(),
            },
        }
    }

    fn substitute_env(&mut self, substitution: &Substitution, env: &Env) -> Env {
        let mut new = env.clone();
        self.copied_members += 1 + env.terms.len() + env.types.len();
        for term in new.terms.values_mut() {
            match term {
                Term::Value(value) => {
                    let (scheme, unknown) = self.substitute_scheme(substitution, &value.scheme);
                    unknown.into_iter().for_each(|id| self.cx.set_role(id, Role::GLOBAL));
                    *value = Rc::new(Value {
                        id: substitution.var(value.id),
                        scheme,
                        result_is_written: value.result_is_written,
                    });
                }
                Term::Module(module) => *module = self.substitute_module(substitution, module),
            }
        }
        for binding in new.types.values_mut() {
            *binding = Rc::new(self.substitute_type(substitution, binding));
        }
        for signature in new.signatures.values_mut() {
            *signature = Rc::new(self.substitute_signature(substitution, signature));
        }
        new
    }

    /// Also returns the sizes that a size-lifted type brings to the value itself, outside any function.
    pub(super) fn substitute_scheme(&mut self, substitution: &Substitution, scheme: &Scheme) -> (Scheme, Vec<VarId>) {
        let mut rewriter = Rewriter::new(&mut self.cx, substitution);
        let ty = rewriter.ty(&scheme.ty);
        let implicit = [&scheme.implicit[..], &rewriter.in_params].concat();
        (Scheme { params: scheme.params.clone(), implicit, ty }, rewriter.outermost)
    }

    pub(super) fn substitute_type(&mut self, substitution: &Substitution, binding: &TypeBinding) -> TypeBinding {
        let mut rewriter = Rewriter::new(&mut self.cx, substitution);
        let mut body = rewriter.result(&binding.definition.body);
        body.exists.extend(rewriter.in_params);
        let definition = Rc::new(TypeDefinition { params: binding.definition.params.clone(), body });
        match binding.declares.and_then(|id| substitution.types.get(&id)) {
            Some(Replacement::Defined(real)) => TypeBinding { definition, declares: None, ..TypeBinding::clone(real) },
            _ => TypeBinding {
                definition,
                declares: binding.declares.map(|id| substitution.type_id(id)),
                ..binding.clone()
            },
        }
    }
}
