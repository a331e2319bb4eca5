//! Files, declarations and module expressions, which all come down to [`Item`]s.

mod functor;
mod intrinsics;
mod matching;
mod signature;
mod substitute;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use super::definition::Checked;
use super::dialect::{self, Preference};
use super::env::{Env, Module, Term, TypeBinding};
use super::scope::{check_distinct, with_suggestion};
use super::{definition, entry};
use crate::diagnostic::{Diagnostic, Result};
use crate::source::{FileId, Sources, Span};
use crate::syntax::ast::{self, DeclarationKind, Ident, ModuleKind};
use crate::typed::{Entry, FunctorId, Item};

#[derive(Default)]
pub struct Checker<'p> {
    pub cx: Context,
    /// Those of the frame being checked.
    pub items: Vec<Item>,
    pub entries: Vec<Entry>,
    more_entries: &'p [String],
    preference: Preference,
    /// Declarations to pass over.
    skipped: FxHashSet<Span>,
    files: FxHashMap<FileId, Rc<Env>>,
    imports: &'p [FileId],
    intrinsics: Rc<Env>,
    functors: u32,
    copied_members: usize,
}

/// Where declarations are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    MainFile,
    ImportedFile,
    Module,
}

impl<'p> Checker<'p> {
    pub fn new(more_entries: &'p [String], preference: Preference, skipped: FxHashSet<Span>) -> Self {
        Self { more_entries, preference, skipped, ..Self::default() }
    }

    pub fn program(&mut self, program: &'p ast::Program, sources: &Sources) -> Result<()> {
        self.built_ins(&program.intrinsics)?;
        for (at, file) in program.files.iter().enumerate() {
            let mark = self.cx.scope.mark();
            self.cx.in_prelude = sources.file(file.id).in_prelude;
            self.cx.in_own_file = dialect::is_own_file(sources.file(file.id));
            if let Some(prelude) = self.files.get(&program.prelude).filter(|_| !self.cx.in_prelude) {
                self.cx.scope.open(prelude.clone());
            }
            self.imports = &file.imports;
            let level = if at + 1 == program.files.len() { Level::MainFile } else { Level::ImportedFile };
            let env = self.declarations(&file.declarations, level)?;
            self.cx.scope.leave(mark);
            if level == Level::MainFile {
                self.check_entries(&env)?;
            }
            self.files.insert(file.id, env);
        }
        Ok(())
    }

    fn check_entries(&self, main: &Env) -> Result<()> {
        let names: Vec<_> =
            self.entries.iter().map(|entry| Ident { name: entry.name.clone(), span: entry.definition.span }).collect();
        check_distinct(&names, "entry point")?;
        match self.more_entries.iter().find(|name| !self.entries.iter().any(|entry| *entry.name == ***name)) {
            Some(name) => {
                let error = Diagnostic::new(None, format!("the main file defines no `{name}` to be an entry point"));
                Err(with_suggestion(error, name, main.terms.keys().filter(|other| ***other != **name)))
            }
            None => Ok(()),
        }
    }

    fn declarations(&mut self, declarations: &[ast::Declaration], level: Level) -> Result<Rc<Env>> {
        check_duplicates(declarations)?;
        let (mark, mut exported, mut private) = (self.cx.scope.mark(), Env::default(), Env::default());
        for declaration in declarations {
            if self.skipped.contains(&declaration.span) {
                continue;
            }
            let outcome =
                self.declaration(declaration, level, if declaration.local { &mut private } else { &mut exported });
            self.check_growth(declaration.span).and(outcome)?;
        }
        self.cx.scope.leave(mark);
        Ok(Rc::new(exported))
    }

    fn declaration(&mut self, declaration: &ast::Declaration, level: Level, env: &mut Env) -> Result<()> {
        match &declaration.kind {
            DeclarationKind::Value { is_entry, binding } => {
                let name = &binding.name;
                if *is_entry && level == Level::Module {
                    return Err(Diagnostic::new(name.span, "an entry point can't be inside a module")
                        .hint("use `def` here, and define the entry point at the top of the file"));
                }
                let Checked { mut definition, value, .. } = dialect::value(&mut self.cx, binding, self.preference)?;
                definition.attributes.clone_from(&declaration.attributes);
                let definition = Rc::new(definition);
                let is_asked_for = &*name.name == "main" || self.more_entries.iter().any(|other| **other == *name.name);
                if level == Level::MainFile && (*is_entry || is_asked_for) {
                    self.entries.push(entry::entry(&self.cx, binding, definition.clone(), &declaration.doc)?);
                }
                self.cx.definitions.insert(definition.id, definition.clone());
                self.items.push(Item::Value(definition));
                self.define_term(env, name, Term::Value(Rc::new(value)));
            }
            DeclarationKind::Type(binding) => {
                let ty = self.abbreviation(binding)?;
                self.define_type(env, &binding.name, TypeBinding { doc: declaration.doc.as_str().into(), ..ty });
            }
            DeclarationKind::Module { name, module } => {
                let first_type = self.cx.names.types.len();
                let module = self.module(module)?;
                if let Module::Plain(_) = module {
                    self.qualify_types(first_type, name);
                }
                self.define_term(env, name, Term::Module(module));
            }
            DeclarationKind::Signature { name, signature } => {
                let signature = Rc::new(self.signature(signature)?);
                self.cx.scope.bind_signature(&name.name, signature.clone());
                env.signatures.insert(name.name.clone(), signature);
            }
            DeclarationKind::Open(module) => {
                let Module::Plain(members) = self.module(module)? else {
                    return Err(Diagnostic::new(module.span, "a parametric module can't be opened")
                        .hint("apply it to a module first"));
                };
                if !declaration.local {
                    env.include(&members);
                }
                self.cx.scope.open(members);
            }
        }
        Ok(())
    }

    fn abbreviation(&mut self, binding: &ast::TypeBinding) -> Result<TypeBinding> {
        let ast::TypeBinding { name, lifting, params, definition } = binding;
        let ty = definition
            .as_ref()
            .ok_or_else(|| Diagnostic::new(name.span, "only a module type can leave a type undefined"))?;
        definition::abbreviation(&mut self.cx, name, *lifting, params, ty)
    }

    fn define_term(&mut self, env: &mut Env, name: &Ident, term: Term) {
        self.cx.scope.bind_term(&name.name, term.clone());
        env.terms.insert(name.name.clone(), term);
    }

    fn define_type(&mut self, env: &mut Env, name: &Ident, binding: TypeBinding) {
        let binding = Rc::new(binding);
        self.cx.scope.bind_type(&name.name, binding.clone());
        env.types.insert(name.name.clone(), binding);
    }

    /// Puts a module's name in front of the abstract types that were made for it.
    fn qualify_types(&mut self, first: usize, module: &Ident) {
        let made_for_it = self.cx.abstract_types.iter().rev().take_while(|id| id.0 as usize >= first);
        for id in made_for_it {
            let name = &mut self.cx.names.types[id.0 as usize].0;
            *name = format!("{}.{name}", module.name).into();
        }
    }

    fn module(&mut self, module: &ast::Module) -> Result<Module> {
        match &module.kind {
            ModuleKind::Path(path) => match self.cx.scope.module(path)? {
                Module::Plain(env) if Rc::ptr_eq(env, &self.intrinsics) && !self.cx.in_prelude => {
                    Err(Diagnostic::new(module.span, "`intrinsics` is not an ordinary module")
                        .note("only its members can be used"))
                }
                found => Ok(found.clone()),
            },
            ModuleKind::Import(index) => Ok(Module::Plain(self.files[&self.imports[*index]].clone())),
            ModuleKind::Declarations(declarations) => self.declarations(declarations, Level::Module).map(Module::Plain),
            ModuleKind::Ascribe(inner, signature) => {
                let (inner, span) = (self.module(inner)?, signature.span);
                let signature = self.signature(signature)?;
                self.ascribe(&inner, &signature, span).map(|()| signature.module)
            }
            ModuleKind::Lambda { param, signature, body } => self.functor(param, signature, body),
            ModuleKind::Apply(function, argument) => {
                let Module::Functor(functor) = self.module(function)? else {
                    return Err(Diagnostic::new(
                        function.span,
                        "this module is not parametric, so it can't be applied",
                    ));
                };
                let module = self.module(argument)?;
                self.apply(&functor, &module, argument.span)
            }
        }
    }

    fn new_functor(&mut self) -> FunctorId {
        self.functors += 1;
        FunctorId(self.functors - 1)
    }
}

/// A file or a module may export only one thing of each name from each namespace.
fn check_duplicates(declarations: &[ast::Declaration]) -> Result<()> {
    let mut seen = FxHashMap::<_, Span>::default();
    for declaration in declarations.iter().filter(|declaration| !declaration.local) {
        let (namespace, name) = match &declaration.kind {
            DeclarationKind::Value { binding: ast::FunctionBinding { name, .. }, .. }
            | DeclarationKind::Module { name, .. } => ("name", name),
            DeclarationKind::Type(binding) => ("type", &binding.name),
            DeclarationKind::Signature { name, .. } => ("module type", name),
            DeclarationKind::Open(_) => continue,
        };
        if let Some(first) = seen.insert((namespace, &name.name), name.span) {
            let error = Diagnostic::new(name.span, format!("the {namespace} `{}` is defined twice", name.name));
            return Err(error.related(first, "it is first defined here"));
        }
    }
    Ok(())
}
