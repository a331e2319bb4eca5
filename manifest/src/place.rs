//! Places inside an entry or a type. A check passes very many, so their paths are spelled only for a fault.

use crate::JsonPath;

/// As in `.sum.variants[0].payload[0]`.
const MAX_STEPS: usize = 5;

#[derive(Clone, Copy)]
enum Step {
    Key(&'static str),
    Index(usize),
}

#[derive(Clone, Copy)]
pub(crate) struct Place<'m> {
    start: fn(&str) -> JsonPath,
    name: &'m str,
    steps: [Step; MAX_STEPS],
    depth: usize,
}

impl<'m> Place<'m> {
    /// The place that `start` gives for `name`.
    pub(crate) fn new(start: fn(&str) -> JsonPath, name: &'m str) -> Self {
        Self { start, name, steps: [Step::Index(0); MAX_STEPS], depth: 0 }
    }

    pub(crate) fn key(self, key: &'static str) -> Self {
        self.then(Step::Key(key))
    }

    pub(crate) fn index(self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    fn then(mut self, step: Step) -> Self {
        self.steps[self.depth] = step;
        self.depth += 1;
        self
    }

    pub(crate) fn path(&self) -> JsonPath {
        self.steps[..self.depth].iter().fold((self.start)(self.name), |path, step| match *step {
            Step::Key(key) => path.key(key),
            Step::Index(index) => path.index(index),
        })
    }
}
