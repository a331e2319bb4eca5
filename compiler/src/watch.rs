//! What happens after each pass: a debug build verifies the IR, and it is printed if that was asked for.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::ir::{self, FunctionId, Program};

/// The passes that the IR can be printed after, in the order of their first runs. `all` stands for each that changes it.
pub const PASSES: [&str; 23] = [
    "elaborate",
    "differentiate",
    "dispatch",
    "tail-calls",
    "inline",
    "sweeps",
    "simplify",
    "sums",
    "branches",
    "common",
    "hoist",
    "products",
    "fuse",
    "distribute",
    "stages",
    "loops",
    "rewrite",
    "join",
    "blocks",
    "pieces",
    "optimise",
    "flatten",
    "all",
];

/// Sees a program between passes.
pub struct Watcher<'o> {
    wanted: Option<&'o str>,
    /// The text that was last printed for the functions of each name.
    printed: FxHashMap<String, String>,
    /// All that was printed.
    pub listing: String,
}

impl<'o> Watcher<'o> {
    /// `wanted` is one of [`PASSES`].
    pub fn new(wanted: Option<&'o str>) -> Self {
        Self { wanted, printed: FxHashMap::default(), listing: String::new() }
    }

    /// Follows a pass over the whole program.
    pub fn after(&mut self, pass: &str, program: &Program) {
        debug_assert_eq!(ir::verify(program), Ok(()), "after {pass}");
        (0..program.functions.len()).for_each(|id| self.print(pass, program, FunctionId(id)));
    }

    /// Follows a pass over one function.
    pub fn after_function(&mut self, pass: &str, program: &Program, id: FunctionId) {
        debug_assert_eq!(ir::verify_function(program, id), Ok(()), "after {pass}");
        self.print(pass, program, id);
    }

    fn print(&mut self, pass: &str, program: &Program, id: FunctionId) {
        debug_assert!(PASSES.contains(&pass));
        let Some(wanted) = self.wanted.filter(|&it| it == pass || it == "all") else { return };
        let function = &program.functions[id.0];
        let text = function.renumbered().to_string();
        if self.printed.insert(function.name.clone(), text.clone()).as_ref() != Some(&text) || wanted == pass {
            _ = writeln!(self.listing, "-- after {pass}\nfunction {id} {text}\n");
        }
    }
}
