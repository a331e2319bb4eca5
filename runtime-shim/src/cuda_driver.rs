//! What the runtime itself asks of NVIDIA's driver, which it finds when it first needs it.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::mem::transmute;
use std::sync::LazyLock;

use crate::ffi::Pointer;
use crate::{Error, Result};

const RTLD_NOW: c_int = 2;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> Pointer;
    fn dlsym(library: Pointer, name: *const c_char) -> Pointer;
}

/// One of the driver's functions.
pub(crate) fn find(name: &CStr) -> Option<Pointer> {
    // SAFETY: the name is a C string. The driver is never closed, as it has threads of its own.
    let driver = Some(unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW) }).filter(|it| !it.is_null())?;
    // SAFETY: the library is open, and the name is a C string.
    Some(unsafe { dlsym(driver, name.as_ptr()) }).filter(|it| !it.is_null())
}

type Synchronize = unsafe extern "C" fn(stream: Pointer) -> c_uint;
/// An address on the device is as wide as one on the host, so this is the type of a copy in any direction.
type CopyAsync = unsafe extern "C" fn(to: u64, from: u64, bytes: usize, stream: Pointer) -> c_uint;

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
    OnDevice,
}

static STREAM_FUNCTIONS: LazyLock<Option<(Synchronize, [CopyAsync; 3])>> = LazyLock::new(|| {
    // SAFETY: these are the functions' types in `cuda.h`.
    unsafe {
        let copy = |name| find(name).map(|function| transmute::<Pointer, CopyAsync>(function));
        let copies = [copy(c"cuMemcpyHtoDAsync_v2")?, copy(c"cuMemcpyDtoHAsync_v2")?, copy(c"cuMemcpyDtoDAsync_v2")?];
        Some((transmute::<Pointer, Synchronize>(find(c"cuStreamSynchronize")?), copies))
    }
});

fn stream_functions() -> Result<(Synchronize, [CopyAsync; 3])> {
    STREAM_FUNCTIONS
        .ok_or_else(|| Error::Context("the arrays are on a CUDA device, but its driver can't be opened".into()))
}

fn check(code: c_uint, doing: &str) -> Result<()> {
    if code == 0 { Ok(()) } else { Err(Error::Program(format!("CUDA failed to {doing} (error {code})"))) }
}

/// Waits for a stream.
///
/// # Safety
/// The stream is live, and its context is current.
pub(crate) unsafe fn finish(stream: Pointer) -> Result<()> {
    // SAFETY: as the caller promises.
    check(unsafe { stream_functions()?.0(stream) }, "finish the caller's stream")
}

/// Copies in a stream's order, and waits for that.
///
/// # Safety
/// As for [`finish`], and both addresses are of so many bytes, on the sides that `direction` says.
pub(crate) unsafe fn copy(stream: Pointer, direction: Direction, to: u64, from: u64, bytes: usize) -> Result<()> {
    if bytes == 0 {
        return Ok(());
    }
    // SAFETY: as the caller promises.
    unsafe {
        check(stream_functions()?.1[direction as usize](to, from, bytes, stream), "copy an array")?;
        finish(stream)
    }
}
