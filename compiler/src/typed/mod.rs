//! A program that has been checked: names are resolved, every expression has its type, and modules are reduced to
//! bindings.
#![allow(missing_docs)]

mod expr;
mod show;
mod types;
mod visit;

use std::rc::Rc;

pub use expr::*;
pub use show::show_record;
pub use types::*;

use crate::source::Span;
pub use crate::syntax::ast::{Attribute, Index, Lifting, Literal, Name, RangeKind, Step};

/// A variable, a size or a module's value. Each place that binds one has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub u32);

/// A type parameter or an abstract type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u32);

/// A parametric module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctorId(pub u32);

#[derive(Debug, Default)]
pub struct Program {
    /// The items of every file in turn.
    pub items: Vec<Item>,
    pub entries: Vec<Entry>,
    pub names: Names,
}

/// What each id stands for, by its number.
#[derive(Debug, Default)]
pub struct Names {
    /// A size that the checker made up has a name such as `d₀`.
    pub vars: Vec<(Name, Span)>,
    /// An abstract type's name has its modules in front, as in `geo.t`.
    pub types: Vec<(Name, Lifting)>,
}

/// Binds ids in the current *frame*. The program has one frame, and each application of a functor makes another, in
/// which ids that it doesn't bind are those of the frame where the functor was defined. Plain modules make no frame.
#[derive(Clone, Debug)]
pub enum Item {
    /// Where a signature is matched, each of its values is a definition with no parameters, whose body is the
    /// module's own value at the right type arguments.
    Value(Rc<Definition>),
    /// A value of `prelude/intrinsics.fut`.
    Intrinsic {
        id: VarId,
        name: Name,
        type_params: Vec<TypeParam>,
    },
    /// What an abstract type really is.
    Type(TypeId, Rc<TypeDefinition>),
    Functor(FunctorId, Rc<[Item]>),
    /// Makes a frame, gives it `arguments` from this one, runs the functor's items in it, and takes `results` from it.
    Apply {
        functor: FunctorId,
        arguments: Vec<Link>,
        results: Vec<Link>,
    },
}

/// Gives an id in one frame the very meaning that `from` has in another, type parameters and all.
#[derive(Clone, Copy, Debug)]
pub enum Link {
    Value { to: VarId, from: VarId },
    Type { to: TypeId, from: TypeId },
    Functor { to: FunctorId, from: FunctorId },
}

/// A top-level value or function, or a local function.
#[derive(Clone, Debug)]
pub struct Definition {
    pub id: VarId,
    /// The written ones, and then those that were inferred.
    pub type_params: Vec<TypeParam>,
    /// A constant has no parameters. Its existential sizes are instead bound in the frame, beside `id`.
    pub function: Rc<Function>,
    pub attributes: Vec<Attribute>,
    /// Whether its body mentions `id`.
    pub is_recursive: bool,
    pub span: Span,
}

impl Definition {
    /// Its `#[dispatch]` attributes.
    pub fn marks(&self) -> impl Iterator<Item = &Attribute> {
        self.attributes.iter().filter(|attribute| attribute.is_dispatch())
    }

    /// The symbol that it is marked as.
    pub fn symbol(&self) -> Option<&str> {
        match self.marks().next()?.arguments.as_deref()? {
            [Attribute { name, arguments: None }] => Some(name),
            _ => None,
        }
    }
}

/// An entry point of the main file.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: Name,
    pub doc: String,
    /// It has only size parameters, and no function inside a parameter or its final result.
    pub definition: Rc<Definition>,
    /// The annotation of each arrow's parameter and of the final result, where there is one. A tuple of annotated
    /// patterns counts as an annotated tuple.
    pub written_params: Vec<Option<Rc<Written>>>,
    pub written_result: Option<Rc<Written>>,
}

/// A type as it was written, from which the C API takes its names.
#[derive(Clone, Debug)]
pub enum Written {
    /// `text` is the name with its modules and type arguments, but no size arguments: `geo.t`, `option i32`.
    /// An abbreviation has its doc comment and its definition.
    Named {
        text: String,
        doc: String,
        definition: Option<Rc<Written>>,
    },
    Array(Rc<Written>),
    Record(Vec<(Name, Rc<Written>)>),
    Sum(Vec<(Name, Vec<Rc<Written>>)>),
    /// A type parameter, or a part with no annotation.
    Unknown,
}
