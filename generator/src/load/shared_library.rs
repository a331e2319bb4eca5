//! A file of machine code, opened in this process.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::sync::Arc;

use bindgen_fut_manifest::Link;
use bindgen_fut_runtime::Library;
use bindgen_fut_runtime::description::Description;
use bindgen_fut_runtime::ffi::Api;
use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

use super::Linked;
use crate::{Backend, Error, Result};

/// Followed by `_`, this begins each symbol of a library that we compile with its shim. Each keeps them to itself.
pub(super) const PREFIX: &str = "bf_loaded";

pub(super) const SHIM_FILE: &str = "c/shim.c";

/// Whether a library's code is never closed. That would also close a GPU's driver or a vendor's library, under their own
/// threads.
pub(super) fn must_stay(backend: Backend, link: Option<&Link>) -> bool {
    backend.is_gpu() || link.is_some_and(|link| !link.libraries.is_empty())
}

pub(super) struct SharedLibrary(unix::Library);

impl SharedLibrary {
    /// # Safety
    /// What the file runs when it is opened, and unless it `stays` when it is closed, is sound. A Futhark library runs nothing.
    pub(super) unsafe fn open(path: &Path, stays: bool) -> Result<Self, String> {
        // SAFETY: as the caller promises.
        let open = || unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map_err(|it| cause_of(&it));
        if stays {
            std::mem::forget(open()?);
        }
        open().map(Self)
    }

    /// Finds a symbol of its own, or of a library that it needs.
    ///
    /// # Safety
    /// `T` is the type of that symbol's address, which is used only while `self` lives.
    pub(super) unsafe fn get<T: Copy>(&self, name: &str) -> Option<T> {
        // SAFETY: as the caller promises.
        unsafe { self.0.get::<T>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    }

    /// The class of each tuning parameter. `prefix` comes before the usual names of the functions that list them.
    pub(super) fn tuning_params(&self, prefix: &str) -> BTreeMap<String, String> {
        type Text = unsafe extern "C" fn(c_int) -> *const c_char;
        let symbol = |part: &str| format!("{prefix}futhark_get_tuning_param_{part}");
        // SAFETY: these are the types that Futhark's C API gives the three functions, whose strings are constants.
        let list = || unsafe {
            let count = self.get::<unsafe extern "C" fn() -> c_int>(&symbol("count"))?;
            let (name, class) = (self.get::<Text>(&symbol("name"))?, self.get::<Text>(&symbol("class"))?);
            let text = |function: Text, at| CStr::from_ptr(function(at)).to_string_lossy().into_owned();
            Some((0..count()).map(|at| (text(name, at), text(class, at))).collect())
        };
        list().unwrap_or_default()
    }
}

fn cause_of(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// Opens a library that has a shim. `file` is anything that has to last as long as the code.
///
/// # Safety
/// The shim was written with [`PREFIX`], from the same manifest and C as `description`.
pub(super) unsafe fn link_shim(
    path: &Path,
    description: Description,
    link: Option<&Link>,
    file: impl Send + Sync + 'static,
) -> Result<Linked> {
    let failed = |cause: String| Error::new(format!("can't load the compiled program: {cause}"));
    // SAFETY: as the caller promises. The symbol is the shim's table, which lasts as long as the code.
    unsafe {
        let code = SharedLibrary::open(path, must_stay(description.backend, link)).map_err(failed)?;
        let api = &*code.get::<*const Api>(&format!("{PREFIX}_api")).ok_or_else(|| failed("it has no table".into()))?;
        let tuning_params = code.tuning_params(&format!("{PREFIX}_"));
        let library = Library::loaded(description, api, api.table(), Arc::new((code, file)));
        Ok(Linked::compiled(library, tuning_params, String::new()))
    }
}
