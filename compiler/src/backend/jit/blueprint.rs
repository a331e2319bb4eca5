//! What it takes to lower a program a second time, as C that can take the place of the JIT's code.

use std::sync::Mutex;
use std::thread;

use crate::backend::c::{CBuilder, replacement};
use crate::backend::lower::EntryRoutines;
use crate::backend::{Built, build};
use crate::explain::Notes;
use crate::ir::{self, FunctionId, Op};
use crate::options::Options;
use crate::source::Sources;
use crate::stack;

/// A call costs more than so many scalar operations, however well they are compiled.
const SLIGHT_STATEMENTS: usize = 64;

/// A program's optimised IR, and all else that decided its lowering. An entry is known by its name in the manifest.
pub struct Blueprint {
    program: ir::Program,
    sources: Sources,
    options: Options,
    target: usize,
    interface: Interface,
}

/// What code must agree on to run in the same contexts, and on the same cells.
#[derive(PartialEq)]
struct Interface {
    global_cells: usize,
    tunables: Vec<String>,
    /// For each entry, whether it checks sizes and how many cells it needs.
    entries: Vec<(bool, usize)>,
}

impl Interface {
    fn of(Built { calls, lowered, .. }: &Built) -> Self {
        let entries = lowered.entries.iter().map(|it: &EntryRoutines| (it.validate.is_some(), it.cells)).collect();
        Self { global_cells: lowered.global_cells, tunables: calls.tunables.clone(), entries }
    }
}

impl Blueprint {
    pub(super) fn new(
        program: ir::Program,
        sources: &Sources,
        options: &Options,
        target: usize,
        built: &Built,
    ) -> Self {
        Self { program, sources: sources.clone(), options: options.clone(), target, interface: Interface::of(built) }
    }

    fn position(&self, entry: &str) -> usize {
        self.program.entries.iter().position(|it| it.name == entry).expect("the program has that entry")
    }

    /// Whether an entry does so little that no code could make a call of it quicker.
    pub fn is_slight(&self, entry: &str) -> bool {
        let (mut pending, mut left) = (Vec::new(), SLIGHT_STATEMENTS);
        let body_of = |FunctionId(at)| (&self.program.functions[at], &self.program.functions[at].lambda.body);
        pending.push(body_of(self.program.entries[self.position(entry)].function));
        while let Some((function, body)) = pending.pop() {
            let Some(rest) = left.checked_sub(body.statements.len()) else { return false };
            left = rest;
            for statement in &body.statements {
                let makes_array = statement.results.iter().any(|var| function.types[var.0 as usize].rank > 0);
                match &statement.op {
                    Op::Call(callee, _) => pending.push(body_of(*callee)),
                    op @ Op::If { .. } => op.scopes(|_, body| pending.push((function, body))),
                    Op::For { .. } | Op::While { .. } | Op::Sweep(_) => return false,
                    Op::Global { .. } => {}
                    _ if makes_array => return false,
                    _ => {}
                }
            }
        }
        true
    }

    /// The C of a shared object for [`Program::replace`](super::Program::replace). This takes about as long as the
    /// first lowering did.
    pub fn c_source(&self, entry: &str) -> Result<String, String> {
        let work = || {
            let mut builder = CBuilder::for_target(self.target);
            let built = build(&self.program, &self.sources, &self.options, Notes::default(), &mut builder);
            if Interface::of(&built) != self.interface {
                return Err("the compiler has a fault: its C disagrees with the JIT's code".to_owned());
            }
            let routines = built.lowered.entries[self.position(entry)];
            Ok(replacement::source(&builder, routines, self.program.link.as_ref(), self.target))
        };
        on_deep_stack(work)?
    }
}

/// Dropping the IR recurses as deeply as the program nests, and the thread that does it may have a small stack.
impl Drop for Blueprint {
    fn drop(&mut self) {
        let functions = Mutex::new(std::mem::take(&mut self.program.functions));
        if on_deep_stack(|| _ = functions.lock().map(|mut functions| functions.clear())).is_err() {
            std::mem::forget(functions);
        }
    }
}

fn on_deep_stack<T: Send>(work: impl Fn() -> T + Sync) -> Result<T, String> {
    thread::scope(|scope| match stack::spawn(scope, stack::COMPILER_BYTES, &work) {
        Ok(thread) => thread.join().map_err(|_| "the compiler has a fault".to_owned()),
        Err(cause) => Err(format!("can't start the compiler's thread: {cause}")),
    })
}
