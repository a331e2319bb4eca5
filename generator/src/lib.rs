//! Safe, typed, zero-copy Rust, Python and Node packages from Futhark libraries.
//!
//! In a build script, [`build`] does everything in one statement:
//!
//! ```no_run
//! bindgen_fut::build("kernels.fut");
//! ```
//!
//! [`Source`] and [`Package`] are the steps behind the `bindgen-fut` command.

mod build_script;
mod c;
mod error;
mod input;
mod lang;
mod model;
mod naming;
mod native_build;
mod output;
mod package;
mod source;
mod tool;
mod upstream;

pub use bindgen_fut_runtime::description::Backend;
pub use build_script::{Build, build};
pub use error::{Error, Result};
pub use lang::Language;
pub use package::Package;
pub use source::{Source, SourceOptions, check};
