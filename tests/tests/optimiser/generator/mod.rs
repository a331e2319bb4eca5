//! Random expressions, made by filling the holes in a grammar's rules.

mod grammar;
mod steps;

use std::collections::BTreeSet;

use fastrand::Rng;

pub use self::grammar::{Grammar, Rule, Step, is_float, owned, parts, rule, step, words};
use self::grammar::{Meanings, is_scalar, substitute, unify};
use crate::model::Type;

/// The loops of one expression nest no deeper, but for those of a product.
const MOST_LOOPS: usize = 2;

#[derive(Clone)]
struct Variable {
    name: String,
    ty: String,
    /// The blocks of memory that it may be in, numbered as they were made. That of 0 can never be consumed.
    roots: Vec<usize>,
}

/// A sequence of `let`s.
#[derive(Default)]
struct Block {
    lets: String,
    /// What it and the blocks around it have bound, and what the rules around a hole have.
    outer: Vec<Variable>,
    inner: Vec<Variable>,
    /// The sizes that steps have bound.
    sizes: Vec<String>,
    /// How many loops are around a hole, and how many blocks around this one.
    loops: usize,
    depth: usize,
    /// The least root that it may consume.
    first_root: usize,
}

pub struct Generator<'g> {
    grammar: &'g Grammar,
    random: Rng,
    block: Block,
    names: usize,
    /// The text of each rule and step that has been used.
    pub drawn: BTreeSet<&'static str>,
}

/// An integer that is small or near a limit of some type.
pub fn edge(random: &mut Rng) -> i128 {
    let bits = random.choice([0, 0, 1, 2, 3, 5, 6, 7, 7, 8, 15, 16, 31, 31, 32, 61, 62, 63]).unwrap();
    let offset = random.choice([0, 0, -1, -1, 1, -2, -9, -40, 3]).unwrap();
    ((1 << bits) + offset) * if random.u8(..3) == 0 { -1 } else { 1 }
}

impl<'g> Generator<'g> {
    pub fn new(grammar: &'g Grammar, seed: u64) -> Self {
        Self { grammar, random: Rng::with_seed(seed), block: Block::default(), names: 0, drawn: BTreeSet::new() }
    }

    /// Forgets all but the parameters.
    pub fn begin_entry(&mut self) {
        (self.block, self.names) = (Block { first_root: 1, ..Block::default() }, 0);
        for (name, ty) in &self.grammar.parameters {
            let root = if ty.starts_with('*') { self.number() } else { 0 };
            self.declare(name, ty.trim_start_matches('*'), vec![root]);
        }
    }

    /// The `let`s so far, and then an expression.
    pub fn end_with(&mut self, result: &str) -> String {
        format!("{}{}{result}", std::mem::take(&mut self.block.lets), self.indentation())
    }

    fn indentation(&self) -> String {
        "  ".repeat(self.block.depth + 1)
    }

    fn number(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    fn declare(&mut self, name: &str, ty: &str, roots: Vec<usize>) -> Variable {
        self.block.outer.push(Variable { name: name.to_owned(), ty: ty.to_owned(), roots });
        self.block.outer[self.block.outer.len() - 1].clone()
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// Often one that has not been drawn yet, so that even a small program has a bit of everything.
    fn draw<T: Copy>(&mut self, choices: &[T], text: fn(T) -> &'static str) -> Option<T> {
        let new: Vec<T> = choices.iter().copied().filter(|&it| !self.drawn.contains(text(it))).collect();
        let prefers_new = !new.is_empty() && self.random.bool();
        self.random.choice(if prefers_new { &new } else { choices }).copied()
    }

    pub fn numeric_type(&mut self) -> &'static str {
        let Grammar { integers, floats, .. } = self.grammar;
        self.pick(&[*integers, *floats].concat())
    }

    /// The innermost variables are the likeliest.
    fn variable(&mut self, fits: impl Fn(&str) -> bool) -> Option<Variable> {
        let found: Vec<&Variable> =
            self.block.outer.iter().chain(&self.block.inner).filter(|it| fits(&it.ty)).collect();
        let at = (!found.is_empty()).then(|| self.random.usize(..found.len()).max(self.random.usize(..found.len())))?;
        Some(found[at].clone())
    }

    fn expression(&mut self, ty: &str, depth: usize) -> String {
        let (rank, known, loops) =
            (parts(ty).0.len(), self.variable(|it| it == ty).map(|it| it.name), self.block.loops);
        if rank > 0 {
            return match known {
                Some(name) if depth == 0 || self.random.u32(..3) > 0 => name,
                _ if depth > 0 && loops + rank <= MOST_LOOPS && self.random.bool() => self.by_rule(ty, depth - 1),
                _ => self.define(ty, if loops > 0 { 0 } else { depth.saturating_sub(1) }),
            };
        }
        if !is_scalar(ty) && !ty.starts_with('<') {
            return self.by_rule(ty, depth);
        }
        if depth > 0 && self.random.u32(..5) > 0 {
            return self.by_rule(ty, depth - 1);
        }
        if ty.starts_with('<') {
            return known.unwrap();
        }
        let bound: Vec<Variable> = self.block.inner.iter().filter(|it| !it.ty.contains('[')).cloned().collect();
        let is_free = bound.is_empty() || self.random.u32(..6) == 0;
        let leaf = if is_free { self.variable(|it| !it.contains('[')).unwrap() } else { self.pick(&bound) };
        let own = if leaf.ty.starts_with('<') { "i64" } else { &leaf.ty };
        if own == ty { leaf.name } else { format!("({})", (self.grammar.convert)(&leaf.name, own, ty)) }
    }

    /// Adds a `let` to the block.
    fn define(&mut self, ty: &str, depth: usize) -> String {
        let around = (std::mem::take(&mut self.block.inner), std::mem::take(&mut self.block.loops));
        let value = self.by_rule(ty, depth);
        (self.block.inner, self.block.loops) = around;
        self.bind(&format!("&{ty}"), &value).name
    }

    pub fn by_rule(&mut self, ty: &str, depth: usize) -> String {
        let (has_index, loops) = (self.variable(|it| it.starts_with('<')).is_some(), self.block.loops);
        let is_possible = |rule: &&Rule| {
            let is_short = rule.loops == 0 || loops == 0 || loops + rule.loops <= MOST_LOOPS;
            is_short && (has_index || !rule.text.contains("@J"))
        };
        let fitting = |rules: &mut dyn Iterator<Item = &'static Rule>| -> Vec<_> {
            // Inside a loop, another mostly keeps it from vectors.
            let weighted = rules.flat_map(|rule| std::iter::repeat_n(rule, if rule.loops == 0 { 6 } else { 1 }));
            weighted.filter(|rule| unify(rule.gives, ty).is_some()).filter(is_possible).collect()
        };
        let mut rules = fitting(&mut self.grammar.rules.iter().copied().filter(|_| depth > 0 || !ty.contains('[')));
        if rules.is_empty() {
            rules = self.grammar.sources.iter().filter(|rule| unify(rule.gives, ty).is_some()).collect();
        }
        let rule = self.draw(&rules, |it| it.text).unwrap_or_else(|| panic!("no rule gives {ty}"));
        let text = self.fill(rule.text, &mut unify(rule.gives, ty).unwrap(), depth);
        if self.grammar.ascribes && !ty.starts_with('<') { format!("({text} : {ty})") } else { format!("({text})") }
    }

    /// Adds to `meanings` those of the other letters.
    pub fn fill(&mut self, text: &'static str, meanings: &mut Meanings, depth: usize) -> String {
        self.drawn.insert(text);
        let index = self.variable(|it| it.starts_with('<')).map(|it| it.ty[1..].to_owned()).unwrap_or_default();
        let bound = self.block.sizes.clone();
        let sizes: Vec<&str> = self.grammar.sizes.iter().copied().chain(bound.iter().map(String::as_str)).collect();
        let free = [
            ("@I", *self.random.choice(self.grammar.integers).unwrap_or(&"i64")),
            ("@F", *self.random.choice(self.grammar.floats).unwrap_or(&"f64")),
            ("@T", self.numeric_type()),
            ("@U", self.numeric_type()),
            ("@S", if self.random.u8(..8) == 0 { "bool" } else { self.numeric_type() }),
            ("@N", self.pick(&sizes)),
            ("@M", self.pick(&sizes)),
            ("@K", self.pick(&sizes)),
            ("@J", &index),
            ("$", &format!("x{}", self.number())),
        ];
        meanings.extend(free.map(|(letter, meaning)| (letter.to_owned(), meaning.to_owned())));
        let outer = substitute("[@N]", meanings);
        let sibling = self.variable(|it| it.starts_with(&outer)).map(|it| parts(&it.ty).1.to_owned());
        meanings.push(("@V".to_owned(), sibling.unwrap_or_else(|| self.numeric_type().to_owned())));
        let text = substitute(text, meanings);
        let mut pieces = text.split(['{', '}']);
        let mut filled = pieces.next().unwrap().to_owned();
        while let (Some(hole), Some(after)) = (pieces.next(), pieces.next()) {
            filled += &(self.hole(hole, meanings, depth) + after);
        }
        filled
    }

    fn literal(&mut self, name: &str) -> String {
        let ty = Type::named(name).unwrap();
        let digits = match is_float(name) {
            true => {
                self.pick(&["0.0", "-0.0", "1.0", "-1.0", "2.0", "0.25", "3.0", "0.1", "-7.5", "1000.0"]).to_owned()
            }
            false => ty.integer(edge(&mut self.random)).whole().to_string(),
        };
        if digits.starts_with('-') { format!("({digits}{name})") } else { format!("{digits}{name}") }
    }

    fn hole(&mut self, hole: &str, meanings: &mut Meanings, depth: usize) -> String {
        if let Some(choices) = hole.strip_prefix('?') {
            return self.pick(&choices.split(' ').collect::<Vec<_>>()).to_owned();
        }
        if let Some(ty) = hole.strip_prefix('#') {
            return self.literal(ty);
        }
        let (mut parts, around) = (hole.split("; "), (self.block.inner.len(), self.block.loops));
        let ty = parts.next().unwrap();
        let bound: Vec<_> = parts.map(|it| it.split_once(' ').unwrap()).collect();
        let variable =
            |&(name, ty): &(&str, &str)| Variable { name: name.to_owned(), ty: ty.to_owned(), roots: vec![0] };
        if ty.starts_with(['=', '@']) {
            return self.nested_block(ty, bound.iter().map(variable).collect(), meanings);
        }
        self.block.loops += bound.iter().filter(|it| it.1.starts_with('<')).count().max(bound.len().min(1));
        self.block.inner.extend(bound.iter().map(variable));
        // The body of an outermost loop is always worth having.
        let expression = self.expression(
            ty,
            if around.1 == 0 && !bound.is_empty() { depth.max(self.grammar.body_depth) } else { depth },
        );
        self.block.inner.truncate(around.0);
        self.block.loops = around.1;
        expression
    }
}
