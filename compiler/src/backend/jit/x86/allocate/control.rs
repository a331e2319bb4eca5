//! Branches and loops, and the moves that bring paths to agree on where values are.

use std::cmp::Reverse;

use iced_x86::Mnemonic::{self, Jmp};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::moves::{Location, Move};
use super::state::State;
use super::{Allocator, FAILURE};
use crate::backend::jit::x86::assemble::{Item, Label, Operand};
use crate::backend::jit::x86::code::{Block, If, Loop, Node, Reg, Test, What};
use crate::backend::jit::x86::liveness::Demand;
use crate::backend::jit::x86::registers::{CALLEE_SAVED, Class, Set};

/// A loop is turned by at most so many lines to end with its test, which spares a jump in each iteration.
const MOST_TURNED_LINES: usize = 8;
/// So many registers are kept from a loop's parameters, for the values that its instructions make.
const WORKING_REGISTERS: usize = 3;

pub(super) struct OpenLoop<'f> {
    pub start: u32,
    pub end: u32,
    pub header: State,
    results: &'f [Reg],
    /// The first way out jumps to the first of these, and has its moves there. Any other comes in after them.
    exits: [Label; 2],
    first_exit: Option<FirstExit>,
}

struct FirstExit {
    moves: Vec<Item>,
    state: State,
    /// The jump that goes on with the loop instead, if one is enough.
    opposite: Option<Mnemonic>,
}

fn jump(label: Label) -> Item {
    Item::line(Jmp, &[Operand::Label(label)])
}

fn jumps_to(item: &Item, label: Label) -> bool {
    matches!(item, Item::Line(line) if line.operands[..] == [Operand::Label(label)])
}

impl<'f> Allocator<'f> {
    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub(super) fn block(&mut self, block: &'f Block) {
        for Node { at, what } in &block.nodes {
            self.position = *at;
            self.forget_before(*at);
            match what {
                What::Instruction(instruction, result) => self.instruction(instruction, *result),
                What::Call { callee, arguments, result } => self.call(*callee, arguments, *result),
                What::If(branch) => self.branch(branch),
                What::Loop(repeated) => self.repeat(repeated),
                What::BreakUnless(test, values) => self.break_unless(test, values),
                What::Fail => self.items.push(jump(FAILURE)),
            }
        }
        self.position = block.end;
    }

    fn fetch_for(&mut self, test: &Test) {
        let mut reads = SmallVec::<[(Reg, bool); 6]>::new();
        test.reads(&mut |reg, needs_register| reads.push((reg, needs_register)));
        self.fetch(&reads, Set::default());
    }

    /// Jumps if a test, whose operands have been fetched, gives `outcome`.
    fn jump_if(&mut self, test: &Test, outcome: bool, label: Label) {
        let needs_all = outcome != test.is_negated;
        let past = (needs_all && test.terms.len() > 1).then(|| self.label());
        for (at, (line, condition)) in test.terms.iter().enumerate() {
            let (condition, to) = match past {
                _ if needs_all && at + 1 == test.terms.len() => (*condition, label),
                _ => (condition.opposite(), past.unwrap_or(label)),
            };
            let items = [self.assembly(line, None), Item::line(condition.jump(), &[Operand::Label(to)])];
            self.items.extend(items);
        }
        self.items.extend((needs_all && test.terms.is_empty()).then(|| jump(label)));
        self.items.extend(past.map(Item::Label));
    }

    /// The state in which paths meet after a position, if the present one decides. Each taker is where its value is.
    fn settle(&mut self, values: &[Reg], takers: &[Reg], position: u32) -> State {
        let mut state = self.state.clone();
        state.retain(|reg| self.liveness.life(reg).end > position);
        let mut homeless = Vec::new();
        for (&value, &taker) in values.iter().zip(takers) {
            match self.state.find(value).filter(|&register| !state.occupied().has(register)) {
                Some(register) => state.put(register, taker, false),
                None => homeless.push(taker),
            }
        }
        for taker in homeless {
            let free = self.shape(taker).class.allocatable(self.target).without(state.occupied());
            self.choose(taker, free).inspect(|&register| state.put(register, taker, false));
        }
        takers.iter().for_each(|&taker| self.meeting_places[taker.index()] = state.find(taker));
        state
    }

    /// Moves to a state, and gives values to their takers. The other values that matter last to `position` or later.
    fn conform(&mut self, wanted: &State, values: &[Reg], takers: &[Reg], position: u32) {
        let given: FxHashMap<Reg, Reg> = takers.iter().copied().zip(values.iter().copied()).collect();
        let mut moves = Vec::new();
        for (register, reg) in wanted.contents().filter(|(_, reg)| !given.contains_key(reg)) {
            moves.push(Move { to: Location::Register(register), from: self.location(reg), shape: self.shape(reg) });
        }
        for (&value, &taker) in values.iter().zip(takers) {
            let to = wanted.find(taker).map_or_else(|| self.home(taker), Location::Register);
            moves.push(Move { to, from: self.location(value), shape: self.shape(taker) });
        }
        for (register, reg) in self.state.clone().contents() {
            let is_missed = !self.state.is_saved(register) && wanted.find(reg).is_none_or(|it| wanted.is_saved(it));
            if is_missed && self.liveness.life(reg).end >= position && !given.contains_key(&reg) {
                moves.push(Move { to: self.home(reg), from: Location::Register(register), shape: self.shape(reg) });
            }
        }
        self.emit_moves(moves);
        self.state = wanted.clone();
    }

    /// The code of one side of a branch. The first that doesn't fail decides the state after the branch.
    fn side(&mut self, side: &'f Block, branch: &If, after: &mut Option<State>) -> Vec<Item> {
        let (mut state, end) = (self.state.clone(), branch.sides[1].end);
        if side.fails() {
            let mut read = FxHashSet::default();
            side.reads(&mut |reg, _| _ = read.insert(reg));
            state.retain(|reg| read.contains(&reg));
        }
        let emit = |this: &mut Self| {
            this.block(side);
            if !side.fails() {
                let wanted = after.get_or_insert_with(|| this.settle(&side.gives, &branch.results, end));
                this.conform(wanted, &side.gives, &branch.results, end + 1);
            }
        };
        self.apart(state, emit).0
    }

    fn branch(&mut self, branch @ If { test, sides: [then, otherwise], is_rare, .. }: &'f If) {
        self.fetch_for(test);
        // A branch with nothing on its other side and a loop on this one usually asks whether the loop runs at all.
        let is_guard =
            !is_rare && otherwise.nodes.is_empty() && then.nodes.iter().any(|it| matches!(it.what, What::Loop(_)));
        let (mut after, [elsewhere, past]) = (None, [self.label(), self.label()]);
        let [first, second] = if is_guard { [then, otherwise] } else { [otherwise, then] };
        let [likely, other] = [first, second].map(|side| self.side(side, branch, &mut after));
        let goes_on = (!second.fails()).then(|| jump(past));
        if other.is_empty() {
            self.jump_if(test, !is_guard, past);
            self.items.extend(likely);
        } else if is_guard || *is_rare {
            self.jump_if(test, !is_guard, elsewhere);
            self.items.extend(likely);
            self.rare_items.extend([Item::Label(elsewhere)].into_iter().chain(other).chain(goes_on));
        } else {
            self.jump_if(test, false, elsewhere);
            self.items.extend(other.into_iter().chain(goes_on.filter(|_| !likely.is_empty())));
            self.items.extend([Item::Label(elsewhere)].into_iter().chain(likely));
        }
        self.items.push(Item::Label(past));
        self.state = after.unwrap_or_default();
    }

    /// Puts the values of one class that a loop should begin with into its state, where they are now if it can.
    fn fill_header(&mut self, header: &mut State, class: Class, repeated: &Loop, demand: &Demand) {
        let all = class.allocatable(self.target);
        let (allowed, working) = if demand.has_call { (all.among(CALLEE_SAVED), 0) } else { (all, WORKING_REGISTERS) };
        let is_own = |reg: Reg| self.shape(reg).class == class;
        let params = repeated.params.iter().copied().zip(repeated.initial.iter().copied()).filter(|it| is_own(it.0));
        let params: Vec<(Reg, Reg)> = params.take(allowed.count().saturating_sub(working)).collect();
        let mut kept: Vec<Reg> = demand.invariants.keys().copied().filter(|&it| is_own(it)).collect();
        kept.sort_by_key(|reg| (Reverse(demand.invariants[reg]), *reg));
        let room = all.count().saturating_sub(demand.pressure[class as usize]).min(allowed.count() - params.len());
        // An invariant that is left out needs a register to be loaded into.
        let is_tight = kept.len() >= room || demand.has_call || demand.has_loop;
        if !is_tight {
            let passes =
                |reg: Reg| self.liveness.life(reg).end >= repeated.body.end && !demand.invariants.contains_key(&reg);
            kept.extend(self.state.contents().map(|it| it.1).filter(|&it| is_own(it) && passes(it)));
        }
        kept.truncate(if kept.len() >= room && !demand.has_call { room.saturating_sub(1) } else { room });
        let (mut homeless, invariants) = (Vec::new(), kept.len());
        for (at, (reg, now)) in kept.into_iter().map(|it| (it, it)).chain(params).enumerate() {
            match self.state.find(now).filter(|&it| allowed.without(header.occupied()).has(it)) {
                Some(register) => {
                    header.put(register, reg, at < invariants && (is_tight || self.state.is_saved(register)))
                }
                None => homeless.push((reg, at < invariants)),
            }
        }
        for (reg, is_saved) in homeless {
            let register = self.choose(reg, allowed.without(header.occupied())).expect("there is room for it");
            header.put(register, reg, is_saved);
        }
    }

    fn repeat(&mut self, repeated @ Loop { params, initial, body, results }: &'f Loop) {
        let (start, end, mut header) = (self.position, body.end, State::default());
        let demand = &self.liveness.loops[&start];
        Class::ALL.into_iter().for_each(|class| self.fill_header(&mut header, class, repeated, demand));
        params.iter().for_each(|&param| self.meeting_places[param.index()] = header.find(param));
        self.conform(&header, initial, params, start + 1);
        let (top, exits) = (self.label(), [self.label(), self.label()]);
        self.loops.push(OpenLoop { start, end, header: header.clone(), results, exits, first_exit: None });
        let (items, _) = self.apart(header.clone(), |this| {
            this.block(body);
            this.conform_at_end(&header, repeated);
        });
        let exit = self.loops.pop().expect("it was pushed").first_exit;
        let FirstExit { moves, state, opposite } =
            exit.unwrap_or(FirstExit { moves: Vec::new(), state: State::default(), opposite: None });
        let body = match opposite {
            Some(again) => self.rotated(items, again, [top, exits[0]]),
            None => [items, vec![jump(top)]].concat(),
        };
        self.items.extend((!demand.has_loop).then_some(Item::Align).into_iter().chain([Item::Label(top)]).chain(body));
        self.items.push(Item::Label(exits[0]));
        self.items.extend(moves.into_iter().chain([Item::Label(exits[1])]));
        self.state = state;
    }

    /// A loop's code from `top` on. If its jump to `exit` is near either end, it is turned so that the opposite jump,
    /// `again`, ends it.
    fn rotated(&mut self, mut items: Vec<Item>, again: Mnemonic, [top, exit]: [Label; 2]) -> Vec<Item> {
        let distance = |items: &mut dyn Iterator<Item = &Item>| {
            items.take(MOST_TURNED_LINES).take_while(|it| matches!(it, Item::Line(_))).position(|it| jumps_to(it, exit))
        };
        match (distance(&mut items.iter().rev()), distance(&mut items.iter())) {
            (Some(0), _) => {}
            (_, Some(before)) => {
                self.items.extend_from_slice(&items[..=before]);
                items.rotate_left(before + 1);
            }
            (Some(after), _) => {
                let entry = self.label();
                self.items.push(jump(entry));
                items.rotate_right(after);
                items.insert(after, Item::Label(entry));
            }
            (None, None) => return [items, vec![jump(top)]].concat(),
        }
        *items.last_mut().expect("it is the jump") = Item::line(again, &[Operand::Label(top)]);
        items
    }

    /// Goes back to a loop's first state. What the body has made matters only as a parameter.
    fn conform_at_end(&mut self, header: &State, Loop { params, body, .. }: &Loop) {
        for (register, reg) in self.state.clone().contents() {
            if header.find(reg).is_none() {
                self.state.put(register, reg, true);
            }
        }
        self.conform(header, &body.gives, params, body.end);
    }

    fn break_unless(&mut self, test: &Test, values: &[Reg]) {
        self.fetch_for(test);
        let open = self.loops.last().expect("it is in a loop");
        let (end, results, exits, settled) =
            (open.end, open.results, open.exits, open.first_exit.as_ref().map(|it| it.state.clone()));
        let is_first = settled.is_none();
        let state = settled.unwrap_or_else(|| self.settle(values, results, end));
        let (moves, _) = self.apart(self.state.clone(), |this| this.conform(&state, values, results, end + 1));
        if is_first {
            let opposite = if let [(_, only)] = test.terms[..] { Some(only.jump()) } else { None };
            self.loops.last_mut().expect("it is in a loop").first_exit = Some(FirstExit { moves, state, opposite });
            return self.jump_if(test, false, exits[0]);
        }
        let edge = self.label();
        self.jump_if(test, false, edge);
        self.rare_items.extend([Item::Label(edge)].into_iter().chain(moves).chain([jump(exits[1])]));
    }
}
