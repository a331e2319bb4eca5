//! Dropping the instructions, parameters and results that nothing needs.

use smallvec::SmallVec;

use crate::backend::jit::x86::code::{Block, If, Loop, Node, Reg, What};

/// The values that each is made of, and those that are needed for their own sake.
struct Needs {
    inputs: Vec<SmallVec<[Reg; 3]>>,
    roots: Vec<Reg>,
}

pub fn remove(block: &mut Block, values: usize) {
    let (mut needs, mut is_needed) =
        (Needs { inputs: vec![SmallVec::new(); values], roots: Vec::new() }, vec![false; values]);
    needs.find(block, &[]);
    while let Some(reg) = needs.roots.pop() {
        is_needed[reg.index()] = true;
        needs.roots.extend(std::mem::take(&mut needs.inputs[reg.index()]));
    }
    sweep(block, &is_needed, &[]);
}

impl Needs {
    fn flow(&mut self, from: &[Reg], to: &[Reg]) {
        from.iter().zip(to).for_each(|(&from, to)| self.inputs[to.index()].push(from));
    }

    /// `exits` are the results of the innermost loop.
    fn find(&mut self, block: &Block, exits: &[Reg]) {
        for Node { what, .. } in &block.nodes {
            match what {
                What::Instruction(instruction, Some(result)) => {
                    instruction.reads(&mut |reg, _| self.inputs[result.index()].push(reg));
                }
                What::If(branch) => {
                    branch.test.reads(&mut |reg, _| self.roots.push(reg));
                    for side in &branch.sides {
                        self.find(side, exits);
                        self.flow(&side.gives, &branch.results);
                    }
                }
                What::Loop(repeated) => {
                    self.find(&repeated.body, &repeated.results);
                    self.flow(&repeated.initial, &repeated.params);
                    self.flow(&repeated.body.gives, &repeated.params);
                }
                What::BreakUnless(test, values) => {
                    test.reads(&mut |reg, _| self.roots.push(reg));
                    self.flow(values, exits);
                }
                _ => what.reads(&mut |reg, _| self.roots.push(reg)),
            }
        }
    }
}

fn sweep(block: &mut Block, is_needed: &[bool], exits: &[Reg]) {
    let keep = |values: &mut Vec<Reg>, takers: &[Reg]| {
        let mut takers = takers.iter();
        values.retain(|_| takers.next().is_some_and(|taker| is_needed[taker.index()]));
    };
    block.nodes.retain_mut(|Node { what, .. }| {
        match what {
            What::Instruction(_, Some(result)) => return is_needed[result.index()],
            What::If(branch) => {
                let If { sides, results, .. } = &mut **branch;
                for side in &mut *sides {
                    sweep(side, is_needed, exits);
                    keep(&mut side.gives, results);
                }
                results.retain(|result| is_needed[result.index()]);
                return !results.is_empty() || sides.iter().any(|side| !side.nodes.is_empty());
            }
            What::Loop(repeated) => {
                let Loop { params, initial, body, results } = &mut **repeated;
                sweep(body, is_needed, results);
                [initial, &mut body.gives].into_iter().for_each(|values| keep(values, params));
                [params, results].into_iter().for_each(|values| values.retain(|value| is_needed[value.index()]));
            }
            What::BreakUnless(_, values) => keep(values, exits),
            _ => {}
        }
        true
    });
}
