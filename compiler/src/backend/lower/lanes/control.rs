//! Branches and loops in a strip. If lanes disagree, all go along, and a mask says for which of them it counts.

use super::strip::Strip;
use super::wide::Wide;
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::lower::view::View;
use crate::backend::schedule::Variation;
use crate::ir::{Atom, Body, Lambda, Op, ScalarOp, Var, cost};
use crate::scalar::Scalar;

/// A side of a branch that costs less is computed even if no lane takes it.
const WORTH_SKIPPING: u64 = 30;

/// Where a value is kept that several paths lead to.
#[derive(Clone)]
pub enum Slot {
    Uniform(Value),
    Varying(Wide),
    /// An accumulator is the same memory on every path.
    Fixed(View),
}

impl Strip<'_, '_, '_> {
    /// New slots for variables, with these values.
    pub fn slots(&mut self, vars: &[Var], values: &[Atom]) -> Vec<Slot> {
        let slot = |(&var, &value): (&Var, &Atom)| match self.analysis.of(var) {
            _ if self.scalars.ty(var).rank > 0 => Slot::Fixed(self.scalars.view(value)),
            Variation::Uniform => {
                Slot::Uniform(self.scalars.code.variable(Kind::Scalar(self.element(var)), self.scalars.value(value)))
            }
            _ => {
                let value = self.wide(value);
                Slot::Varying(self.vectors().variable(&value))
            }
        };
        vars.iter().zip(values).map(slot).collect()
    }

    pub fn bind_slots(&mut self, vars: &[Var], slots: &[Slot]) {
        for (&var, slot) in vars.iter().zip(slots) {
            match slot {
                Slot::Uniform(value) => self.scalars.bind_scalar(var, *value),
                Slot::Varying(wide) => _ = self.wides.insert(var, wide.clone()),
                Slot::Fixed(view) => self.scalars.bind(var, view.clone()),
            }
        }
    }

    /// Gives the slots of variables their values all at once, in the lanes of `only` if there is one.
    pub fn fill(&mut self, vars: &[Var], slots: &[Slot], values: &[Atom], only: Option<&Wide>) {
        let values = self.slots(vars, values);
        for (slot, value) in slots.iter().zip(values) {
            match (slot, value) {
                (Slot::Uniform(variable), Slot::Uniform(value)) => self.scalars.code.assign(*variable, value),
                (Slot::Varying(variable), Slot::Varying(value)) => {
                    let value = only.map_or(value.clone(), |mask| self.vectors().select(mask, &value, variable));
                    self.vectors().assign(variable, &value);
                }
                _ => {}
            }
        }
    }

    pub fn branch(&mut self, results: &[Var], condition: Atom, sides: [&Body; 2]) {
        let (scalars, arrays): (Vec<usize>, Vec<usize>) =
            (0..results.len()).partition(|&at| self.scalars.ty(results[at]).rank == 0);
        let vars: Vec<Var> = scalars.iter().map(|&at| results[at]).collect();
        let slots = self.slots(&vars, &vars.iter().map(|&var| Atom::zero(self.element(var))).collect::<Vec<_>>());
        let values = |side: &Body| scalars.iter().map(|&at| side.results[at]).collect::<Vec<_>>();
        if self.analysis.of(condition) == Variation::Uniform {
            self.scalars.code.begin_if(self.scalars.value(condition));
            for (at, side) in sides.into_iter().enumerate() {
                if at > 0 {
                    self.scalars.code.begin_else();
                }
                self.statements(&side.statements);
                self.fill(&vars, &slots, &values(side), None);
            }
            self.scalars.code.end_if();
            arrays.iter().for_each(|&at| self.scalars.bind(results[at], self.scalars.view(sides[1].results[at])));
        } else {
            let holds = self.wide(condition);
            let masks = [holds.clone(), self.vectors().not(&holds)].map(|mask| self.active_among(mask));
            for (at, (side, mask)) in sides.into_iter().zip(masks).enumerate() {
                let is_pure = !side.contains(&|op| !matches!(op, Op::Scalar(..)));
                let is_skipped = !is_pure || cost::of_body(side, self.scalars.types) >= WORTH_SKIPPING;
                if is_skipped {
                    let is_taken = self.vectors().any(&mask);
                    self.scalars.code.begin_if(is_taken);
                }
                let around = self.active.replace(mask.clone());
                self.statements(&side.statements);
                self.active = around;
                self.fill(&vars, &slots, &values(side), (at > 0).then_some(&mask));
                if is_skipped {
                    self.scalars.code.end_if();
                }
            }
        }
        self.bind_slots(&vars, &slots);
    }

    pub fn for_loop(&mut self, results: &[Var], bound: Atom, initial: &[Atom], Lambda { params, body }: &Lambda) {
        let (carried, ty) = (&params[1..], self.element(bound));
        let (slots, zero) = (self.slots(carried, initial), Kind::Scalar(ty).zero());
        self.bind_slots(carried, &slots);
        if self.analysis.of(bound) == Variation::Uniform {
            let index = self.scalars.code.begin_for(zero, self.scalars.value(bound), 1, LoopHint::AsWritten);
            self.scalars.bind_scalar(params[0], index);
            self.statements(&body.statements);
            self.fill(carried, &slots, &body.results, None);
            self.scalars.code.end_loop();
        } else {
            let (index, bound) = (self.scalars.code.variable(Kind::Scalar(ty), zero), self.wide(bound));
            self.scalars.bind_scalar(params[0], index);
            let test = |this: &mut Self| {
                let index = this.wide(params[0].into());
                this.vectors().compare(ScalarOp::Less, &index, &bound)
            };
            self.divergent_loop(carried, &slots, body, test, |this| {
                let one = Value::Constant(crate::ir::Constant::integer(ty, 1));
                let next = this.scalars.code.scalar(ScalarOp::Add, &[index, one], ty);
                this.scalars.code.assign(index, next);
            });
        }
        self.bind_slots(results, &slots);
    }

    pub fn while_loop(&mut self, results: &[Var], initial: &[Atom], test: &Lambda, Lambda { params, body }: &Lambda) {
        let (slots, goes_on) = (self.slots(params, initial), test.body.results[0]);
        self.bind_slots(&test.params, &slots);
        self.bind_slots(params, &slots);
        if self.analysis.of(goes_on) == Variation::Uniform {
            self.scalars.code.begin_while();
            self.statements(&test.body.statements);
            self.scalars.code.break_unless(self.scalars.value(goes_on));
            self.statements(&body.statements);
            self.fill(params, &slots, &body.results, None);
            self.scalars.code.end_loop();
        } else {
            let test = |this: &mut Self| {
                this.statements(&test.body.statements);
                this.wide(goes_on)
            };
            self.divergent_loop(params, &slots, body, test, |_| {});
        }
        self.bind_slots(results, &slots);
    }

    /// A loop that goes on until `test` has failed in every lane.
    fn divergent_loop(
        &mut self,
        params: &[Var],
        slots: &[Slot],
        body: &Body,
        test: impl FnOnce(&mut Self) -> Wide,
        step: impl FnOnce(&mut Self),
    ) {
        let all = self.active.clone().unwrap_or_else(|| self.vectors().splat(Value::TRUE, Scalar::Bool));
        let running = self.vectors().variable(&all);
        let around = self.active.replace(running.clone());
        self.scalars.code.begin_while();
        let holds = test(self);
        let still = self.active_among(holds);
        self.vectors().assign(&running, &still);
        let goes_on = self.vectors().any(&still);
        self.scalars.code.break_unless(goes_on);
        self.statements(&body.statements);
        self.fill(params, slots, &body.results, Some(&still));
        step(self);
        self.scalars.code.end_loop();
        self.active = around;
    }
}
