//! The ways to give an argument.

use std::marker::PhantomData;

use super::data::for_each_tuple;
use super::{Data, Named};
use crate::{Result, Value};

/// Anything that can be given for a parameter of type `T`.
///
/// That is a `T` or a reference to one. An array of rank 1 may also be a slice, an array or a `Vec`, and one of any
/// rank may be `(shape, &elements[..])`. An array of records may be its [`Columns`]. A tuple's items each go in by these
/// same rules.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be given for a Futhark parameter of type `{T}`",
    note = "an array of rank 2 or more can be given as `(shape, &elements[..])`"
)]
pub trait Arg<T> {
    #[doc(hidden)]
    fn into_arg<'a>(self) -> Result<Value<'a>>
    where
        Self: 'a;
}

/// An [`Arg`] for a parameter that the entry consumes: anything but a reference to a handle.
#[diagnostic::on_unimplemented(
    message = "`{Self}` can't be given for a Futhark parameter that consumes a `{T}`",
    note = "pass the handle itself, or a clone of it to keep the value"
)]
pub trait Consumable<T>: Arg<T> {}

/// A handle to an array of `RANK` dimensions.
pub trait ArrayOf<const RANK: usize>: Named {
    /// The type of its elements.
    type Element: Data;
}

impl<T: Named> Arg<T> for T {
    #[inline]
    fn into_arg<'a>(self) -> Result<Value<'a>> {
        Ok(self.into_value())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Named> Consumable<T> for T {}

impl<T: Data> Arg<T> for &T {
    fn into_arg<'a>(self) -> Result<Value<'a>>
    where
        Self: 'a,
    {
        Ok(self.clone().into_value())
    }
}

/// The columns of an array of records `A`, where they lie. It is an argument that takes no copy to make.
#[derive(Clone, Debug)]
pub struct Columns<'a, A>(Value<'a>, PhantomData<A>);

impl<'a, A> Columns<'a, A> {
    #[doc(hidden)]
    pub fn new(columns: Vec<Value<'a>>) -> Self {
        Self(Value::Parts(columns), PhantomData)
    }
}

impl<A: Named> Arg<A> for Columns<'_, A> {
    fn into_arg<'a>(self) -> Result<Value<'a>>
    where
        Self: 'a,
    {
        Ok(self.0)
    }
}

#[diagnostic::do_not_recommend]
impl<A: Named> Consumable<A> for Columns<'_, A> {}

macro_rules! host_arrays {
    ($([$($generics:tt)*] $rank:tt, $source:ty, |$it:ident| $value:expr;)*) => {$(
        impl<A: ArrayOf<$rank>, $($generics)*> Arg<A> for $source {
            fn into_arg<'a>(self) -> Result<Value<'a>>
            where
                Self: 'a,
            {
                let $it = self;
                $value
            }
        }

        #[diagnostic::do_not_recommend]
        impl<A: ArrayOf<$rank>, $($generics)*> Consumable<A> for $source {}
    )*};
}

host_arrays! {
    [] 1, &[A::Element], |it| Data::borrow_array(&[it.len()], it);
    [const N: usize] 1, &[A::Element; N], |it| Data::borrow_array(&[N], it);
    [] 1, &Vec<A::Element>, |it| Data::borrow_array(&[it.len()], it);
    [] 1, Vec<A::Element>, |it| Data::take_array(&[it.len()], it);
    [const RANK: usize] RANK, ([usize; RANK], &[A::Element]), |it| Data::borrow_array(&it.0, it.1);
}

macro_rules! tuple {
    ($($item:ident $arg:ident),+) => {
        impl<$($item, $arg: Arg<$item>),+> Arg<($($item,)+)> for ($($arg,)+) {
            #[allow(non_snake_case)]
            fn into_arg<'a>(self) -> Result<Value<'a>>
            where
                Self: 'a,
            {
                let ($($arg,)+) = self;
                Ok(Value::Parts(vec![$($arg.into_arg()?),+]))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($item, $arg: Consumable<$item>),+> Consumable<($($item,)+)> for ($($arg,)+) {}
    };
}

for_each_tuple!(tuple);
