//! The safe core under every binding that bindgen-fut generates.
//!
//! A [`Library`] pairs a [`description`] of a Futhark library with the C functions of its shim. Host languages turn
//! their own values into [`Value`]s, call entries on a [`Context`], and keep the results as [`Handle`]s. Rust does the
//! same through the traits in [`typed`].
//!
//! Records are taken apart as soon as they leave C and put together again for each call, so the only C objects that
//! live on are arrays, sums with arrays inside, and opaques with no known structure. That is what makes types of equal
//! structure interchangeable, and lets a consuming call copy only the arrays that are shared.

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("bindgen-fut supports only 64-bit little-endian targets");

mod arguments;
mod buffer;
mod call;
mod components;
mod config;
mod context;
mod convert;
mod cuda;
mod cuda_choice;
mod cuda_driver;
pub mod description;
mod engine;
mod error;
pub mod ffi;
mod float_mode;
pub mod fork;
mod handle;
mod layout;
mod library;
mod lock;
mod lower;
mod object;
mod operator;
mod pack;
mod packed;
mod raise;
mod scalar;
mod scalar_call;
mod session;
mod stored;
pub mod typed;
mod value;

pub use arguments::{Arguments, Consumed, SharedHandle};
pub use buffer::{Buffer, HostArray, UniqueMemory};
pub use config::Config;
pub use context::Context;
pub use cuda::{CudaArray, CudaExport};
pub use error::{Error, Result};
pub use float_mode::in_standard_float_mode;
pub use half::f16;
pub use handle::Handle;
pub use library::Library;
pub use object::{Array, Object};
pub use operator::{Place, RawArray};
pub use scalar::{Element, Number, Scalar, ScalarType};
pub use value::{Shape, Value};
