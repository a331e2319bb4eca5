//! Comparing results with those expected, as tolerantly as `futhark test`.

use bindgen_fut_runtime::{Number, Scalar};

use crate::Result;
use crate::data::{Data, spell_scalar, type_of};

/// Floats may differ by this, or by this share of the greatest finite one in the expected array.
const TOLERANCE: f64 = 0.002;

pub fn compare(found: &[Data<'_>], expected: &[Data<'_>]) -> Result<()> {
    if found.len() != expected.len() {
        return Err(format!("expected {} values, got {}", expected.len(), found.len()).into());
    }
    let mut differences = found.iter().zip(expected).map(|(found, expected)| difference(found, expected)).zip(1..);
    match differences.find_map(|(difference, number)| Some((difference?, number))) {
        Some((difference, number)) => Err(format!("value {number}{difference}").into()),
        None => Ok(()),
    }
}

fn difference(found: &Data<'_>, expected: &Data<'_>) -> Option<String> {
    if type_of(found) != type_of(expected) {
        return Some(format!(": expected type {}, got {}", type_of(expected), type_of(found)));
    }
    if found.bytes() == expected.bytes() {
        return None;
    }
    let finite = scalars(expected).filter_map(float).filter(|value| value.is_finite());
    let tolerance = TOLERANCE * finite.fold(1.0, f64::max);
    let agree = |found: Scalar, expected: Scalar| match (float(found), float(expected)) {
        (Some(a), Some(b)) => a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance,
        _ => found == expected,
    };
    let (mut position, (got, wanted)) =
        scalars(found).zip(scalars(expected)).enumerate().find(|&(_, (a, b))| !agree(a, b))?;
    let mut index = expected.shape().to_vec();
    for at in index.iter_mut().rev() {
        (*at, position) = (position % *at, position / *at);
    }
    let place = if index.is_empty() { String::new() } else { format!(" at {index:?}") };
    Some(format!("{place}: expected {}, got {}", spell_scalar(wanted), spell_scalar(got)))
}

fn scalars(data: &Data<'_>) -> impl Iterator<Item = Scalar> {
    let (element, bytes) = (data.element(), data.bytes());
    (0..bytes.len() / element.size()).map(move |at| Scalar::read(element, bytes, at))
}

fn float(scalar: Scalar) -> Option<f64> {
    match scalar.number() {
        Number::Float(value) => Some(value),
        Number::Integer(_) | Number::Bool(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Reader;

    fn verdict(found: &str, expected: &str) -> Result<(), String> {
        let [found, expected] = [found, expected].map(|text| Reader::new("", text.as_bytes()).all_data().unwrap());
        compare(&found, &expected).map_err(|error| error.to_string())
    }

    #[test]
    fn only_floats_have_a_tolerance() {
        for (found, expected) in [("1000.0", "1001.9"), ("0.0", "0.0019"), ("[1e3, 0]", "[1e3, 1]"), ("-0f32", "0f32")]
        {
            assert_eq!(verdict(found, expected), Ok(()));
        }
        assert_eq!(verdict("[f64.nan, f64.inf, 1]", "[f64.nan, f64.inf, 1.001]"), Ok(()));
        for (found, expected) in
            [("1000.0", "1002.1"), ("0.0", "0.0021"), ("f32.inf", "-f32.inf"), ("f32.nan", "0f32"), ("1000", "1001")]
        {
            assert!(verdict(found, expected).is_err(), "{found}");
        }
    }

    #[test]
    fn a_difference_is_located() {
        let message = verdict("0 [[1, 2], [3, 4]]", "0 [[1, 2], [5, 4]]").unwrap_err();
        assert_eq!(message, "value 2 at [1, 0]: expected 5i32, got 3i32");
        let message = verdict("empty([0][2]i8)", "empty([0][3]i8)").unwrap_err();
        assert_eq!(message, "value 1: expected type [0][3]i8, got [0][2]i8");
        assert_eq!(verdict("1", "1 2").unwrap_err(), "expected 2 values, got 1");
    }
}
