//! Dropping what nothing needs, and then making each load that has one user an operand of that.

use iced_x86::Mnemonic::{Mov, Movzx, Vmovsd, Vmovss, Vmovups};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::{Address, Arg, Block, Function, If, Instruction, Line, Loop, Node, Reg, What};

/// The values that each is made of, and those that are needed for their own sake.
struct Needs {
    inputs: Vec<SmallVec<[Reg; 3]>>,
    roots: Vec<Reg>,
}

pub fn prune(function: &mut Function) {
    let mut needs = Needs { inputs: vec![SmallVec::new(); function.values.len()], roots: Vec::new() };
    let mut blocks = [&mut function.body, &mut function.clean_up];
    blocks.iter().for_each(|block| needs.find(block, &[]));
    let mut is_needed = vec![false; function.values.len()];
    while let Some(reg) = needs.roots.pop() {
        is_needed[reg.index()] = true;
        needs.roots.extend(std::mem::take(&mut needs.inputs[reg.index()]));
    }
    let mut uses = vec![0; function.values.len()];
    for block in &mut blocks {
        sweep(block, &is_needed, &[]);
        block.reads(&mut |reg, _| uses[reg.index()] += 1);
    }
    blocks.into_iter().for_each(|block| fold_loads(block, &uses));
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
                for side in sides {
                    sweep(side, is_needed, exits);
                    keep(&mut side.gives, results);
                }
                results.retain(|result| is_needed[result.index()]);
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

/// What an instruction reads, if it does nothing else.
fn plain_load(instruction: &Instruction) -> Option<(Address, u8)> {
    let [Line { mnemonic: Mov | Movzx | Vmovss | Vmovsd | Vmovups, args, mask: None }] = &instruction.lines[..] else {
        return None;
    };
    if let [Arg::Out(_), Arg::Memory(address, bytes)] = args[..] { Some((address, bytes)) } else { None }
}

fn fold_loads(block: &mut Block, uses: &[u32]) {
    // These loads may still move down to their users, as nothing has been stored since.
    let mut movable: FxHashMap<Reg, (usize, Address, u8)> = FxHashMap::default();
    let mut is_folded = vec![false; block.nodes.len()];
    for (at, Node { what, .. }) in block.nodes.iter_mut().enumerate() {
        if let What::Instruction(instruction, _) = what
            && let Some([first, second]) = instruction.commuting()
            && movable.contains_key(&first)
            && !movable.contains_key(&second)
        {
            instruction.commute();
        }
        let mut fold = |line: &mut Line| {
            for arg in &mut line.args {
                if let Arg::Any(reg, _, bytes) = *arg
                    && let Some(&(load, address, _)) = movable.get(&reg).filter(|it| bytes <= it.2)
                {
                    (*arg, is_folded[load]) = (Arg::Memory(address, bytes), true);
                }
            }
        };
        let may_store = match what {
            What::Instruction(instruction, result) => {
                instruction.lines.iter_mut().for_each(&mut fold);
                if let Some((result, (address, bytes))) = result.zip(plain_load(instruction))
                    && uses[result.index()] == 1
                {
                    movable.insert(result, (at, address, bytes));
                }
                result.is_none()
            }
            What::If(branch) => {
                branch.test.terms.iter_mut().for_each(|(line, _)| fold(line));
                branch.sides.iter_mut().for_each(|side| fold_loads(side, uses));
                !branch.sides.iter().all(|side| side.nodes.is_empty() || side.fails())
            }
            What::Loop(repeated) => {
                fold_loads(&mut repeated.body, uses);
                true
            }
            What::BreakUnless(test, _) => {
                test.terms.iter_mut().for_each(|(line, _)| fold(line));
                false
            }
            What::Call { .. } | What::Fail => true,
        };
        if may_store && !movable.is_empty() {
            movable = FxHashMap::default();
        }
    }
    let mut is_folded = is_folded.into_iter();
    block.nodes.retain(|_| is_folded.next() == Some(false));
}
