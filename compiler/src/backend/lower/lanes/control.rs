//! Branches and loops in a strip. If lanes disagree, all go along, and a mask says for which of them it counts.

use super::private::Taken;
use super::strip::{BothSides, Strip};
use super::wide::Wide;
use crate::backend::code::{Kind, LoopHint, Value};
use crate::backend::lower::control::Junction;
use crate::backend::ownership::Step;
use crate::backend::schedule::Variation;
use crate::ir::{Atom, Body, Constant, Lambda, Op, ScalarOp, Var, cost};
use crate::scalar::Scalar;

/// A side of a branch that costs less is computed even if no lane takes it.
const WORTH_SKIPPING: u64 = 30;

/// Where a value is kept that several paths lead to.
#[derive(Clone)]
pub enum Slot {
    Uniform(Value, Scalar),
    Varying(Wide),
    /// An accumulator is the same memory on every path, and this is one of its versions.
    Accumulator(Atom),
    /// Any other array has a junction.
    Array,
}

/// The values that a branch gives, or that a loop carries.
struct Meeting {
    slots: Vec<Slot>,
    junctions: Vec<Junction>,
}

impl Strip<'_, '_, '_> {
    /// New slots for variables, with these values.
    pub fn slots(&mut self, vars: &[Var], values: &[Atom]) -> Vec<Slot> {
        let slot = |(&var, &value): (&Var, &Atom)| match self.analysis.of(var) {
            _ if self.scalars.ty(var).is_accumulator => Slot::Accumulator(value),
            _ if self.scalars.ty(var).rank > 0 => Slot::Array,
            Variation::Uniform => {
                let ty = self.element(var);
                Slot::Uniform(self.scalars.code.variable(Kind::Scalar(ty), self.scalars.value(value)), ty)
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
                Slot::Uniform(value, _) => self.scalars.bind_scalar(var, *value),
                Slot::Varying(wide) => _ = self.wides.insert(var, wide.clone()),
                Slot::Accumulator(version) => self.bind_accumulator(var, *version),
                Slot::Array => {}
            }
        }
    }

    /// Gives the slots of variables their values all at once, in the lanes of `only` if there is one.
    pub fn fill(&mut self, vars: &[Var], slots: &[Slot], values: &[Atom], only: Option<&Wide>) {
        let values = self.slots(vars, values);
        self.assign_slots(slots, values, only);
    }

    fn assign_slots(&mut self, slots: &[Slot], values: Vec<Slot>, only: Option<&Wide>) {
        for (slot, value) in slots.iter().zip(values) {
            match (slot, value) {
                (Slot::Uniform(variable, _), Slot::Uniform(value, _)) => self.scalars.code.assign(*variable, value),
                (Slot::Varying(variable), Slot::Varying(value)) => {
                    let value = only.map_or(value.clone(), |mask| self.vectors().select(mask, &value, variable));
                    self.vectors().assign(variable, &value);
                }
                _ => {}
            }
        }
    }

    fn arrays(&self, vars: &[Var]) -> Vec<Var> {
        vars.iter().copied().filter(|&var| self.scalars.ty(var).is_plain_array()).collect()
    }

    fn bind_meeting(&mut self, vars: &[Var], Meeting { slots, junctions }: &Meeting) {
        self.bind_slots(vars, slots);
        self.scalars.bind_junctions(&self.arrays(vars), junctions);
    }

    /// Ends a body whose first results go to `vars`.
    fn leave(&mut self, vars: &[Var], meeting: &Meeting, body: &Body, exit: &Step, only: Option<&Wide>) {
        // The next arrays may be views by the present scalars, and the next scalars may be sizes of the present arrays.
        let scalars = self.slots(vars, &body.results);
        let Taken { arrays, step } = self.take(&body.results[..vars.len()], exit);
        let mut drops = [&step.drops[..], &exit.drops].concat();
        if !arrays.is_empty() {
            // A drop may empty the holder of a junction, and one that has to wait is of no junction here.
            let is_now = |owner: &mut Var| self.both_sides.as_ref().is_none_or(|branch| branch.inside.contains(owner));
            let now: Vec<Var> = drops.extract_if(.., is_now).collect();
            self.scalars.arrive(&meeting.junctions, &arrays, &step, &now);
        }
        self.drop_all(&drops);
        self.assign_slots(&meeting.slots, scalars, only);
    }

    pub fn branch(&mut self, results: &[Var], condition: Atom, sides: [&Body; 2], step: &Step) {
        let blank = |(&var, &last): (&Var, &Atom)| {
            if self.scalars.ty(var).rank > 0 { last } else { Atom::zero(self.element(var)) }
        };
        let blanks: Vec<Atom> = results.iter().zip(&sides[1].results).map(blank).collect();
        let junctions = self.scalars.junctions_with_axes(&self.arrays(results), 1);
        let meeting = Meeting { slots: self.slots(results, &blanks), junctions };
        if self.analysis.of(condition) == Variation::Uniform {
            self.scalars.code.begin_if(self.scalars.value(condition));
            for (at, (side, plan)) in sides.into_iter().zip(&step.scopes).enumerate() {
                if at > 0 {
                    self.scalars.code.begin_else();
                }
                self.body(side, plan);
                self.leave(results, &meeting, side, &plan.exit, None);
            }
            self.scalars.code.end_if();
        } else {
            self.divergent_branch(results, &meeting, condition, sides, step);
        }
        self.bind_meeting(results, &meeting);
    }

    fn divergent_branch(
        &mut self,
        results: &[Var],
        meeting: &Meeting,
        condition: Atom,
        sides: [&Body; 2],
        step: &Step,
    ) {
        let holds = self.wide(condition);
        let masks = [holds.clone(), self.vectors().not(&holds)].map(|mask| self.active_among(mask));
        let has_owners = self.analysis.has_arrays();
        let inside = sides.iter().filter(|_| has_owners).flat_map(|side| side.bound_variables()).collect();
        let outer = self.both_sides.replace(BothSides { inside, waiting: Vec::new() });
        let around = (self.active.take(), std::mem::replace(&mut self.is_divergent, true));
        let mut has_earlier = None;
        for ((side, plan), mask) in sides.into_iter().zip(&step.scopes).zip(masks) {
            let is_pure = !side.contains(&|op| !matches!(op, Op::Scalar(..)));
            let is_skipped = !is_pure || cost::of_body(side, self.scalars.types) >= WORTH_SKIPPING;
            let is_skipped = is_skipped || !meeting.junctions.is_empty();
            let is_taken = if is_skipped { self.vectors().any(&mask) } else { Value::TRUE };
            if is_skipped {
                self.scalars.code.begin_if(is_taken);
            }
            self.active = Some(mask.clone());
            self.body(side, plan);
            let scalars = self.slots(results, &side.results);
            let arrays = results.iter().zip(&side.results).filter(|it| self.scalars.ty(*it.0).is_plain_array());
            let arrays: Vec<_> = arrays.zip(&meeting.junctions).map(|((&to, &from), at)| (to, from, at)).collect();
            self.blend(&arrays, has_earlier);
            self.drop_moved(side, &plan.exit);
            self.drop_all(&plan.exit.drops);
            self.assign_slots(&meeting.slots, scalars, has_earlier.and(Some(&mask)));
            if is_skipped {
                self.scalars.code.end_if();
            }
            has_earlier = Some(is_taken);
        }
        (self.active, self.is_divergent) = around;
        let waiting = std::mem::replace(&mut self.both_sides, outer).expect("it was set").waiting;
        self.drop_all(&waiting);
    }

    /// Binds the parameters of a loop to their first values.
    fn carry(&mut self, params: &[Var], initial: &[Atom], step: &Step) -> Meeting {
        let (owners, Taken { arrays, step }) = (self.arrays(params), self.take(initial, step));
        let meeting =
            Meeting { slots: self.slots(params, initial), junctions: self.scalars.junctions_with_axes(&owners, 1) };
        self.scalars.begin_carrying(&meeting.junctions, &owners, &arrays, &step);
        self.drop_all(&step.drops);
        meeting
    }

    /// A `for` loop or a sweep.
    pub fn for_loop(&mut self, results: &[Var], op: &Op, bound: Atom, counter: Var, step: &Step) {
        let ((initial, params, body), plan) = (op.carried().expect("it is a loop"), &step.scopes[0]);
        let (meeting, ty) = (self.carry(params, initial, step), self.element(bound));
        let zero = Kind::Scalar(ty).zero();
        if self.analysis.of(bound) == Variation::Uniform {
            let sweep = if let Op::Sweep(sweep) = op { Some(&**sweep) } else { None };
            let outputs = sweep.map(|sweep| (sweep, self.begin_outputs(results, sweep)));
            let index = self.scalars.code.begin_for(zero, self.scalars.value(bound), 1, LoopHint::AsWritten);
            self.scalars.bind_scalar(counter, index);
            self.bind_meeting(params, &meeting);
            let is_placed =
                outputs.as_ref().map(|(sweep, views)| self.scalars.place_rows(sweep, index, |at| &views[at]));
            self.body(body, plan);
            outputs
                .iter()
                .zip(&is_placed)
                .for_each(|((sweep, views), is_placed)| self.write_rows(sweep, views, is_placed, index));
            self.leave(params, &meeting, body, &plan.exit, None);
            self.end_loop(results, &meeting, &[]);
        } else {
            let (index, bound) = (self.scalars.code.variable(Kind::Scalar(ty), zero), self.wide(bound));
            self.scalars.bind_scalar(counter, index);
            self.bind_meeting(params, &meeting);
            let lasts = self.lasts(&meeting);
            let test = |this: &mut Self| {
                this.keep_lasts(&meeting, &lasts);
                let index = this.wide(counter.into());
                this.vectors().compare(ScalarOp::Less, &index, &bound)
            };
            let saved = self.divergent_loop([results, params], test, |this, active| {
                this.body(body, plan);
                this.leave(params, &meeting, body, &plan.exit, Some(active));
            });
            let next = self.scalars.code.scalar(ScalarOp::Add, &[index, Value::Constant(Constant::integer(ty, 1))], ty);
            self.scalars.code.assign(index, next);
            self.end_loop(results, &Meeting { slots: lasts, ..meeting }, &saved);
        }
    }

    /// The slots for the results of a loop that lanes leave at different times. Each lane keeps its own last value of what
    /// the running ones share.
    fn lasts(&mut self, meeting: &Meeting) -> Vec<Slot> {
        let last = |slot: &Slot| match *slot {
            Slot::Uniform(value, ty) => {
                let first = self.vectors().splat(value, ty);
                Slot::Varying(self.vectors().variable(&first))
            }
            _ => slot.clone(),
        };
        meeting.slots.iter().map(last).collect()
    }

    fn keep_lasts(&mut self, meeting: &Meeting, lasts: &[Slot]) {
        for (slot, last) in meeting.slots.iter().zip(lasts) {
            if let Slot::Uniform(value, ty) = *slot {
                let (present, running) = (Slot::Varying(self.vectors().splat(value, ty)), self.active.clone());
                self.assign_slots(std::slice::from_ref(last), vec![present], running.as_ref());
            }
        }
    }

    /// The results that have been saved take the place of their parameters.
    fn end_loop(&mut self, results: &[Var], meeting: &Meeting, saved: &[(Var, Var)]) {
        self.scalars.code.end_loop();
        if saved.is_empty() {
            return self.bind_meeting(&results[..meeting.slots.len()], meeting);
        }
        self.bind_slots(results, &meeting.slots);
        saved.iter().for_each(|&(_, param)| self.scalars.drop_all(&[param]));
    }

    pub fn while_loop(&mut self, results: &[Var], op: &Op, test: &Lambda, step: &Step) {
        let ((initial, params, body), plan) = (op.carried().expect("it is a loop"), &step.scopes[1]);
        let (meeting, goes_on) = (self.carry(params, initial, step), test.body.results[0]);
        let run_test = |this: &mut Self| {
            this.bind_meeting(&test.params, &meeting);
            this.body(&test.body, &step.scopes[0]);
            this.drop_all(&step.scopes[0].exit.drops);
        };
        let run_body = |this: &mut Self, only: Option<&Wide>| {
            this.bind_meeting(params, &meeting);
            this.body(body, plan);
            this.leave(params, &meeting, body, &plan.exit, only);
        };
        if self.analysis.of(goes_on) == Variation::Uniform {
            self.scalars.code.begin_while();
            run_test(self);
            self.scalars.code.break_unless(self.scalars.value(goes_on));
            run_body(self, None);
            self.end_loop(results, &meeting, &[]);
        } else {
            let lasts = self.lasts(&meeting);
            let test = |this: &mut Self| {
                this.keep_lasts(&meeting, &lasts);
                run_test(this);
                this.wide(goes_on)
            };
            self.bind_meeting(params, &meeting);
            let saved = self.divergent_loop([results, params], test, |this, active| run_body(this, Some(active)));
            self.end_loop(results, &Meeting { slots: lasts, ..meeting }, &saved);
        }
    }

    /// Begins a loop that goes on until `test` has failed in every lane, and lowers `body` for the others. It gives
    /// each result that is an array, with its parameter.
    pub fn divergent_loop(
        &mut self,
        [results, params]: [&[Var]; 2],
        test: impl FnOnce(&mut Self) -> Wide,
        body: impl FnOnce(&mut Self, &Wide),
    ) -> Vec<(Var, Var)> {
        let arrays: Vec<(Var, Var)> = self.arrays(results).into_iter().zip(self.arrays(params)).collect();
        self.begin_saving(&arrays);
        let all = self.active.clone().unwrap_or_else(|| self.vectors().splat(Value::TRUE, Scalar::Bool));
        let running = self.vectors().variable(&all);
        let around = (self.active.replace(running.clone()), std::mem::replace(&mut self.is_divergent, true));
        self.scalars.code.begin_while();
        let holds = test(self);
        if !arrays.is_empty() {
            let fails = self.vectors().not(&holds);
            let leaving = self.active_among(fails);
            let any_leaves = self.vectors().any(&leaving);
            self.scalars.code.begin_if(any_leaves);
            let idle = self.vectors().not(&all);
            let unsaved = self.vectors().binary(ScalarOp::Or, &running, &idle);
            self.save(&arrays, &unsaved);
            self.scalars.code.end_if();
        }
        let still = self.active_among(holds);
        self.vectors().assign(&running, &still);
        let goes_on = self.vectors().any(&still);
        self.scalars.code.break_unless(goes_on);
        body(self, &still);
        (self.active, self.is_divergent) = around;
        arrays
    }
}
