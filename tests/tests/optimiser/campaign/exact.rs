//! The oracle for programs that have one result, to the bit.

use super::case::{Input, Judge, Model, Oracle};
use crate::value::difference;

#[derive(Clone, Copy, PartialEq)]
pub enum Exact {
    /// The result depends on all that is checked, so a check that fails in the model must fail.
    EveryCheck,
    /// A failing check may be dropped with a value that nothing needs. The result is then the same without that value.
    LiveChecks,
    /// The same, and of two writes to one place either may win.
    #[cfg(feature = "upstream")]
    OnGpu,
}

impl Oracle for Exact {
    fn judge(&self, model: &Model<'_>, input: &Input) -> Option<Judge> {
        let (expected, record) = model.run(input)?;
        if record.has_collision && !matches!(self, Self::EveryCheck | Self::LiveChecks) {
            return None;
        }
        let (failures, must_fail) = (record.failures, *self == Self::EveryCheck);
        Some(Box::new(move |outcome| match (outcome, failures.first()) {
            (Ok(found), None) => difference(found, &expected),
            (Ok(found), Some(failure)) => {
                (must_fail || *found != expected).then(|| format!("it succeeds, but must fail: {failure}"))
            }
            (Err(message), None) => Some(format!("it fails, but must succeed: {message}")),
            (Err(message), Some(failure)) => (!failures.iter().any(|it| message.contains(it)))
                .then(|| format!("it fails, but not as the model does: {message}One right failure is: {failure}")),
        }))
    }
}
