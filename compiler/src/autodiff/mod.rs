//! Automatic differentiation. `docs/autodiff.md` has the rules and what they cost.
//!
//! Derivatives are replaced innermost first, and a function before any that differentiates a call of it. So each mode
//! only ever meets plain code, and nesting needs nothing more.

mod activity;
mod forward;
mod functions;
mod gaps;
mod prepare;
mod reverse;
mod scalar_rules;

use std::mem::take;

use self::functions::Functions;
use self::reverse::plain_components;
use crate::diagnostic::Result;
use crate::ir::code::Code;
use crate::ir::{Atom, Op, Program, Renaming};
use crate::platform::Backend;

/// Replaces each `Jvp`, `Vjp`, `CustomAdjoint` and `MayBeNan` with plain code.
pub fn differentiate(program: &mut Program, backend: Backend) -> Result<()> {
    program.functions =
        Functions::new(take(&mut program.functions), take(&mut program.strip_mined), backend).expand_all()?;
    for function in &mut program.functions {
        if function.lambda.body.contains(&|op| matches!(op, Op::CustomAdjoint { .. } | Op::MayBeNan(_))) {
            Code::edit(function, |code, lambda| {
                prepare::drop_custom_adjoints(code, &mut lambda.body);
                code.rewrite(&mut lambda.body, &mut Renaming::default(), &mut |_, statement| {
                    matches!(statement.op, Op::MayBeNan(_)).then(|| vec![Atom::TRUE])
                });
            });
        }
    }
    Ok(())
}

/// The items that are flagged.
fn pick<T: Copy>(items: &[T], flags: &[bool]) -> Vec<T> {
    items.iter().zip(flags).filter_map(|(&item, &flag)| flag.then_some(item)).collect()
}
