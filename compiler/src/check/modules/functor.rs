//! Parametric modules. A body is checked once, against its parameter's signature, and each application renames the
//! ids that it made.

use std::rc::Rc;

use super::Checker;
use crate::check::env::{Functor, Ids, Module, Signature};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::syntax::ast::{self, Ident};
use crate::typed::{FunctorId, Item, Link};

impl Checker<'_> {
    pub(super) fn functor(&mut self, name: &Ident, signature: &ast::Signature, body: &ast::Module) -> Result<Module> {
        let (mark, id) = (self.cx.scope.mark(), self.new_functor());
        let param = self.parameter(Some(name), signature)?;
        let (module, generated) = self.in_frame(id, |this| this.module(body))?;
        self.cx.scope.leave(mark);
        let result = Signature { abstracts: Vec::new(), module };
        Ok(Module::Functor(Rc::new(Functor { id, param, result, generated })))
    }

    /// Makes the items of `work` the body of the functor `id`, and returns what they bind.
    fn in_frame<T>(&mut self, id: FunctorId, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Ids)> {
        let outer = std::mem::take(&mut self.items);
        let outcome = work(self)?;
        let items = std::mem::replace(&mut self.items, outer);
        let ids = bound_by(&items);
        self.items.push(Item::Functor(id, items.into()));
        Ok((outcome, ids))
    }

    pub(super) fn apply(&mut self, functor: &Functor, argument: &Module, span: Span) -> Result<Module> {
        let (mut substitution, arguments) = self.pass(argument, &functor.param, span)?;
        let results = self.rename(&functor.generated, &mut substitution, span)?;
        self.items.push(Item::Apply { functor: functor.id, arguments, results });
        Ok(self.substitute_module(&substitution, &functor.result.module))
    }

    /// Defines `id` as a functor of the type `wanted` that applies `given`.
    pub(super) fn adapt_functor(&mut self, id: FunctorId, given: &Functor, wanted: &Functor, span: Span) -> Result<()> {
        let adapt = |this: &mut Self| {
            let result = this.apply(given, &wanted.param.module, span)?;
            this.ascribe(&result, &wanted.result, span)
        };
        self.in_frame(id, adapt).map(drop)
    }
}

fn bound_by(items: &[Item]) -> Ids {
    let mut ids = Ids::default();
    for item in items {
        match item {
            Item::Value(definition) => {
                ids.vars.push(definition.id);
                if definition.function.params.is_empty() && definition.type_params.is_empty() {
                    ids.vars.extend(&definition.function.result.exists);
                }
            }
            Item::Intrinsic { id, .. } => ids.vars.push(*id),
            Item::Type(id, _) => ids.types.push(*id),
            Item::Functor(id, _) => ids.functors.push(*id),
            Item::Apply { results, .. } => results.iter().for_each(|link| match *link {
                Link::Value { to, .. } => ids.vars.push(to),
                Link::Type { to, .. } => ids.types.push(to),
                Link::Functor { to, .. } => ids.functors.push(to),
            }),
        }
    }
    ids
}
