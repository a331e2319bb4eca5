//! Giving memory to V8 itself, through the C++ API that Node exports.
//!
//! Node-API frees an external buffer only between turns of the event loop, and won't let it move to a worker. Nor can
//! we free one when a weak reference says that its `ArrayBuffer` has gone: `transfer()` or a byte stream may have
//! moved the memory to another. Only V8 knows when the last of them goes, and this way it tells us at once.
//!
//! The functions are looked up by their mangled names, which spell out their parameters and that the standard library
//! is GNU's. Any other host lacks them, and makes do with Node-API.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ops::RangeInclusive;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};

use bindgen_fut_runtime::UniqueMemory;
use napi_sys as sys;

use super::{Env, Js, output, pressure};
use crate::failure::catch_panic;

/// The releases of Node in which we know that a `napi_value` is a `v8::Local`, and what these functions return.
const KNOWN_RELEASES: RangeInclusive<u32> = 20..=26;

/// If this is set in the environment, we keep to Node-API.
const OPT_OUT: &str = "BINDGEN_FUT_NODE_API_ONLY";

/// V8 starts a full collection for every 64 MiB of buffers that it counts, where a minor one of ours would find most.
/// So it counts only those beyond this much, which also bounds what a worker that is sent them can be unaware of.
const MOST_UNCOUNTED: usize = 256 << 20;

/// The bytes in live buffers that V8 doesn't count.
static UNCOUNTED: AtomicUsize = AtomicUsize::new(0);

type Pointer = *mut c_void;
type Deleter = unsafe extern "C" fn(data: Pointer, len: usize, owner: Pointer);

/// A `std::unique_ptr`. C++ returns one through a hidden pointer, as C does only for a struct of this size.
#[repr(C)]
struct UniquePtr {
    pointee: Pointer,
    _unwritten: [MaybeUninit<usize>; 2],
}

/// A `std::shared_ptr`. C++ passes one by address, and the caller destroys it.
#[repr(C)]
struct SharedPtr {
    pointee: Pointer,
    control: *const Control,
}

/// The block that `std::shared_ptr`s share. Inlined code in every C++ program fixes the first three fields.
#[repr(C)]
struct Control {
    methods: &'static Methods,
    strong: AtomicI32,
    weak: AtomicI32,
    store: Pointer,
    memory: Option<Memory>,
    v8: &'static V8,
}

/// The virtual functions of a [`Control`]. Only its own `destroy` would call the destructors.
#[repr(C)]
struct Methods {
    destructors: [usize; 2],
    dispose: unsafe extern "C" fn(*mut Control),
    destroy: unsafe extern "C" fn(*mut Control),
    get_deleter: extern "C" fn(*mut Control, Pointer) -> Pointer,
}

static METHODS: Methods = Methods { destructors: [0; 2], dispose, destroy, get_deleter };

unsafe extern "C" fn dispose(control: *mut Control) {
    // SAFETY: the last strong pointer calls this once, on any thread, and the store came from C++'s `new`.
    unsafe {
        let Control { store, v8, .. } = *control;
        (v8.destruct_store)(store);
        (v8.delete)(store);
        _ = catch_panic(|| {
            (*control).memory = None;
            Ok(())
        });
    }
}

unsafe extern "C" fn destroy(control: *mut Control) {
    // SAFETY: the last pointer of any kind calls this once, and the block is a box.
    drop(unsafe { Box::from_raw(control) });
}

extern "C" fn get_deleter(_: *mut Control, _: Pointer) -> Pointer {
    null_mut()
}

/// The deleter of a store whose memory V8 should count. [`dispose`] frees that memory.
extern "C" fn leave_alone(_: Pointer, _: usize, _: Pointer) {}

/// The memory of a store, with its part of [`UNCOUNTED`].
struct Memory {
    elements: UniqueMemory,
    uncounted: usize,
}

impl Memory {
    fn new(mut elements: UniqueMemory) -> Self {
        let len = elements.bytes_mut().len();
        let add = |sum: usize| Some(sum + len).filter(|&sum| sum <= MOST_UNCOUNTED);
        let fits = UNCOUNTED.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok();
        Self { elements, uncounted: if fits { len } else { 0 } }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        UNCOUNTED.fetch_sub(self.uncounted, Ordering::Relaxed);
    }
}

/// The functions of V8 that we use.
pub(crate) struct V8 {
    current_isolate: unsafe extern "C" fn() -> Pointer,
    new_store: unsafe extern "C" fn(data: Pointer, len: usize, deleter: Deleter, owner: Pointer) -> UniquePtr,
    new_buffer: unsafe extern "C" fn(isolate: Pointer, store: *mut SharedPtr) -> sys::napi_value,
    /// The deleter of a store whose memory V8 neither frees nor counts.
    empty_deleter: Deleter,
    destruct_store: unsafe extern "C" fn(store: Pointer),
    delete: unsafe extern "C" fn(memory: Pointer),
}

/// # Safety
/// `F` is a pointer to a function with the signature that `name` has.
unsafe fn function<F>(name: &CStr) -> Option<F> {
    // SAFETY: the name is a C string, and the caller knows the type of what it names.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

impl V8 {
    fn find(env: Env<'_>) -> Option<Self> {
        // SAFETY: the environment is current, and the version is static.
        let release = unsafe { (*output(|out| sys::napi_get_node_version(env.raw, out)).ok()?).major };
        let is_known_abi = cfg!(all(target_os = "linux", target_arch = "x86_64"));
        if !is_known_abi || !KNOWN_RELEASES.contains(&release) || std::env::var_os(OPT_OUT).is_some() {
            return None;
        }
        // SAFETY: each field's type is how this ABI calls the function that `v8-array-buffer.h`, `v8-isolate.h` or
        // `<new>` declares under that name.
        unsafe {
            Some(Self {
                current_isolate: function(c"_ZN2v87Isolate10GetCurrentEv")?,
                new_store: function(c"_ZN2v811ArrayBuffer15NewBackingStoreEPvmPFvS1_mS1_ES1_")?,
                new_buffer: function(c"_ZN2v811ArrayBuffer3NewEPNS_7IsolateESt10shared_ptrINS_12BackingStoreEE")?,
                empty_deleter: function(c"_ZN2v812BackingStore12EmptyDeleterEPvmS1_")?,
                destruct_store: function(c"_ZN2v812BackingStoreD1Ev")?,
                delete: function(c"_ZdlPv")?,
            })
        }
    }

    /// An ordinary `ArrayBuffer`, whose memory is dropped when V8 has no more use for it.
    pub(crate) fn array_buffer<'s>(&'static self, env: Env<'s>, elements: UniqueMemory) -> Js<'s> {
        let mut memory = Memory::new(elements);
        let bytes = std::ptr::from_mut(memory.elements.bytes_mut());
        let deleter = if memory.uncounted > 0 { self.empty_deleter } else { leave_alone };
        pressure::count_handover(bytes.len());
        // SAFETY: the bytes stay where they are until the store has gone, and any thread may drop them. The isolate is
        // current, with a handle scope. If V8 copied our pointer instead of moving it, ours is not the last.
        unsafe {
            let store = (self.new_store)(bytes.cast(), bytes.len(), deleter, null_mut()).pointee;
            let (strong, weak) = (AtomicI32::new(1), AtomicI32::new(1));
            let control = Control { methods: &METHODS, strong, weak, store, memory: Some(memory), v8: self };
            let mut shared = SharedPtr { pointee: store, control: Box::into_raw(Box::new(control)) };
            let raw = (self.new_buffer)((self.current_isolate)(), &mut shared);
            if let Some(control) = shared.control.as_ref() {
                control.strong.fetch_sub(1, Ordering::AcqRel);
            }
            Js { env, raw }
        }
    }
}

impl Env<'_> {
    /// V8's own functions, if this is a Node that we know.
    pub(crate) fn v8(self) -> Option<&'static V8> {
        static FOUND: OnceLock<Option<V8>> = OnceLock::new();
        FOUND.get_or_init(|| V8::find(self)).as_ref()
    }
}
