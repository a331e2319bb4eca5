//! How the groups of a scan pass totals on while they run, so that memory is read and written only once.
//!
//! A segment's chunks are in *windows*. Each chunk posts its own total at once, except that the last of a window posts
//! that of the segment so far. A chunk combines the posts from the end of the last window on. Which those are never
//! depends on timing, so floats round the same way in every run.
//!
//! Groups take chunks in the order in which they start, so one only ever waits for another that is running. A post is in
//! words that each have a flag beside 32 bits of it, and so needs no fence.
//!
//! On a device that is not coherent, no group may wait. A first pass then posts every chunk's own total, and a small
//! kernel turns the last post of each window into that of the segment so far. The scan finds all of them in place.

use super::atomics::bits_of;
use super::group::Monoid;
use crate::backend::code::{Holder, Kind, LoopHint, Value};
use crate::backend::device_code::Atomic;
use crate::backend::lower::Lowering;
use crate::backend::lower::view::View;
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

const PAYLOAD_BITS: usize = 32;
/// Posts are so far apart, since many groups poll each, and would hold up the writer of one beside it in the cache.
const SPACING_WORDS: usize = 8;

/// A relay, as the group with one chunk has it.
pub(super) struct Relay {
    /// The number of items that have been taken, in the room of one post, and then each item's post.
    pub words: Value,
    pub item: Value,
    pub chunk: Value,
    /// In a segment, and in a window, where that is a power of two.
    pub chunks: Value,
    pub window: Value,
}

fn words_in(ty: Scalar) -> usize {
    (8 * ty.size()).div_ceil(PAYLOAD_BITS)
}

fn room_for_post(types: &[Scalar]) -> Value {
    Value::size(types.iter().map(|&ty| words_in(ty)).sum::<usize>().next_multiple_of(SPACING_WORDS))
}

fn word(value: usize) -> Value {
    Value::Constant(Constant::integer(Scalar::U64, value as i128))
}

impl Lowering<'_, '_> {
    /// On the host, blank words for so many posts of values of these types. None if there are no types.
    pub(super) fn new_relay(&mut self, types: &[Scalar], posts: Value, holders: &mut Vec<Holder>) -> Option<View> {
        types.first()?;
        let counter = self.arithmetic(ScalarOp::Min, posts, Value::ONE);
        let places = self.add(posts, counter);
        let count = self.count_of(&[places, room_for_post(types)]);
        let words = self.spare_array(Scalar::U64, count, holders);
        self.write(&words, &View::scalar(Scalar::U64, word(0)).repeated(count));
        Some(words)
    }

    /// Gives the next item that no group has taken. With one chunk to a segment, a group keeps its own.
    pub(super) fn take_turn(&mut self, words: Value, chunks: Value, own: Value) -> Value {
        let (turn, is_cut) = (self.code.device().shared(Scalar::I64, 1), self.test(ScalarOp::Less, Value::ONE, chunks));
        self.once(Value::TRUE, |this| {
            let item = this.code.variable(Kind::I64, own);
            let takes_ticket = this.if_coherent(is_cut);
            this.code.begin_if(takes_ticket);
            let taken = this.code.device().atomic(Atomic::Ticket, words, Value::ZERO);
            let taken = this.code.scalar(ScalarOp::Convert, &[taken], Scalar::I64);
            this.code.assign(item, taken);
            this.code.end_if();
            this.code.store(turn, Value::ZERO, item);
        });
        self.code.device().barrier();
        let item = self.code.load(turn, Value::ZERO);
        self.code.device().barrier();
        item
    }

    fn if_coherent(&mut self, condition: Value) -> Value {
        let is_coherent = self.code.device().is_coherent();
        self.test(ScalarOp::And, is_coherent, condition)
    }

    /// Gives the total of the earlier chunks, and puts that ahead of this one's in the variables `total`.
    pub(super) fn pass_total_on(&mut self, relay: &Relay, monoid: &Monoid<'_>, total: &[Value]) -> Vec<Value> {
        let mask = self.arithmetic(ScalarOp::Subtract, relay.window, Value::ONE);
        let in_window = self.arithmetic(ScalarOp::And, relay.chunk, mask);
        let (rank, next) = (self.add(in_window, Value::ONE), self.add(relay.chunk, Value::ONE));
        let has_reader = self.test(ScalarOp::Less, next, relay.chunks);
        let has_reader = self.if_coherent(has_reader);
        let [posts_own, posts_all] = [ScalarOp::NotEqual, ScalarOp::Equal].map(|op| {
            let holds = self.test(op, rank, relay.window);
            self.test(ScalarOp::And, has_reader, holds)
        });
        self.once(posts_own, |this| this.post(relay, &monoid.types, total));
        let count = self.arithmetic(ScalarOp::Min, rank, relay.chunk);
        let first = self.arithmetic(ScalarOp::Subtract, relay.item, count);
        let earlier = self.total_of_posts(relay, monoid, first, count);
        let so_far = self.joined(monoid, &earlier, total);
        self.assign_all(total, &so_far);
        self.once(posts_all, |this| this.post(relay, &monoid.types, total));
        earlier
    }

    fn total_of_posts(&mut self, relay: &Relay, monoid: &Monoid<'_>, first: Value, count: Value) -> Vec<Value> {
        self.reduce_range(monoid, (first, count), |this, item| {
            let mut offset = this.start_of_post(item, &monoid.types);
            monoid.types.iter().map(|&ty| this.await_value(relay, ty, &mut offset)).collect()
        })
    }

    /// Goes through the whole windows of the segment whose first chunk `relay` has, once each chunk has posted its own.
    pub(super) fn carry_through_windows(&mut self, relay: &Relay, monoid: &Monoid<'_>) {
        let so_far: Vec<Value> = monoid.types.iter().map(|&ty| self.code.device().shared(ty, 1)).collect();
        self.once(Value::TRUE, |this| this.store_all(&so_far, Value::ZERO, &monoid.neutral));
        let windows = self.divide(relay.chunks, relay.window).0;
        let window = self.code.begin_for(Value::ZERO, windows, 1, LoopHint::None);
        let before = self.multiply(window, relay.window);
        let first = self.add(relay.item, before);
        let added = self.total_of_posts(relay, monoid, first, relay.window);
        self.once(Value::TRUE, |this| {
            let earlier = this.load_all(&so_far, Value::ZERO);
            let (total, end) = (this.joined(monoid, &earlier, &added), this.add(first, relay.window));
            this.store_all(&so_far, Value::ZERO, &total);
            let item = this.arithmetic(ScalarOp::Subtract, end, Value::ONE);
            this.post(&Relay { item, ..*relay }, &monoid.types, &total);
        });
        self.code.end_loop();
    }

    /// The offset of the first word of an item's post.
    fn start_of_post(&mut self, item: Value, types: &[Scalar]) -> Value {
        let place = self.add(item, Value::ONE);
        self.multiply(place, room_for_post(types))
    }

    fn on_words(&mut self, op: ScalarOp, a: Value, b: Value) -> Value {
        self.code.scalar(op, &[a, b], Scalar::U64)
    }

    pub(super) fn post(&mut self, relay: &Relay, types: &[Scalar], values: &[Value]) {
        let mut offset = self.start_of_post(relay.item, types);
        for (&ty, &value) in types.iter().zip(values) {
            let bits = self.recast(value, ty, bits_of(ty));
            let bits = self.code.scalar(ScalarOp::Convert, &[bits], Scalar::U64);
            for part in 0..words_in(ty) {
                let rest = self.on_words(ScalarOp::ShiftRight, bits, word(part * PAYLOAD_BITS));
                let payload = self.on_words(ScalarOp::ShiftLeft, rest, word(PAYLOAD_BITS));
                let flagged = self.on_words(ScalarOp::Or, payload, word(1));
                self.code.device().atomic(Atomic::Store(flagged), relay.words, offset);
                offset = self.add(offset, Value::ONE);
            }
        }
    }

    /// Moves `offset` past its words.
    fn await_value(&mut self, relay: &Relay, ty: Scalar, offset: &mut Value) -> Value {
        let mut bits = word(0);
        for part in 0..words_in(ty) {
            let flagged = self.code.variable(Kind::Scalar(Scalar::U64), word(0));
            self.code.begin_while();
            let seen = self.code.device().atomic(Atomic::Load, relay.words, *offset);
            self.code.assign(flagged, seen);
            let is_blank = self.test(ScalarOp::Equal, seen, word(0));
            self.code.break_unless(is_blank);
            self.code.end_loop();
            let payload = self.on_words(ScalarOp::ShiftRight, flagged, word(PAYLOAD_BITS));
            let placed = self.on_words(ScalarOp::ShiftLeft, payload, word(part * PAYLOAD_BITS));
            bits = self.on_words(ScalarOp::Or, bits, placed);
            *offset = self.add(*offset, Value::ONE);
        }
        let bits = self.code.scalar(ScalarOp::Convert, &[bits], bits_of(ty));
        self.recast(bits, ty, ty)
    }
}
