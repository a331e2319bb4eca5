//! Steps in order, with branches and loops. A variable gets a new value at each assignment and where paths meet.

use iced_x86::Mnemonic;

use super::{Selector, shape_of};
use crate::backend::code::Value;
use crate::backend::jit::recording::Step;
use crate::backend::jit::x86::code::{Arg, If, Line, Loop, Reg, Shape, What};
use crate::backend::jit::x86::graph::Scope;

impl Selector<'_> {
    /// Takes steps up to one that ends a block, and says whether that began another.
    pub(super) fn steps(&mut self, steps: &mut &[Step]) -> bool {
        while let Some(step) = steps.split_off_first() {
            match *step {
                Step::Define(local, ref expression) => {
                    self.locals[local] = Some(self.evaluate(expression, self.body.locals[local].kind));
                }
                Step::Assign(local, value) => self.assign(local, value),
                Step::Store(place, value) => self.store(place, value),
                Step::StoreMasked(ref elements, vector) => self.store_masked(elements, vector),
                Step::Prefetch(address) => {
                    let address = self.address_in(address);
                    self.effect([Line::new(Mnemonic::Prefetcht0, &[Arg::Memory(address, 1)])]);
                }
                Step::Call(ref call) => self.call(call),
                Step::Fail => self.graph.push(What::Fail),
                Step::If { condition, is_rare } => self.branch(condition, is_rare, steps),
                Step::Loop => self.repeat(steps),
                Step::BreakUnless(condition) => {
                    let (condition, variables) = (self.read(condition), self.carried.last().expect("it is in a loop"));
                    let (values, test) = (self.values_of(variables), self.test(condition.reg));
                    self.graph.push(What::BreakUnless(test, values));
                }
                Step::Else => return true,
                Step::EndIf | Step::EndLoop => break,
            }
        }
        false
    }

    /// A mask stays in the class of register that its variable began in.
    fn assign(&mut self, local: usize, value: Value) {
        let (old, new) = (self.read(Value::Local(local)), self.read(value));
        let new = if self.is_bits(old) { self.as_bits(new) } else { self.expanded(new).reg };
        self.locals[local] = Some(new);
    }

    /// The variables from outside that are assigned to in the branch or loop which these steps are the rest of.
    fn assigned(&self, steps: &[Step]) -> Vec<usize> {
        let (mut depth, mut variables) = (0, Vec::new());
        for step in steps {
            match *step {
                Step::Assign(local, _) if self.locals[local].is_some() => variables.push(local),
                Step::If { .. } | Step::Loop => depth += 1,
                Step::EndIf | Step::EndLoop if depth == 0 => break,
                Step::EndIf | Step::EndLoop => depth -= 1,
                _ => {}
            }
        }
        variables.sort_unstable();
        variables.dedup();
        variables
    }

    fn values_of(&self, variables: &[usize]) -> Vec<Reg> {
        variables.iter().map(|&local| self.locals[local].expect("it was made")).collect()
    }

    /// Gives each variable a new value, of the class of its present one.
    fn renew(&mut self, variables: &[usize]) -> Vec<Reg> {
        let renewed = |&local: &usize| {
            let old = self.read(Value::Local(local));
            let shape = if self.is_bits(old) { Shape::MASK } else { shape_of(self.body.locals[local].kind) };
            *self.locals[local].insert(self.graph.value(shape))
        };
        variables.iter().map(renewed).collect()
    }

    fn branch(&mut self, condition: Value, is_rare: bool, steps: &mut &[Step]) {
        let (condition, variables) = (self.read(condition), self.assigned(steps));
        let (test, before, mut has_steps) = (self.test(condition.reg), self.values_of(&variables), true);
        let sides = [if is_rare { Scope::Rare } else { Scope::Plain }, Scope::Plain].map(|scope| {
            variables.iter().zip(&before).for_each(|(&local, &value)| self.locals[local] = Some(value));
            self.graph.begin(scope);
            has_steps = has_steps && self.steps(steps);
            self.graph.end(self.values_of(&variables))
        });
        let results = self.renew(&variables);
        self.graph.push(What::If(Box::new(If { test, sides, results, is_rare })));
    }

    fn repeat(&mut self, steps: &mut &[Step]) {
        let variables = self.assigned(steps);
        let initial = self.values_of(&variables);
        self.graph.begin(Scope::Loop);
        let params = self.renew(&variables);
        self.carried.push(variables);
        self.steps(steps);
        let variables = self.carried.pop().expect("it was pushed");
        let (body, results) = (self.graph.end(self.values_of(&variables)), self.renew(&variables));
        self.graph.push(What::Loop(Box::new(Loop { params, initial, body, results })));
    }
}
