//! The ways in which an operation can fail.

use std::fmt;

/// Why an operation failed. Each variant carries a message for people.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The Futhark program failed, or rejected the sizes of its arguments. The message is Futhark's.
    Program(String),
    /// A context could not be made, is closed, or is not the one that a value belongs to.
    Context(String),
    /// A handle was used after it was consumed or freed. Rust's own handles can't be.
    Consumed(String),
    /// An argument or a setting has the wrong shape or value.
    Argument(String),
    /// An index is out of bounds.
    Index(String),
    /// Stored bytes are damaged, or hold another type.
    Stored(String),
    /// The host or the device has no room for a value.
    OutOfMemory(String),
    /// The Futhark version that compiled the library has no such operation.
    Unsupported(String),
}

/// The result of an operation that may fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Names the parameter that a bad argument was given for.
    #[must_use]
    pub fn in_parameter(self, name: &str) -> Self {
        let named = |message| format!("argument `{name}`: {message}");
        match self {
            Self::Context(message) => Self::Context(named(message)),
            Self::Consumed(message) => Self::Consumed(named(message)),
            Self::Argument(message) => Self::Argument(named(message)),
            Self::Unsupported(message) => Self::Unsupported(named(message)),
            other => other,
        }
    }

    /// A host layer gave the runtime a value that is not of the type it claimed.
    pub(crate) fn mismatch(expected: &str) -> Self {
        Self::Argument(format!("expected a value of type {expected}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Program(message)
        | Self::Context(message)
        | Self::Consumed(message)
        | Self::Argument(message)
        | Self::Index(message)
        | Self::Stored(message)
        | Self::OutOfMemory(message)
        | Self::Unsupported(message)) = self;
        formatter.write_str(message)
    }
}

impl std::error::Error for Error {}
