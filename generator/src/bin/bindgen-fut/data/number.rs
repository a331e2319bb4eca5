//! Scalars as text.

use bindgen_fut_runtime::{Number, Scalar, ScalarType};

/// What becomes of a number that is out of its type's range.
#[derive(Clone, Copy)]
pub enum Overflow {
    Refuse,
    /// An integer keeps its low bits, and a float is infinite.
    Wrap,
}

/// Reads a literal. With no suffix it has the type `default`, or else `i32` or `f64`.
pub fn parse_scalar(word: &str, default: Option<ScalarType>, overflow: Overflow) -> Result<Scalar, String> {
    let invalid = || format!("expected a value, found `{word}`");
    if let Ok(truth) = word.parse::<bool>() {
        return Ok(Scalar::new(truth));
    }
    let (sign, magnitude) =
        word.strip_prefix('-').map_or((1, word.strip_prefix('+').unwrap_or(word)), |rest| (-1, rest));
    if let Some((ty, name @ ("inf" | "nan"))) = magnitude.split_once('.') {
        let value = if name == "inf" { f64::from(sign) * f64::INFINITY } else { f64::NAN };
        return ScalarType::from_name(ty).and_then(|ty| Scalar::convert(Number::Float(value), ty)).ok_or_else(invalid);
    }
    let magnitude = magnitude.replace('_', "").to_ascii_lowercase();
    // Upstream's executables read a float with `scanf`, and so as C and NumPy print it.
    if let (Some(ty), "inf" | "infinity" | "nan") = (default.filter(|ty| ty.is_float()), &*magnitude) {
        let value = f64::from(sign) * magnitude.parse::<f64>().map_err(|_| invalid())?;
        return Scalar::convert(Number::Float(value), ty).ok_or_else(invalid);
    }
    let (radix, body) = match magnitude.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0b", rest)) => (2, rest),
        _ => (10, &magnitude[..]),
    };
    // The letters of `f32` are hexadecimal digits, unless they follow an exponent.
    let suffix_starts: &[char] = if radix == 16 && !body.contains('p') { &['i', 'u'] } else { &['i', 'u', 'f'] };
    let (digits, suffix) = body.split_at(body.find(suffix_starts).unwrap_or(body.len()));
    if !digits.starts_with(|c: char| c.is_digit(radix) || c == '.') {
        return Err(invalid());
    }
    let is_integer = digits.chars().all(|c| c.is_digit(radix));
    let ty = match suffix {
        "" => default.unwrap_or(if is_integer { ScalarType::I32 } else { ScalarType::F64 }),
        _ => ScalarType::from_name(suffix).ok_or_else(invalid)?,
    };
    let number = match (ty, radix) {
        // Going through an `f64` would round twice.
        (ScalarType::F32, 10) => digits.parse::<f32>().ok().map(|it| Number::Float(f64::from(sign) * f64::from(it))),
        (_, 10) if ty.is_float() => digits.parse::<f64>().ok().map(|it| Number::Float(f64::from(sign) * it)),
        (_, 16) if ty.is_float() && !is_integer => {
            parse_hex_float(digits).map(|it| Number::Float(f64::from(sign) * it))
        }
        _ => i128::from_str_radix(digits, radix).ok().map(|it| Number::Integer(i128::from(sign) * it)),
    };
    let is_finite = |number: &Number| !matches!(number, Number::Float(value) if value.is_infinite());
    // Digits that fill a signed type's bits, such as `0x8407i16`, are those bits.
    let is_pattern = radix != 10 && matches!(number, Some(Number::Integer(bits)) if bits >> (8 * ty.size()) == 0);
    let overflow = if is_pattern { Overflow::Wrap } else { overflow };
    let wrap = |number| match (overflow, number) {
        (Overflow::Wrap, Number::Float(value)) => Scalar::convert(Number::Float(value * f64::INFINITY), ty),
        (Overflow::Wrap, Number::Integer(value)) if !ty.is_float() && ty != ScalarType::Bool => {
            Some(Scalar::from_word(ty, value as u64))
        }
        _ => None,
    };
    let scalar = number.filter(is_finite).and_then(|number| Scalar::convert(number, ty)).or_else(|| wrap(number?));
    scalar.ok_or_else(|| format!("`{word}` is not a value of type {ty}"))
}

fn parse_hex_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * i32::from(u8::try_from(fraction.len()).ok()?);
    // In two steps, since the power alone may be out of range when the product is not.
    Some(digits as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)).filter(|it| !it.is_nan())
}

/// The shortest literal that reads back as the same value.
pub fn spell_scalar(scalar: Scalar) -> String {
    let ty = scalar.ty();
    match scalar.number() {
        Number::Bool(truth) => truth.to_string(),
        Number::Integer(value) => format!("{value}{ty}"),
        Number::Float(value) if value.is_nan() => format!("{ty}.nan"),
        Number::Float(value) if value.is_infinite() => format!("{}{ty}.inf", if value < 0.0 { "-" } else { "" }),
        Number::Float(value) if ty == ScalarType::F64 => format!("{value:?}{ty}"),
        Number::Float(value) => format!("{:?}{ty}", value as f32),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_are_read_and_spelled() {
        for (text, spelled) in [
            ("1_000", "1000i32"),
            ("+5", "5i32"),
            ("0x1.8", "1.5f64"),
            ("-128i8", "-128i8"),
            ("0xFFu8", "255u8"),
            ("0x8407i16", "-31737i16"),
            ("0x1f32", "7986i32"),
            ("0b101i64", "5i64"),
            ("18446744073709551615u64", "18446744073709551615u64"),
            ("1e300", "1e300f64"),
            ("-0f32", "-0.0f32"),
            ("0.1f32", "0.1f32"),
            ("1.0000000596046447754f32", "1.0000001f32"),
            ("0x1.8p1f32", "3.0f32"),
            ("0x1p-1074", "5e-324f64"),
            ("-f16.inf", "-f16.inf"),
            ("f64.nan", "f64.nan"),
            ("true", "true"),
        ] {
            assert_eq!(parse_scalar(text, None, Overflow::Refuse).map(spell_scalar).as_deref(), Ok(spelled));
        }
    }

    #[test]
    fn a_float_parameter_takes_cs_words() {
        for (text, spelled) in [("inf", "f32.inf"), ("-Infinity", "-f32.inf"), ("NaN", "f32.nan")] {
            let scalar = parse_scalar(text, Some(ScalarType::F32), Overflow::Refuse);
            assert_eq!(scalar.map(spell_scalar).as_deref(), Ok(spelled));
        }
    }

    #[test]
    fn what_does_not_fit_may_wrap() {
        for (text, spelled) in [("255i8", "-1i8"), ("-1u16", "65535u16"), ("-7e4f16", "-f16.inf")] {
            assert_eq!(parse_scalar(text, None, Overflow::Wrap).map(spell_scalar).as_deref(), Ok(spelled));
        }
    }

    #[test]
    fn what_does_not_fit_is_refused() {
        for text in
            ["", "-", "128i8", "-1u8", "1.5i32", "1e39f32", "7e4f16", "i32.inf", "1i33", "0x", "--1", "é", "inf"]
        {
            assert!(parse_scalar(text, None, Overflow::Refuse).is_err(), "{text}");
        }
    }
}
