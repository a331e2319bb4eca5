//! What names stand for: values, types, modules and signatures.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::typed::{FunctorId, Lifting, Name, Type, TypeDefinition, TypeId, TypeParam, VarId, Written};

/// The type of a value that may be polymorphic.
#[derive(Clone, Debug)]
pub struct Scheme {
    pub params: Vec<TypeParam>,
    /// Sizes that are chosen at each use but not passed, since the definition saw only an abstract type in their place.
    pub implicit: Vec<VarId>,
    pub ty: Type,
}

impl Scheme {
    pub fn new(params: Vec<TypeParam>, ty: Type) -> Self {
        Self { params, implicit: Vec::new(), ty }
    }
}

#[derive(Debug)]
pub struct Value {
    pub id: VarId,
    pub scheme: Scheme,
    /// Whether its result's stars were written. If not, only the audit knows whether the result has aliases.
    pub result_is_written: bool,
}

/// A type abbreviation, a type parameter or an abstract type.
#[derive(Clone, Debug)]
pub struct TypeBinding {
    pub lifting: Lifting,
    pub definition: Rc<TypeDefinition>,
    /// The abstract type that this is the spec of.
    pub declares: Option<TypeId>,
    pub is_parameter: bool,
    pub doc: Rc<str>,
    pub written: Option<Rc<Written>>,
}

impl TypeBinding {
    /// One that has no declaration to describe it.
    pub fn new(lifting: Lifting, definition: TypeDefinition) -> Self {
        Self {
            lifting,
            definition: Rc::new(definition),
            declares: None,
            is_parameter: false,
            doc: "".into(),
            written: None,
        }
    }
}

/// Values and modules share a namespace.
#[derive(Clone, Debug)]
pub enum Term {
    Value(Rc<Value>),
    Module(Module),
}

#[derive(Clone, Debug)]
pub enum Module {
    Plain(Rc<Env>),
    Functor(Rc<Functor>),
}

/// The members of a module.
#[derive(Clone, Debug, Default)]
pub struct Env {
    pub terms: FxHashMap<Name, Term>,
    pub types: FxHashMap<Name, Rc<TypeBinding>>,
    pub signatures: FxHashMap<Name, Rc<Signature>>,
}

impl Term {
    /// Whether the two are one binding, and not merely alike.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Value(a), Self::Value(b)) => Rc::ptr_eq(a, b),
            (Self::Module(Module::Plain(a)), Self::Module(Module::Plain(b))) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Env {
    /// Adds the members of `other`, which hide those of the same names.
    pub fn include(&mut self, other: &Self) {
        self.terms.extend(other.terms.iter().map(|(name, term)| (name.clone(), term.clone())));
        self.types.extend(other.types.iter().map(|(name, ty)| (name.clone(), ty.clone())));
        self.signatures.extend(other.signatures.iter().map(|(name, signature)| (name.clone(), signature.clone())));
    }
}

/// A module type: a module whose ids stand for those of any module that matches it.
#[derive(Clone, Debug)]
pub struct Signature {
    pub abstracts: Vec<Abstract>,
    pub module: Module,
}

/// A type that a signature leaves open.
#[derive(Clone, Debug)]
pub struct Abstract {
    pub id: TypeId,
    pub params: Vec<TypeParam>,
    /// Where a matching module has it.
    pub path: Vec<Name>,
}

#[derive(Debug)]
pub struct Functor {
    pub id: FunctorId,
    pub param: Signature,
    pub result: Signature,
    /// What each application makes anew.
    pub generated: Ids,
}

#[derive(Clone, Debug, Default)]
pub struct Ids {
    pub vars: Vec<VarId>,
    pub types: Vec<TypeId>,
    pub functors: Vec<FunctorId>,
}

/// The entries of a namespace by name, for output that doesn't depend on hashing.
pub fn sorted<T>(members: &FxHashMap<Name, T>) -> Vec<(&Name, &T)> {
    let mut members: Vec<_> = members.iter().collect();
    members.sort_unstable_by_key(|&(name, _)| name);
    members
}
