//! Values of any type, written as in a program.

use std::io::Write;

use bindgen_fut_runtime::description::{Kind, TypeId};
use bindgen_fut_runtime::{Handle, Scalar, Value};

use super::{spell_scalar, spell_type};
use crate::Result;

pub fn print(handle: &Handle, out: &mut dyn Write) -> Result<()> {
    let library = handle.context().library();
    let part = |ty: TypeId, value: Value<'static>| Handle::new(handle.context().clone(), ty, value);
    match (&library.ty(handle.ty()).kind, handle.value()) {
        (_, Value::Scalar(scalar)) => write!(out, "{}", spell_scalar(*scalar))?,
        (Kind::Tuple(items), _) => {
            list(out, ["(", ")"], items.len(), &mut |out, at| print(&part(items[at], handle.part(at)?), out))?;
        }
        (Kind::Record(fields), _) => list(out, ["{", "}"], fields.len(), &mut |out, at| {
            write!(out, "{} = ", fields[at].futhark)?;
            print(&part(fields[at].ty, handle.part(at)?), out)
        })?,
        (Kind::Sum(variants), _) => {
            let (tag, payload) = handle.variant()?;
            write!(out, "#{}", variants[tag].futhark)?;
            for (&ty, value) in variants[tag].payload.iter().zip(payload) {
                let [open, close] = if matches!(library.ty(ty).kind, Kind::Sum(_)) { [" (", ")"] } else { [" ", ""] };
                list(out, [open, close], 1, &mut |out, _| print(&part(ty, value.clone()), out))?;
            }
        }
        (Kind::Array { element, .. }, _) if handle.shape().contains(&0) => {
            write!(out, "empty({})", spell_type(handle.shape(), &library.ty(*element).futhark))?;
        }
        (_, Value::Array(array)) => {
            let array = array.to_host()?;
            nested(out, array.shape(), 0, &mut |out, at| {
                Ok(out.write_all(spell_scalar(Scalar::read(array.element(), array.bytes(), at)).as_bytes())?)
            })?;
        }
        (Kind::Array { element, .. }, _) => {
            let elements = handle.elements().collect::<Result<Vec<_>, _>>()?;
            nested(out, handle.shape(), 0, &mut |out, at| print(&part(*element, elements[at].clone()), out))?;
        }
        (Kind::Scalar(_) | Kind::Opaque(_), _) => write!(out, "{handle:?}")?,
    }
    Ok(())
}

/// Writes the item at a position.
type Item<'a> = dyn FnMut(&mut dyn Write, usize) -> Result<()> + 'a;

fn list(out: &mut dyn Write, [open, close]: [&str; 2], count: usize, item: &mut Item<'_>) -> Result<()> {
    write!(out, "{open}")?;
    for at in 0..count {
        out.write_all(if at > 0 { b", " } else { b"" })?;
        item(out, at)?;
    }
    Ok(write!(out, "{close}")?)
}

/// Writes the row at `position` among those of its shape.
fn nested(out: &mut dyn Write, shape: &[usize], position: usize, element: &mut Item<'_>) -> Result<()> {
    let Some((&rows, inner)) = shape.split_first() else { return element(out, position) };
    list(out, ["[", "]"], rows, &mut |out, at| nested(out, inner, position * rows + at, element))
}
