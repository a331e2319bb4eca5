//! One generated entry with its inputs, and what the model makes of it.

use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::generator::{Generator, Grammar, parts, words};
use crate::model::syntax::Program;
use crate::model::{self, Record};
use crate::value::{Outcome, Value};

/// The sizes `n` and `m`.
pub type Sizes = (usize, usize);
/// A value for each parameter of a suite.
pub type Input = Vec<Value>;

/// Says what is wrong with an outcome, if anything is.
pub type Judge = Box<dyn Fn(&Outcome) -> Option<String>>;

/// How the body of an entry is put to the test.
pub trait Oracle {
    /// Those that an entry may have besides the grammar's.
    fn parameters(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The item of the result that stands for a variable.
    fn result(&self, name: &str, _ty: &str) -> String {
        name.to_owned()
    }

    /// What an entry does with a body.
    fn entry(&self, body: &str) -> String {
        body.to_owned()
    }

    /// None if the model can't say what is right for this input.
    fn judge(&self, model: &Model<'_>, input: &Input) -> Option<Judge>;
}

/// One kind of generated test.
pub struct Suite {
    pub grammar: Grammar,
    /// A `def` on each line.
    pub prelude: &'static str,
    /// How many steps an entry has, and how many rules may be inside one another in them.
    pub steps: RangeInclusive<usize>,
    pub depth: usize,
    pub sizes: &'static [Sizes],
    /// The bits of an element of the parameter with this name and element type.
    pub element: fn(&mut Rng, &str, &str, Sizes) -> u64,
    pub oracle: Box<dyn Oracle>,
    /// How many steps the model may take on one input, which keeps large sizes from deep nests.
    pub fuel: usize,
}

/// A body, ready for the model to run.
pub struct Model<'s> {
    pub program: Program,
    /// Where the body starts in the program's text.
    pub start: usize,
    /// The name of each parameter that the body uses, and its position in an input.
    pub parameters: Vec<(String, usize)>,
    suite: &'s Suite,
}

/// The model has this built in, as it knows no types to take the sizes of `unflatten` from.
const RESHAPE: &str = "def reshape 't (n: i64) (m: i64) (xs: []t) : [n][m]t = unflatten (sized (n * m) xs)";

impl Model<'_> {
    pub fn run(&self, input: &Input) -> Option<(Vec<Value>, Record)> {
        model::run(&self.program, &Vec::from_iter(self.parameters.iter().map(|it| &input[it.1])), self.suite.fuel)
    }
}

impl Suite {
    pub fn parameters(&self) -> Vec<(String, String)> {
        [self.grammar.parameters.clone(), self.oracle.parameters()].concat()
    }

    pub fn input(&self, random: &mut Rng, sizes @ (n, m): Sizes) -> Input {
        let size = |name: &str| name.parse().ok().or((name == "n").then_some(n)).or((name == "m").then_some(m));
        let argument = |(name, ty): (String, String)| {
            let (axes, element) = parts(&ty);
            let shape: Vec<usize> = axes.into_iter().map(|it| size(it).unwrap()).collect();
            let bits = |_| size(&name).map_or_else(|| (self.element)(random, &name, element, sizes), |it| it as u64);
            Value::new(element, &shape, (0..shape.iter().product::<usize>()).map(bits))
        };
        self.parameters().into_iter().map(argument).collect()
    }

    pub fn body(&self, generator: &mut Generator<'_>) -> String {
        generator.begin_entry();
        let count = generator.pick(&Vec::from_iter(self.steps.clone()));
        let results = generator.steps(count, self.depth);
        let items: Vec<String> = results.iter().map(|(name, ty)| self.oracle.result(name, ty)).collect();
        generator.end_with(&format!("({})", items.join(", ")))
    }

    /// The parameters that a text names, each with its position.
    fn named(&self, text: &str) -> Vec<(usize, (String, String))> {
        let words: std::collections::HashSet<&str> = words(text).collect();
        self.parameters().into_iter().enumerate().filter(|(_, it)| words.contains(&*it.0)).collect()
    }

    /// Its text, and the positions of its arguments in an input.
    pub fn entry(&self, name: &str, body: &str) -> (String, Vec<usize>) {
        let body = self.oracle.entry(body);
        let mut named = self.named(&body);
        let is_of_array = |size: &&str| named.iter().any(|(_, it)| parts(&it.1).0.contains(size));
        let sizes: Vec<&str> = ["n", "m"].into_iter().filter(is_of_array).collect();
        named.retain(|(_, it)| !sizes.contains(&&*it.0));
        if named.is_empty() {
            named = self.named("n");
        }
        let sizes = String::from_iter(sizes.iter().map(|size| format!(" [{size}]")));
        let parameters = String::from_iter(named.iter().map(|(_, (name, ty))| format!(" ({name}: {ty})")));
        // A record is one output of the server, and a tuple is several.
        (
            format!("entry {name}{sizes}{parameters} = {{result =\n{body}}}\n"),
            named.into_iter().map(|it| it.0).collect(),
        )
    }

    /// The lines of a prelude that a text needs.
    fn definitions<'p>(lines: impl Iterator<Item = &'p str>, text: &str) -> Vec<&'p str> {
        lines.filter(|line| words(text).any(|word| Some(word) == line.split(' ').nth(1))).collect()
    }

    pub fn program(&self, entries: &str) -> String {
        let mut lines = Self::definitions(self.prelude.lines().chain([RESHAPE]), entries);
        lines.push(entries);
        lines.join("\n")
    }

    pub fn model(&self, body: &str) -> Result<Model<'_>, String> {
        let definitions =
            String::from_iter(Self::definitions(self.prelude.lines(), body).iter().map(|it| format!("{it} in ")));
        let parameters: Vec<_> = self.named(body).into_iter().map(|(at, (name, _))| (name, at)).collect();
        let names: Vec<&str> = parameters.iter().map(|it| &*it.0).collect();
        let program = model::parse(&(definitions.clone() + body), &names)?;
        Ok(Model { program, start: definitions.len(), parameters, suite: self })
    }
}
