//! Calling an entry as an operator of another library, which has memory of its own for each argument and result.
//!
//! A *leaf* is a scalar or an array of scalars. Tuples, records and arrays of those are their leaves in order.

use smallvec::SmallVec;

use crate::cuda_driver::{self, Direction};
use crate::description::{Kind, TypeId};
use crate::ffi::{Pointer, pointer_in, slot_of};
use crate::value::element_count;
use crate::{Buffer, Context, CudaArray, Error, HostArray, Result, Scalar, ScalarType, Value};

/// A leaf in the other library's memory, in row-major order. A scalar has no dimensions.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct RawArray<'a> {
    pub element: ScalarType,
    pub shape: &'a [usize],
    pub address: u64,
}

/// Where that memory is.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    /// The host can read it now.
    Host,
    /// On a CUDA device.
    Cuda {
        /// Its ordinal.
        device: i32,
        /// The memory is ready once this stream has done its work.
        stream: Pointer,
    },
}

impl RawArray<'_> {
    fn byte_len(&self) -> Result<usize> {
        Ok(element_count(self.shape)? * self.element.size())
    }
}

impl Context {
    /// Calls an entry on `inputs`, to which it never writes, and copies its result to `outputs`. A leaf of another
    /// scalar type is converted, by the rule of [`Scalar::convert`]. All its work is done when it returns.
    ///
    /// # Safety
    /// Each array is in `place` for the whole call. Nothing else writes to an input or uses an output meanwhile. On a
    /// device, the stream is live and belongs to the primary context, which is current.
    pub unsafe fn call_on_leaves(
        &self,
        entry: usize,
        place: Place,
        inputs: &[RawArray<'_>],
        outputs: &[RawArray<'_>],
    ) -> Result<()> {
        if let Place::Cuda { stream, .. } = place {
            // SAFETY: as the caller promises.
            unsafe { cuda_driver::finish(stream)? };
        }
        let described = &self.library().description().entries[entry];
        let mut leaves = Leaves { context: self, place, rest: inputs };
        let mut arguments = SmallVec::<[_; 4]>::new();
        for param in &described.params {
            arguments.push(leaves.read(param.ty).map_err(|error| error.in_parameter(&param.name))?);
        }
        leaves.finish()?;
        let result = self.call(entry, &mut arguments)?;
        let mut leaves = Leaves { context: self, place, rest: outputs };
        leaves.write(&result)?;
        leaves.finish()
    }
}

/// The inputs or the outputs of [`Context::call_on_leaves`], whose promises hold for as long as this lives.
struct Leaves<'a> {
    context: &'a Context,
    place: Place,
    rest: &'a [RawArray<'a>],
}

fn wrong_count() -> Error {
    Error::Argument("the number of arrays is not that of the entry's type".into())
}

impl<'a> Leaves<'a> {
    fn next(&mut self) -> Result<&'a RawArray<'a>> {
        self.rest.split_off_first().ok_or_else(wrong_count)
    }

    fn finish(self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(wrong_count()) }
    }

    fn read(&mut self, ty: TypeId) -> Result<Value<'a>> {
        let library = self.context.library();
        if let Some((element, _)) = library.scalar_array(ty) {
            let leaf = self.next()?;
            if let Place::Cuda { device, .. } = self.place
                && library.shares_cuda_memory()
                && leaf.element == element
                // SAFETY: the elements are there, and the stream that wrote them has been waited for.
                && let Some(array) = unsafe { CudaArray::new(element, leaf.shape, device, leaf.address) }
            {
                return Ok(Value::Cuda(array));
            }
            return self.on_host(leaf)?.convert(element).map(Value::Host);
        }
        let parts = match &library.ty(ty).kind {
            &Kind::Scalar(element) => {
                let leaf = Some(self.next()?).filter(|it| it.shape.is_empty()).ok_or_else(|| library.mismatch(ty))?;
                return Ok(Value::Scalar(Scalar::read(element, self.on_host(leaf)?.convert(element)?.bytes(), 0)));
            }
            Kind::Tuple(items) => items.iter().map(|&item| self.read(item)).collect(),
            Kind::Record(fields) | Kind::Array { columns: fields, .. } if !fields.is_empty() => {
                fields.iter().map(|field| self.read(field.ty)).collect()
            }
            _ => Err(Error::Unsupported(format!("an operator can't take a value of type {}", library.ty(ty).futhark))),
        };
        parts.map(Value::Parts)
    }

    fn on_host(&self, leaf: &RawArray<'a>) -> Result<HostArray<'a>> {
        let bytes = leaf.byte_len()?;
        let mut buffer = match self.place {
            Place::Host if bytes > 0 => {
                // SAFETY: an input has these bytes, and they don't change.
                let bytes = unsafe { std::slice::from_raw_parts(pointer_in(leaf.address), bytes) };
                return HostArray::from_bytes(leaf.element, leaf.shape, bytes);
            }
            _ => Buffer::zeroed(bytes)?,
        };
        if let Place::Cuda { stream, .. } = self.place {
            // SAFETY: the input is on the stream's device, and the buffer is as long.
            unsafe { cuda_driver::copy(stream, Direction::ToHost, slot_of(buffer.as_mut_ptr()), leaf.address, bytes)? };
        }
        HostArray::from_buffer(leaf.element, leaf.shape, buffer)
    }

    fn write(&mut self, value: &Value<'_>) -> Result<()> {
        match value {
            Value::Parts(parts) => parts.iter().try_for_each(|part| self.write(part)),
            Value::Scalar(scalar) => {
                let (leaf, bytes) = (self.next_of_shape(&[])?, scalar.word().to_le_bytes());
                self.write_from_host(leaf, HostArray::from_bytes(scalar.ty(), &[], &bytes[..scalar.ty().size()])?)
            }
            Value::Array(array) => {
                let leaf = self.next_of_shape(array.shape())?;
                match self.place {
                    Place::Cuda { device, stream }
                        if self.context.cuda_device() == Some(device) && leaf.element == array.element() =>
                    {
                        let source = array.locate(&mut array.object.session()?, false)?;
                        // SAFETY: both are on the device with one type and shape, and the array outlives the copy.
                        unsafe {
                            cuda_driver::copy(stream, Direction::OnDevice, leaf.address, source, array.byte_len())
                        }
                    }
                    _ => self.write_from_host(leaf, array.to_host()?),
                }
            }
            _ => Err(Error::Unsupported("an operator can give only scalars, arrays, tuples and records".into())),
        }
    }

    fn next_of_shape(&mut self, shape: &[usize]) -> Result<&'a RawArray<'a>> {
        match self.next()? {
            leaf if leaf.shape == shape => Ok(leaf),
            leaf => {
                Err(Error::Argument(format!("a result has the shape {shape:?}, but {:?} was expected", leaf.shape)))
            }
        }
    }

    /// `source` has the shape of `leaf`.
    fn write_from_host(&self, leaf: &RawArray<'_>, source: HostArray<'_>) -> Result<()> {
        let source = source.convert(leaf.element).map_err(|error| match error {
            Error::Argument(cause) => Error::Argument(format!("a result doesn't fit the caller's type: {cause}")),
            other => other,
        })?;
        let bytes = source.bytes();
        // SAFETY: the output has the type and shape of the source, and nothing else uses it.
        unsafe {
            match self.place {
                Place::Host if bytes.is_empty() => {}
                Place::Host => pointer_in::<u8>(leaf.address).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()),
                Place::Cuda { stream, .. } => {
                    cuda_driver::copy(stream, Direction::ToDevice, leaf.address, slot_of(bytes.as_ptr()), bytes.len())?;
                }
            }
        }
        Ok(())
    }
}
