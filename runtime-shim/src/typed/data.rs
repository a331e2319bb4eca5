//! The Rust types that stand for Futhark types.

use crate::{Context, Element, Error, HostArray, Result, Scalar, Value, f16};

/// A Rust type that stands for a Futhark type: a scalar, a tuple, an array, or a generated type.
pub trait Data: Clone + 'static {
    #[doc(hidden)]
    fn into_value(self) -> Value<'static>;

    #[doc(hidden)]
    fn from_value(context: &Context, value: Value<'static>) -> Result<Self>;

    /// An array with these elements.
    #[doc(hidden)]
    fn borrow_array<'a>(shape: &[usize], elements: &'a [Self]) -> Result<Value<'a>> {
        Self::take_array(shape, elements.to_vec())
    }

    /// As `borrow_array`, for elements that the caller gives up.
    #[doc(hidden)]
    fn take_array(shape: &[usize], elements: Vec<Self>) -> Result<Value<'static>> {
        Ok(Value::Rows(shape.into(), elements.into_iter().map(Self::into_value).collect()))
    }
}

/// Any [`Data`] but a tuple. It is an argument as it is, whereas a tuple's items may each be given in several ways.
pub trait Named: Data {}

fn mismatch<T>() -> Error {
    Error::mismatch(std::any::type_name::<T>())
}

/// Reads the fields of a record or the payload of a variant, in order.
#[doc(hidden)]
#[derive(Debug)]
pub struct Parts<'c> {
    context: &'c Context,
    values: std::vec::IntoIter<Value<'static>>,
    /// The position of the variant.
    pub tag: usize,
}

impl<'c> Parts<'c> {
    pub fn of(context: &'c Context, value: Value<'static>) -> Result<Self> {
        match value {
            Value::Parts(values) => Ok(Self { context, values: values.into_iter(), tag: 0 }),
            Value::Variant(tag, values) => Ok(Self { context, values: values.into_iter(), tag }),
            _ => Err(Error::mismatch("record, tuple or sum")),
        }
    }

    pub fn unknown_variant(&self) -> Error {
        Error::Argument(format!("a sum has the unknown variant {}", self.tag))
    }

    pub fn read<T: Data>(&mut self) -> Result<T> {
        T::from_value(self.context, self.values.next().ok_or_else(mismatch::<T>)?)
    }
}

macro_rules! scalars {
    ($($scalar:ty),*) => {$(
        impl Named for $scalar {}

        impl Data for $scalar {
            #[inline]
            fn into_value(self) -> Value<'static> {
                Value::Scalar(Scalar::new(self))
            }

            #[inline]
            fn from_value(_: &Context, value: Value<'static>) -> Result<Self> {
                match value {
                    Value::Scalar(scalar) if scalar.ty() == Self::TYPE => Ok(Self::from_word(scalar.word())),
                    _ => Err(mismatch::<Self>()),
                }
            }

            fn borrow_array<'a>(shape: &[usize], elements: &'a [Self]) -> Result<Value<'a>> {
                HostArray::from_slice(shape, elements).map(Value::Host)
            }

            fn take_array(shape: &[usize], elements: Vec<Self>) -> Result<Value<'static>> {
                HostArray::from_vec(shape, elements).map(Value::Host)
            }
        }
    )*};
}

scalars!(i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64, bool);

impl Named for () {}

impl Data for () {
    fn into_value(self) -> Value<'static> {
        Value::Parts(Vec::new())
    }

    fn from_value(_: &Context, _: Value<'static>) -> Result<Self> {
        Ok(())
    }
}

/// Calls `$implement!` with the type parameters of each tuple from 2 to 32 items: an item's type and its argument's.
macro_rules! for_each_tuple {
    ($implement:ident) => {
        for_each_tuple!($implement; T0 A0, T1 A1, T2 A2, T3 A3, T4 A4, T5 A5, T6 A6, T7 A7, T8 A8, T9 A9, T10 A10,
            T11 A11, T12 A12, T13 A13, T14 A14, T15 A15, T16 A16, T17 A17, T18 A18, T19 A19, T20 A20, T21 A21,
            T22 A22, T23 A23, T24 A24, T25 A25, T26 A26, T27 A27, T28 A28, T29 A29, T30 A30, T31 A31);
    };
    ($implement:ident; $item:ident $arg:ident) => {};
    ($implement:ident; $item:ident $arg:ident, $($items:ident $args:ident),+) => {
        $implement!($item $arg, $($items $args),+);
        for_each_tuple!($implement; $($items $args),+);
    };
}

pub(super) use for_each_tuple;

macro_rules! tuple {
    ($($item:ident $_arg:ident),+) => {
        impl<$($item: Data),+> Data for ($($item,)+) {
            #[allow(non_snake_case)]
            fn into_value(self) -> Value<'static> {
                let ($($item,)+) = self;
                Value::Parts(vec![$($item.into_value()),+])
            }

            fn from_value(context: &Context, value: Value<'static>) -> Result<Self> {
                let mut parts = Parts::of(context, value)?;
                Ok(($(parts.read::<$item>()?,)+))
            }
        }
    };
}

for_each_tuple!(tuple);
