//! A shared library that someone else has compiled. Only its public C API is used, by thunks made from its manifest.

use std::collections::HashMap;
use std::env::consts::DLL_EXTENSION;
use std::ffi::{OsString, c_char, c_int};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use bindgen_fut_compiler::jit::{Argument, Convention, Returned, Thunks};
use bindgen_fut_compiler::scalar::Scalar;
use bindgen_fut_runtime::ffi::{Api, Function, Pointer};
use bindgen_fut_runtime::{Library, ScalarType};
use sha2::{Digest, Sha256};

use super::shared_library::{SharedLibrary, must_stay};
use super::{Linked, devices, inspect, model_of};
use crate::c::verify_header;
use crate::model::{CFunction, CParam, Model, Returns};
use crate::{Backend, Error, Language, Result, Source, cache};

/// `Api::program` is the address of this.
struct Prebuilt {
    config_new: unsafe extern "C" fn() -> Pointer,
    context_new: unsafe extern "C" fn(config: Pointer) -> Pointer,
    backend: Backend,
    _thunks: Thunks,
    code: SharedLibrary,
}

fn usual_places(manifest: &Path) -> [PathBuf; 2] {
    let plain = manifest.with_extension(DLL_EXTENSION);
    [plain.with_file_name(OsString::from_iter(["lib".as_ref(), plain.file_name().unwrap_or_default()])), plain]
}

pub(super) fn beside(manifest: &Path) -> Option<PathBuf> {
    usual_places(manifest).into_iter().find(|path| path.is_file())
}

pub(super) fn missing(manifest: &Path) -> Error {
    let ([first, second], c) = (usual_places(manifest), manifest.with_extension("c"));
    Error::new(format!(
        "{} has no library beside it: there is no {}, {} or {}; name a shared library with `library`",
        manifest.display(),
        first.display(),
        second.display(),
        c.display()
    ))
}

pub(super) fn link(source: &Source, path: &Path, language: Language) -> Result<Linked> {
    let Model { mut description, functions: named, .. } = model_of(source, language)?;
    let header = source.path.with_extension("h");
    if header.is_file() {
        verify_header(source, &header, &named)?;
    }
    let bytes = fs::read(path).map_err(|cause| Error::io("read", path, &cause))?;
    description.fingerprint = cache::key([&*description.fingerprint, &format!("{:x}", Sha256::digest(&bytes))]);
    inspect::check(source, &named, path, &bytes)?;
    let code = open_copy(&bytes, path, must_stay(source.backend, source.manifest.link.as_ref()))?;
    let lacks = |name: &str| inspect::mismatch(source, path, &format!("has no `{name}`"));

    let (mut conventions, mut numbers) = (Vec::new(), HashMap::new());
    let mut number_of = |function| {
        *numbers.entry(convention(function)).or_insert_with_key(|it| {
            conventions.push(it.clone());
            conventions.len() - 1
        })
    };
    let thunk_numbers: Vec<usize> = named.iter().map(&mut number_of).collect();
    let thunks = Thunks::new(&conventions).map_err(Error::new)?;
    let function = |(function, number): (&CFunction<'_>, usize)| {
        // SAFETY: only the thunk calls this address, and the code is kept with it.
        let data = unsafe { code.get::<Pointer>(function.name) }.ok_or_else(|| lacks(function.name))?;
        Ok(Function { thunk: thunks.get(number), data })
    };
    let functions = named.iter().zip(thunk_numbers).map(function).collect::<Result<_>>()?;

    let tuning_params = code.tuning_params("");
    let (api, prebuilt) = api(code, thunks, source.backend).map_err(lacks)?;
    let build = description.fingerprint.clone();
    // SAFETY: this is what a shim does for a library of an unknown version. The user vouches for the pair of files.
    Ok(Linked::compiled(unsafe { Library::loaded(description, &api, functions, prebuilt) }, tuning_params, build))
}

/// The file itself may be rebuilt in place while we run it, and opening its path again would give the old code.
fn open_copy(bytes: &[u8], path: &Path, stays: bool) -> Result<SharedLibrary> {
    // Beside it, the copy finds what it needs by a path from its own folder. A temporary folder may also forbid code.
    let beside = std::path::absolute(path).ok().and_then(|path| tempfile::NamedTempFile::new_in(path.parent()?).ok());
    let copy = beside.map_or_else(tempfile::NamedTempFile::new, Ok).and_then(|mut it| it.write_all(bytes).map(|()| it));
    let copy = copy.map_err(|cause| Error::io("make a copy of", path, &cause))?;
    // SAFETY: the user has said that it is the manifest's library.
    unsafe { SharedLibrary::open(copy.path(), stays) }.map_err(|cause| {
        let cause = cause.replace(&format!("{}: ", copy.path().display()), "");
        Error::new(format!("can't load {}: {cause}", path.display()))
    })
}

/// The same calls as `c/call.rs` writes in a shim.
fn convention(function: &CFunction<'_>) -> Convention {
    let scalar = |param: CParam<'_>| match param.scalar {
        None => Scalar::U64,
        Some(ScalarType::F16) => Scalar::U16,
        Some(other) => Scalar::from_name(other.name()).expect("they have the same names"),
    };
    let arguments = |first: usize| {
        let argument = |(param, slot): (&CParam<'_>, usize)| match param.is_output {
            true => Argument::Address(slot),
            false => Argument::Value(slot, scalar(*param)),
        };
        function.params.iter().zip(first..).map(argument).collect()
    };
    let (returned, arguments) = match function.returns {
        Returns::Status => (Returned::Status, arguments(0)),
        Returns::Stored => {
            let arguments = [Argument::Value(1, Scalar::U64), Argument::AddressUnlessNull(2), Argument::Address(0)];
            (Returned::Status, arguments.into())
        }
        Returns::Object(_) => (Returned::Object, arguments(1)),
        Returns::Value(value) => (Returned::Value(scalar(value)), arguments(1)),
    };
    Convention { arguments, returned }
}

/// Fails with the name of a function that every library has, and this one lacks.
fn api(code: SharedLibrary, thunks: Thunks, backend: Backend) -> Result<(Api, Arc<Prebuilt>), &'static str> {
    macro_rules! optional {
        ($code:expr, $name:literal) => {
            // SAFETY: each member's type is that of the C API's function, and the library keeps the code with them.
            unsafe { $code.get(concat!("futhark_context_", $name)) }
        };
    }
    macro_rules! required {
        ($code:expr, $name:literal) => {
            optional!($code, $name).ok_or(concat!("futhark_context_", $name))?
        };
    }
    let (config_new, context_new) = (required!(code, "config_new"), required!(code, "new"));
    let prebuilt = Arc::new(Prebuilt { config_new, context_new, backend, _thunks: thunks, code });
    let code = &prebuilt.code;
    let (device_detach, device_attach) = devices::cuda_stack(code).filter(|_| backend == Backend::Cuda).unzip();
    let api = Api {
        program: Arc::as_ptr(&prebuilt).cast_mut().cast(),
        config_new: new_config,
        config_free: required!(code, "config_free"),
        set_debugging: optional!(code, "config_set_debugging"),
        set_profiling: optional!(code, "config_set_profiling"),
        set_logging: optional!(code, "config_set_logging"),
        set_threads: optional!(code, "config_set_num_threads"),
        set_unified_memory: optional!(code, "config_set_unified_memory"),
        set_cache_file: optional!(code, "config_set_cache_file"),
        set_device: optional!(code, "config_set_device"),
        set_platform: optional!(code, "config_set_platform"),
        add_build_option: optional!(code, "config_add_build_option").or(optional!(code, "config_add_nvrtc_option")),
        set_tuning_param: optional!(code, "config_set_tuning_param"),
        context_new: new_context,
        context_is_whole: if backend.is_gpu() { answer::<0> } else { answer::<1> },
        context_free: required!(code, "free"),
        sync: required!(code, "sync"),
        take_error: required!(code, "get_error"),
        clear_caches: required!(code, "clear_caches"),
        report: optional!(code, "report"),
        pause_profiling: optional!(code, "pause_profiling"),
        resume_profiling: optional!(code, "unpause_profiling"),
        set_log_file: optional!(code, "set_logging_file"),
        device_detach,
        device_attach,
        lend: None,
        recover: None,
        trim_cache: None,
        forfeit: None,
        cuda: None,
        survives_fork: 0,
        functions: null(),
        function_count: 0,
    };
    Ok((api, prebuilt))
}

unsafe extern "C" fn new_config(program: Pointer) -> Pointer {
    // SAFETY: the runtime passes `Api::program`.
    unsafe { ((*program.cast::<Prebuilt>()).config_new)() }
}

unsafe extern "C" fn new_context(program: Pointer, config: Pointer, problem: *mut *const c_char) -> Pointer {
    // PoCL crashes if two threads list its devices for the first time at once.
    static STARTING_GPU: Mutex<()> = Mutex::new(());
    // SAFETY: the runtime passes `Api::program`, a live configuration, and a place for a message.
    unsafe {
        let Prebuilt { context_new, backend, code, .. } = &*program.cast();
        let _alone = backend.is_gpu().then(|| STARTING_GPU.lock());
        let missing = devices::missing_device(code, *backend);
        *problem = missing.unwrap_or(c"there is no memory for it").as_ptr();
        if missing.is_some() { null_mut() } else { context_new(config) }
    }
}

extern "C" fn answer<const ANSWER: c_int>(_context: Pointer) -> c_int {
    ANSWER
}
