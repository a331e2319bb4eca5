//! One C function: its head, its lines, and what goes around them.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::split::{LONGEST_WHOLE, split};
use super::vectors::{ATTRIBUTES, CONDITIONS};
use crate::backend::c::text;
use crate::backend::code::{Kind, Value};

/// Deeper code is not indented further, and branches with `goto`, since C compilers limit the nesting of braces.
pub const MAX_DEPTH: usize = 48;
/// Holders can live in registers if a failure copies them, but C compilers then spend time on each at each failure.
const MAX_HOLDERS_TIMES_FAILURES: usize = 1000;

pub struct Signature {
    pub name: String,
    pub params: Vec<Kind>,
    pub results: Vec<Kind>,
    pub target: usize,
    pub is_on_device: bool,
    pub is_apart: bool,
    /// Whether it has the name of an earlier routine with the same code, and no code of its own.
    pub is_alias: bool,
}

#[derive(Default)]
pub struct Function {
    pub routine: usize,
    pub locals: Vec<Kind>,
    /// The masks among them that are kept as a bit for each lane.
    pub bit_masks: FxHashSet<usize>,
    pub lines: Vec<Line>,
    /// The locals that the line being written reads.
    pub reads: Vec<usize>,
    /// For each open branch, the label that ends it if it has no braces.
    pub branches: Vec<Option<usize>>,
    pub depth: usize,
    pub holders: usize,
    /// How many lines may fail.
    pub failures: usize,
    pub is_on_device: bool,
    /// The rest is only for a device. These are the labels of the open attempts.
    pub attempts: Vec<usize>,
    /// The declarations of a kernel's shared arrays.
    pub shared: String,
    /// The locals that are those arrays.
    pub shared_arrays: Vec<Value>,
    pub allocates: bool,
    pub takes_locks: bool,
    pub callees: Vec<usize>,
}

pub struct Line {
    pub text: String,
    pub depth: usize,
    pub reads: Vec<usize>,
    /// The local that it sets, if that is all it does.
    pub sets: Option<usize>,
    pub role: Role,
}

/// What a line means for where its function can be split.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// It belongs with the next line.
    Prefix,
    /// It declares an array.
    Scratch,
    /// It leaves a loop, or gives a result.
    Pinned,
    If,
    Else,
    Loop,
    /// It ends a branch or a loop.
    End,
}

pub fn indented(text: &str, depth: usize) -> impl Iterator<Item = &str> {
    std::iter::repeat_n("  ", 1 + depth.min(MAX_DEPTH)).chain([text, "\n"])
}

fn whole(lines: &[&Line]) -> String {
    lines.iter().flat_map(|line| indented(&line.text, line.depth)).collect()
}

impl Signature {
    pub fn head(&self) -> String {
        let (declarator, context) = match self.is_on_device {
            true => (text::device_declarator as fn(Kind) -> String, "fut_thread"),
            false => (text::declarator as _, "futhark_context"),
        };
        let results = self.results.iter().enumerate().map(|(at, &it)| format!(", {}*out{at}", declarator(it)));
        let params = self.params.iter().enumerate().map(|(at, &it)| format!(", {}v{at}", declarator(it)));
        let (attribute, params) = (ATTRIBUTES[self.target], results.chain(params).collect::<String>());
        let apart = if self.is_apart { "FUT_OUT_OF_LINE " } else { "" };
        format!("static {apart}{attribute}int {}(struct {context} *ctx{params})", self.name)
    }

    /// What goes before and after code that only some machines have.
    fn condition(&self) -> [&'static str; 2] {
        if self.target > 0 { [CONDITIONS[self.target], "#endif\n"] } else { ["", ""] }
    }

    pub fn prototype(&self) -> String {
        let [before, after] = self.condition();
        // The only callers of a scalar function may be in a target that this build leaves out.
        let attribute = if self.is_on_device { "" } else { " FUT_MAYBE_UNUSED" };
        format!("{before}{}{attribute};\n{after}", self.head())
    }
}

impl Function {
    /// The statement that a line which has failed ends with.
    pub fn escape(&mut self) -> String {
        self.failures += 1;
        self.attempts.last().map_or("goto fail;".to_owned(), |label| format!("goto attempted{label};"))
    }

    /// Whether each local is needed by a line that does more than set another which is not.
    pub fn needed(&self) -> Vec<bool> {
        let (mut setters, mut pending) = (vec![Vec::<usize>::new(); self.locals.len()], Vec::new());
        for line in &self.lines {
            line.sets.map_or(&mut pending, |local| &mut setters[local]).extend(&line.reads);
        }
        let mut needed = vec![false; self.locals.len()];
        while let Some(local) = pending.pop() {
            needed[local] = true;
            pending.append(&mut setters[local]);
        }
        needed
    }

    fn needed_lines(&self, needed: &[bool]) -> Vec<&Line> {
        self.lines.iter().filter(|line| line.sets.is_none_or(|local| needed[local])).collect()
    }

    /// Gives the last line its role.
    pub fn mark(&mut self, role: Role) {
        self.lines.last_mut().expect("a line was written").role = role;
    }

    /// Its lines in a block, since C++ lets no jump pass a declaration. A thread that fails has nothing to release.
    pub fn on_device(&self, needed: &[bool]) -> String {
        let mut block = "  {\n".to_owned();
        if self.holders > 0 {
            _ = writeln!(block, "  FUT_GLOBAL int *held[{}] = {{NULL}};", self.holders);
        }
        block + &whole(&self.needed_lines(needed)) + "  }\n"
    }

    /// A text that only functions with the same code have.
    pub fn fingerprint(&self, Signature { params, results, target, .. }: &Signature) -> String {
        format!("{params:?} {results:?} {target}\n{}", whole(&self.needed_lines(&self.needed())))
    }

    pub fn write(&self, signature: &Signature, out: &mut String) {
        if self.is_on_device {
            let block = self.on_device(&self.needed());
            _ = writeln!(out, "\n{} {{\n{block}  return 0;\nfail:\n  return 1;\n}}", signature.head());
            return;
        }
        let (needed, [before, after]) = (self.needed(), signature.condition());
        let lines = self.needed_lines(&needed);
        let (parts, body) =
            if lines.len() > LONGEST_WHOLE { split(self, signature, lines) } else { (String::new(), whole(&lines)) };
        _ = writeln!(out, "\n{before}{parts}{} {{\n  (void)ctx;", signature.head());
        out.extend((0..signature.params.len()).filter(|&at| !needed[at]).map(|at| format!("  (void)v{at};\n")));
        if self.holders > 0 {
            _ = writeln!(out, "  int *held[{}] = {{NULL}};\n  (void)held;", self.holders);
        }
        out.extend([&body, "  return 0;\n"]);
        if self.failures > 0 {
            _ = writeln!(out, "fail:\n{}  return 1;", self.clean_up());
        }
        _ = write!(out, "}}\n{after}");
    }

    fn clean_up(&self) -> String {
        let holders = match self.holders * self.failures {
            0 => return String::new(),
            1..=MAX_HOLDERS_TIMES_FAILURES => {
                format!("(int *[]){{{}}}", (0..self.holders).map(|at| format!("held[{at}], ")).collect::<String>())
            }
            _ => "held".to_owned(),
        };
        format!("  fut_release_all(ctx, {holders}, {});\n", self.holders)
    }
}
