//! Taking work out of a function once all of it is known.

mod copies;
mod dead;
mod motion;

use super::code::Function;

pub fn prune(function: &mut Function) {
    let count = function.values.len();
    for block in [&mut function.body, &mut function.clean_up] {
        copies::propagate(block, count);
        dead::remove(block, count);
        let mut uses = vec![0; count];
        block.reads(&mut |reg, _| uses[reg.index()] += 1);
        motion::sink(block, &uses);
        motion::fold_loads(block, &uses);
    }
}
