//! The variables that own arrays: where their memory is, and how their references are held, handed over and dropped.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Lowering;
use super::view::View;
use crate::backend::code::{Builtin, Holder, Value};
use crate::backend::ownership::{Step, Transfer};
use crate::backend::sole::Sharers;
use crate::ir::{Atom, Constant, Var};

/// How an owner reaches its block.
#[derive(Clone, Copy, Debug)]
pub(super) enum Reference {
    Held(Holder),
    /// Something else keeps it alive.
    Borrowed(Value),
}

/// What is known of the owners in one routine.
#[derive(Default)]
pub(super) struct Owners {
    pub references: FxHashMap<Var, Reference>,
    pub sharers: Rc<Sharers>,
    /// Where each placed row goes, until it is made.
    destinations: FxHashMap<Var, View>,
    /// The elements of each table, which may become a row of another.
    tables: FxHashMap<Var, Rc<[Constant]>>,
}

impl Owners {
    /// Those of a kernel with some free variables. It holds no reference to them, as its caller keeps them alive.
    pub fn for_kernel(&self, free: &[Var]) -> Self {
        let tables = free.iter().filter_map(|it| Some((*it, self.tables.get(it)?.clone()))).collect();
        Self { sharers: self.sharers.clone(), tables, ..Self::default() }
    }

    /// Notes that something else keeps an owner's block alive.
    pub fn borrow(&mut self, owner: Var, block: Value) {
        self.references.insert(owner, Reference::Borrowed(block));
    }

    /// Has a row built in the memory where it is wanted.
    pub fn place(&mut self, row: Var, destination: View) {
        self.destinations.insert(row, destination);
    }

    pub fn is_placed(&self, row: Var) -> bool {
        self.destinations.contains_key(&row)
    }

    pub fn take_place(&mut self, row: Var) -> Option<View> {
        self.destinations.remove(&row)
    }

    /// Makes an owner a table whose rows are constants or earlier tables, and gives its elements.
    pub fn add_table(&mut self, owner: Var, rows: &[Atom]) -> Rc<[Constant]> {
        let elements = rows.iter().flat_map(|row| match row {
            Atom::Constant(constant) => std::slice::from_ref(constant),
            Atom::Var(table) => &self.tables[table],
        });
        let elements: Rc<[Constant]> = elements.copied().collect();
        self.tables.insert(owner, elements.clone());
        self.borrow(owner, Value::Null);
        elements
    }
}

impl Lowering<'_, '_> {
    /// The holder that an owner's reference is in.
    pub(super) fn holder_of(&mut self, owner: Var) -> Holder {
        match self.owners.references.entry(owner).or_insert_with(|| Reference::Held(self.code.holder())) {
            Reference::Held(holder) => *holder,
            Reference::Borrowed(_) => unreachable!("a borrowed reference is only ever cloned"),
        }
    }

    /// Gives a reference for each taken array. Nothing may fail before each is held again or passed on.
    pub(super) fn hand_over(&mut self, step: &Step) -> std::vec::IntoIter<Value> {
        let block = |transfer: &Transfer| {
            let (Transfer::Move(owner) | Transfer::Clone(owner)) = *transfer;
            let block = match self.owners.references.get(&owner) {
                Some(&Reference::Held(holder)) => self.code.held(holder),
                Some(&Reference::Borrowed(block)) => block,
                // The caller of a kernel keeps it alive.
                None => Value::Null,
            };
            if let Transfer::Move(_) = transfer {
                let holder = self.holder_of(owner);
                self.code.hold(holder, Value::Null);
            } else if block != Value::Null {
                self.code.builtin(Builtin::Retain, &[block]);
            }
            block
        };
        step.transfers.iter().map(block).collect::<Vec<_>>().into_iter()
    }

    pub(super) fn drop_all(&mut self, owners: &[Var]) {
        for &owner in owners {
            let holder = self.holder_of(owner);
            self.code.release(holder);
        }
    }
}
