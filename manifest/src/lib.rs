//! The JSON manifest of a Futhark library, which is the only contract between a compiler and the generator.
//!
//! [`Manifest`] holds every generation from Futhark 0.20.3 on, and writes one back without loss. [`Checked::parse`]
//! is the way in for text that may be wrong.

mod check;
mod fault;
mod fingerprint;
mod link;
mod order;
mod parse;
mod place;
mod stream;
mod types;
mod version;

pub use fault::{Fault, JsonPath, is_identifier};
pub use fingerprint::Fingerprint;
pub use link::{is_folder, is_library_name, is_plain_path};
pub use order::{MAX_COMPONENTS, MAX_NESTING};
pub use parse::{Checked, schema};
pub use types::*;
pub use version::Version;
