//! Futhark values of any type.

use smallvec::SmallVec;

use crate::{Array, CudaArray, Error, HostArray, Object, Result, Scalar};

/// The sizes of an array's dimensions, outermost first.
pub type Shape = SmallVec<[usize; 4]>;

/// A value, whose type is known to whoever holds it.
///
/// Results and handles hold no [`Host`](Self::Host), [`Cuda`](Self::Cuda) or [`Rows`](Self::Rows), which are ways to give
/// an argument. Cloning copies no array.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// A scalar.
    Scalar(Scalar),
    /// The items of a tuple, the fields of a record, or the columns of an array of records.
    Parts(Vec<Value<'a>>),
    /// A variant of a sum, by its position, with its payload.
    Variant(usize, Vec<Value<'a>>),
    /// An array of scalars in a context.
    Array(Array),
    /// An array of unit, which is no more than a shape.
    Units(Shape),
    /// A C object that we don't take apart: a sum with arrays inside, an array of sums, or an unknown opaque.
    Object(Object),
    /// An array of scalars in the caller's memory.
    Host(HostArray<'a>),
    /// An array of scalars in another library's memory on a CUDA device.
    Cuda(CudaArray<'a>),
    /// An array of anything else, element by element in row-major order.
    Rows(Shape, Vec<Value<'a>>),
}

impl Value<'_> {
    /// The same value, with copies of the arrays that it borrows.
    pub fn into_owned(self) -> Result<Value<'static>> {
        let all = |values: Vec<Self>| values.into_iter().map(Self::into_owned).collect::<Result<_>>();
        Ok(match self {
            Self::Scalar(scalar) => Value::Scalar(scalar),
            Self::Parts(parts) => Value::Parts(all(parts)?),
            Self::Variant(tag, payload) => Value::Variant(tag, all(payload)?),
            Self::Array(array) => Value::Array(array),
            Self::Units(shape) => Value::Units(shape),
            Self::Object(object) => Value::Object(object),
            Self::Host(array) => Value::Host(array.into_owned()?),
            Self::Cuda(_) => return Err(Error::Unsupported("only a context can copy an array on a device".into())),
            Self::Rows(shape, rows) => Value::Rows(shape, all(rows)?),
        })
    }

    /// The bytes that it keeps alive in a context, for a garbage collector to weigh. Shared memory counts each time.
    pub fn byte_len(&self) -> usize {
        match self {
            Self::Array(array) => array.byte_len(),
            Self::Object(object) => object.opaque_bytes(),
            Self::Parts(values) | Self::Variant(_, values) | Self::Rows(_, values) => {
                values.iter().map(Self::byte_len).fold(0, usize::saturating_add)
            }
            Self::Scalar(_) | Self::Units(_) | Self::Host(_) | Self::Cuda(_) => 0,
        }
    }

    /// The shape of an array. That of an array of records runs on into the inner dimensions of its first column.
    pub(crate) fn shape(&self) -> &[usize] {
        match self {
            Self::Array(array) => array.shape(),
            Self::Host(array) => array.shape(),
            Self::Cuda(array) => array.shape(),
            Self::Object(object) => object.shape(),
            Self::Units(shape) | Self::Rows(shape, _) => shape,
            Self::Parts(columns) => columns.first().map_or(&[], Self::shape),
            Self::Scalar(_) | Self::Variant(..) => &[],
        }
    }

    /// How many times a C object occurs inside.
    pub(crate) fn references_to(&self, wanted: &Object) -> usize {
        match self {
            Self::Array(Array { object, .. }) | Self::Object(object) => object.is(wanted).into(),
            Self::Parts(values) | Self::Variant(_, values) | Self::Rows(_, values) => {
                values.iter().map(|value| value.references_to(wanted)).sum()
            }
            Self::Scalar(_) | Self::Units(_) | Self::Host(_) | Self::Cuda(_) => 0,
        }
    }

    /// Stops at the first C object inside for which `test` holds.
    pub(crate) fn find_object(&self, test: &impl Fn(&Object) -> bool) -> Option<&Object> {
        match self {
            Self::Array(Array { object, .. }) | Self::Object(object) => Some(object).filter(|object| test(object)),
            Self::Parts(values) | Self::Variant(_, values) | Self::Rows(_, values) => {
                values.iter().find_map(|value| value.find_object(test))
            }
            Self::Scalar(_) | Self::Units(_) | Self::Host(_) | Self::Cuda(_) => None,
        }
    }
}

/// As `Shape::from_slice`, but with no call of `memcpy` for the few sizes that most arrays have.
#[inline]
pub(crate) fn copy_shape(sizes: &[usize]) -> Shape {
    if sizes.len() > Shape::new().inline_size() {
        return Shape::from_slice(sizes);
    }
    Shape::from_buf_and_len(std::array::from_fn(|at| sizes.get(at).copied().unwrap_or(0)), sizes.len())
}

/// The number of elements of a shape, unless that is too large.
///
/// C multiplies dimensions in any order and unchecked, so even an empty array's other dimensions must fit.
#[inline]
pub(crate) fn checked_count(shape: &[usize]) -> Option<usize> {
    const MOST: usize = i64::MAX as usize / 8;
    let span = shape.iter().try_fold(1usize, |span, &size| span.checked_mul(size.max(1)).filter(|&span| span <= MOST));
    span.map(|span| if shape.contains(&0) { 0 } else { span })
}

/// As [`checked_count`], with an error.
pub(crate) fn element_count(shape: &[usize]) -> Result<usize> {
    checked_count(shape).ok_or_else(|| Error::Argument(format!("the shape {shape:?} is too large")))
}

/// Checks that `found` elements fill `shape`.
pub(crate) fn check_count(shape: &[usize], found: usize) -> Result<()> {
    let needed = element_count(shape)?;
    if needed == found {
        return Ok(());
    }
    Err(Error::Argument(format!("the shape {shape:?} needs {needed} elements, but there are {found}")))
}

/// The row-major position of `index`, after checking its bounds.
pub(crate) fn position(shape: &[usize], index: &[usize]) -> Result<usize> {
    if index.len() != shape.len() || index.iter().zip(shape).any(|(at, size)| at >= size) {
        return Err(Error::Index(format!("the index {index:?} is out of bounds for an array of shape {shape:?}")));
    }
    Ok(index.iter().zip(shape).fold(0, |position, (at, size)| position * size + at))
}

/// The index at a row-major `position`, which must be in bounds.
pub(crate) fn index_at(shape: &[usize], mut position: usize) -> Shape {
    let mut index = Shape::from_slice(shape);
    for at in index.iter_mut().rev() {
        (*at, position) = (position % *at, position / *at);
    }
    index
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_that_would_overflow_in_c_are_refused() {
        assert_eq!(element_count(&[3, 0, 5]), Ok(0));
        for shape in [[1 << 32, 1 << 32, 1], [0, 1 << 40, 1 << 40], [usize::MAX, 0, 0]] {
            assert!(element_count(&shape).is_err());
        }
    }

    #[test]
    fn shapes_of_any_rank_are_copied() {
        let sizes = [7, 0, 5, 4, 3, 2];
        assert!((0..=sizes.len()).all(|rank| copy_shape(&sizes[..rank])[..] == sizes[..rank]));
    }

    #[test]
    fn positions_and_indices_are_inverse() {
        let shape = [2, 3, 4];
        assert!((0..24).all(|at| position(&shape, &index_at(&shape, at)) == Ok(at)));
        assert!(position(&shape, &[0, 3, 0]).is_err() && position(&shape, &[0, 0]).is_err());
    }
}
