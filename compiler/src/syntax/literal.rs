//! The values of numbers, characters and strings. Each function reads from the start of its text, and also gives the
//! length that it read.

use std::ops::Range;

use super::ast::Literal;
use super::lexer::length_while;
use crate::scalar::Scalar;

/// What is wrong with some bytes of the text.
pub struct Fault {
    pub at: Range<usize>,
    pub message: String,
}

impl Fault {
    pub fn new(at: Range<usize>, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }
}

/// A number and its suffix. The text starts with a digit.
pub fn number(text: &str) -> Result<(Literal, Option<Scalar>, usize), Fault> {
    let (radix, start) = match text.get(..2) {
        Some("0x" | "0X") if digits_after(text, 2, &[""], 16).is_some() => (16, 2),
        Some("0b" | "0B") if digits_after(text, 2, &[""], 2).is_some() => (2, 2),
        _ => (10, 0),
    };
    let whole = digits_after(text, start, &[""], radix).unwrap_or(start);
    let fraction = digits_after(text, whole, &["."], radix);
    let end = match radix {
        10 => digits_after(text, fraction.unwrap_or(whole), &["e", "E", "e+", "E+", "e-", "E-"], 10).or(fraction),
        16 => fraction.and_then(|at| digits_after(text, at, &["p", "P", "p+", "P+", "p-", "P-"], 10)),
        _ => None,
    };
    let (has_float_form, end) = (end.is_some(), end.unwrap_or(whole));
    let suffix = Scalar::ALL.into_iter().find(|&ty| ty != Scalar::Bool && text[end..].starts_with(ty.name()));
    let length = end + suffix.map_or(0, |ty| ty.name().len());
    let fault = |message: &str| Fault::new(0..length, message);
    let digits = text[start..end].replace('_', "");
    let is_float = suffix.map_or(has_float_form, Scalar::is_float);
    let value = match (radix, has_float_form, is_float) {
        (_, true, false) => return Err(fault("a number with a fraction or an exponent can't have an integer type")),
        (10, _, true) => Literal::Float(decimal_float(&digits, suffix)),
        (_, true, true) => Literal::Float(hexadecimal_float(&digits)),
        (_, false, _) => match i128::from_str_radix(&digits, radix) {
            Ok(value) if is_float => Literal::Float(value as f64),
            Ok(value) => Literal::Integer(value),
            // It can still be a float.
            Err(_) if radix == 10 && suffix.is_none() => Literal::Float(decimal_float(&digits, None)),
            Err(_) => return Err(fault("this number is too large for any integer type")),
        },
    };
    Ok((value, suffix, length))
}

/// Where the digits end, if at `start` there is one of `marks` and then a digit.
fn digits_after(text: &str, start: usize, marks: &[&str], radix: u32) -> Option<usize> {
    let mut rests = marks.iter().filter_map(|mark| text[start..].strip_prefix(mark));
    let digits = rests.find(|rest| rest.starts_with(|c: char| c.is_digit(radix)))?;
    Some(text.len() - digits.len() + length_while(digits, |c| c.is_digit(radix) || c == '_'))
}

fn decimal_float(digits: &str, suffix: Option<Scalar>) -> f64 {
    // Rounding to `f64` first could round an `f32` the wrong way.
    let single = digits.parse::<f32>().ok().filter(|value| suffix == Some(Scalar::F32) && value.is_finite());
    single.map_or_else(|| digits.parse().unwrap_or(f64::INFINITY), f64::from)
}

/// The value of `1.8p3`.
fn hexadecimal_float(digits: &str) -> f64 {
    const FAR: i64 = 1 << 40;
    let (mantissa, exponent) = digits.split_once(['p', 'P']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let overflowed = if exponent.starts_with('-') { -FAR } else { FAR };
    let mut exponent = exponent.parse().unwrap_or(overflowed).clamp(-FAR, FAR) - 4 * fraction.len() as i64;
    let mut bits = 0u128;
    for digit in whole.chars().chain(fraction.chars()).filter_map(|c| c.to_digit(16)) {
        if bits >> 120 == 0 {
            bits = bits << 4 | u128::from(digit);
        } else {
            // Digits this far down only break a tie.
            bits |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    // In two halves, since the whole power may be out of range when the product is not.
    let exponent = exponent.clamp(-2000, 2000);
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    bits as f64 * power(exponent / 2) * power(exponent - exponent / 2)
}

/// A string. The text starts with `"`.
pub fn string(text: &str) -> Result<(String, usize), Fault> {
    let (mut value, mut at) = (String::new(), 1);
    loop {
        let (character, length) = match text[at..].chars().next() {
            None | Some('\n') => return Err(Fault::new(0..at, "this string has no closing `\"` on its line")),
            Some('"') => return Ok((value, at + 1)),
            Some('\\') if text[at + 1..].starts_with('&') => (None, 2),
            Some('\\') => escape(text, at).map(|(character, length)| (Some(character), length))?,
            Some(character) => (Some(character), character.len_utf8()),
        };
        value.extend(character);
        at += length;
    }
}

/// A character, unless the `'` that the text starts with is that of a type parameter.
pub fn character(text: &str) -> Result<Option<(char, usize)>, Fault> {
    let (character, length) = match text[1..].chars().next() {
        None | Some('\n' | '\'') => return Ok(None),
        Some('\\') => escape(text, 1)?,
        Some(character) => (character, character.len_utf8()),
    };
    Ok(text[1 + length..].starts_with('\'').then_some((character, length + 2)))
}

/// The names of the ASCII characters from 0 up.
const CONTROL_NAMES: [&str; 33] = [
    "NUL", "SOH", "STX", "ETX", "EOT", "ENQ", "ACK", "BEL", "BS", "HT", "LF", "VT", "FF", "CR", "SO", "SI", "DLE",
    "DC1", "DC2", "DC3", "DC4", "NAK", "SYN", "ETB", "CAN", "EM", "SUB", "ESC", "FS", "GS", "RS", "US", "SP",
];

/// The escape whose backslash is at `start`. Futhark has those of Haskell.
fn escape(text: &str, start: usize) -> Result<(char, usize), Fault> {
    let rest = &text[start + 1..];
    let code = |skipped: usize, radix: u32| {
        let length = length_while(&rest[skipped..], |c| c.is_digit(radix));
        let code = u32::from_str_radix(&rest[skipped..skipped + length], radix).ok();
        code.and_then(char::from_u32).map(|character| (character, skipped + length))
    };
    let found = match rest.as_bytes() {
        [b'a', ..] => Some(('\x07', 1)),
        [b'b', ..] => Some(('\x08', 1)),
        [b'f', ..] => Some(('\x0c', 1)),
        [b'n', ..] => Some(('\n', 1)),
        [b'r', ..] => Some(('\r', 1)),
        [b't', ..] => Some(('\t', 1)),
        [b'v', ..] => Some(('\x0b', 1)),
        [itself @ (b'\\' | b'"' | b'\''), ..] => Some((char::from(*itself), 1)),
        [b'x' | b'X', ..] => code(1, 16),
        [b'o' | b'O', ..] => code(1, 8),
        [b'0'..=b'9', ..] => code(0, 10),
        [b'^', control @ b'@'..=b'_', ..] => Some((char::from(control - b'@'), 2)),
        [b'D', b'E', b'L', ..] => Some(('\x7f', 3)),
        _ => {
            (0u8..).zip(CONTROL_NAMES).find(|(_, name)| rest.starts_with(name)).map(|(c, name)| (c.into(), name.len()))
        }
    };
    found.map(|(character, length)| (character, length + 1)).ok_or_else(|| {
        let length = 1 + rest.chars().next().map_or(0, char::len_utf8);
        Fault::new(start..start + length, "this escape stands for no character")
    })
}
