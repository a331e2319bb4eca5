//! The interface to a library's shim, which `c/api.h` declares for C.

use std::ffi::{CStr, c_char, c_int, c_void};

/// An object that only C can look into.
pub type Pointer = *mut c_void;

/// One argument or result of a C function: a scalar in the low bytes, or an address.
pub type Slot = u64;

/// Calls one function of the C API. The slots hold what it returns or writes, then what it takes.
pub type Thunk = unsafe extern "C" fn(context: Pointer, slots: *mut Slot, data: Pointer) -> c_int;

/// A thunk with the data that tells it what to call. Those of a shim need none.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Function {
    pub thunk: Thunk,
    pub data: Pointer,
}

impl Function {
    /// Gives 0 unless it failed.
    ///
    /// # Safety
    /// `context` is a live C context of its library that no other thread is using, and `slots` are what it takes.
    #[inline]
    pub unsafe fn call(self, context: Pointer, slots: *mut Slot) -> c_int {
        // SAFETY: as the caller promises.
        unsafe { (self.thunk)(context, slots, self.data) }
    }
}

type IntSetter = Option<unsafe extern "C" fn(config: Pointer, value: c_int)>;
type TextSetter = Option<unsafe extern "C" fn(config: Pointer, value: *const c_char)>;
type Action = unsafe extern "C" fn(subject: Pointer);

/// What it takes to exchange arrays with other libraries on a CUDA device. `c/api.h` says what each does.
#[repr(C)]
#[derive(Debug)]
#[allow(missing_docs)]
pub struct CudaApi {
    pub ordinal: unsafe extern "C" fn(context: Pointer) -> c_int,
    pub unshare: unsafe extern "C" fn(context: Pointer, array: Pointer) -> c_int,
    pub locate: unsafe extern "C" fn(context: Pointer, array: Pointer, is_lent: bool) -> u64,
}

/// The functions of one library. `c/api.h` says what each does.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Api {
    pub program: Pointer,
    pub config_new: unsafe extern "C" fn(program: Pointer) -> Pointer,
    pub config_free: Action,
    pub set_debugging: IntSetter,
    pub set_profiling: IntSetter,
    pub set_logging: IntSetter,
    pub set_threads: IntSetter,
    pub set_unified_memory: IntSetter,
    pub set_cache_file: TextSetter,
    pub set_device: TextSetter,
    pub set_platform: TextSetter,
    pub add_build_option: TextSetter,
    pub set_tuning_param: Option<unsafe extern "C" fn(config: Pointer, name: *const c_char, value: usize) -> c_int>,
    pub context_new: unsafe extern "C" fn(program: Pointer, config: Pointer, problem: *mut *const c_char) -> Pointer,
    pub context_is_whole: unsafe extern "C" fn(context: Pointer) -> c_int,
    pub context_free: Action,
    pub sync: unsafe extern "C" fn(context: Pointer) -> c_int,
    pub take_error: unsafe extern "C" fn(context: Pointer) -> *mut c_char,
    pub clear_caches: unsafe extern "C" fn(context: Pointer) -> c_int,
    pub report: Option<unsafe extern "C" fn(context: Pointer) -> *mut c_char>,
    pub pause_profiling: Option<Action>,
    pub resume_profiling: Option<Action>,
    pub set_log_file: Option<unsafe extern "C" fn(context: Pointer, file: Pointer)>,
    pub device_detach: Option<unsafe extern "C" fn() -> Pointer>,
    pub device_attach: Option<Action>,
    pub lend: Option<unsafe extern "C" fn(array: Pointer, count: *mut c_int, bytes: i64)>,
    pub recover: Option<Action>,
    pub trim_cache: Option<Action>,
    pub forfeit: Option<unsafe extern "C" fn(context: Pointer, object: Pointer)>,
    /// A GPU library's code is never closed.
    pub cuda: Option<&'static CudaApi>,
    pub survives_fork: c_int,
    pub functions: *const Thunk,
    pub function_count: usize,
}

impl Api {
    /// The functions of a shim.
    ///
    /// # Safety
    /// It is a shim's own table.
    pub unsafe fn table(&self) -> Vec<Function> {
        // SAFETY: that holds `function_count` functions.
        let thunks = unsafe { std::slice::from_raw_parts(self.functions, self.function_count) };
        thunks.iter().map(|&thunk| Function { thunk, data: std::ptr::null_mut() }).collect()
    }
}

unsafe extern "C" {
    pub(crate) fn free(memory: Pointer);
    pub(crate) fn fopen(path: *const c_char, mode: *const c_char) -> Pointer;
    pub(crate) fn fflush(file: Pointer) -> c_int;
    pub(crate) fn fclose(file: Pointer) -> c_int;
}

pub(crate) fn slot_of<T>(pointer: *const T) -> Slot {
    pointer.expose_provenance() as Slot
}

pub(crate) fn pointer_in<T>(slot: Slot) -> *mut T {
    std::ptr::with_exposed_provenance_mut(slot as usize)
}

/// Copies and frees a string from C.
///
/// # Safety
/// `text` is null, or a string from `malloc` that the caller owns.
pub(crate) unsafe fn take_string(text: *mut c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe {
        let copy = CStr::from_ptr(text).to_string_lossy().trim_end().to_owned();
        free(text.cast());
        copy
    })
}
