//! How C spells types, constants and strings.

use std::fmt::Write;

use crate::backend::code::Kind;
use crate::ir::Constant;
use crate::scalar::Scalar;

/// A truth value in memory is any byte, since a caller's buffer may hold any.
pub fn element_type(ty: Scalar) -> &'static str {
    (if ty == Scalar::Bool { Scalar::U8 } else { ty }).c_name()
}

pub fn vector_type(ty: Scalar, lanes: usize) -> String {
    format!("fut_{ty}x{lanes}")
}

/// What comes right before the name in a declaration.
pub fn declarator(kind: Kind) -> String {
    match kind {
        Kind::Scalar(ty) => format!("{} ", ty.c_name()),
        Kind::Vector(ty, lanes) => format!("{} ", vector_type(ty, lanes)),
        Kind::Address(element) => format!("{} *", element_type(element)),
        Kind::Block => "int *".to_owned(),
        Kind::Cells => "union fut_cell *".to_owned(),
        Kind::Text => "const char *".to_owned(),
    }
}

/// The same in a kernel, where memory has an address space.
pub fn device_declarator(kind: Kind) -> String {
    let space = if matches!(kind, Kind::Address(_) | Kind::Block) { "FUT_GLOBAL " } else { "" };
    space.to_owned() + &declarator(kind)
}

/// The member of `union fut_cell`.
pub fn cell_member(kind: Kind) -> &'static str {
    match kind {
        Kind::Scalar(Scalar::Bool) => "boolean",
        Kind::Scalar(ty) => ty.name(),
        Kind::Block => "block",
        Kind::Address(_) | Kind::Cells | Kind::Text => "address",
        Kind::Vector(..) => unreachable!("a vector doesn't fit in a cell"),
    }
}

/// An expression of the constant's value that needs no parentheses. An integer may have a narrower type.
pub fn constant(constant: Constant) -> String {
    let text = match constant.ty {
        Scalar::Bool => (constant.bits != 0).to_string(),
        Scalar::F16 => format!("{:#x}", constant.bits),
        Scalar::F32 | Scalar::F64 => float(constant),
        Scalar::I64 if constant.bits == 1 << 63 => "INT64_MIN".to_owned(),
        Scalar::U32 | Scalar::U64 => format!("{}u", constant.bits),
        _ => constant.to_integer().to_string(),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

fn float(constant: Constant) -> String {
    let value = constant.to_float();
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match constant.ty {
        _ if value.is_nan() => format!("{sign}NAN"),
        _ if value.is_infinite() => format!("{sign}INFINITY"),
        Scalar::F32 => format!("{:?}f", value as f32),
        _ => format!("{value:?}"),
    }
}

/// A string literal. Nothing in it reads as a quote, a trigraph or a directive, even to a tool that doesn't parse C.
pub fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            b'\n' => literal += "\\n",
            0 => literal += "\\\\0",
            b' '..=b'~' if !b"\"\\?#".contains(&byte) => literal.push(byte.into()),
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    literal + "\""
}
