//! Moving instructions down to their users: into one side of a branch, or into another instruction as its operand.

use iced_x86::Mnemonic::{Mov, Movzx, Vmovsd, Vmovss, Vmovups};
use rustc_hash::FxHashMap;

use crate::backend::jit::x86::code::{Address, Arg, Block, Instruction, Line, Node, Reg, What};

/// Nothing sinks into a side with more levels, or a deep nest would be searched once for each.
const MOST_HEIGHT: u32 = 12;

/// Whether memory may have changed once a node has run.
fn may_store(what: &What) -> bool {
    match what {
        What::Instruction(_, result) => result.is_none(),
        What::If(branch) => !branch.sides.iter().all(|side| side.nodes.is_empty() || side.fails()),
        What::BreakUnless(..) => false,
        What::Loop(_) | What::Call { .. } | What::Fail => true,
    }
}

fn reads_memory(instruction: &Instruction) -> bool {
    instruction.lines.iter().flat_map(|line| &line.args).any(|arg| matches!(arg, Arg::Memory(_, 1..)))
}

/// Moves what only one side of a branch needs to the start of that side. `uses` has the number of each value's.
pub fn sink(block: &mut Block, uses: &[u32]) {
    // Nodes are taken from the last, and each is known by its position among those that stay. A value has the last
    // side that uses it, and how often that does.
    let (mut staying, mut users) =
        (Vec::<(Node, [Vec<Node>; 2])>::new(), FxHashMap::<Reg, ((usize, usize), u32)>::default());
    let mut nearest_store = 0;
    let count = |users: &mut FxHashMap<_, _>, reg: Reg, side: (usize, usize)| {
        let (own, times) = users.entry(reg).or_insert((side, 0));
        *times += u32::from(*own == side);
    };
    for node in std::mem::take(&mut block.nodes).into_iter().rev() {
        match &node.what {
            What::Instruction(instruction, Some(result))
                if let Some(&(side @ (branch, which), times)) = users.get(result)
                    && times == uses[result.index()]
                    && (branch >= nearest_store || !reads_memory(instruction)) =>
            {
                instruction.reads(&mut |reg, _| count(&mut users, reg, side));
                staying[branch].1[which].push(node);
                continue;
            }
            What::If(branch) => {
                for (which, side) in branch.sides.iter().enumerate().filter(|it| it.1.height <= MOST_HEIGHT) {
                    side.reads(&mut |reg, _| count(&mut users, reg, (staying.len(), which)));
                }
            }
            _ => {}
        }
        nearest_store = if may_store(&node.what) { staying.len() } else { nearest_store };
        staying.push((node, Default::default()));
    }
    for (mut node, sunk) in staying.into_iter().rev() {
        for (inner, sunk) in node.what.blocks_mut().iter_mut().zip(sunk) {
            inner.nodes.splice(..0, sunk.into_iter().rev());
            sink(inner, uses);
        }
        block.nodes.push(node);
    }
}

/// What an instruction reads, if it does nothing else.
fn plain_load(instruction: &Instruction) -> Option<(Address, u8)> {
    let [Line { mnemonic: Mov | Movzx | Vmovss | Vmovsd | Vmovups, args, mask: None }] = &instruction.lines[..] else {
        return None;
    };
    if let [Arg::Out(_), Arg::Memory(address, bytes)] = args[..] { Some((address, bytes)) } else { None }
}

/// Makes each load that has one user an operand of that.
pub fn fold_loads(block: &mut Block, uses: &[u32]) {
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
            // A load under a mask would touch too few cache lines for the processor to fetch ahead.
            for arg in line.args.iter_mut().filter(|_| line.mask.is_none()) {
                if let Arg::Any(reg, _, bytes) = *arg
                    && let Some(&(load, address, _)) = movable.get(&reg).filter(|it| bytes <= it.2)
                {
                    (*arg, is_folded[load]) = (Arg::Memory(address, bytes), true);
                }
            }
        };
        match what {
            What::Instruction(instruction, result) => {
                instruction.lines.iter_mut().for_each(&mut fold);
                if let Some((result, (address, bytes))) = result.zip(plain_load(instruction))
                    && uses[result.index()] == 1
                {
                    movable.insert(result, (at, address, bytes));
                }
            }
            What::If(branch) => branch.test.terms.iter_mut().for_each(|(line, _)| fold(line)),
            What::BreakUnless(test, _) => test.terms.iter_mut().for_each(|(line, _)| fold(line)),
            What::Loop(_) | What::Call { .. } | What::Fail => {}
        }
        what.blocks_mut().iter_mut().for_each(|inner| fold_loads(inner, uses));
        if may_store(what) && !movable.is_empty() {
            movable = FxHashMap::default();
        }
    }
    let mut is_folded = is_folded.into_iter();
    block.nodes.retain(|_| is_folded.next() == Some(false));
}
