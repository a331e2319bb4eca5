//! Arrays of scalars, typed by element and rank.

use std::fmt;
use std::marker::PhantomData;

use super::{ArrayOf, Data, Named};
use crate::{Context, Element, Error, Handle, HostArray, Result, Value};

/// An array of scalars in a context, which it keeps alive.
///
/// It never changes. Clones share its memory, and an entry that consumes one clone then works on a copy.
#[derive(Clone)]
pub struct Array<T, const RANK: usize> {
    array: crate::Array,
    element: PhantomData<T>,
}

impl<T: Element, const RANK: usize> Array<T, RANK> {
    fn of(value: Value<'_>) -> Result<Self> {
        match value {
            Value::Array(array) if (array.element(), array.shape().len()) == (T::TYPE, RANK) => {
                Ok(Self { array, element: PhantomData })
            }
            _ => Err(Error::mismatch(std::any::type_name::<Self>())),
        }
    }

    /// Copies elements, in row-major order, into a context. Some entry of its library must use this type of array.
    pub fn from_slice(context: &impl AsRef<Context>, shape: [usize; RANK], elements: &[T]) -> Result<Self> {
        let (context, array) = (context.as_ref(), HostArray::from_slice(&shape, elements)?);
        Self::of(Handle::build(context, context.library().array_type(T::TYPE, RANK)?, Value::Host(array))?.into_value())
    }

    /// Opens a stored array.
    pub fn from_bytes(context: &impl AsRef<Context>, bytes: &[u8]) -> Result<Self> {
        let context = context.as_ref();
        Self::of(Handle::from_bytes(context, context.library().array_type(T::TYPE, RANK)?, bytes)?.into_value())
    }

    /// Stores the array, for any language and back end to open.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Handle::new(self.array.context().clone(), self.array.ty(), Value::Array(self.array.clone())).to_bytes()
    }

    /// The size of each dimension, outermost first.
    pub fn shape(&self) -> [usize; RANK] {
        std::array::from_fn(|at| self.array.shape()[at])
    }

    /// One element.
    pub fn get(&self, index: [usize; RANK]) -> Result<T> {
        self.array.get(&index).map(|scalar| T::from_word(scalar.word()))
    }

    /// The elements in row-major order, with no copy. There is no slice of an array on a GPU.
    pub fn as_slice(&self) -> Option<&[T]> {
        self.array.as_slice()
    }

    /// A copy of the elements in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.array.to_vec()
    }
}

impl<T: Element, const RANK: usize> Data for Array<T, RANK> {
    fn into_value(self) -> Value<'static> {
        Value::Array(self.array)
    }

    fn from_value(_: &Context, value: Value<'static>) -> Result<Self> {
        Self::of(value)
    }
}

impl<T: Element, const RANK: usize> Named for Array<T, RANK> {}

impl<T: Element + Data, const RANK: usize> ArrayOf<RANK> for Array<T, RANK> {
    type Element = T;
}

impl<T: Element, const RANK: usize> fmt::Debug for Array<T, RANK> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 16;
        let mut fields = formatter.debug_struct("Array");
        fields.field("shape", &self.shape());
        match self.as_slice() {
            Some(elements) if elements.len() <= SHOWN => fields.field("elements", &elements).finish(),
            _ => fields.finish_non_exhaustive(),
        }
    }
}
