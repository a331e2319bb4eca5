//! Safe, typed, zero-copy Rust, Python and Node packages from Futhark libraries.
//!
//! In a build script, [`build`] does everything in one statement:
//!
//! ```no_run
//! bindgen_fut::build("kernels.fut");
//! ```
//!
//! [`Compiled`], [`Source`], [`Package`] and [`SharedObject`] are the steps behind the `bindgen-fut` command.

mod build_script;
mod c;
mod compile;
mod dist;
mod error;
mod files;
mod identity;
mod input;
mod lang;
mod model;
mod naming;
mod native_build;
mod output;
mod package;
mod shared_object;
mod source;
mod tool;
mod upstream;

pub use bindgen_fut_compiler::CApi;
pub use bindgen_fut_runtime::description::Backend;
pub use build_script::{Build, build};
pub use compile::{CompileOptions, Compiled, Warnings};
pub use dist::{BuildOptions, Progress};
pub use error::{Error, Result};
pub use identity::PackageOptions;
pub use input::read_source;
pub use lang::Language;
pub use package::Package;
pub use shared_object::SharedObject;
pub use source::{Source, SourceOptions, check};
