//! ndarray's views as arguments and of results.

use ndarray::{ArrayView, Dim, Dimension, IntoDimension};

use super::{Arg, Array, ArrayOf, Consumable, Data};
use crate::{Element, Result, Value};

impl<A: ArrayOf<RANK>, const RANK: usize> Arg<A> for ArrayView<'_, A::Element, Dim<[usize; RANK]>>
where
    Dim<[usize; RANK]>: Dimension,
{
    fn into_arg<'a>(self) -> Result<Value<'a>>
    where
        Self: 'a,
    {
        match self.to_slice() {
            Some(elements) => Data::borrow_array(self.shape(), elements),
            None => Data::take_array(self.shape(), self.iter().cloned().collect()),
        }
    }
}

impl<A: ArrayOf<RANK>, const RANK: usize> Consumable<A> for ArrayView<'_, A::Element, Dim<[usize; RANK]>> where
    Dim<[usize; RANK]>: Dimension
{
}

impl<T: Element, const RANK: usize> Array<T, RANK>
where
    [usize; RANK]: IntoDimension,
{
    /// The elements as an ndarray view, with no copy. There is no view of an array on a GPU.
    pub fn view(&self) -> Option<ArrayView<'_, T, <[usize; RANK] as IntoDimension>::Dim>> {
        ArrayView::from_shape(self.shape(), self.as_slice()?).ok()
    }
}
