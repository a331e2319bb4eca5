//! Automatic differentiation. `docs/autodiff.md` has the rules and what they cost.
//!
//! Derivatives are replaced innermost first, and a function before any that differentiates a call of it. So each mode
//! only ever meets plain code, and nesting needs nothing more.

mod activity;
mod code;
mod forward;
mod functions;
mod prepare;
mod reverse;
mod scalar_rules;

use self::code::Code;
use self::functions::Functions;
use crate::diagnostic::Result;
use crate::ir::{Body, Op, Program};

/// Replaces each `Jvp`, `Vjp` and `CustomAdjoint` with plain code.
pub fn differentiate(program: &mut Program) -> Result<()> {
    program.functions = Functions::new(std::mem::take(&mut program.functions)).expand_all()?;
    for function in &mut program.functions {
        if contains(&function.lambda.body, |op| matches!(op, Op::CustomAdjoint { .. })) {
            Code::edit(function, |code, lambda| prepare::drop_custom_adjoints(code, &mut lambda.body));
        }
    }
    Ok(())
}

/// Whether there is such an operation at any depth.
fn contains(body: &Body, is_sought: impl Fn(&Op) -> bool) -> bool {
    let mut found = false;
    body.walk(&mut |statement| found |= is_sought(&statement.op));
    found
}

/// The items that are flagged.
fn pick<T: Copy>(items: &[T], flags: &[bool]) -> Vec<T> {
    items.iter().zip(flags).filter_map(|(&item, &flag)| flag.then_some(item)).collect()
}
