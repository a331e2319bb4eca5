//! A library's C files: finding them, checking them against the manifest, and wrapping them in a shim.

mod call;
pub(crate) mod foreign;
mod library;
mod names;
mod scan;
mod shim;
mod verify;

pub(crate) use library::CLibrary;
pub(crate) use shim::Shim;
#[cfg(feature = "jit")]
pub(crate) use {shim::list_bundled_counts, verify::verify_header};
