//! Random graphs of `let`s, in which each step takes an earlier variable. They obey the rules of consumption.

use super::grammar::{Meanings, Step, parts, substitute, unify, words};
use super::{Block, Generator, Variable};

/// How many blocks may be around a step, and how many axes an array may have.
const MOST_DEPTH: usize = 2;
const MOST_RANK: usize = 3;

fn has_block(step: &Step) -> bool {
    step.text.contains("{=") || step.text.contains("{@B")
}

impl Generator<'_> {
    /// Adds steps whose holes have at most `depth` rules inside one another. Gives the name and the type of each
    /// variable that is worth returning: those that nothing uses, and a few others.
    pub fn steps(&mut self, count: usize, depth: usize) -> Vec<(String, String)> {
        let (mut last, mut taken) = (None, 0);
        while taken < count {
            let subject = last.filter(|_| self.random.u32(..5) < 3).unwrap_or_else(|| self.subject());
            last = self.step(subject, depth, |_, _| true);
            taken += usize::from(last.is_some());
        }
        let is_parameter = |it: &Variable| self.grammar.parameters.iter().any(|(name, _)| *name == it.name);
        let made: Vec<Variable> = self.block.outer.iter().filter(|it| !is_parameter(it)).cloned().collect();
        let kept = made.into_iter().filter(|it| self.is_unused(it) || self.random.u32(..6) == 0);
        kept.map(|it| (it.name, it.ty)).collect()
    }

    fn is_unused(&self, variable: &Variable) -> bool {
        words(&self.block.lets).filter(|&word| word == variable.name).count() == 1
    }

    /// An array, which is often one that was made earlier and has been left alone.
    fn subject(&mut self) -> Variable {
        let arrays: Vec<Variable> = self.block.outer.iter().filter(|it| it.ty.contains('[')).cloned().collect();
        let unused: Vec<Variable> = arrays.iter().filter(|it| self.is_unused(it)).cloned().collect();
        let prefers_unused = !unused.is_empty() && self.random.bool();
        self.pick(if prefers_unused { &unused } else { &arrays })
    }

    fn owns(&self, variable: &Variable) -> bool {
        variable.roots.iter().all(|&root| root >= self.block.first_root)
    }

    fn owned(&mut self, variable: Variable) -> Variable {
        if self.owns(&variable) { variable } else { self.bind(&variable.ty, &format!("copy {}", variable.name)) }
    }

    /// Takes a step that suits the subject, if there is one, and gives its first result.
    fn step(
        &mut self,
        mut subject: Variable,
        depth: usize,
        is_wanted: impl Fn(&Step, &str) -> bool,
    ) -> Option<Variable> {
        let suits = |step: &&Step| {
            let gives = unify(step.takes, &subject.ty).map(|it| substitute(step.gives.trim_start_matches('&'), &it));
            let is_small = |gives: &str| gives.split(", ").all(|ty| parts(ty).0.len() <= MOST_RANK);
            gives.is_some_and(|it| is_small(&it) && is_wanted(step, &it))
                && (self.block.depth < MOST_DEPTH || !has_block(step))
        };
        let steps: Vec<&Step> = self.grammar.steps.iter().copied().filter(suits).collect();
        let step = self.draw(&steps, |it| it.text)?;
        if step.takes.starts_with('*') {
            subject = self.owned(subject);
            self.block.outer.retain(|it| !it.roots.iter().any(|root| subject.roots.contains(root)));
        }
        let mut meanings = unify(step.takes, &subject.ty).unwrap();
        meanings.push(("@A".to_owned(), subject.name));
        let value = self.fill(step.text, &mut meanings, depth);
        Some(self.bind(&substitute(step.gives, &meanings), &value))
    }

    /// Adds a `let` with a name for each type in `gives`, and gives the first.
    pub(super) fn bind(&mut self, gives: &str, value: &str) -> Variable {
        let is_named =
            |it: &&Variable| gives.starts_with('&') && it.ty.contains('[') && words(value).any(|word| word == it.name);
        let mut roots: Vec<usize> = self.block.outer.iter().filter(is_named).flat_map(|it| it.roots.clone()).collect();
        roots.push(self.number());
        let (mut sizes, mut variables) = (String::new(), Vec::new());
        for ty in gives.trim_start_matches('&').split(", ") {
            let mut ty = ty.to_owned();
            while ty.contains('?') {
                let size = format!("n{}", self.number());
                (ty, sizes) = (ty.replacen('?', &size, 1), format!("{sizes}[{size}] "));
                self.block.sizes.push(size);
            }
            let name = format!("v{}", self.number());
            variables.push(self.declare(&name, &ty, if ty.contains('[') { roots.clone() } else { Vec::new() }));
        }
        let patterns: Vec<String> = variables.iter().map(|it| format!("{}: {}", it.name, it.ty)).collect();
        self.block.lets += &format!("{}let {sizes}({}) = {value} in\n", self.indentation(), patterns.join(", "));
        variables.remove(0)
    }

    /// The first of the `bound` variables is where its steps start.
    pub(super) fn nested_block(&mut self, form: &str, mut bound: Vec<Variable>, meanings: &mut Meanings) -> String {
        let (first_root, around) = (self.number(), &self.block);
        bound[0].roots = vec![if form == "=*" { first_root } else { 0 }];
        let (mut last, sizes) = (bound[0].clone(), around.sizes.clone());
        let outer =
            around.outer.iter().chain(&around.inner).filter(|it| it.name != last.name).cloned().chain(bound).collect();
        let block = Block { outer, sizes, depth: around.depth + 1, first_root, ..Block::default() };
        let (around, ty) = (std::mem::replace(&mut self.block, block), last.ty.clone());
        for taken in 0..self.random.usize(1..=3) {
            let must_consume = form == "=*" && taken == 0;
            let suits = |step: &Step, gives: &str| {
                (!form.starts_with('=') || gives == ty) && (!must_consume || step.takes.starts_with('*'))
            };
            last = self.step(last.clone(), 1, suits).unwrap_or(last);
        }
        // A size that the block has bound means nothing outside it.
        let own_sizes = self.block.sizes[around.sizes.len()..].to_vec();
        while !form.starts_with('=')
            && (parts(&last.ty).0.len() >= MOST_RANK
                || own_sizes.iter().any(|size| parts(&last.ty).0.contains(&&**size)))
        {
            let rank = parts(&last.ty).0.len();
            let shrinks =
                |step: &Step, gives: &str| parts(gives).0.len() < rank && !gives.contains('?') && !has_block(step);
            last = self.step(last, 1, shrinks).expect("some step takes an axis away");
        }
        last = if form == "=*" { self.owned(last) } else { last };
        meanings.push((form.to_owned(), last.ty));
        let text = self.end_with(&last.name);
        self.block = around;
        format!("(\n{text})")
    }
}
