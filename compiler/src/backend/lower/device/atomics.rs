//! Updates of bins that other threads may be updating.

use super::local_bins::LocalBins;
use crate::backend::code::Value;
use crate::backend::device_code::Atomic;
use crate::backend::lower::view::View;
use crate::backend::lower::{Lowering, Side};
use crate::backend::ownership::Plan;
use crate::backend::schedule::Bins;
use crate::ir::{Atom, Constant, ScalarOp};
use crate::scalar::Scalar;

pub(in crate::backend::lower) struct SharedBins<'p> {
    pub(super) bins: &'p Bins,
    pub(super) local: Option<LocalBins>,
    /// The place and the value of each component of an update under a lock, until all are known.
    pending: Vec<Option<(View, Value)>>,
}

impl<'p> SharedBins<'p> {
    pub fn new(bins: &'p Bins) -> Self {
        Self { bins, local: None, pending: vec![None; bins.operator.neutral.len()] }
    }
}

pub(super) fn bits_of(ty: Scalar) -> Scalar {
    Scalar::signed_of(ty.size()).unsigned()
}

impl Lowering<'_, '_> {
    /// Which shared bins an array is, and which of their components.
    pub(in crate::backend::lower) fn shared_bins(&self, array: Atom) -> Option<(usize, usize)> {
        let (Side::Thread(thread), Atom::Var(array)) = (&self.side, array) else { return None };
        thread.bins.iter().enumerate().find_map(|(at, it)| Some((at, *it.bins.components.get(&array)?)))
    }

    /// What a thread reads in place of a bin.
    pub(in crate::backend::lower) fn blank_bin(&self, (at, component): (usize, usize)) -> View {
        self.view(self.side.thread().bins[at].bins.operator.neutral[component])
    }

    pub(in crate::backend::lower) fn add_to_bin(&mut self, (at, component): (usize, usize), bin: View, value: Value) {
        let Some(local) = self.side.thread().bins[at].local.clone() else {
            return self.add_to_global_bin((at, component), bin, value);
        };
        self.code.begin_if(local.fits);
        self.add_to_local_bin(&local, component, bin.offset, value);
        self.code.begin_else();
        self.add_to_global_bin((at, component), bin, value);
        self.code.end_if();
    }

    pub(super) fn add_to_global_bin(&mut self, (at, component): (usize, usize), bin: View, value: Value) {
        let (bins, ty) = (self.side.thread().bins[at].bins, bin.element);
        match bins.operations.as_ref().map(|operations| operations[component]) {
            Some(ScalarOp::Add) if ty.size() >= 4 => _ = self.atomic(Atomic::Add(value), &bin),
            Some(op) => self.swap_until_done(&bin, |this, old| this.code.scalar(op, &[old, value], ty)),
            None if !bins.needs_lock() => {
                self.swap_until_done(&bin, |this, old| this.combined(bins, &[old], &[value])[0])
            }
            None => {
                let pending = &mut self.side.thread_mut().bins[at].pending;
                pending[component] = Some((bin, value));
                if pending.iter().all(Option::is_some) {
                    let (places, values): (Vec<_>, Vec<_>) = pending.iter_mut().filter_map(Option::take).unzip();
                    self.update_under_lock(bins, &places, &values);
                }
            }
        }
    }

    pub(super) fn atomic(&mut self, atomic: Atomic, bin: &View) -> Value {
        self.code.device().atomic(atomic, bin.base(), bin.offset)
    }

    /// The same bits as another type, where any byte but 0 is true.
    pub(super) fn recast(&mut self, value: Value, element: Scalar, to: Scalar) -> Value {
        let op = if element.is_float() { ScalarOp::Reinterpret } else { ScalarOp::Convert };
        self.code.scalar(op, &[value], to)
    }

    fn combined(&mut self, bins: &Bins, old: &[Value], values: &[Value]) -> Vec<Value> {
        self.apply(&bins.operator, &Plan::without_owners(&bins.operator.combine.body), old, values)
    }

    pub(super) fn swap_until_done(&mut self, bin: &View, next: impl FnOnce(&mut Self, Value) -> Value) {
        self.code.begin_while();
        let (ty, seen) = (bin.element, self.atomic(Atomic::Load, bin));
        let old = self.recast(seen, ty, ty);
        let new = next(self, old);
        let new = self.recast(new, ty, bits_of(ty));
        let differs = self.test(ScalarOp::NotEqual, seen, new);
        self.code.break_unless(differs);
        let is_done = self.atomic(Atomic::Swap(seen, new), bin);
        let goes_on = self.code.scalar(ScalarOp::Not, &[is_done], Scalar::Bool);
        self.code.break_unless(goes_on);
        self.code.end_loop();
    }

    /// The threads of a warp may move in step, so the one with the lock must not wait for the others to leave the loop.
    /// With an ordinary flag, a compiler would move the update out of it.
    fn update_under_lock(&mut self, bins: &Bins, places: &[View], values: &[Value]) {
        let is_waiting = self.code.device().volatile_flag();
        self.code.begin_while();
        self.code.break_unless(is_waiting);
        let has_lock = self.atomic(Atomic::TryLock, &places[0]);
        self.code.begin_if(has_lock);
        self.attempt(|this| {
            let read = |place: &View| {
                let bits = this.atomic(Atomic::Load, place);
                this.recast(bits, place.element, place.element)
            };
            let old: Vec<Value> = places.iter().map(read).collect();
            for (place, new) in places.iter().zip(this.combined(bins, &old, values)) {
                let bits = this.recast(new, place.element, bits_of(place.element));
                this.atomic(Atomic::Store(bits), place);
            }
        });
        self.atomic(Atomic::Unlock, &places[0]);
        self.code.assign(is_waiting, Value::Constant(Constant::bool(false)));
        self.code.end_if();
        self.code.end_loop();
    }
}
