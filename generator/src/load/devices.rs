//! What `c/device.h` does for a library with a shim, for one that has none.

use std::ffi::{CStr, c_int, c_uint};
use std::ptr::null_mut;
use std::sync::OnceLock;

use bindgen_fut_runtime::ffi::Pointer;

use super::shared_library::SharedLibrary;
use crate::Backend;

/// Upstream's GPU back ends exit the process if they find no device, so this asks the library's own driver first.
/// One from our compiler links to none, and reports a missing device itself.
pub(super) fn missing_device(code: &SharedLibrary, backend: Backend) -> Option<&'static CStr> {
    type Count = unsafe extern "C" fn(*mut c_int) -> c_int;
    type Platforms = unsafe extern "C" fn(c_uint, Pointer, *mut c_int) -> c_int;
    let mut count = 0;
    // SAFETY: these are the functions' types in the drivers' headers, but for the sign of a count.
    let (status, advice) = unsafe {
        match backend {
            Backend::C | Backend::Multicore | Backend::Ispc => return None,
            Backend::OpenCl => (
                code.get::<Platforms>("clGetPlatformIDs").map(|list| list(0, null_mut(), &mut count)),
                c"there is no OpenCL platform; install your GPU's OpenCL driver, or PoCL to run on the CPU",
            ),
            Backend::Cuda => (
                (code
                    .get::<unsafe extern "C" fn(c_uint) -> c_int>("cuInit")
                    .zip(code.get::<Count>("cuDeviceGetCount")))
                .map(|(start, devices)| if start(0) == 0 { devices(&mut count) } else { 1 }),
                c"there is no CUDA device; install NVIDIA's driver and check that nvidia-smi lists a GPU",
            ),
            Backend::Hip => (
                code.get::<Count>("hipGetDeviceCount").map(|devices| devices(&mut count)),
                c"there is no HIP device; install the ROCm driver and check that rocminfo lists a GPU",
            ),
        }
    };
    (status? != 0 || count == 0).then_some(advice)
}

type Pop = unsafe extern "C" fn(*mut Pointer) -> c_int;
type Push = unsafe extern "C" fn(Pointer) -> c_int;

/// A process has one CUDA driver, and it is never closed.
static CUDA_STACK: OnceLock<(Pop, Push)> = OnceLock::new();

/// The functions that pop this thread's CUDA context and push one, if the library has that driver.
pub(super) fn cuda_stack(
    code: &SharedLibrary,
) -> Option<(unsafe extern "C" fn() -> Pointer, unsafe extern "C" fn(Pointer))> {
    // SAFETY: these are the functions' types in the driver's header.
    let found = unsafe { (code.get::<Pop>("cuCtxPopCurrent_v2")?, code.get::<Push>("cuCtxPushCurrent_v2")?) };
    CUDA_STACK.get_or_init(|| found);
    Some((detach, attach))
}

unsafe extern "C" fn detach() -> Pointer {
    let mut device = null_mut();
    // SAFETY: it only writes there.
    unsafe { (CUDA_STACK.wait().0)(&mut device) };
    device
}

unsafe extern "C" fn attach(device: Pointer) {
    // SAFETY: the runtime passes what `detach` gave it.
    unsafe { (CUDA_STACK.wait().1)(device) };
}
