//! The values that go to a program and come back from it.

use crate::model::{Scalar, Type};

/// A scalar or an array, as the bits of its elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub element: String,
    pub shape: Vec<usize>,
    pub bits: Vec<u64>,
}

pub fn size_of(element: &str) -> usize {
    element[1..].parse::<usize>().map_or(1, |bits| bits / 8)
}

impl Value {
    pub fn new(element: &str, shape: &[usize], bits: impl IntoIterator<Item = u64>) -> Self {
        Self { element: element.to_owned(), shape: shape.to_vec(), bits: bits.into_iter().collect() }
    }

    pub fn ty(&self) -> String {
        "[]".repeat(self.shape.len()) + &self.element
    }

    fn literal(&self, at: usize) -> String {
        let ty = &self.element;
        match Type::named(ty).unwrap().with_bits(self.bits[at]) {
            Scalar::Integer(Type::Bool, value) => (value != 0).to_string(),
            Scalar::Integer(_, value) => format!("{value}{ty}"),
            Scalar::Real(_, value) if value.is_finite() => format!("{value:?}{ty}"),
            Scalar::Real(_, value) => value
                .to_string()
                .to_lowercase()
                .replace("inf", &format!("{ty}.inf"))
                .replace("nan", &format!("{ty}.nan")),
        }
    }

    /// As a test block has it.
    pub fn to_text(&self) -> String {
        if self.bits.is_empty() {
            return format!(
                "empty({}{})",
                String::from_iter(self.shape.iter().map(|it| format!("[{it}]"))),
                self.element
            );
        }
        let literals: Vec<String> = (0..self.bits.len()).map(|at| self.literal(at)).collect();
        let join = |items: Vec<String>, &size| items.chunks(size).map(|row| format!("[{}]", row.join(", "))).collect();
        self.shape.iter().rev().fold(literals, join).remove(0)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![b'b', 2, self.shape.len() as u8];
        bytes.extend(format!("{:>4}", self.element).bytes());
        bytes.extend(self.shape.iter().flat_map(|&size| (size as u64).to_le_bytes()));
        bytes.extend(self.bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size_of(&self.element))));
        bytes
    }

    /// Every NaN becomes the same one, since its sign and payload are up to the machine.
    pub fn read(bytes: &mut &[u8]) -> Self {
        let mut take = |count: usize| bytes.split_off(..count).unwrap();
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
        let (rank, element) = (take(3)[2], str::from_utf8(take(4)).unwrap().trim());
        let shape: Vec<usize> = (0..rank).map(|_| number(take(8)) as usize).collect();
        let infinity = match element {
            "f16" => 0x7c00,
            "f32" => f32::INFINITY.to_bits().into(),
            "f64" => f64::INFINITY.to_bits(),
            _ => u64::MAX,
        };
        let magnitude = u64::MAX >> (65 - 8 * size_of(element));
        let bits = (0..shape.iter().product()).map(|_: usize| number(take(size_of(element))));
        Self::new(element, &shape, bits.map(|bits| if bits & magnitude > infinity { magnitude } else { bits }))
    }
}

/// The parts of a call's result, or its failure.
pub type Outcome = Result<Vec<Value>, String>;

/// The first way in which a result differs from the right one.
pub fn difference(found: &[Value], expected: &[Value]) -> Option<String> {
    let Some((part, (a, b))) = found.iter().zip(expected).enumerate().find(|(_, (a, b))| a != b) else {
        return (found.len() != expected.len())
            .then(|| format!("it has {} parts, not {}", found.len(), expected.len()));
    };
    Some(match a.bits.iter().zip(&b.bits).position(|(a, b)| a != b) {
        Some(at) if a.shape == b.shape => format!("part {part} has {} at {at}, not {}", a.literal(at), b.literal(at)),
        _ => format!("part {part} is a {:?}{}, not a {:?}{}", a.shape, a.element, b.shape, b.element),
    })
}
