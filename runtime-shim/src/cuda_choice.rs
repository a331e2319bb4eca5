//! Refusing a choice of CUDA device that none fits, for which upstream's libraries silently take another.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::mem::transmute;

use crate::cuda_driver::find;
use crate::ffi::Pointer;
use crate::{Error, Result};

type Init = unsafe extern "C" fn(flags: c_uint) -> c_uint;
type GetCount = unsafe extern "C" fn(count: *mut c_int) -> c_uint;
type Get = unsafe extern "C" fn(device: *mut c_int, ordinal: c_int) -> c_uint;
type GetName = unsafe extern "C" fn(name: *mut c_char, room: c_int, device: c_int) -> c_uint;

/// With no device at all, it leaves the error to the library, which has advice for that.
pub(crate) fn check(choice: &str) -> Result<()> {
    match device_names().unwrap_or_default() {
        names if names.is_empty() || fits(choice, &names) => Ok(()),
        names => Err(Error::Context(format!(
            "can't make a context: no CUDA device fits the choice {choice:?}; there are:\n  {}",
            names.join("\n  ")
        ))),
    }
}

/// A choice is text in a name, perhaps after `#` and how many such devices to pass over.
fn fits(choice: &str, names: &[String]) -> bool {
    let (number, text) = choice.strip_prefix('#').map_or(("", choice), |rest| {
        let (number, text) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        (number, text.trim_start())
    });
    let skipped = if number.is_empty() { 0 } else { number.parse().unwrap_or(usize::MAX) };
    names.iter().filter(|name| name.contains(text)).count() > skipped
}

fn device_names() -> Option<Vec<String>> {
    // SAFETY: these are the functions' types in `cuda.h`.
    let (init, get_count, get, get_name) = unsafe {
        (
            transmute::<Pointer, Init>(find(c"cuInit")?),
            transmute::<Pointer, GetCount>(find(c"cuDeviceGetCount")?),
            transmute::<Pointer, Get>(find(c"cuDeviceGet")?),
            transmute::<Pointer, GetName>(find(c"cuDeviceGetName")?),
        )
    };
    let name_of = |ordinal| {
        let (mut device, mut name) = (0, [0u8; 256]);
        // SAFETY: both places are live, and the name has room for more than it is said to.
        let is_there =
            unsafe { get(&mut device, ordinal) == 0 && get_name(name.as_mut_ptr().cast(), 255, device) == 0 };
        Some(CStr::from_bytes_until_nul(&name).ok().filter(|_| is_there)?.to_string_lossy().into_owned())
    };
    let mut count = 0;
    // SAFETY: the driver may be initialised more than once, and the place is live.
    let has_started = unsafe { init(0) == 0 && get_count(&mut count) == 0 };
    has_started.then(|| (0..count).filter_map(name_of).collect())
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_choice_fits_by_text_and_number() {
        let names = ["NVIDIA A100", "NVIDIA H100", "NVIDIA H100"].map(String::from);
        for choice in ["", "H100", "#2", "#1 H100", "#0A100", "#"] {
            assert!(fits(choice, &names), "{choice}");
        }
        for choice in ["h100", "#3", "#2 H100", "#1 A100", "#99999999999999999999"] {
            assert!(!fits(choice, &names), "{choice}");
        }
    }
}
