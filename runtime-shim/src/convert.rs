//! Converting whole arrays between scalar types, by the rule of [`Scalar::convert`].

use crate::{Scalar, ScalarType};

/// Converts each element of `source` into `target`, or gives the position of the first that would lose its value.
pub(crate) fn convert_all(from: ScalarType, source: &[u8], to: ScalarType, target: &mut [u8]) -> Result<(), usize> {
    // What NumPy and JavaScript make by default, and so is converted most, has a loop that the compiler can vectorise.
    let all_fit = match (from, to) {
        (ScalarType::F64, ScalarType::F32) => each(source, target, |bytes| {
            let wide = f64::from_le_bytes(bytes);
            ((wide as f32).to_le_bytes(), (wide as f32).is_finite() | !wide.is_finite())
        }),
        (ScalarType::F32, ScalarType::F64) => {
            each(source, target, |bytes| (f64::from(f32::from_le_bytes(bytes)).to_le_bytes(), true))
        }
        (ScalarType::I64, ScalarType::F32) => each(source, target, |bytes| {
            let integer = i64::from_le_bytes(bytes);
            ((integer as f32).to_le_bytes(), integer.unsigned_abs() <= 1 << f32::MANTISSA_DIGITS)
        }),
        (ScalarType::I64, ScalarType::F64) => each(source, target, |bytes| {
            let integer = i64::from_le_bytes(bytes);
            ((integer as f64).to_le_bytes(), integer.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS)
        }),
        (ScalarType::I64, ScalarType::I32) => each(source, target, |bytes| {
            let wide = i64::from_le_bytes(bytes);
            ((wide as i32).to_le_bytes(), i32::try_from(wide).is_ok())
        }),
        (ScalarType::I32, ScalarType::I64) => {
            each(source, target, |bytes| (i64::from(i32::from_le_bytes(bytes)).to_le_bytes(), true))
        }
        _ => false,
    };
    if all_fit {
        return Ok(());
    }
    let convert = match from.size() {
        1 => by_target::<1>(to.size()),
        2 => by_target::<2>(to.size()),
        4 => by_target::<4>(to.size()),
        _ => by_target::<8>(to.size()),
    };
    convert(from, source, to, target)
}

/// Converts every element, and says whether each is sure to have kept its value.
#[inline]
fn each<const FROM: usize, const TO: usize>(
    source: &[u8],
    target: &mut [u8],
    convert: impl Fn([u8; FROM]) -> ([u8; TO], bool),
) -> bool {
    source.as_chunks().0.iter().zip(target.as_chunks_mut().0).fold(true, |all_fit, (&element, place)| {
        let fits;
        (*place, fits) = convert(element);
        all_fit & fits
    })
}

type Loop = fn(ScalarType, &[u8], ScalarType, &mut [u8]) -> Result<(), usize>;

fn by_target<const FROM: usize>(size: usize) -> Loop {
    match size {
        1 => by_the_rule::<FROM, 1>,
        2 => by_the_rule::<FROM, 2>,
        4 => by_the_rule::<FROM, 4>,
        _ => by_the_rule::<FROM, 8>,
    }
}

/// With the sizes known, reading and writing an element are not calls of `memcpy`.
fn by_the_rule<const FROM: usize, const TO: usize>(
    from: ScalarType,
    source: &[u8],
    to: ScalarType,
    target: &mut [u8],
) -> Result<(), usize> {
    let pairs = source.as_chunks::<FROM>().0.iter().zip(target.as_chunks_mut::<TO>().0);
    for (at, (element, place)) in pairs.enumerate() {
        let mut word = [0; 8];
        word[..FROM].copy_from_slice(element);
        let scalar = Scalar::convert(Scalar::from_word(from, u64::from_le_bytes(word)).number(), to).ok_or(at)?;
        place.copy_from_slice(&scalar.word().to_le_bytes()[..TO]);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_convert_as_their_elements_do() {
        let floats = [0.1, -0.0, 3.0, 1e39, 3.402_823_5e38, 3.402_823_6e38, f64::INFINITY, f64::NAN];
        let powers = (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, (1 << bit) + 1]);
        let words: Vec<u64> = (powers.flat_map(|word| [word, word.wrapping_neg()]))
            .chain(floats.into_iter().flat_map(|it| [it.to_bits(), (it as f32).to_bits().into()]))
            .collect();
        for (from, to) in ScalarType::ALL.into_iter().flat_map(|from| ScalarType::ALL.map(|to| (from, to))) {
            for scalar in words.iter().map(|&word| Scalar::from_word(from, word)) {
                let (mut source, mut target) = (vec![0; from.size()], vec![0; to.size()]);
                scalar.write(&mut source, 0);
                let converted = convert_all(from, &source, to, &mut target).map(|()| Scalar::read(to, &target, 0));
                assert_eq!(converted.ok(), Scalar::convert(scalar.number(), to), "{scalar:?} to {to}");
            }
        }
    }
}
