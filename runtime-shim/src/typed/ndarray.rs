//! ndarray's arrays and views, as arguments and of results.

use ndarray::{ArrayBase, ArrayView, Dim, Dimension, IntoDimension};

use super::{Arg, Array, ArrayOf, Consumable, Data};
use crate::{Element, Error, Result, Value};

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

impl<A: ArrayOf<RANK>, S, const RANK: usize> Arg<A> for &ArrayBase<S, Dim<[usize; RANK]>, A::Element>
where
    S: ndarray::Data<Elem = A::Element>,
    Dim<[usize; RANK]>: Dimension,
{
    fn into_arg<'a>(self) -> Result<Value<'a>>
    where
        Self: 'a,
    {
        Arg::<A>::into_arg(self.view())
    }
}

impl<A: ArrayOf<RANK>, S, const RANK: usize> Consumable<A> for &ArrayBase<S, Dim<[usize; RANK]>, A::Element>
where
    S: ndarray::Data<Elem = A::Element>,
    Dim<[usize; RANK]>: Dimension,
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

    /// A copy of the elements as an ndarray array, on any back end.
    pub fn to_ndarray(&self) -> Result<ndarray::Array<T, <[usize; RANK] as IntoDimension>::Dim>> {
        ndarray::Array::from_shape_vec(self.shape(), self.to_vec()?).map_err(|cause| Error::Argument(cause.to_string()))
    }
}
