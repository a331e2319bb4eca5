//! The statically typed face of the runtime, which generated Rust crates are written against.

mod arg;
mod array;
mod data;
#[cfg(feature = "ndarray")]
mod ndarray;
mod slots;

pub use arg::{Arg, ArrayOf, Columns, Consumable};
pub use array::Array;
pub use data::{Data, Named, Parts};
#[doc(hidden)]
pub use serde;
pub use slots::{call_scalars, slot};

use std::sync::{Arc, LazyLock};

use crate::description::TypeId;
use crate::{Context, Handle, Library, Result, Value};

/// Declares the module that `bindgen_fut::build` generated in this crate's build script, by its name.
#[macro_export]
macro_rules! bindings {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/bindgen-fut/", $name, "/module.rs"));
    };
}

/// A library that is linked into the program.
#[doc(hidden)]
pub type Linked = LazyLock<Result<Arc<Library>>>;

/// Converts a value that is given as itself.
#[doc(hidden)]
#[inline]
pub fn value<T: Data>(data: T) -> Value<'static> {
    data.into_value()
}

/// Calls an entry.
#[doc(hidden)]
#[inline]
pub fn call<T: Data, const N: usize>(context: &Context, entry: usize, mut arguments: [Value<'_>; N]) -> Result<T> {
    T::from_value(context, context.call(entry, &mut arguments)?)
}

/// Converts the argument for the parameter `name`.
#[doc(hidden)]
#[inline]
pub fn arg<'a, T>(name: &str, argument: impl Arg<T> + 'a) -> Result<Value<'a>> {
    argument.into_arg().map_err(|error| error.in_parameter(name))
}

/// Copies a value into `context`.
#[doc(hidden)]
pub fn adopt<T: Data>(context: &Context, value: &T) -> Result<T> {
    T::from_value(context, context.adopt(&value.clone().into_value())?)
}

/// Reads a field or a column.
#[doc(hidden)]
pub fn part<T: Data>(handle: &Handle, at: usize) -> Result<T> {
    T::from_value(handle.context(), handle.part(at)?)
}

/// Reads a sum as the enum of its variants.
#[doc(hidden)]
pub fn variant<T: Data>(handle: &Handle) -> Result<T> {
    let (tag, payload) = handle.variant()?;
    T::from_value(handle.context(), Value::Variant(tag, payload))
}

/// The dimensions of an array.
#[doc(hidden)]
pub fn shape<const RANK: usize>(handle: &Handle) -> [usize; RANK] {
    std::array::from_fn(|at| handle.shape()[at])
}

/// Reads an element.
#[doc(hidden)]
pub fn get<T: Data>(handle: &Handle, index: &[usize]) -> Result<T> {
    T::from_value(handle.context(), handle.get(index)?)
}

/// Reads every element.
#[doc(hidden)]
pub fn to_vec<T: Data>(handle: &Handle) -> Result<Vec<T>> {
    handle.elements().map(|element| T::from_value(handle.context(), element?)).collect()
}

/// Builds an array from its elements.
#[doc(hidden)]
pub fn from_slice<T: Data>(context: &Context, ty: TypeId, shape: &[usize], elements: &[T]) -> Result<Handle> {
    Handle::build(context, ty, T::borrow_array(shape, elements)?)
}
