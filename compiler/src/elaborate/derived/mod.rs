//! Entry points that the compiler derives from others, for JAX and PyTorch. `docs/operators.md` has their types.

mod steps;

use bindgen_fut_manifest::Derived;

use self::steps::{Flat, Leaf, Step};
use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{self, ApiKind, ApiParam, ApiType};
use crate::source::Span;
use crate::typed;

const ATTRIBUTE: &str = "differentiable";

/// A request for one derived entry.
#[derive(Clone, Debug)]
pub struct Derivation {
    /// The entry to start from.
    pub entry: String,
    /// What to do to it, in order and with `/` between: `jvp:INPUTS:OUTPUTS`, `vjp:INPUTS:OUTPUTS` or `map:INPUTS`.
    /// Each list has a `1` for a leaf that takes part, and a `0` for one that doesn't.
    pub steps: String,
}

/// Replaces the entries with the `only` one. Without that, adds the derivatives of those that are marked or `named`.
pub fn derive_entries(
    program: &mut ir::Program,
    typed: &typed::Program,
    named: &[String],
    only: Option<&Derivation>,
) -> Result<()> {
    let position = |name: &str| {
        let missing = || Diagnostic::new(None, format!("there is no entry point `{name}` to differentiate"));
        typed.entries.iter().position(|entry| *entry.name == *name).ok_or_else(missing)
    };
    if let Some(Derivation { entry, steps }) = only {
        let at = position(entry)?;
        program.entries = vec![derive(program, at, steps, typed.entries[at].definition.span)?];
        return Ok(());
    }
    let named = named.iter().map(|name| position(name)).collect::<Result<Vec<_>>>()?;
    for (at, entry) in typed.entries.iter().enumerate() {
        let mark = entry.definition.attributes.iter().find(|attribute| *attribute.name == *ATTRIBUTE);
        if mark.is_some() || named.contains(&at) {
            let params = mark.filter(|_| !named.contains(&at)).and_then(|mark| mark.arguments.as_deref());
            add_derivatives(program, at, params, entry.definition.span)?;
        }
    }
    Ok(())
}

/// Adds both modes, with respect to the floats in the `chosen` parameters, or else in all.
fn add_derivatives(
    program: &mut ir::Program,
    at: usize,
    chosen: Option<&[typed::Attribute]>,
    span: Span,
) -> Result<()> {
    let entry = &program.entries[at];
    let refuse = |fault: String| Diagnostic::new(span, format!("can't differentiate `{}`: {fault}", entry.name));
    let is_param = |name: &str| entry.params.iter().any(|param| param.name == name);
    if let Some(unknown) = chosen.into_iter().flatten().find(|it| it.arguments.is_some() || !is_param(&it.name)) {
        return Err(refuse(format!("it has no parameter `{}`", unknown.name)));
    }
    let digits = |ty: &ApiType, is_chosen: bool| -> String {
        let digit = |leaf: &Leaf| if is_chosen && leaf.ty.element.is_float() { '1' } else { '0' };
        Leaf::list("", ty).iter().flatten().map(digit).collect()
    };
    let is_chosen = |name: &str| chosen.is_none_or(|chosen| chosen.iter().any(|it| *it.name == *name));
    let inputs: String = entry.params.iter().map(|param| digits(&param.ty, is_chosen(&param.name))).collect();
    let outputs = digits(&entry.result, true);
    if entry.shapes.is_some() && !(inputs.contains('1') && outputs.contains('1')) {
        let part = if outputs.contains('1') { "the parameters" } else { "its result" };
        return Err(refuse(format!("there is no float in {part}")));
    }
    for mode in ["vjp", "jvp"] {
        let derived = derive(program, at, &format!("{mode}:{inputs}:{outputs}"), span)?;
        if program.entries.iter().any(|other| other.name == derived.name) {
            let message = format!("the derivative of this entry point needs the name `{}`", derived.name);
            return Err(Diagnostic::new(span, message).hint("rename the entry point that has it"));
        }
        program.entries.push(derived);
    }
    Ok(())
}

fn derive(program: &mut ir::Program, at: usize, steps: &str, span: Span) -> Result<ir::Entry> {
    let entry = program.entries[at].clone();
    let refuse = |fault: &str| Diagnostic::new(span, format!("can't differentiate `{}`: {fault}", entry.name));
    if entry.shapes.is_none() {
        return Err(refuse("its type has a sum or an array of unit"));
    }
    let (mut flat, mut name) = (Flat::of(program, &entry, span), entry.name.clone());
    for text in steps.split('/') {
        let step =
            Step::parse(text, &flat).ok_or_else(|| refuse(&format!("the step `{text}` doesn't fit its type")))?;
        name = format!("{name}_{}", step.name());
        flat = step.apply(program, &flat);
    }
    let result = match &flat.outputs[..] {
        [only] => only.api_type(),
        all => {
            let items = all.iter().enumerate().map(|(at, leaf)| (at.to_string(), leaf.api_type()));
            ApiType { name: None, doc: String::new(), kind: ApiKind::Record(items.collect()) }
        }
    };
    let param = |leaf: &Leaf| ApiParam { name: leaf.name.clone(), ty: leaf.api_type(), is_consumed: false };
    let outputs: Vec<String> = flat.outputs.iter().map(|leaf| format!("`{}`", leaf.name)).collect();
    Ok(ir::Entry {
        name,
        doc: format!("Derived from `{}`. It gives {}.", entry.name, outputs.join(", ")),
        attributes: Vec::new(),
        signature: flat.signature(),
        shapes: None,
        derived: Some(Derived { of: entry.name.clone(), steps: steps.to_owned(), ..Derived::default() }),
        params: flat.inputs.iter().map(param).collect(),
        result,
        fresh: vec![false; flat.outputs.len()],
        validate: flat.validate,
        function: flat.function,
    })
}
