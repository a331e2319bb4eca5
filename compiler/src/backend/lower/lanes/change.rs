//! Leaving out a strip in which no lane would change what is carried.

use super::control::Slot;
use super::strip::{Segment, Strip};
use super::wide::{Format, Wide};
use super::{Run, Totals};
use crate::backend::code::Value;
use crate::backend::lower::Lowering;
use crate::backend::schedule::Condition;
use crate::ir::ScalarOp;

impl Lowering<'_, '_> {
    /// Emits `work` for a strip that may change `totals`. With none of those, it is the carried scalars that count.
    pub(super) fn if_changing(
        &mut self,
        run: Run<'_>,
        format: Format,
        totals: &[Totals<'_>],
        first: Value,
        work: impl FnOnce(&mut Self),
    ) {
        let Some(change) = &run.lanes.change else { return work(self) };
        let (sweep, distance) = (run.it.sweep, self.arithmetic(ScalarOp::Subtract, first, run.start));
        self.bind_scalar(sweep.index(), first);
        let mut strip = Strip::new(self, &run.lanes.analysis, format, None);
        strip.segment = Segment { distance: Some(distance), ..run.segment.clone() };
        let mut present: Vec<Wide> = totals.iter().flat_map(|it| it.variables.clone()).collect();
        if totals.is_empty() {
            for (junction, &var) in run.state.junctions.iter().zip(sweep.carried()) {
                let ty = strip.element(var);
                present.push(strip.vectors().splat(junction.fields[0], ty));
            }
        }
        strip.bind_slots(sweep.carried(), &Vec::from_iter(present.into_iter().map(Slot::Varying)));
        strip.statements(sweep.body.body.statements.iter().zip(&change.is_needed).filter(|it| *it.1).map(|it| it.0));
        let holds = strip.holds(&change.condition);
        let may_change = strip.vectors().any(&holds);
        self.code.begin_if(may_change);
        work(self);
        self.code.end_if();
    }
}

impl Strip<'_, '_, '_> {
    fn holds(&mut self, condition: &Condition) -> Wide {
        let (op, parts) = match condition {
            &Condition::Is(var, truth) => {
                let mask = self.wide(var.into());
                return if truth { mask } else { self.vectors().not(&mask) };
            }
            Condition::All(parts) => (ScalarOp::And, parts),
            Condition::Any(parts) => (ScalarOp::Or, parts),
        };
        let masks: Vec<Wide> = parts.iter().map(|part| self.holds(part)).collect();
        masks.into_iter().reduce(|a, b| self.vectors().binary(op, &a, &b)).expect("a constant is no test")
    }
}
