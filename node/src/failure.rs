//! Why a call from JavaScript failed.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bindgen_fut_runtime::Error;

/// Each kind becomes an exception of its own class.
#[derive(Debug)]
pub enum Failure {
    /// Node-API gave this status, usually because JavaScript threw an exception that is still pending.
    Status(i32),
    /// A value is of the wrong kind. One of the right kind but the wrong size is an [`Error::Argument`].
    Type(String),
    /// The runtime refused or failed.
    Runtime(Error),
    /// A fault of our own.
    Internal(String),
}

/// The result of a step in a call from JavaScript.
pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    /// A `RangeError`.
    pub fn range(message: String) -> Self {
        Self::Runtime(Error::Argument(message))
    }

    /// Says where in an argument the fault lies.
    #[cold]
    pub(crate) fn at(self, place: fmt::Arguments<'_>) -> Self {
        match self {
            Self::Type(message) => Self::Type(format!("{place}: {message}")),
            Self::Runtime(Error::Argument(message)) => Self::range(format!("{place}: {message}")),
            other => other,
        }
    }

    #[cold]
    pub(crate) fn in_parameter(self, name: &str) -> Self {
        match self {
            Self::Runtime(error) => Self::Runtime(error.in_parameter(name)),
            other => other.at(format_args!("argument `{name}`")),
        }
    }

    /// The name of the JavaScript class to throw.
    pub fn class(&self) -> &'static str {
        match self {
            Self::Type(_) => "TypeError",
            Self::Runtime(Error::Argument(_) | Error::Index(_)) => "RangeError",
            Self::Runtime(Error::Program(_)) => "ProgramError",
            Self::Runtime(Error::Consumed(_)) => "ConsumedError",
            Self::Runtime(Error::Context(_)) => "ContextError",
            Self::Runtime(_) | Self::Status(_) | Self::Internal(_) => "FutharkError",
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Runtime(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(formatter, "a Node-API call failed with status {status}"),
            Self::Type(message) => formatter.write_str(message),
            Self::Runtime(error) => error.fmt(formatter),
            Self::Internal(message) => write!(formatter, "a bug in bindgen-fut: {message}"),
        }
    }
}

/// Turns a panic into a failure, as one that reached Node would abort the process.
#[inline]
pub(crate) fn catch_panic<T>(action: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(action)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Failure::Internal(message.unwrap_or("a panic").to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_with_its_message() {
        let failure = catch_panic::<()>(|| panic!("no {}", "luck".to_owned())).unwrap_err();
        assert_eq!((failure.class(), failure.to_string().as_str()), ("FutharkError", "a bug in bindgen-fut: no luck"));
    }
}
