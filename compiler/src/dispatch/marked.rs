//! Giving each marked function the body that its symbol calls for. Derivatives have been taken of the Futhark one.

use super::signature::{Dim, Signature};
use super::typed::misfit;
use super::{Dispatcher, Fallback, Product, kernels};
use crate::diagnostic::Result;
use crate::explain::Notes;
use crate::ir::code::Code;
use crate::ir::{Atom, Callee, Foreign, Function, Marked, Op, Piece, Program, ScalarOp, Type};
use crate::scalar::Scalar;

/// If `is_optimised`, the BLAS is left to the pass that finds products. That sees their sizes, and the loops around them.
pub fn resolve(
    program: &mut Program,
    dispatcher: &mut Dispatcher<'_>,
    is_optimised: bool,
    notes: &mut Notes,
) -> Result<()> {
    for marked @ Marked { function, symbol, span, arguments } in &std::mem::take(&mut program.marked) {
        let (function, product) = (&mut program.functions[function.0], Product::named(symbol));
        let signature = dispatcher.registry.symbols.get(symbol).and_then(|it| it.signature.as_ref());
        let element = signature.map(|signature| element_of(function, marked, signature)).transpose()?.flatten();
        let callee = match dispatcher.choose(symbol, element, *span, notes) {
            Ok(Callee::Blas) if is_optimised => {
                dispatcher.dots.extend((product == Some(Product::Dot)).then_some(*span));
                None
            }
            Ok(callee) => Some(callee),
            Err(Fallback::Builtin) => None,
            Err(Fallback::Generic | Fallback::None) => continue,
        };
        let (signature, types) = (signature.expect("what is registered has one"), function.result_types());
        Code::edit(function, |code, lambda| {
            code.span = *span;
            lambda.body = code.body(|code| {
                let sizes = checked_sizes(code, symbol, signature, arguments);
                match callee {
                    Some(callee) => call(code, callee, signature, &sizes, arguments, &types),
                    None => vec![kernels::emit(code, product.expect("it has a kernel"), arguments[0], arguments[1])],
                }
            });
        });
    }
    Ok(())
}

/// What `t` is in one instance of a function. Its types may have been abstract when they were first checked.
fn element_of(function: &Function, marked: &Marked, signature: &Signature) -> Result<Option<Scalar>> {
    let mut found: Vec<Type> = marked.arguments.iter().map(|&argument| function.ty(argument)).collect();
    found.extend(function.result_types());
    let element = signature.ports().zip(&found).find(|(port, _)| port.element.is_none()).map(|(_, ty)| ty.element);
    let expected = signature.ports().map(|port| Some(Type::array(port.element.or(element)?, port.dims.len())));
    if element != Some(Scalar::Bool) && expected.eq(found.iter().copied().map(Some)) {
        return Ok(element);
    }
    let shown: Vec<String> = found.iter().map(|ty| format!("{}{}", "[]".repeat(ty.rank), ty.element)).collect();
    Err(misfit(marked.span, &marked.symbol, signature, &shown.join(" -> ")))
}

/// The value of each of the signature's sizes. C trusts them, so they are checked even though the types say the same.
fn checked_sizes(code: &mut Code, symbol: &str, signature: &Signature, arguments: &[Atom]) -> Vec<Atom> {
    let mut sizes = vec![None; signature.sizes.len()];
    let text = |text: &str| Piece::Text(text.into());
    let size_of = text(&format!("`{symbol}` has the size "));
    for (port, &argument) in signature.params.iter().zip(arguments) {
        if port.size.is_some() {
            let is_size = code.scalar(ScalarOp::LessEqual, &[Atom::size(0), argument]);
            code.check(is_size, vec![size_of.clone(), Piece::Value(argument), text(", which is negative")]);
        }
        let dims = port.dims.iter().copied().zip(code.shape(argument));
        for (dim, found) in dims.chain(port.size.map(|size| (Dim::Named(size), argument))) {
            let expected = match dim {
                Dim::Named(size) => *sizes[size].get_or_insert(found),
                Dim::Fixed(count) => Atom::size(count),
            };
            let agrees = code.scalar(ScalarOp::Equal, &[found, expected]);
            let needs = text(" where its signature needs ");
            code.check(agrees, vec![size_of.clone(), Piece::Value(found), needs, Piece::Value(expected)]);
        }
    }
    sizes.into_iter().flatten().collect()
}

fn call(
    code: &mut Code,
    callee: Callee,
    signature: &Signature,
    sizes: &[Atom],
    arguments: &[Atom],
    types: &[Type],
) -> Vec<Atom> {
    let value = |dim: &Dim| match *dim {
        Dim::Named(size) => sizes[size],
        Dim::Fixed(count) => Atom::size(count),
    };
    let shapes = signature.results.iter().map(|port| port.dims.iter().map(value).collect());
    let foreign = Foreign {
        callee,
        sizes: signature.passed_sizes().map(|size| sizes[size]).collect(),
        arguments: arguments.to_vec(),
        results: types.iter().map(|ty| ty.element).zip(shapes).collect(),
    };
    code.emit(Op::Foreign(foreign.into()), types)
}
