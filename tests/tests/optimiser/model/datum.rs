//! The model's values. An array is a plain vector of rows, which nothing changes.

use std::rc::Rc;

use super::scalar::I64;
use super::syntax::Id;
use super::{Scalar, Type};
use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Scalar(Scalar),
    Tuple(Rc<[Datum]>),
    Array(Rc<Array>),
    /// With the arguments that it has been given so far.
    Function(Id, Rc<[Datum]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub rows: Vec<Datum>,
    /// Something of the type and shape of a row, which an empty array has too.
    pub sample: Datum,
}

impl Array {
    /// The sample stands in for a row that isn't there.
    pub fn row(&self, at: usize) -> &Datum {
        self.rows.get(at).unwrap_or(&self.sample)
    }
}

impl Datum {
    pub fn size(size: usize) -> Self {
        Self::Scalar(I64.integer(size as i128))
    }

    pub fn of_rows(rows: Vec<Self>, sample: &Self) -> Self {
        Self::Array(Array { sample: rows.first().unwrap_or(sample).clone(), rows }.into())
    }

    pub fn scalar(&self) -> Scalar {
        let Self::Scalar(scalar) = self else { panic!("{self:?} is no scalar") };
        *scalar
    }

    pub fn whole(&self) -> i128 {
        self.scalar().whole()
    }

    pub fn items(&self) -> &[Self] {
        let Self::Tuple(items) = self else { panic!("{self:?} is no tuple") };
        items
    }

    pub fn array(&self) -> &Array {
        let Self::Array(array) = self else { panic!("{self:?} is no array") };
        array
    }

    pub fn shape(&self) -> Vec<usize> {
        let Self::Array(array) = self else { return Vec::new() };
        [vec![array.rows.len()], array.sample.shape()].concat()
    }

    /// How many scalars and rows it has.
    pub fn weight(&self) -> usize {
        match self {
            Self::Tuple(items) => items.iter().map(Self::weight).sum(),
            Self::Array(array) => 1 + array.rows.len().saturating_mul(array.sample.weight()),
            _ => 1,
        }
    }

    pub fn from_value(value: &Value) -> Self {
        fn build(ty: Type, shape: &[usize], bits: &mut std::slice::Iter<'_, u64>) -> Datum {
            let Some((&count, inner)) = shape.split_first() else {
                return Datum::Scalar(ty.with_bits(bits.next().copied().unwrap_or(0)));
            };
            Datum::of_rows((0..count).map(|_| build(ty, inner, bits)).collect(), &build(ty, inner, &mut [].iter()))
        }
        build(Type::named(&value.element).unwrap(), &value.shape, &mut value.bits.iter())
    }

    /// One for each item of a tuple, at any depth.
    pub fn to_values(&self) -> Vec<Value> {
        if let Self::Tuple(items) = self {
            return items.iter().flat_map(Self::to_values).collect();
        }
        let (mut bits, mut element) = (Vec::new(), self);
        while let Self::Array(array) = element {
            element = &array.sample;
        }
        self.gather(&mut bits);
        vec![Value::new(&element.scalar().ty().name(), &self.shape(), bits)]
    }

    fn gather(&self, bits: &mut Vec<u64>) {
        match self {
            Self::Array(array) => array.rows.iter().for_each(|row| row.gather(bits)),
            _ => bits.push(self.scalar().to_bits()),
        }
    }
}
