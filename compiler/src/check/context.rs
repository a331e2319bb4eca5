//! What all parts of the checker share: the ids made so far, and what is known of each.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dialect::Dialect;
use super::scope::Scope;
use super::types::Class;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::typed::{Definition, Lifting, Name, Names, ResultType, Size, Type, TypeId, VarId};

/// A moment in the pass over sizes. Comparing moments tells what was in scope where.
pub type Time = u32;

/// The level of a flexible size that may become anything, and the end of a scope that is still open.
pub const FOREVER: Time = Time::MAX;

/// What a variable means as a size.
#[derive(Clone, Debug)]
pub enum Role {
    /// It means something only inside the type that binds it.
    Binder,
    /// A variable of the program, which is in scope from `born` until `died`.
    Named {
        born: Time,
        died: Time,
    },
    /// A size that is known only once some expression has been evaluated.
    Unknown {
        born: Time,
    },
    /// A size yet to be inferred, from the variables that were in scope at `level`.
    Flexible {
        level: Time,
    },
    Solved(Size),
}

impl Role {
    pub const GLOBAL: Self = Self::Named { born: 0, died: FOREVER };
}

/// A type whose sizes are yet to be inferred.
#[derive(Debug)]
pub struct Unsized {
    /// What the first pass found it to be.
    pub skeleton: Type,
    pub level: Time,
    /// Whether it may have existential sizes, which then differ wherever it occurs.
    pub is_lifted: bool,
    pub solution: Option<ResultType>,
    pub span: Span,
}

#[derive(Default)]
pub struct Context {
    pub names: Names,
    pub scope: Scope,
    pub warnings: Vec<Diagnostic>,
    pub in_prelude: bool,
    /// Whether the file is neither ours nor a package's, so that its author can act on a warning.
    pub in_own_file: bool,
    pub dialect: Dialect,
    /// The top-level values so far.
    pub definitions: FxHashMap<VarId, Rc<Definition>>,
    /// The type parameters of the overloaded operators.
    pub classes: FxHashMap<TypeId, Class>,
    /// The built-in `+` and `-`, for the sizes of slices and ranges.
    pub plus: Option<VarId>,
    pub minus: Option<VarId>,
    /// The built-in `&&` and `||`.
    pub short_circuits: Vec<VarId>,
    /// What each [`Type::Variable`] of the pass over sizes stands for.
    pub variables: Vec<Unsized>,
    /// The ids of types that are no parameters, in order.
    pub abstract_types: Vec<TypeId>,
    /// Size parameters that only a `_` has. Their functions never look at them, so they may even vary from call to call.
    pub ignored_sizes: FxHashSet<VarId>,
    /// Where a size has grown too large. Sizes are wrong from then on, and the declaration is refused.
    pub overgrown: Option<Span>,
    roles: Vec<Role>,
    clock: Time,
    made_up_names: Vec<Name>,
    next_made_up: usize,
}

impl Context {
    pub fn new_var(&mut self, name: Name, span: Span, role: Role) -> VarId {
        self.names.vars.push((name, span));
        self.roles.push(role);
        VarId(self.roles.len() as u32 - 1)
    }

    /// A new variable with the name and place of `like`.
    pub fn copy_var(&mut self, like: VarId, role: Role) -> VarId {
        let (name, span) = self.names.vars[like.0 as usize].clone();
        self.new_var(name, span, role)
    }

    /// A new size that has no name in the program.
    pub fn new_size(&mut self, span: Span, role: Role) -> VarId {
        let name = self.make_up_name();
        self.new_var(name, span, role)
    }

    pub fn new_unknown(&mut self, span: Span) -> VarId {
        let born = self.tick();
        self.new_size(span, Role::Unknown { born })
    }

    pub fn new_type(&mut self, name: Name, lifting: Lifting) -> TypeId {
        self.names.types.push((name, lifting));
        TypeId(self.names.types.len() as u32 - 1)
    }

    pub fn new_abstract_type(&mut self, name: Name, lifting: Lifting) -> TypeId {
        let id = self.new_type(name, lifting);
        self.abstract_types.push(id);
        id
    }

    /// The next of `d₀`, `d₁` and so on.
    pub fn make_up_name(&mut self) -> Name {
        if self.next_made_up == self.made_up_names.len() {
            self.made_up_names.push(subscripted('d', self.next_made_up));
        }
        self.next_made_up += 1;
        self.made_up_names[self.next_made_up - 1].clone()
    }

    /// Starts again from `d₀`.
    pub fn restart_made_up_names(&mut self) {
        self.next_made_up = 0;
    }

    pub fn name(&self, id: VarId) -> &Name {
        &self.names.vars[id.0 as usize].0
    }

    pub fn span(&self, id: VarId) -> Span {
        self.names.vars[id.0 as usize].1
    }

    pub fn lifting(&self, id: TypeId) -> Lifting {
        self.names.types[id.0 as usize].1
    }

    pub fn role(&self, id: VarId) -> &Role {
        &self.roles[id.0 as usize]
    }

    pub fn set_role(&mut self, id: VarId, role: Role) {
        self.roles[id.0 as usize] = role;
    }

    pub fn now(&self) -> Time {
        self.clock
    }

    /// A moment after all that has happened.
    pub fn tick(&mut self) -> Time {
        self.clock += 1;
        self.clock
    }

    /// Lets sizes that are made from now on mention a variable.
    pub fn bring_into_scope(&mut self, id: VarId) {
        let born = self.tick();
        self.set_role(id, Role::Named { born, died: FOREVER });
    }

    /// Undoes [`Self::bring_into_scope`], for a variable that a function's type may go on to bind.
    pub fn end_scope(&mut self, id: VarId) {
        let now = self.tick();
        if let Role::Named { died, .. } = &mut self.roles[id.0 as usize] {
            *died = now;
        }
    }

    /// Whether a variable or an unknown size came to be at `start` or later.
    pub fn is_born_since(&self, id: VarId, start: Time) -> bool {
        matches!(*self.role(id), Role::Named { born, .. } | Role::Unknown { born } if born >= start)
    }

    /// The level of a size that is yet to be inferred.
    pub fn level(&self, id: VarId) -> Option<Time> {
        match *self.role(id) {
            Role::Flexible { level } => Some(level),
            _ => None,
        }
    }
}

/// A name such as `t₁₂`, which no program can spell.
pub fn subscripted(letter: char, number: usize) -> Name {
    let digits = number.to_string();
    let digits = digits.bytes().filter_map(|digit| char::from_u32('₀' as u32 + u32::from(digit - b'0')));
    [letter].into_iter().chain(digits).collect::<String>().into()
}
