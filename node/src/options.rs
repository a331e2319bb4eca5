//! Reading an object of options.

use crate::failure::{Failure, Result};
use crate::node_api::Js;

/// Applies one option's value to some settings.
pub type Setter<T> = fn(T, Js<'_>) -> Result<T>;

/// Applies each option that is not `undefined`. One that is not `known` is refused, with what `taker` does take.
pub fn read_options<T>(options: Js<'_>, known: &[(&str, Setter<T>)], defaults: T, taker: &str) -> Result<T> {
    let options = options.members().map_err(|failure| failure.in_parameter("options"))?;
    options.into_iter().try_fold(defaults, |settings, (name, value)| {
        match known.iter().find(|&&(known, _)| known == name) {
            Some(_) if value.is_undefined() => Ok(settings),
            Some((_, set)) => set(settings, value).map_err(|failure| failure.at(format_args!("option `{name}`"))),
            None => {
                let known: Vec<&str> = known.iter().map(|&(known, _)| known).collect();
                Err(Failure::Type(format!("unknown option `{name}`; {taker} takes {}", known.join(", "))))
            }
        }
    })
}

/// Refuses all but a string.
pub fn text(value: Js<'_>) -> Result<String> {
    value.as_string().ok_or_else(|| value.unexpected("a string"))
}

/// Refuses all but a boolean.
pub fn flag(value: Js<'_>) -> Result<bool> {
    value.as_bool().ok_or_else(|| value.unexpected("a boolean"))
}
