//! The functions that XLA calls. They run on its threads, and never touch Python.

use std::ffi::{CString, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use bindgen_fut_runtime::{Error, Place, RawArray, Result, ScalarType};
use smallvec::SmallVec;

use super::Callee;
use super::abi::{self, Api, Buffers, CallFrame, Function, Header, Pointer, Query, Status, TypeInfo};

/// XLA writes here the number that it gives the type of our state, which is an `Arc<Callee>`.
pub(super) static STATE_TYPE: AtomicI64 = AtomicI64::new(0);
pub(super) static STATE_INFO: TypeInfo = TypeInfo { header: Header::of::<TypeInfo>(), delete: drop_state };

unsafe extern "C" fn drop_state(state: Pointer) {
    // SAFETY: `instantiate` gave XLA this reference, which it deletes once.
    drop(unsafe { Arc::from_raw(state.cast::<Callee>()) });
}

/// The way to set a state has changed between minor versions, and all else that we use has not.
fn takes_state(api: &Api) -> bool {
    api.version.minor == abi::MINOR_VERSION && STATE_TYPE.load(Ordering::Relaxed) != 0
}

/// Runs once for each call in an executable, and has that keep its callee alive.
pub(super) unsafe extern "C" fn instantiate(frame: *mut CallFrame) -> Status {
    let keep = |frame: &CallFrame, api: &Api, callee: &Arc<Callee>| {
        let state = Arc::into_raw(Arc::clone(callee)).cast_mut().cast();
        if !takes_state(api) {
            // Nothing will say when the executable goes, so the callee stays for good.
            return Ok(null_mut());
        }
        let (header, state_type) = (Header::of::<abi::SetState>(), STATE_TYPE.as_ptr());
        let mut request = abi::SetState { header, context: frame.context, stage: abi::INSTANTIATE, state_type, state };
        // SAFETY: the request is in this version's layout, and the state is of the registered type.
        Ok(unsafe { (api.set_state)(&mut request) })
    };
    // SAFETY: XLA passes a call frame.
    unsafe { answer(&*frame, true, keep) }
}

pub(super) unsafe extern "C" fn execute_on_host(frame: *mut CallFrame) -> Status {
    // SAFETY: XLA passes a call frame, and this is registered for the host's buffers.
    unsafe { answer(&*frame, false, |frame, _, callee| execute(frame, callee, Place::Host)) }
}

pub(super) unsafe extern "C" fn execute_on_cuda(frame: *mut CallFrame) -> Status {
    // SAFETY: XLA passes a call frame, and has made the device's primary context current.
    unsafe {
        answer(&*frame, false, |frame, api, callee| {
            let stream = ask(frame, api.get_stream, null_mut());
            match stream.and_then(|stream| Ok(Place::Cuda { stream, device: ask(frame, api.get_device, 0)? })) {
                Ok(place) => execute(frame, callee, place),
                Err(status) => Ok(status),
            }
        })
    }
}

/// # Safety
/// The frame is of a call that is running, and `function` is one of its API.
unsafe fn ask<T>(frame: &CallFrame, function: Function<Query<T>>, blank: T) -> Result<T, Status> {
    let mut query = Query { header: Header::of::<Query<T>>(), context: frame.context, answer: blank };
    // SAFETY: as the caller promises.
    let status = unsafe { function(&mut query) };
    if status.is_null() { Ok(query.answer) } else { Err(status) }
}

/// Describes the handler if that is what XLA asks for. Otherwise it does the work, and turns a failure into XLA's.
///
/// # Safety
/// The frame is XLA's.
unsafe fn answer(
    frame: &CallFrame,
    sets_state: bool,
    work: impl FnOnce(&CallFrame, &Api, &Arc<Callee>) -> Result<Status>,
) -> Status {
    // SAFETY: a frame has its API, and an extension that says it holds metadata has that for us to fill.
    let api = unsafe {
        let (api, extension) = (&*frame.api, frame.header.extension);
        if !extension.is_null() && (*extension).kind == abi::METADATA_EXTENSION {
            let (metadata, header) = ((*extension).metadata, Header::of::<abi::Version>());
            // XLA refuses a version that is much older than its own, though a later minor one only adds to this.
            let minor = if api.version.major == abi::MAJOR_VERSION { api.version.minor } else { abi::MINOR_VERSION };
            ((*metadata).version, (*metadata).traits) = (abi::Version { header, major: abi::MAJOR_VERSION, minor }, 0);
            if takes_state(api) {
                (*metadata).state_type = if sets_state { STATE_TYPE.load(Ordering::Relaxed) } else { 0 };
            }
            return null_mut();
        }
        api
    };
    // SAFETY: as the caller promises.
    let Some(callee) = unsafe { key_in(frame) }.and_then(Callee::find) else {
        return new_error(api, abi::FAILED_PRECONDITION, "the Futhark operator of this call is not in this process");
    };
    let (code, cause) = match catch_unwind(AssertUnwindSafe(|| work(frame, api, &callee))) {
        Ok(Ok(status)) => return status,
        Ok(Err(error @ Error::Argument(_))) => (abi::INVALID_ARGUMENT, error.to_string()),
        Ok(Err(error @ Error::Context(_))) => (abi::FAILED_PRECONDITION, error.to_string()),
        Ok(Err(error)) => (abi::UNKNOWN, error.to_string()),
        Err(_) => (abi::UNKNOWN, "bindgen-fut has a fault of its own".to_owned()),
    };
    new_error(api, code, &format!("`{}` failed: {cause}", callee.name()))
}

fn new_error(api: &Api, code: c_int, message: &str) -> Status {
    let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
    let mut request = abi::NewError { header: Header::of::<abi::NewError>(), message: message.as_ptr(), code };
    // SAFETY: the message is a C string, which XLA copies.
    unsafe { (api.new_error)(&mut request) }
}

/// A call's one attribute, which names its callee.
///
/// # Safety
/// The frame is XLA's.
unsafe fn key_in(frame: &CallFrame) -> Option<i64> {
    let attributes = &frame.attributes;
    // SAFETY: there are `count` attributes, and each is of the kind and the type that it says.
    unsafe {
        let key = (attributes.count == 1 && *attributes.kinds == abi::SCALAR_ATTRIBUTE).then(|| &**attributes.items)?;
        (abi::scalar_type(key.element) == Some(ScalarType::I64)).then(|| key.value.read_unaligned())
    }
}

/// # Safety
/// The frame is of a call that is running, with its buffers in `place`.
unsafe fn execute(frame: &CallFrame, callee: &Callee, place: Place) -> Result<Status> {
    // SAFETY: as the caller promises. The call has no aliases, so XLA gives its results memory of their own.
    unsafe {
        let (inputs, outputs) = (leaves(&frame.arguments)?, leaves(&frame.results)?);
        callee.context.call_on_leaves(callee.entry, place, &inputs, &outputs).map(|()| null_mut())
    }
}

/// # Safety
/// They are those of a call that is running.
unsafe fn leaves(buffers: &Buffers) -> Result<SmallVec<[RawArray<'_>; 8]>> {
    // SAFETY: there are `count` items, each of its kind, and a buffer has `rank` sizes that are not negative.
    let leaf = |at| unsafe {
        let buffer = (*buffers.kinds.add(at) == abi::BUFFER).then(|| &**buffers.items.add(at))?;
        let shape = if buffer.rank == 0 { &[] } else { std::slice::from_raw_parts(buffer.shape, buffer.rank) };
        Some(RawArray {
            element: abi::scalar_type(buffer.element)?,
            shape,
            address: buffer.data.expose_provenance() as u64,
        })
    };
    let leaves = (0..buffers.count).map(leaf).collect::<Option<_>>();
    leaves.ok_or_else(|| Error::Argument("an array has a type that Futhark lacks".into()))
}
