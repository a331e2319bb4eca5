//! The names that are visible at a point of the program.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::env::{Env, Module, Signature, Term, TypeBinding, Value};
use crate::diagnostic::{Diagnostic, Result};
use crate::syntax::ast::Ident;
use crate::typed::Name;

/// Each name's meanings, the innermost last, with their places in the log.
type Namespace<T> = FxHashMap<Name, Vec<(usize, T)>>;

/// Binding a name, opening a module and leaving a scope all take constant time.
#[derive(Default)]
pub struct Scope {
    terms: Namespace<Term>,
    types: Namespace<Rc<TypeBinding>>,
    signatures: Namespace<Rc<Signature>>,
    opened: Vec<(usize, Rc<Env>)>,
    log: Vec<Change>,
}

enum Change {
    Term(Name),
    Type(Name),
    Signature(Name),
    Open,
}

/// A state to come back to.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Scope {
    pub fn mark(&self) -> Mark {
        Mark(self.log.len())
    }

    /// Forgets all that was bound or opened since `mark`.
    pub fn leave(&mut self, mark: Mark) {
        for change in self.log.drain(mark.0..) {
            match change {
                Change::Term(name) => drop(self.terms.get_mut(&name).and_then(Vec::pop)),
                Change::Type(name) => drop(self.types.get_mut(&name).and_then(Vec::pop)),
                Change::Signature(name) => drop(self.signatures.get_mut(&name).and_then(Vec::pop)),
                Change::Open => drop(self.opened.pop()),
            }
        }
    }

    pub fn bind_term(&mut self, name: &Name, term: Term) {
        self.terms.entry(name.clone()).or_default().push((self.log.len(), term));
        self.log.push(Change::Term(name.clone()));
    }

    pub fn bind_type(&mut self, name: &Name, ty: Rc<TypeBinding>) {
        self.types.entry(name.clone()).or_default().push((self.log.len(), ty));
        self.log.push(Change::Type(name.clone()));
    }

    pub fn bind_signature(&mut self, name: &Name, signature: Rc<Signature>) {
        self.signatures.entry(name.clone()).or_default().push((self.log.len(), signature));
        self.log.push(Change::Signature(name.clone()));
    }

    pub fn open(&mut self, env: Rc<Env>) {
        self.opened.push((self.log.len(), env));
        self.log.push(Change::Open);
    }

    /// What a name means, if anything. Unlike an error, with its search for a similar name, a miss costs nothing.
    pub fn term(&self, name: &Name) -> Option<&Term> {
        self.visible(name, &self.terms, |env| &env.terms)
    }

    /// The value that a path begins with, and the fields that follow it.
    pub fn value<'p>(&self, path: &'p [Ident]) -> Result<(Rc<Value>, &'p [Ident])> {
        let mut inside = None;
        for (at, name) in path.iter().enumerate() {
            match self.member(inside, &path[..=at], "name", &self.terms, |env| &env.terms)? {
                Term::Value(value) => return Ok((value.clone(), &path[at + 1..])),
                Term::Module(_) if at + 1 == path.len() => {
                    return Err(Diagnostic::new(name.span, format!("`{}` is a module, not a value", dotted(path))));
                }
                Term::Module(module) => inside = Some(members(module, &path[..=at])?),
            }
        }
        unreachable!("a path is never empty")
    }

    pub fn module(&self, path: &[Ident]) -> Result<&Module> {
        match self.qualified(path, "module", &self.terms, |env| &env.terms)? {
            Term::Module(module) => Ok(module),
            Term::Value(_) => {
                Err(Diagnostic::new(path[path.len() - 1].span, format!("`{}` is a value, not a module", dotted(path))))
            }
        }
    }

    /// The members of the module at `path`.
    pub fn members(&self, path: &[Ident]) -> Result<&Rc<Env>> {
        members(self.module(path)?, path)
    }

    pub fn ty(&self, path: &[Ident]) -> Result<&Rc<TypeBinding>> {
        self.qualified(path, "type", &self.types, |env| &env.types)
    }

    pub fn signature(&self, path: &[Ident]) -> Result<&Rc<Signature>> {
        self.qualified(path, "module type", &self.signatures, |env| &env.signatures)
    }

    fn qualified<'s, T>(
        &'s self,
        path: &[Ident],
        what: &str,
        namespace: &'s Namespace<T>,
        part: fn(&Env) -> &FxHashMap<Name, T>,
    ) -> Result<&'s T> {
        let modules = &path[..path.len() - 1];
        let inside = if modules.is_empty() { None } else { Some(self.members(modules)?) };
        self.member(inside, path, what, namespace, part)
    }

    fn visible<'s, T>(
        &'s self,
        name: &Name,
        namespace: &'s Namespace<T>,
        part: fn(&Env) -> &FxHashMap<Name, T>,
    ) -> Option<&'s T> {
        let bound = namespace.get(name).and_then(|meanings| meanings.last());
        let mut later = self.opened.iter().rev().take_while(|(at, _)| bound.is_none_or(|(bound, _)| at > bound));
        later.find_map(|(_, env)| part(env).get(name)).or(bound.map(|(_, meaning)| meaning))
    }

    /// Looks up the last name of `path`, in a module or else in the scope.
    fn member<'s, T>(
        &'s self,
        inside: Option<&'s Rc<Env>>,
        path: &[Ident],
        what: &str,
        namespace: &'s Namespace<T>,
        part: fn(&Env) -> &FxHashMap<Name, T>,
    ) -> Result<&'s T> {
        let Ident { name, span } = &path[path.len() - 1];
        if let Some(env) = inside {
            return part(env).get(name).ok_or_else(|| {
                let message = format!("unknown {what} `{}`", dotted(path));
                with_suggestion(Diagnostic::new(path[0].span.to(*span), message), name, part(env).keys())
            });
        }
        self.visible(name, namespace, part).ok_or_else(|| {
            let bound = namespace.iter().filter(|(_, meanings)| !meanings.is_empty()).map(|(name, _)| name);
            let visible = bound.chain(self.opened.iter().flat_map(|(_, env)| part(env).keys()));
            with_suggestion(Diagnostic::new(*span, format!("unknown {what} `{name}`")), name, visible)
        })
    }
}

fn members<'m>(module: &'m Module, path: &[Ident]) -> Result<&'m Rc<Env>> {
    match module {
        Module::Plain(env) => Ok(env),
        Module::Functor(_) => {
            let message = format!("`{}` is a parametric module, so it has no members", dotted(path));
            Err(Diagnostic::new(path[path.len() - 1].span, message).hint("apply it to a module first"))
        }
    }
}

/// A path as it was written.
pub fn dotted(path: &[Ident]) -> String {
    path.iter().map(|part| &*part.name).collect::<Vec<_>>().join(".")
}

/// Hints at the candidate that `name` is most likely a slip for, if any is near.
pub fn with_suggestion<'n>(error: Diagnostic, name: &str, candidates: impl Iterator<Item = &'n Name>) -> Diagnostic {
    const LONGEST: usize = 64;
    let allowed = name.len().min(LONGEST) / 3;
    let near = candidates.filter(|other| other.len() <= LONGEST && other.len().abs_diff(name.len()) <= allowed);
    match near.map(|other| (edit_distance(name, other), other)).min() {
        Some((distance, other)) if distance <= allowed => error.hint(format!("did you mean `{other}`?")),
        _ => error,
    }
}

/// How many insertions, deletions, replacements and swaps of neighbours turn `a` into `b`.
fn edit_distance(a: &str, b: &str) -> usize {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut rows: Vec<Vec<usize>> = vec![(0..=b.len()).collect()];
    for i in 1..=a.len() {
        let mut row = vec![i];
        for j in 1..=b.len() {
            let replaced = rows[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
            let is_swap = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            let swapped = if is_swap { rows[i - 2][j - 2] + 1 } else { replaced };
            row.push(replaced.min(swapped).min(rows[i - 1][j] + 1).min(row[j - 1] + 1));
        }
        rows.push(row);
    }
    rows[a.len()][b.len()]
}

/// Refuses the second of two equal names. `what` says what they name.
pub fn check_distinct<'n>(names: impl IntoIterator<Item = &'n Ident>, what: &str) -> Result<()> {
    let mut seen = FxHashMap::default();
    for Ident { name, span } in names {
        if let Some(first) = seen.insert(name, *span) {
            let error = Diagnostic::new(*span, format!("the {what} `{name}` appears twice"));
            return Err(error.related(first, "it first appears here"));
        }
    }
    Ok(())
}
