//! The binary format: `b`, a version, a rank, a type in four characters, the sizes, and the elements.

use std::io::{self, Write};

use bindgen_fut_runtime::{Buffer, Handle, Scalar, ScalarType, Shape, Value};

use super::{Data, scalar_data, scalar_type};
use crate::Result;

const VERSION: u8 = 2;

/// Gives the value at the start of `bytes`, and its length.
pub fn read_binary(bytes: &[u8]) -> Result<(Data<'_>, usize)> {
    const CUT_SHORT: &str = "the binary value is cut short";
    let (&[_, version, rank, ref name @ ..], rest) = bytes.split_first_chunk::<7>().ok_or(CUT_SHORT)?;
    if version != VERSION {
        return Err(format!("expected text, or version {VERSION} of the binary format, not version {version}").into());
    }
    let element = scalar_type(String::from_utf8_lossy(name).trim_start())?;
    let (sizes, rest) = rest.split_at_checked(8 * usize::from(rank)).ok_or(CUT_SHORT)?;
    let shape: Shape = sizes.as_chunks().0.iter().map(|size| usize::from_le_bytes(*size)).collect();
    let len = shape.iter().fold(element.size(), |len, &size| len.saturating_mul(size));
    let (elements, rest) = rest.split_at_checked(len).ok_or(CUT_SHORT)?;
    Ok((Data::from_bytes(element, &shape, elements)?, bytes.len() - rest.len()))
}

pub fn write_binary(data: &Data<'_>, out: &mut impl Write) -> io::Result<()> {
    out.write_all(&[b'b', VERSION, u8::try_from(data.shape().len()).map_err(io::Error::other)?])?;
    write!(out, "{:>4}", data.element().name())?;
    data.shape().iter().try_for_each(|size| out.write_all(&size.to_le_bytes()))?;
    out.write_all(data.bytes())
}

/// Writes a value of any type as scalars and arrays.
pub fn store(handle: &Handle, out: &mut impl Write) -> Result<()> {
    let (context, kind) = (handle.context(), &handle.context().library().ty(handle.ty()).kind);
    let data = match handle.value() {
        Value::Scalar(scalar) => scalar_data(*scalar)?,
        Value::Array(array) => array.to_host()?,
        Value::Units(shape) => Data::from_buffer(ScalarType::Bool, shape, Buffer::for_array(ScalarType::Bool, shape)?)?,
        Value::Parts(_) if kind.is_unit() => scalar_data(Scalar::new(false))?,
        Value::Parts(parts) => {
            let mut parts = kind.parts().into_iter().zip(parts);
            return parts.try_for_each(|(ty, part)| store(&Handle::new(context.clone(), ty, part.clone()), out));
        }
        _ => handle.to_bytes().and_then(|bytes| Data::from_vec(&[bytes.len()], bytes))?,
    };
    Ok(write_binary(&data, out)?)
}
