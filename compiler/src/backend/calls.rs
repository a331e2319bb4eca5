//! What follows from who calls whom: where recursion can be caught, and which tuning parameters matter to an entry.

use std::collections::BTreeSet;

use super::schedule::Schedules;
use crate::ir::{FunctionId, Op, Program};

pub struct Calls {
    callees: Vec<Vec<FunctionId>>,
    own_tunables: Vec<Vec<String>>,
    /// Every cycle of calls goes through one of these.
    closes_cycle: Vec<bool>,
    /// The names of the program's tuning parameters, sorted.
    pub tunables: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Pending,
    Open,
    Closed,
}

impl Calls {
    pub fn of(program: &Program, schedules: &[Schedules]) -> Self {
        let count = program.functions.len();
        let (mut callees, mut own_tunables) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for (at, function) in program.functions.iter().enumerate() {
            own_tunables[at].extend(schedules[at].thresholds());
            function.lambda.body.walk(&mut |statement| match &statement.op {
                Op::Call(function, _) | Op::Global { function, .. } => callees[at].push(*function),
                Op::Tunable { name, .. } => own_tunables[at].push(name.clone()),
                _ => {}
            });
        }
        let tunables = Vec::from_iter(BTreeSet::from_iter(own_tunables.iter().flatten().cloned()));
        let (mut closes_cycle, mut visits) = (vec![false; count], vec![Visit::Pending; count]);
        (0..count).for_each(|at| find_cycles(at, &callees, &mut visits, &mut closes_cycle));
        Self { callees, own_tunables, closes_cycle, tunables }
    }

    pub fn closes_cycle(&self, function: FunctionId) -> bool {
        self.closes_cycle[function.0]
    }

    pub fn number_of_tunable(&self, name: &str) -> usize {
        self.tunables.partition_point(|other| **other < *name)
    }

    /// What the C API calls the kind of a tuning parameter.
    pub fn class_of_tunable(&self, name: &str) -> &'static str {
        if is_threshold(name) { "threshold" } else { "user" }
    }

    /// The tuning parameters that a function reads, itself or through others.
    pub fn tunables_of(&self, function: FunctionId) -> Vec<String> {
        if self.tunables.is_empty() {
            return Vec::new();
        }
        let (mut seen, mut pending) = (BTreeSet::from([function]), vec![function]);
        while let Some(caller) = pending.pop() {
            pending.extend(self.callees[caller.0].iter().filter(|&&callee| seen.insert(callee)));
        }
        Vec::from_iter(BTreeSet::from_iter(seen.iter().flat_map(|it| &self.own_tunables[it.0]).cloned()))
    }
}

/// The names that a program gives its own tuning parameters have no dot.
pub fn is_threshold(name: &str) -> bool {
    name.contains('.')
}

fn find_cycles(at: usize, callees: &[Vec<FunctionId>], visits: &mut [Visit], closes_cycle: &mut [bool]) {
    match visits[at] {
        Visit::Pending => {
            visits[at] = Visit::Open;
            callees[at].iter().for_each(|callee| find_cycles(callee.0, callees, visits, closes_cycle));
            visits[at] = Visit::Closed;
        }
        Visit::Open => closes_cycle[at] = true,
        Visit::Closed => {}
    }
}
