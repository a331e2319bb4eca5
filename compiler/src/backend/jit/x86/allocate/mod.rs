//! Giving values registers, in one walk that writes the assembly as it goes.
//!
//! When none is free, the value whose next use is farthest gives way, as in Belady's rule for a cache. A loop begins
//! with what is worth most to it in registers. Where paths meet, the likeliest decides, and the others move to match.

mod control;
mod moves;
mod state;

use iced_x86::{Mnemonic, Register};
use smallvec::SmallVec;

use self::control::OpenLoop;
use self::moves::{Location, Move};
use self::state::State;
use super::assemble::{Assembly, Item, Label, Operand};
use super::code::{Address, Arg, Base, Function, Instruction, Line, Origin, Reg, Shape, Start};
use super::frame::Frame;
use super::liveness::Liveness;
use super::registers::{CALLEE_SAVED, Passed, Physical, RDX, Set, passed};

const FAILURE: Label = Label(0);
/// How many times a value is followed to what takes it, in search of a register that would spare a move.
const MOST_HOPS: usize = 4;

struct Allocator<'f> {
    values: &'f [(Shape, Origin)],
    liveness: &'f Liveness,
    target: usize,
    frame: Frame,
    /// The offset in the frame of each value that has been spilled.
    slots: Vec<Option<i32>>,
    /// The register of each parameter and result, where its paths meet.
    meeting_places: Vec<Option<Physical>>,
    state: State,
    position: u32,
    loops: Vec<OpenLoop<'f>>,
    items: Vec<Item>,
    /// Code that goes after all the rest.
    rare_items: Vec<Item>,
    labels: u32,
}

pub fn allocate(function: &Function, liveness: &Liveness, target: usize) -> Vec<Item> {
    let mut this = Allocator {
        values: &function.values,
        liveness,
        target,
        frame: Frame::new(function),
        slots: vec![None; function.values.len()],
        meeting_places: vec![None; function.values.len()],
        state: State::default(),
        position: 0,
        loops: Vec::new(),
        items: Vec::new(),
        rare_items: Vec::new(),
        labels: FAILURE.0,
    };
    let places = passed(function.params.iter().map(|it| function.values[it.index()].0.class));
    for (&param, place) in function.params.iter().zip(places) {
        let Passed::In(register) = place else { unreachable!("the body loads the others") };
        this.state.put(register, param, false);
    }
    let (body, _) = this.apart(this.state.clone(), |this| this.block(&function.body));
    let (clean_up, _) = this.apart(State::default(), |this| this.block(&function.clean_up));
    let Allocator { frame, rare_items, .. } = this;
    let parts = [frame.prologue(), body, frame.epilogue(0), rare_items, vec![Item::Label(FAILURE)], clean_up];
    parts.into_iter().flatten().chain(frame.epilogue(1)).collect()
}

impl Allocator<'_> {
    fn shape(&self, reg: Reg) -> Shape {
        self.values[reg.index()].0
    }

    /// Gives the code that `emit` makes from a state, and the state after it.
    fn apart(&mut self, state: State, emit: impl FnOnce(&mut Self)) -> (Vec<Item>, State) {
        let (around, before) = (std::mem::take(&mut self.items), std::mem::replace(&mut self.state, state));
        emit(self);
        (std::mem::replace(&mut self.items, around), std::mem::replace(&mut self.state, before))
    }

    /// Frees the registers of the values that nothing needs from a position on.
    fn forget_before(&mut self, position: u32) {
        self.state.retain(|reg| self.liveness.life(reg).end >= position);
    }

    /// How long it is until a value's next use. One that is outside more loops is always later.
    fn distance(&self, reg: Reg) -> (usize, u32) {
        let life = self.liveness.life(reg);
        let next = life.uses.get(life.uses.partition_point(|&it| it < self.position)).copied().unwrap_or(u32::MAX);
        for (level, open) in self.loops.iter().rev().enumerate() {
            let first = life.uses.get(life.uses.partition_point(|&it| it <= open.start));
            match first.filter(|&&first| first <= open.end && life.start <= open.start) {
                _ if next <= open.end => return (level, next - self.position),
                Some(first) => return (level, open.end - self.position + first - open.start),
                None => {}
            }
        }
        (self.loops.len(), next - self.position)
    }

    fn evict(&mut self, register: Physical) {
        if let Some((reg, false)) = self.state.take(register) {
            let slot = self.home(reg);
            self.emit_move(Move { to: slot, from: Location::Register(register), shape: self.shape(reg) });
        }
    }

    /// The register that a value will be wanted in where paths meet.
    fn hint(&self, reg: Reg) -> Option<Physical> {
        let takers = std::iter::successors(self.liveness.life(reg).taker, |&it| self.liveness.life(it).taker);
        takers.take(MOST_HOPS).find_map(|taker| self.meeting_places[taker.index()])
    }

    /// The best for a value among some registers that are free.
    fn choose(&mut self, reg: Reg, free: Set) -> Option<Physical> {
        let meets_call = self.liveness.meets_call(reg, self.position);
        let reserved = self.loops.last().map(|it| it.header.occupied()).unwrap_or_default();
        let suitable = free
            .preferring(self.hint(reg).map(Set::from).unwrap_or_default())
            .preferring(if meets_call { CALLEE_SAVED } else { Set(!0) })
            .preferring(Set(!reserved.0))
            .preferring(Set(!CALLEE_SAVED.0));
        suitable.first().inspect(|&it| self.frame.used = self.frame.used.with(it.into()))
    }

    /// An empty register for a value, which is none of the `locked` ones.
    fn vacancy(&mut self, reg: Reg, locked: Set) -> Physical {
        let allowed = self.shape(reg).class.allocatable(self.target).without(locked);
        self.choose(reg, allowed.without(self.state.occupied())).unwrap_or_else(|| {
            let farthest = allowed.iter().max_by_key(|&it| self.state.value_in(it).map(|reg| self.distance(reg)));
            let farthest = farthest.expect("an instruction has fewer operands than there are registers");
            self.evict(farthest);
            farthest
        })
    }

    /// Puts in registers the values that must be there, and gives those that the operands are in, besides `locked`.
    fn fetch(&mut self, reads: &[(Reg, bool)], mut locked: Set) -> Set {
        locked = reads.iter().filter_map(|it| self.state.find(it.0)).fold(locked, |all, it| all.with(it.into()));
        for &(reg, needs_register) in reads {
            let is_address = matches!(self.values[reg.index()].1, Origin::Frame(_));
            if (needs_register || is_address) && self.state.find(reg).is_none() {
                let (register, from) = (self.vacancy(reg, locked), self.home(reg));
                self.emit_move(Move { to: Location::Register(register), from, shape: self.shape(reg) });
                self.state.put(register, reg, true);
                locked = locked.with(register.into());
            }
        }
        locked
    }

    fn named(&self, reg: Reg, bytes: u8) -> Register {
        self.state.find(reg).expect("it was fetched").named(bytes)
    }

    fn assembly(&mut self, Line { mnemonic, args, mask }: &Line, result: Option<Physical>) -> Item {
        let operand = |arg: &Arg| match *arg {
            Arg::Out(bytes) => Operand::Register(result.expect("it has a result").named(bytes)),
            Arg::Any(reg, _, bytes) if self.state.find(reg).is_none() => self.home(reg).in_memory(bytes),
            Arg::Reg(reg, bytes) | Arg::Any(reg, bytes, _) => Operand::Register(self.named(reg, bytes)),
            Arg::Memory(Address { base, index, displacement }, bytes) => {
                let (base, displacement) = match base {
                    Base::Reg(reg) => (self.named(reg, 8), displacement),
                    Base::Frame => (Register::RSP, self.frame.own + displacement),
                };
                let (index, scale) = index.map_or((Register::None, 1), |it| (self.named(it.reg, it.bytes), it.scale));
                Operand::Memory { base, index, scale, displacement, bytes }
            }
            Arg::Immediate(value) => Operand::Immediate(value),
            Arg::Fixed(register) => Operand::Register(register),
        };
        let operands = args.iter().map(operand).collect();
        Item::Line(Assembly {
            mnemonic: *mnemonic,
            operands,
            mask: mask.map(|(it, zeroes)| (self.named(it, 8), zeroes)),
        })
    }

    /// The register of a value that nothing needs after the present instruction.
    fn dying(&self, reg: Reg) -> Option<Physical> {
        self.state.find(reg).filter(|_| self.liveness.life(reg).end <= self.position)
    }

    /// Whether the other order of two operands would spare a load or a copy.
    fn should_commute(&self, instruction: &Instruction, result: Option<Reg>) -> bool {
        let Some([first, second]) = instruction.commuting() else { return false };
        if let Start::Tied(_) = instruction.start {
            let is_hinted = self.dying(second) == result.and_then(|it| self.hint(it));
            return self.dying(second).is_some() && (is_hinted || self.dying(first).is_none());
        }
        self.state.find(first).is_none() && self.state.find(second).is_some()
    }

    fn instruction(&mut self, instruction: &Instruction, result: Option<Reg>) {
        let commuted = self.should_commute(instruction, result).then(|| {
            let mut commuted = instruction.clone();
            commuted.commute();
            commuted
        });
        let Instruction { lines, start, .. } = commuted.as_ref().unwrap_or(instruction);
        let uses_rdx = |line: &Line| matches!(line.mnemonic, Mnemonic::Div | Mnemonic::Idiv | Mnemonic::Mul);
        let clobbered = if lines.iter().any(uses_rdx) { Set::from(RDX) } else { Set::default() };
        clobbered.iter().for_each(|register| self.evict(register));
        let mut reads = SmallVec::<[(Reg, bool); 6]>::new();
        lines.iter().for_each(|line| line.reads(&mut |reg, needs_register| reads.push((reg, needs_register))));
        let tied = if let Start::Tied(reg) = *start { Some(reg) } else { None };
        let kept = tied.and_then(|it| self.state.find(it)).map(Set::from).unwrap_or_default();
        let locked = self.fetch(&reads, clobbered.with(kept));
        let register = result.map(|result| {
            let all = self.shape(result).class.allocatable(self.target);
            let dying =
                reads.iter().filter_map(|it| self.dying(it.0)).fold(Set::default(), |all, it| all.with(it.into()));
            let reused = match *start {
                Start::Late => self.choose(result, all.without(self.state.occupied().without(dying))),
                Start::Tied(tied) => self.dying(tied),
                Start::Early => None,
            };
            let register = reused.unwrap_or_else(|| self.vacancy(result, locked));
            if let Some(tied) = tied {
                let from = self.location(tied);
                self.emit_move(Move { to: Location::Register(register), from, shape: self.shape(result) });
            }
            register
        });
        for line in lines {
            let item = self.assembly(line, register);
            self.items.push(item);
        }
        register.zip(result).inspect(|&(register, result)| self.state.put(register, result, false));
    }

    fn call(&mut self, callee: Reg, arguments: &[Reg], result: Option<Reg>) {
        let places = passed(arguments.iter().map(|it| self.values[it.index()].0.class));
        let pass = |(&argument, place): (&Reg, Passed)| {
            let to = match place {
                Passed::In(register) => Location::Register(register),
                Passed::At(word) => Location::Stack(8 * word as i32),
            };
            Move { to, from: self.location(argument), shape: Shape { bytes: 8, ..self.shape(argument) } }
        };
        let moves = arguments.iter().zip(places).map(pass).collect();
        self.forget_before(self.position + 1);
        self.state.occupied().without(CALLEE_SAVED).iter().for_each(|register| self.evict(register));
        self.emit_moves(moves);
        let callee = self.home(callee).in_memory(8);
        self.items.extend(self.frame.before_other_code().into_iter().chain([Item::line(Mnemonic::Call, &[callee])]));
        if let Some(result) = result {
            let (shape, register) = (self.shape(result), self.vacancy(result, Set::default()));
            self.emit_move(Move {
                to: Location::Register(register),
                from: Location::Register(shape.class.returned()),
                shape,
            });
            self.state.put(register, result, false);
        }
    }
}
