//! Machine instructions on virtual registers, each of which is set once, in a tree of branches and loops.

use iced_x86::Mnemonic::{self, *};
use iced_x86::Register;
use smallvec::SmallVec;

use super::registers::Class;

/// A virtual register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u32);

/// What a register must be to hold a value, and how many bytes of it matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub class: Class,
    pub bytes: u8,
}

/// Where a value comes from. One that is not computed can always be made again, so it is never spilled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Computed,
    /// It is at this offset in the pool of constants. An integer is given too.
    Constant(i32, Option<i64>),
    /// It is the address of this byte of the routine's own part of the frame.
    Frame(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Reg(Reg),
    Frame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub index: Option<Index>,
    pub displacement: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Index {
    pub reg: Reg,
    pub scale: u8,
    /// It is more than 8 for a vector of indices.
    pub bytes: u8,
}

/// An operand. A number after a register says how many of its bytes the instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    /// The result.
    Out(u8),
    Reg(Reg, u8),
    /// A register, or else so many bytes of memory.
    Any(Reg, u8, u8),
    Memory(Address, u8),
    Immediate(i64),
    /// `rax`, `k0`, or the `rdx` of a division or a long multiplication.
    Fixed(Register),
}

/// One line of assembly. Its mnemonic and operands decide its encoding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub mnemonic: Mnemonic,
    pub args: SmallVec<[Arg; 4]>,
    /// The lanes to write, and whether the others become zero.
    pub mask: Option<(Reg, bool)>,
}

/// How an instruction's result relates to the registers of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    /// It is written once they have all been read.
    Late,
    /// It is written sooner.
    Early,
    /// It begins as a copy of this.
    Tied(Reg),
}

/// Lines that stay together, as they may pass flags or a scratch register to each other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub lines: SmallVec<[Line; 1]>,
    pub start: Start,
    /// Whether the last operand of its only line may change places with the one that it is tied to, or else its second.
    pub commutes: bool,
}

/// A state of the flags. Each is next to its opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal,
    NotEqual,
    Less,
    NotLess,
    Greater,
    NotGreater,
    Below,
    NotBelow,
    Above,
    NotAbove,
    Unordered,
    Ordered,
}

/// A truth value as lines that each set the flags. It holds if they all meet their conditions, unless it is negated.
#[derive(Clone, Debug, Default)]
pub struct Test {
    pub terms: Vec<(Line, Condition)>,
    pub is_negated: bool,
}

pub struct Node {
    /// Its position in the routine, which liveness gives it.
    pub at: u32,
    pub what: What,
}

pub enum What {
    /// One with no result writes to memory.
    Instruction(Instruction, Option<Reg>),
    /// The callee is the constant with its address.
    Call {
        callee: Reg,
        arguments: Vec<Reg>,
        result: Option<Reg>,
    },
    If(Box<If>),
    Loop(Box<Loop>),
    /// Leaves the innermost loop unless the test holds, and gives it these results.
    BreakUnless(Test, Vec<Reg>),
    Fail,
}

pub struct If {
    pub test: Test,
    /// The first is for when the test holds.
    pub sides: [Block; 2],
    pub results: Vec<Reg>,
    pub is_rare: bool,
}

/// Its body gives the parameters of the next iteration.
pub struct Loop {
    pub params: Vec<Reg>,
    pub initial: Vec<Reg>,
    pub body: Block,
    pub results: Vec<Reg>,
}

#[derive(Default)]
pub struct Block {
    pub nodes: Vec<Node>,
    pub gives: Vec<Reg>,
    /// How many levels of blocks are inside it.
    pub height: u32,
    /// The position after its last node.
    pub end: u32,
}

pub struct Function {
    pub values: Vec<(Shape, Origin)>,
    /// Those that come in registers. The body loads any others.
    pub params: Vec<Reg>,
    pub body: Block,
    pub clean_up: Block,
    pub own_bytes: usize,
    pub most_stack_arguments: usize,
}

impl Reg {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Shape {
    pub const GENERAL: Self = Self { class: Class::General, bytes: 8 };
    pub const MASK: Self = Self { class: Class::Mask, bytes: 8 };

    pub fn vector(bytes: u8) -> Self {
        Self { class: Class::Vector, bytes }
    }
}

impl Address {
    pub fn at(base: Base, displacement: i32) -> Self {
        Self { base, index: None, displacement }
    }
}

impl Line {
    pub fn new(mnemonic: Mnemonic, args: &[Arg]) -> Self {
        Self { mnemonic, args: args.into(), mask: None }
    }

    pub fn masked(self, mask: Reg, zeroes: bool) -> Self {
        Self { mask: Some((mask, zeroes)), ..self }
    }

    /// Visits each value that it reads, with whether that must be in a register.
    pub fn reads(&self, visit: &mut impl FnMut(Reg, bool)) {
        for arg in &self.args {
            match *arg {
                Arg::Reg(reg, _) => visit(reg, true),
                Arg::Any(reg, ..) => visit(reg, false),
                Arg::Memory(Address { base, index, .. }, _) => {
                    if let Base::Reg(reg) = base {
                        visit(reg, true);
                    }
                    index.inspect(|index| visit(index.reg, true));
                }
                Arg::Out(_) | Arg::Immediate(_) | Arg::Fixed(_) => {}
            }
        }
        self.mask.inspect(|&(mask, _)| visit(mask, true));
    }

    fn rename(&mut self, change: &mut impl FnMut(&mut Reg)) {
        for arg in &mut self.args {
            match arg {
                Arg::Reg(reg, _) | Arg::Any(reg, ..) => change(reg),
                Arg::Memory(Address { base, index, .. }, _) => {
                    if let Base::Reg(reg) = base {
                        change(reg);
                    }
                    index.iter_mut().for_each(|index| change(&mut index.reg));
                }
                Arg::Out(_) | Arg::Immediate(_) | Arg::Fixed(_) => {}
            }
        }
        self.mask.iter_mut().for_each(|(mask, _)| change(mask));
    }
}

impl Instruction {
    pub fn new(start: Start, lines: impl IntoIterator<Item = Line>) -> Self {
        Self { lines: lines.into_iter().collect(), start, commutes: false }
    }

    /// As for [`Line::reads`].
    pub fn reads(&self, visit: &mut impl FnMut(Reg, bool)) {
        if let Start::Tied(reg) = self.start {
            visit(reg, true);
        }
        self.lines.iter().for_each(|line| line.reads(visit));
    }

    /// The operands that may change places. The second may be in memory.
    pub fn commuting(&self) -> Option<[Reg; 2]> {
        match (self.start, &self.lines[0].args[..]) {
            (Start::Tied(first), &[.., Arg::Any(second, ..)]) | (_, &[_, Arg::Reg(first, _), Arg::Any(second, ..)]) => {
                self.commutes.then_some([first, second])
            }
            _ => None,
        }
    }

    pub fn commute(&mut self) {
        if let (Start::Tied(first), [.., Arg::Any(second, ..)]) | (_, [_, Arg::Reg(first, _), Arg::Any(second, ..)]) =
            (&mut self.start, &mut self.lines[0].args[..])
        {
            std::mem::swap(first, second);
        }
    }
}

impl Condition {
    const ALL: [(Self, [Mnemonic; 3]); 12] = [
        (Self::Equal, [Je, Sete, Cmove]),
        (Self::NotEqual, [Jne, Setne, Cmovne]),
        (Self::Less, [Jl, Setl, Cmovl]),
        (Self::NotLess, [Jge, Setge, Cmovge]),
        (Self::Greater, [Jg, Setg, Cmovg]),
        (Self::NotGreater, [Jle, Setle, Cmovle]),
        (Self::Below, [Jb, Setb, Cmovb]),
        (Self::NotBelow, [Jae, Setae, Cmovae]),
        (Self::Above, [Ja, Seta, Cmova]),
        (Self::NotAbove, [Jbe, Setbe, Cmovbe]),
        (Self::Unordered, [Jp, Setp, Cmovp]),
        (Self::Ordered, [Jnp, Setnp, Cmovnp]),
    ];

    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1].0
    }

    pub fn jump(self) -> Mnemonic {
        Self::ALL[self as usize].1[0]
    }

    pub fn set(self) -> Mnemonic {
        Self::ALL[self as usize].1[1]
    }

    pub fn conditional_move(self) -> Mnemonic {
        Self::ALL[self as usize].1[2]
    }
}

impl Test {
    pub fn of(line: Line, condition: Condition) -> Self {
        Self { terms: vec![(line, condition)], is_negated: false }
    }

    /// A test with one term is never left negated.
    pub fn opposite(mut self) -> Self {
        match &mut self.terms[..] {
            [(_, only)] => *only = only.opposite(),
            _ => self.is_negated ^= true,
        }
        self
    }

    /// As for [`Line::reads`].
    pub fn reads(&self, visit: &mut impl FnMut(Reg, bool)) {
        self.terms.iter().for_each(|(line, _)| line.reads(visit));
    }
}

impl What {
    /// Visits each value that it reads before any of its blocks runs, as for [`Line::reads`].
    pub fn reads(&self, visit: &mut impl FnMut(Reg, bool)) {
        let passed: &[Reg] = match self {
            Self::Instruction(instruction, _) => return instruction.reads(visit),
            Self::If(branch) => return branch.test.reads(visit),
            Self::Call { arguments, .. } => arguments,
            Self::Loop(repeated) => &repeated.initial,
            Self::BreakUnless(test, values) => {
                test.reads(visit);
                values
            }
            Self::Fail => &[],
        };
        passed.iter().for_each(|&reg| visit(reg, false));
    }

    pub fn blocks(&self) -> &[Block] {
        match self {
            Self::If(branch) => &branch.sides,
            Self::Loop(repeated) => std::slice::from_ref(&repeated.body),
            _ => &[],
        }
    }

    pub fn blocks_mut(&mut self) -> &mut [Block] {
        match self {
            Self::If(branch) => &mut branch.sides,
            Self::Loop(repeated) => std::slice::from_mut(&mut repeated.body),
            _ => &mut [],
        }
    }
}

impl Block {
    /// Whether nothing runs after it.
    pub fn fails(&self) -> bool {
        matches!(self.nodes.last(), Some(Node { what: What::Fail, .. }))
    }

    /// Visits each value that it reads, at any depth.
    pub fn reads(&self, visit: &mut impl FnMut(Reg, bool)) {
        for Node { what, .. } in &self.nodes {
            what.reads(visit);
            what.blocks().iter().for_each(|block| block.reads(visit));
        }
        self.gives.iter().for_each(|&reg| visit(reg, false));
    }

    /// The same, to change them.
    pub fn rename(&mut self, change: &mut impl FnMut(&mut Reg)) {
        for Node { what, .. } in &mut self.nodes {
            match what {
                What::Instruction(Instruction { lines, start, .. }, _) => {
                    if let Start::Tied(reg) = start {
                        change(reg);
                    }
                    lines.iter_mut().for_each(|line| line.rename(change));
                }
                What::Call { arguments, .. } => arguments.iter_mut().for_each(&mut *change),
                What::If(branch) => branch.test.terms.iter_mut().for_each(|(line, _)| line.rename(change)),
                What::Loop(repeated) => repeated.initial.iter_mut().for_each(&mut *change),
                What::BreakUnless(test, values) => {
                    test.terms.iter_mut().for_each(|(line, _)| line.rename(change));
                    values.iter_mut().for_each(&mut *change);
                }
                What::Fail => {}
            }
            what.blocks_mut().iter_mut().for_each(|block| block.rename(change));
        }
        self.gives.iter_mut().for_each(change);
    }
}
