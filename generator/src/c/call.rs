//! The statements that call one of the library's functions with the values in slots.

use std::fmt::{self, Display, Formatter};

use crate::model::{CFunction, Returns};

/// A thunk's body, which is printed straight into its file.
pub(super) fn body<'a>(function: &'a CFunction<'a>) -> impl Display {
    Body(function)
}

struct Body<'a>(&'a CFunction<'a>);

impl Display for Body<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (name, call) = (self.0.name, Call(self.0));
        match self.0.returns {
            Returns::Status => write!(out, "return {call};"),
            Returns::Stored => {
                write!(out, "return {name}(ctx, s[1].pointer, s[2].pointer ? &s[2].pointer : NULL, &s[0].size);")
            }
            Returns::Object(_) => write!(out, "return (s[0].pointer = {call}) == NULL;"),
            Returns::Value(value) => {
                let cast = if value.scalar.is_none() { "(void *)" } else { "" };
                write!(out, "s[0].{} = {cast}{call};\n  return 0;", value.member())
            }
        }
    }
}

struct Call<'a>(&'a CFunction<'a>);

impl Display for Call<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let CFunction { name, returns, params, .. } = self.0;
        write!(out, "{name}(ctx")?;
        for (param, at) in params.iter().zip(usize::from(!matches!(returns, Returns::Status))..) {
            match (param.is_output, param.scalar) {
                (true, None) => write!(out, ", (void *)&s[{at}]")?,
                (true, Some(_)) => write!(out, ", &s[{at}].{}", param.member())?,
                (false, _) => write!(out, ", s[{at}].{}", param.member())?,
            }
        }
        out.write_str(")")
    }
}
