//! Calling an entry of scalars straight from the typed arguments.

use super::data::for_each_tuple;
use crate::description::FunctionId;
use crate::ffi::Slot;
use crate::{Context, Element, Result};

/// The result of an entry whose outputs are all scalars.
pub trait Outputs {
    /// Reads it from the first slots.
    fn read(slots: &[Slot]) -> Self;
}

/// Loads just the bytes that C wrote. A wider load would stall on the store, for a quarter of the call's time.
#[inline]
fn read<T: Element>(slot: &Slot) -> T {
    let slot = std::ptr::from_ref(slot);
    // SAFETY: the slot is initialised, and is large and aligned enough for each of these.
    T::from_word(unsafe {
        match size_of::<T>() {
            1 => slot.cast::<u8>().read_volatile().into(),
            2 => slot.cast::<u16>().read_volatile().into(),
            4 => slot.cast::<u32>().read_volatile().into(),
            _ => *slot,
        }
    })
}

impl Outputs for () {
    #[inline]
    fn read(_: &[Slot]) -> Self {}
}

impl<T: Element> Outputs for T {
    #[inline]
    fn read(slots: &[Slot]) -> Self {
        read(&slots[0])
    }
}

macro_rules! tuple {
    ($($item:ident $_arg:ident),+) => {
        impl<$($item: Element),+> Outputs for ($($item,)+) {
            #[inline]
            fn read(slots: &[Slot]) -> Self {
                let mut slots = slots.iter();
                ($(slots.next().map_or_else($item::default, read),)+)
            }
        }
    };
}

for_each_tuple!(tuple);

/// The slot of an argument.
#[doc(hidden)]
#[inline]
pub fn slot(scalar: impl Element) -> Slot {
    scalar.to_word()
}

/// Calls an entry that takes and gives only scalars.
///
/// # Safety
/// As for [`Context::call_scalars`].
#[doc(hidden)]
#[inline]
pub unsafe fn call_scalars<T: Outputs, const N: usize>(
    context: &Context,
    function: FunctionId,
    mut slots: [Slot; N],
) -> Result<T> {
    // SAFETY: as the caller promises.
    unsafe { context.call_scalars(function, &mut slots)? };
    Ok(T::read(&slots))
}
