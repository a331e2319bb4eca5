//! Reading arrays: typed, nested, `{data, shape}`, or by columns.

use bindgen_fut_runtime::description::{Field, TypeId};
use bindgen_fut_runtime::{Buffer, HostArray, ScalarType, Shape};

use crate::addon::Addon;
use crate::failure::{Failure, Result};
use crate::node_api::Js;
use crate::read::Given;
use crate::scalars::{convert_elements, read_scalar, read_size};

/// How many elements of a long array are held in V8's handles at once.
const ELEMENTS_PER_SCOPE: usize = 1024;

impl Addon {
    pub(crate) fn read_array<'s>(
        &self,
        ty: TypeId,
        element: TypeId,
        rank: usize,
        columns: &[Field],
        value: Js<'s>,
    ) -> Result<Given<'s>> {
        if value.array_len().is_some() || (rank == 1 && value.as_typed_array().is_some()) {
            let shape = nested_shape(value, rank)?;
            return self.read_elements(element, value, &shape, &shape);
        }
        if value.is_record() {
            // A column may be called `shape` too.
            if columns.iter().all(|column| column.futhark != "shape") {
                let shape = value.get("shape")?;
                if !shape.is_undefined() {
                    return self.read_flat(element, rank, value, shape);
                }
            }
            if !columns.is_empty() {
                return self.read_fields(columns, value);
            }
        }
        let form = if rank == 1 { "an array" } else { "nested arrays or {data, shape}" };
        Err(value.unexpected(&format!("{form} of type {}", self.library.ty(ty).futhark)))
    }

    fn read_flat<'s>(&self, element: TypeId, rank: usize, value: Js<'s>, shape: Js<'s>) -> Result<Given<'s>> {
        let shape = shape.list(read_size).map_err(|failure| failure.at(format_args!("`shape`")))?;
        if shape.len() != rank {
            return Err(Failure::range(format!("expected a shape of rank {rank}, but got {shape:?}")));
        }
        let data = value.get("data")?;
        let in_data = |failure: Failure| failure.at(format_args!("`data`"));
        let len = length(data).map_err(in_data)?;
        if shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size)) != Some(len) {
            return Err(Failure::range(format!("the shape {shape:?} does not fit data of length {len}")));
        }
        check_row_major(value, &shape)?;
        self.read_elements(element, data, &[len], &shape).map_err(in_data)
    }

    /// Reads an array of `shape` from arrays that nest as `nesting` says, and so have as many elements.
    fn read_elements<'s>(&self, ty: TypeId, value: Js<'s>, nesting: &[usize], shape: &[usize]) -> Result<Given<'s>> {
        let Some(&element) = ScalarType::ALL.get(ty) else {
            let mut rows = Vec::new();
            for_each_row(value, nesting, &mut |row| {
                rows.extend(row.list(|item| self.read(ty, item))?);
                Ok(())
            })?;
            return Ok(Given::Rows(shape.into(), rows));
        };
        if let Some(array) = value.as_typed_array() {
            return Ok(Given::Typed(array, element, shape.into()));
        }
        let mut buffer = Buffer::for_array(element, shape)?;
        let row_size = nesting.last().map_or(0, |len| len * element.size());
        let mut targets = buffer.chunks_mut(row_size.max(1));
        for_each_row(value, nesting, &mut |row| copy_row(row, element, targets.next().unwrap_or_default()))?;
        Ok(Given::Copied(HostArray::from_buffer(element, shape, buffer)?))
    }
}

fn length(value: Js<'_>) -> Result<usize> {
    value.array_len().or_else(|| Some(value.as_typed_array()?.len)).ok_or_else(|| value.unexpected("an array"))
}

/// The shape that the first element at each depth suggests. [`for_each_row`] reports whatever doesn't fit it.
fn nested_shape(mut value: Js<'_>, rank: usize) -> Result<Shape> {
    let mut shape = Shape::from_elem(0, rank);
    for (depth, size) in shape.iter_mut().enumerate() {
        if depth > 0 {
            value = value.element(0)?;
        }
        *size = length(value).unwrap_or(0);
        if *size == 0 {
            break;
        }
    }
    Ok(shape)
}

/// Visits the innermost arrays, after checking each length.
fn for_each_row<'s>(value: Js<'s>, shape: &[usize], visit: &mut impl FnMut(Js<'s>) -> Result<()>) -> Result<()> {
    let (len, inner) = (length(value)?, &shape[1..]);
    if len != shape[0] {
        return Err(Failure::range(format!("expected length {} like the first row, but got {len}", shape[0])));
    }
    if inner.is_empty() {
        return visit(value);
    }
    if value.array_len().is_none() {
        return Err(value.unexpected("an array of arrays"));
    }
    (0..len).try_for_each(|at| {
        for_each_row(value.element(at)?, inner, visit).map_err(|failure| failure.at(format_args!("index {at}")))
    })
}

fn copy_row(row: Js<'_>, element: ScalarType, target: &mut [u8]) -> Result<()> {
    let len = target.len() / element.size();
    if let Some(array) = row.as_typed_array() {
        // SAFETY: the bytes are copied here, and no JavaScript runs meanwhile.
        let bytes = unsafe { array.bytes()? };
        target.copy_from_slice(convert_elements(&bytes, array.element, element, &[len])?.bytes());
        return Ok(());
    }
    for start in (0..len).step_by(ELEMENTS_PER_SCOPE) {
        let copy = || {
            (start..len.min(start + ELEMENTS_PER_SCOPE)).try_for_each(|at| {
                let scalar = read_scalar(row.element(at)?, element).map_err(|it| it.at(format_args!("index {at}")))?;
                scalar.write(target, at);
                Ok(())
            })
        };
        // SAFETY: only scalars leave the scope.
        unsafe { row.env.scoped(copy)? };
    }
    Ok(())
}

/// The arrays of npm's `ndarray` and of stdlib are `{data, shape}` too, but their strides may reorder the data.
fn check_row_major(value: Js<'_>, shape: &[usize]) -> Result<()> {
    for key in ["stride", "strides"] {
        let strides = value.get(key)?;
        if strides.is_undefined() || shape.contains(&0) {
            continue;
        }
        let strides = strides.list(|stride| Ok(stride.as_number()))?;
        let is_dense =
            |axis: usize| strides.get(axis) == Some(&Some(shape[axis + 1..].iter().product::<usize>() as f64));
        if !(0..shape.len()).all(|axis| shape[axis] == 1 || is_dense(axis)) {
            return Err(Failure::range(format!("`{key}` is not row-major; copy the array to one that is")));
        }
    }
    Ok(())
}
