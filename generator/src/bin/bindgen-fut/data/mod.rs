//! Futhark's data formats, text and binary.
//!
//! They hold only scalars and arrays of scalars. A record or a tuple is its parts in turn, an array of those is its
//! columns, and unit is a `bool`. Anything else is a `[]u8` that holds it as a stored value. In text, all of these can
//! also be written as in a program.

mod binary;
mod number;
mod print;
mod reader;
mod string;
mod typed;

use bindgen_fut_runtime::{HostArray, Scalar, ScalarType};

pub use self::binary::{store, write_binary};
pub use self::number::spell_scalar;
pub use self::print::print;
pub use self::reader::Reader;
pub use self::typed::read_values;
use crate::Result;

/// An array of scalars, or a scalar if it has no dimensions.
pub type Data<'a> = HostArray<'a>;

pub fn scalar_data(scalar: Scalar) -> Result<Data<'static>> {
    Ok(Data::from_bytes(scalar.ty(), &[], &scalar.word().to_le_bytes()[..scalar.ty().size()])?.into_owned()?)
}

/// A type with its sizes, such as `[2][3]f32`.
pub fn spell_type(shape: &[usize], element: &str) -> String {
    shape.iter().map(|size| format!("[{size}]")).collect::<String>() + element
}

pub fn type_of(data: &Data<'_>) -> String {
    spell_type(data.shape(), data.element().name())
}

fn scalar_type(name: &str) -> Result<ScalarType, String> {
    ScalarType::from_name(name).ok_or_else(|| format!("expected a type such as i32 or f64, found `{name}`"))
}
