//! The shapes of the arrays in lanes, in terms of numbers that are known when their sweep starts.
//!
//! A branch or a loop is assumed to give the shape that first arrives at it. If another turns up, whatever has counted
//! on that is refused.

use rustc_hash::FxHashMap;

use super::estimate::{Estimate, Extent};
use super::variation::{Analyser, TYPICAL_TRIPS, Variation, Verdict};
use crate::ir::{Atom, Var};

pub const UNEVEN: &str = "its iterations have arrays of different sizes";

/// Each size, if it is known when the sweep starts.
pub type Shape = Vec<Option<Estimate>>;

#[derive(Default)]
pub struct Shapes {
    /// The sizes that have been measured inside the sweep.
    measured: FxHashMap<Var, Estimate>,
    is_counted_on: bool,
    may_change: bool,
}

impl Shapes {
    pub fn verdict(&self) -> Verdict {
        if self.is_counted_on && self.may_change { Err("an array in it may change its shape") } else { Ok(()) }
    }

    pub fn count_on(&mut self) {
        self.is_counted_on = true;
    }
}

impl Analyser<'_> {
    pub(super) fn measure(&mut self, result: Var, array: Atom, axis: usize) {
        let size = self.shape(array).swap_remove(axis);
        self.shapes.measured.extend(size.map(|size| (result, size)));
    }

    pub(super) fn extent(&self, count: Atom) -> Option<Estimate> {
        let measured = || self.shapes.measured.get(&count.as_var()?).cloned();
        Estimate::of_count(count, |var| !self.inside.contains(&var)).or_else(measured)
    }

    /// An estimate with guesses for what isn't known when the sweep starts.
    pub(super) fn known_outside(&self, estimate: &Estimate) -> Estimate {
        estimate.substitute(|extent| {
            let known = match extent {
                Extent::Count(var) => self.extent(var.into()),
                Extent::Axis(array, axis) => self.shape(array.into()).swap_remove(axis),
            };
            known.unwrap_or(TYPICAL_TRIPS.into())
        })
    }

    pub(super) fn size(&mut self, count: Atom) -> Verdict<Option<Estimate>> {
        self.shapes.is_counted_on |= count.as_var().is_some_and(|var| self.shapes.measured.contains_key(&var));
        (self.of(count) == Variation::Uniform).then(|| self.extent(count)).ok_or(UNEVEN)
    }

    pub(super) fn sizes(&mut self, counts: &[Atom]) -> Verdict<Shape> {
        counts.iter().map(|&count| self.size(count)).collect()
    }

    /// Notes that two arrays arrive at one variable.
    pub(super) fn expect_one_shape(&mut self, arrays: [Atom; 2]) {
        let by_count = |extent| match extent {
            Extent::Axis(array, axis) if let Some(size) = self.setting.layout.size(array.into(), axis) => {
                Estimate::of_count(size, |_| true).expect("every count is known")
            }
            _ => extent.into(),
        };
        let plain = |size: Option<Estimate>| Some(size?.substitute(by_count));
        let [first, second] = arrays.map(|it| self.shape(it).into_iter().map(plain).collect::<Option<Vec<_>>>());
        self.shapes.may_change |= first.is_none() || first != second;
    }
}
