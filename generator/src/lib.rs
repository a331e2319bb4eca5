//! Safe, typed, zero-copy Rust, Python and Node packages from Futhark libraries.
//!
//! In a build script, [`build`] does everything in one statement:
//!
//! ```no_run
//! bindgen_fut::build("kernels.fut");
//! ```
//!
//! [`Compiled`], [`Source`] and [`Package`] are the steps behind the `bindgen-fut` command. With the default feature
//! `jit`, which a build script can do without, a `Recipe` loads a program into this process.

mod build_script;
mod c;
mod cache;
mod compile;
mod dist;
mod error;
mod files;
mod identity;
mod input;
mod lang;
#[cfg(feature = "jit")]
mod load;
mod model;
mod naming;
mod native_build;
mod output;
mod package;
mod source;
mod tool;
mod upstream;

pub use bindgen_fut_compiler::dispatch::{Fallback, Options as DispatchOptions, SymbolFallback, Vendor};
pub use bindgen_fut_compiler::{CApi, Derivation};
pub use bindgen_fut_runtime::description::Backend;
pub use build_script::{Build, build};
pub use compile::{CompileOptions, Compiled, Warnings, check_output};
pub use dist::{BuildOptions, Progress};
pub use error::{Error, Result};
pub use identity::PackageOptions;
pub use input::read_source;
pub use lang::Language;
#[cfg(feature = "jit")]
pub use load::{Loaded, Recipe, SharedObject, Standing, Tier, Tiers};
pub use package::Package;
pub use source::{Source, SourceOptions, check};
