//! The machine's registers, and what the System V convention does with them.

use iced_x86::Register;

use crate::backend::target::TARGETS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    General,
    /// A float is in the first lane of one.
    Vector,
    /// One of AVX-512's, with a bit for each lane. Its other bits may be anything.
    Mask,
}

/// The general registers are numbered first, then the vectors and then the masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Physical(pub u8);

/// A set of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Set(pub u64);

const FIRST_VECTOR: u8 = 16;
const FIRST_MASK: u8 = 48;
pub const COUNT: usize = 56;

pub const RAX: Physical = Physical(0);
pub const RDX: Physical = Physical(2);
pub const RSP: Physical = Physical(4);
pub const K0: Physical = Physical(FIRST_MASK);

/// These are `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
const GENERAL_ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
const VECTOR_ARGUMENTS: u8 = 8;
/// A call leaves `rbx`, `rbp` and `r12` to `r15` as they were.
pub const CALLEE_SAVED: Set = Set(0xf028);

/// Where an argument is passed.
#[derive(Clone, Copy)]
pub enum Passed {
    In(Physical),
    /// In this word of the stack.
    At(usize),
}

pub fn passed(classes: impl IntoIterator<Item = Class>) -> impl Iterator<Item = Passed> {
    let mut general = GENERAL_ARGUMENTS.into_iter();
    let (mut vectors, mut words) = (FIRST_VECTOR..FIRST_VECTOR + VECTOR_ARGUMENTS, 0..);
    classes.into_iter().map(move |class| match if class == Class::General { general.next() } else { vectors.next() } {
        Some(number) => Passed::In(Physical(number)),
        None => Passed::At(words.next().expect("the range has no end")),
    })
}

impl Class {
    pub const ALL: [Self; 3] = [Self::General, Self::Vector, Self::Mask];

    /// Those that may hold values. `rax` and `k0` hold nothing from one instruction to the next.
    pub fn allocatable(self, target: usize) -> Set {
        match self {
            Self::General => Set(0xffff).without(RAX.into()).without(RSP.into()),
            Self::Vector => Set(((1 << TARGETS[target].vector_registers) - 1) << FIRST_VECTOR),
            Self::Mask => Set(0xff << FIRST_MASK).without(K0.into()),
        }
    }

    /// Where a function gives a result.
    pub fn returned(self) -> Physical {
        if self == Self::General { RAX } else { Physical(FIRST_VECTOR) }
    }
}

impl Physical {
    pub fn class(self) -> Class {
        Class::ALL[usize::from(self.0 >= FIRST_VECTOR) + usize::from(self.0 >= FIRST_MASK)]
    }

    /// The name of so many of its bytes.
    pub fn named(self, bytes: u8) -> Register {
        let number = u32::from(self.0);
        match (self.class(), bytes) {
            // The four names of second bytes come between `bl` and `spl`.
            (Class::General, 1) => Register::AL + if number < 4 { number } else { number + 4 },
            (Class::General, 2) => Register::AX + number,
            (Class::General, 4) => Register::EAX + number,
            (Class::General, _) => Register::RAX + number,
            (Class::Vector, 64) => Register::ZMM0 + (number - u32::from(FIRST_VECTOR)),
            (Class::Vector, 32) => Register::YMM0 + (number - u32::from(FIRST_VECTOR)),
            (Class::Vector, _) => Register::XMM0 + (number - u32::from(FIRST_VECTOR)),
            (Class::Mask, _) => Register::K0 + (number - u32::from(FIRST_MASK)),
        }
    }
}

impl From<Physical> for Set {
    fn from(Physical(number): Physical) -> Self {
        Self(1 << number)
    }
}

impl Set {
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn among(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Those that are among the others, or all if none is.
    pub fn preferring(self, other: Self) -> Self {
        if self.among(other).0 == 0 { self } else { self.among(other) }
    }

    pub fn has(self, register: Physical) -> bool {
        self.among(register.into()).0 != 0
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn first(self) -> Option<Physical> {
        (self.0 != 0).then(|| Physical(self.0.trailing_zeros() as u8))
    }

    pub fn iter(mut self) -> impl Iterator<Item = Physical> {
        std::iter::from_fn(move || self.first().inspect(|&first| self = self.without(first.into())))
    }
}
