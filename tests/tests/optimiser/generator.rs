//! Random entry points, made by filling the holes in the grammar's rules.

use fastrand::Rng;

use crate::grammar::{FAILING, RESULTS, RULES, Rule, SOURCES};

const INTEGERS: [&str; 10] = ["i8", "u8", "i16", "u16", "i32", "i32", "i32", "u32", "i64", "u64"];
const FLOATS: [&str; 2] = ["f32", "f64"];
/// Loops nest no deeper, but for those of a product.
const MOST_LOOPS: usize = 2;

/// Those of every entry, which also has the sizes `n` and `m`.
pub const PARAMETERS: [(&str, &str); 9] = [
    ("k", "i64"),
    ("xs", "[n]i32"),
    ("ys", "[n]f32"),
    ("bs", "[n]u8"),
    ("zs", "[m]i64"),
    ("ws", "[m]i32"),
    ("a", "[n][m]i32"),
    ("b", "[m][n]f32"),
    ("c", "[m][n]i32"),
];

type Variable = (String, String);

pub struct Generator {
    random: Rng,
    /// The entry's parameters and `let`s, and what the rules around a hole have bound.
    outer: Vec<Variable>,
    inner: Vec<Variable>,
    lets: String,
    loops: usize,
    names: usize,
}

/// The sizes and the element of a type.
pub fn parts(ty: &str) -> (Vec<&str>, &str) {
    let mut sizes: Vec<&str> = ty.split(']').map(|it| it.trim_start_matches('[')).collect();
    let element = sizes.pop().unwrap();
    (sizes, element)
}

/// What a rule's letters must stand for if it is to give this type.
fn unify(pattern: &str, ty: &str) -> Option<Vec<(String, String)>> {
    let ((letters, kind), (sizes, element)) = (parts(pattern), parts(ty));
    let mut meanings: Vec<_> = letters.iter().zip(&sizes).map(|(a, b)| (format!("@{a}"), b.to_string())).collect();
    let fits = match kind {
        "I" => INTEGERS.contains(&element),
        "F" => FLOATS.contains(&element),
        "T" => INTEGERS.contains(&element) || FLOATS.contains(&element),
        "<N" => element.starts_with('<'),
        _ => kind == element,
    };
    meanings.push((format!("@{}", kind.trim_start_matches('<')), element.trim_start_matches('<').to_owned()));
    (fits && letters.len() == sizes.len()).then_some(meanings)
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let (outer, inner, lets) = Default::default();
        Self { random: Rng::with_seed(seed), outer, inner, lets, loops: 0, names: 0 }
    }

    /// Its first result comes from the rule with this number, so that a run of numbers has them all.
    pub fn entry(&mut self, number: usize) -> String {
        self.outer = PARAMETERS.iter().map(|&(name, ty)| (name.to_owned(), ty.to_owned())).collect();
        let firsts: Vec<&Rule> = RULES
            .iter()
            .filter(|rule| rule.loops > 0 && !rule.text.contains("@J"))
            .chain(RESULTS)
            .chain(FAILING)
            .collect();
        // Neighbours in the grammar are alike, and each program should have a mix.
        let first = firsts[number * 211 % firsts.len()];
        let first = self.fill(first.text, Vec::new(), 2);
        let ty =
            if self.random.bool() { self.outer.last().unwrap().1.clone() } else { format!("[n]{}", self.number()) };
        let second = self.by_rule(&ty, 2);
        let parameters: String = PARAMETERS.iter().map(|(name, ty)| format!(" ({name}: {ty})")).collect();
        let lets = std::mem::take(&mut self.lets);
        format!(
            "entry e{number} [n][m]{parameters} =\n{lets}  let first = {first}\n  in {{first, second = {second}}}\n"
        )
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn number(&mut self) -> &'static str {
        if self.random.u32(..4) == 0 { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    /// The innermost variables are the likeliest.
    fn variable(&mut self, fits: impl Fn(&str) -> bool) -> Option<Variable> {
        let found: Vec<&Variable> = self.outer.iter().chain(&self.inner).filter(|it| fits(&it.1)).collect();
        let at = (!found.is_empty()).then(|| self.random.usize(..found.len()).max(self.random.usize(..found.len())))?;
        Some(found[at].clone())
    }

    fn expression(&mut self, ty: &str, depth: usize) -> String {
        let (rank, known) = (parts(ty).0.len(), self.variable(|it| it == ty).map(|it| it.0));
        if rank > 0 {
            return match known {
                Some(name) if depth == 0 || self.random.u32(..3) > 0 => name,
                _ if depth > 0 && self.loops + rank <= MOST_LOOPS && self.random.bool() => self.by_rule(ty, depth - 1),
                _ => self.define(ty, if self.loops > 0 { 0 } else { depth.saturating_sub(1) }),
            };
        }
        if depth > 0 && self.random.u32(..5) > 0 {
            return self.by_rule(ty, depth - 1);
        }
        if ty.starts_with('<') {
            return known.unwrap();
        }
        let bound = self.inner.iter().filter(|it| !it.1.contains('[')).cloned().collect::<Vec<_>>();
        let (name, own) = if bound.is_empty() || self.random.u32(..6) == 0 {
            self.variable(|it| !it.contains('[')).unwrap()
        } else {
            self.pick(&bound)
        };
        match if own.starts_with('<') { "i64" } else { &own } {
            own if own == ty => name,
            own if ty == "bool" => format!("({name} > ({} : {own}))", self.pick(&[0, 5, 40])),
            // Floats stay small enough never to overflow.
            own if FLOATS.contains(&ty) => format!("({ty}.i8 (i8.{own} {name}))"),
            own => format!("({ty}.{own} {name})"),
        }
    }

    /// Adds a `let` to the entry.
    fn define(&mut self, ty: &str, depth: usize) -> String {
        let around = (std::mem::take(&mut self.inner), std::mem::take(&mut self.loops));
        let value = self.by_rule(ty, depth);
        (self.inner, self.loops) = around;
        self.names += 1;
        self.lets += &format!("  let v{} = {value}\n", self.names);
        self.outer.push((format!("v{}", self.names), ty.to_owned()));
        format!("v{}", self.names)
    }

    fn by_rule(&mut self, ty: &str, depth: usize) -> String {
        let has_index = self.inner.iter().any(|it| it.1.starts_with('<'));
        let is_possible = |rule: &&Rule| {
            let is_short = rule.loops == 0 || self.loops == 0 || self.loops + rule.loops <= MOST_LOOPS;
            is_short && (has_index || !rule.text.contains("@J"))
        };
        let rules = if depth == 0 && ty.contains('[') { SOURCES } else { RULES };
        let rules = rules.iter().filter(is_possible).filter_map(|rule| Some((rule, unify(rule.gives, ty)?)));
        // Inside a loop, another mostly keeps it from vectors.
        let weight = |rule: &Rule| if rule.loops == 0 { 6 } else { 1 };
        let rules: Vec<_> = rules.flat_map(|it| vec![it.clone(); weight(it.0)]).collect();
        let (rule, meanings) = self.pick(&rules);
        let text = self.fill(rule.text, meanings, depth);
        if ty.starts_with('<') { text } else { format!("({text} : {ty})") }
    }

    fn fill(&mut self, text: &str, mut meanings: Vec<(String, String)>, depth: usize) -> String {
        self.names += 1;
        let index = self.variable(|it| it.starts_with('<')).map(|it| it.1[1..].to_owned()).unwrap_or_default();
        let free = [
            ("@I", self.pick(&INTEGERS)),
            ("@F", self.pick(&FLOATS)),
            ("@T", self.number()),
            ("@U", self.number()),
            ("@N", self.pick(&["n", "n", "m"])),
            ("@M", self.pick(&["n", "m", "m"])),
            ("@J", &index),
            ("$", &format!("x{}", self.names)),
        ];
        meanings.extend(free.map(|(letter, meaning)| (letter.to_owned(), meaning.to_owned())));
        let text = meanings.iter().fold(text.to_owned(), |text, (letter, meaning)| text.replace(letter, meaning));
        let mut pieces = text.split(['{', '}']);
        let mut filled = format!("({}", pieces.next().unwrap());
        while let (Some(hole), Some(after)) = (pieces.next(), pieces.next()) {
            filled += &(self.hole(hole, depth) + after);
        }
        filled + ")"
    }

    fn hole(&mut self, hole: &str, depth: usize) -> String {
        if let Some(choices) = hole.strip_prefix('?') {
            return self.pick(&choices.split(' ').collect::<Vec<_>>()).to_owned();
        }
        let (mut parts, around) = (hole.split("; "), (self.inner.len(), self.loops));
        let ty = parts.next().unwrap();
        let bound: Vec<_> = parts.map(|it| it.split_once(' ').unwrap()).collect();
        self.loops += bound.iter().filter(|it| it.1.starts_with('<')).count().max(bound.len().min(1));
        self.inner.extend(bound.iter().map(|&(name, ty)| (name.to_owned(), ty.to_owned())));
        // The body of an outermost loop is always worth having.
        let expression = self.expression(ty, if around.1 == 0 && !bound.is_empty() { depth.max(2) } else { depth });
        self.inner.truncate(around.0);
        self.loops = around.1;
        expression
    }
}
