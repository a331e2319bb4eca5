//! A parameter or a result that every path gives the same value is that value, as an array updated in place is.

use rustc_hash::FxHashSet;

use crate::backend::jit::x86::code::{Block, Node, Reg, What};

/// Each round sees through one more level of loops.
const MOST_ROUNDS: usize = 8;

/// What each value is a copy of, which may be itself.
struct Originals(Vec<Reg>);

/// The copies are left with no user.
pub fn propagate(block: &mut Block, values: usize) {
    let mut originals = Originals((0..values as u32).map(Reg).collect());
    if (0..MOST_ROUNDS).take_while(|_| originals.find(block, &mut Vec::new())).count() > 0 {
        block.rename(&mut |reg| *reg = originals.of(*reg));
    }
}

impl Originals {
    fn of(&mut self, reg: Reg) -> Reg {
        let mut original = reg;
        while self.0[original.index()] != original {
            original = self.0[original.index()];
        }
        self.0[reg.index()] = original;
        original
    }

    /// Says whether any of the takers is newly found to be a copy. `may_be` says what one can be a copy of.
    fn meet(&mut self, takers: &[Reg], paths: &[&[Reg]], may_be: impl Fn(Reg) -> bool) -> bool {
        let mut has_found = false;
        for (at, &taker) in takers.iter().enumerate() {
            let mut given = paths.iter().map(|path| self.of(path[at])).filter(|&it| it != taker);
            let only = given.next().filter(|&first| given.all(|it| it == first) && may_be(first));
            if let Some(only) = only.filter(|_| self.0[taker.index()] == taker) {
                (self.0[taker.index()], has_found) = (only, true);
            }
        }
        has_found
    }

    /// `exits` gets what each way out of the innermost loop gives.
    fn find<'b>(&mut self, block: &'b Block, exits: &mut Vec<&'b [Reg]>) -> bool {
        let mut has_found = false;
        for Node { what, .. } in &block.nodes {
            match what {
                What::If(branch) => {
                    branch.sides.iter().for_each(|side| has_found |= self.find(side, exits));
                    has_found |= self.meet(&branch.results, &branch.sides.each_ref().map(|it| &it.gives[..]), |_| true);
                }
                What::Loop(repeated) => {
                    let mut exits = Vec::new();
                    has_found |= self.find(&repeated.body, &mut exits);
                    has_found |= self.meet(&repeated.params, &[&repeated.initial, &repeated.body.gives], |_| true);
                    // What the body makes can leave it only as a result.
                    let outside: FxHashSet<Reg> = repeated.initial.iter().map(|&it| self.of(it)).collect();
                    has_found |= self.meet(&repeated.results, &exits, |it| outside.contains(&it));
                }
                What::BreakUnless(_, values) => exits.push(values),
                _ => {}
            }
        }
        has_found
    }
}
