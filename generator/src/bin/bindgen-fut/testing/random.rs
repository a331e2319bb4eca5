//! `random input`: the same values on every run.

use bindgen_fut_runtime::{Buffer, Scalar, ScalarType, f16};
use fastrand::Rng;

use crate::Result;
use crate::data::{Data, Reader};

/// Reads types with sizes, and constants. Integers take any value, and floats one from 0 to 1.
pub fn generate(mut reader: Reader<'_>) -> Result<Vec<Data<'static>>> {
    let (mut random, mut values) = (Rng::with_seed(1), Vec::new());
    while let Some(next) = reader.peek() {
        if next != b'[' && { reader }.scalar_type().is_err() {
            values.push(reader.data(None)?.into_owned()?);
            continue;
        }
        let (shape, element) = (reader.sizes()?, reader.scalar_type()?);
        let mut buffer = Buffer::for_array(element, &shape)?;
        fill(&mut buffer, element, &mut random);
        values.push(Data::from_buffer(element, &shape, buffer)?);
    }
    Ok(values)
}

fn fill(bytes: &mut [u8], element: ScalarType, random: &mut Rng) {
    let draw: fn(&mut Rng) -> Scalar = match element {
        ScalarType::F16 => |random| Scalar::new(f16::from_f32(random.f32())),
        ScalarType::F32 => |random| Scalar::new(random.f32()),
        ScalarType::F64 => |random| Scalar::new(random.f64()),
        ScalarType::Bool => |random| Scalar::new(random.bool()),
        _ => return random.fill(bytes),
    };
    (0..bytes.len() / element.size()).for_each(|at| draw(random).write(bytes, at));
}
