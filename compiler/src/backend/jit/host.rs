//! The C runtime in this process, as `runtime/jit.c` offers it.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::backend::api::Meaning;

/// An object that only C can look into.
pub type Pointer = *mut c_void;

/// A scalar in the low bytes, or an address.
pub type Cell = u64;

type Action = unsafe extern "C" fn(subject: Pointer);
type Question<T> = unsafe extern "C" fn(context: Pointer) -> T;
type Setter<T> = unsafe extern "C" fn(config: Pointer, value: T);

/// The functions of configurations and contexts, which are the same for every program.
///
/// They are those of Futhark's C API, except that `config_new` takes [`Program::address`](super::Program::address).
/// `runtime/bindings.c` has the last three.
#[repr(C)]
#[allow(missing_docs)]
pub struct ContextFunctions {
    pub config_new: unsafe extern "C" fn(program: Pointer) -> Pointer,
    pub config_free: Action,
    pub set_debugging: Setter<c_int>,
    pub set_profiling: Setter<c_int>,
    pub set_logging: Setter<c_int>,
    pub set_threads: Setter<c_int>,
    pub set_cache_file: Setter<*const c_char>,
    pub set_tuning_param: unsafe extern "C" fn(config: Pointer, name: *const c_char, value: usize) -> c_int,
    pub context_new: unsafe extern "C" fn(config: Pointer) -> Pointer,
    pub context_free: Action,
    pub sync: Question<c_int>,
    pub take_error: Question<*mut c_char>,
    pub clear_caches: Question<c_int>,
    pub report: Question<*mut c_char>,
    pub pause_profiling: Action,
    pub resume_profiling: Action,
    pub set_log_file: Setter<Pointer>,
    pub lend: unsafe extern "C" fn(array: Pointer, count: *mut c_int, bytes: i64),
    pub recover: Action,
    pub forfeit: unsafe extern "C" fn(context: Pointer, object: Pointer),
}

/// Each is the runtime's function of this name with `fut_` before it, and takes the context first.
#[repr(C)]
pub struct ValueFunctions {
    pub fail_with: unsafe extern "C" fn(Pointer, *const u8, *const Cell) -> c_int,
    pub enter: unsafe extern "C" fn(Pointer, *const Entry, *mut Cell, *const Part, *const Part) -> c_int,
    pub free: unsafe extern "C" fn(Pointer, Pointer) -> c_int,
    pub shape: unsafe extern "C" fn(Pointer, Pointer) -> Pointer,
    pub new_array: unsafe extern "C" fn(Pointer, *const Type, Pointer, *const Cell, bool) -> Pointer,
    pub values: unsafe extern "C" fn(Pointer, Pointer, Pointer) -> c_int,
    pub values_raw: unsafe extern "C" fn(Pointer, Pointer) -> Pointer,
    pub index_scalar: unsafe extern "C" fn(Pointer, *mut Cell, Pointer, *const Cell) -> c_int,
    pub store: unsafe extern "C" fn(Pointer, Pointer, *mut Cell, *mut Cell) -> c_int,
    pub restore: unsafe extern "C" fn(Pointer, *const Type, Pointer) -> Pointer,
    pub variant: unsafe extern "C" fn(Pointer, Pointer) -> c_int,
    pub join: unsafe extern "C" fn(Pointer, *mut Cell, *const Type, c_int, c_int, *const Part) -> c_int,
    pub split: unsafe extern "C" fn(Pointer, Pointer, c_int, c_int, *const Part) -> c_int,
    pub index: unsafe extern "C" fn(Pointer, *mut Cell, *const Type, Pointer, c_int, *const Cell) -> c_int,
    pub set: unsafe extern "C" fn(Pointer, Pointer, Pointer, c_int, *const Cell) -> c_int,
    pub stack: unsafe extern "C" fn(Pointer, *mut Cell, *const Type, Pointer, c_int, *const Cell) -> c_int,
    pub counts: unsafe extern "C" fn(Pointer, *mut Cell, usize) -> c_int,
}

/// In bytes: of members of a context, of a configuration's tuning parameters, and of a block's elements.
#[repr(C)]
pub struct Offsets {
    pub config: i32,
    pub globals: i32,
    pub sharing_depth: i32,
    pub times_loops: i32,
    pub tuning: i32,
    pub tuning_size: i32,
    pub tuning_value: i32,
    pub block_header: i32,
}

#[repr(C)]
struct Builtin {
    name: *const c_char,
    address: *const u8,
}

#[repr(C)]
pub struct Host {
    pub of_contexts: ContextFunctions,
    pub of_values: ValueFunctions,
    pub offsets: Offsets,
    builtins: *const Builtin,
    builtin_count: usize,
}

/// These are the runtime's structs of the same names, with `fut_` before them.
#[repr(C)]
pub struct Program {
    pub tunable_count: c_int,
    pub global_cells: c_int,
    pub tunable_names: *const *const c_char,
    pub start: unsafe extern "C" fn(context: Pointer, program: *const Self) -> c_int,
    pub stop: unsafe extern "C" fn(context: Pointer, program: *const Self),
}

#[repr(C)]
pub struct Form {
    pub name: [u8; 5],
    pub size: c_int,
    pub rank: c_int,
    pub shared: c_int,
    pub meaning: Meaning,
    pub variants: u32,
}

#[repr(C)]
pub struct Type {
    pub is_scalar: bool,
    pub leaf_count: c_int,
    pub forms: *const Form,
}

#[repr(C)]
pub struct Part {
    pub ty: *const Type,
    pub at: *const c_void,
    pub is_consumed: bool,
}

#[repr(C)]
pub struct Entry {
    pub name: *const c_char,
    pub validate: *const u8,
    pub run: *const u8,
    pub fresh: *const c_char,
}

/// The first members of that struct.
#[repr(C)]
pub struct Replacement {
    pub validate: *const u8,
    pub run: *const u8,
}

unsafe extern "C" {
    static bindgen_fut_jit_host: Host;
    fn bindgen_fut_jit_adopt(replacement: *const Replacement) -> *const c_char;
}

/// Makes a shared object's routines ready to run, or says why they must not.
///
/// # Safety
/// It is the `struct fut_replacement` of an open object, which no other thread is adopting.
pub unsafe fn adopt(replacement: *const Replacement) -> Result<(), String> {
    // SAFETY: as the caller promises, and a refusal is a string literal.
    unsafe {
        bindgen_fut_jit_adopt(replacement)
            .as_ref()
            .map_or(Ok(()), |why| Err(CStr::from_ptr(why).to_string_lossy().into()))
    }
}

pub fn host() -> &'static Host {
    // SAFETY: it is a constant, and these structs are its layout.
    unsafe { &bindgen_fut_jit_host }
}

/// The address of a function in the table of those that compiled code may call.
pub fn builtin(name: &str) -> Option<*const u8> {
    // SAFETY: the table is a constant of this length.
    let table = unsafe { std::slice::from_raw_parts(host().builtins, host().builtin_count) };
    // SAFETY: each name is a string literal.
    table.iter().find(|it| unsafe { CStr::from_ptr(it.name) }.to_bytes() == name.as_bytes()).map(|it| it.address)
}
