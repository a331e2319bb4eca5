//! Values with more lanes than a register has, and changing the size of their elements.

use crate::backend::code::{CodeBuilder, Kind, Value};
use crate::backend::target::Target;
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

/// A value for each lane. Truth values are masks.
#[derive(Clone, Debug)]
pub struct Wide {
    pub ty: Scalar,
    pub registers: Vec<Value>,
    /// A mask as wide as what was compared, which spares resizing it twice.
    as_compared: Option<Box<Wide>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub lanes: usize,
    pub target: Target,
    /// The type of every mask, whatever was compared.
    pub mask: Scalar,
}

/// Emits operations on wide values of one format.
pub struct Vectors<'c> {
    pub code: &'c mut dyn CodeBuilder,
    pub format: Format,
}

impl Wide {
    pub fn new(ty: Scalar, registers: Vec<Value>) -> Self {
        Self { ty, registers, as_compared: None }
    }

    /// The same lanes as another type that is kept in the same way.
    pub fn retyped(&self, ty: Scalar) -> Self {
        Self::new(ty, self.registers.clone())
    }
}

impl Vectors<'_> {
    /// The type of a register's elements.
    pub fn stored(&self, ty: Scalar) -> Scalar {
        if ty == Scalar::Bool { self.format.mask } else { ty }
    }

    pub fn per_register(&self, ty: Scalar) -> usize {
        self.format.lanes.min(self.format.target.vector_bytes / self.stored(ty).size())
    }

    pub fn each_register(&mut self, ty: Scalar, mut make: impl FnMut(&mut Self, usize) -> Value) -> Wide {
        Wide::new(ty, (0..self.format.lanes / self.per_register(ty)).map(|at| make(self, at)).collect())
    }

    pub fn splat(&mut self, value: Value, ty: Scalar) -> Wide {
        let (stored, lanes) = (self.stored(ty), self.per_register(ty));
        let register = match ty {
            Scalar::Bool => self.code.uniform_mask(value, stored, lanes),
            _ => self.code.vector(&vec![value; lanes], stored),
        };
        self.each_register(ty, |_, _| register)
    }

    pub fn integer(&mut self, ty: Scalar, value: i128) -> Wide {
        self.splat(Value::Constant(Constant::integer(ty, value)), ty)
    }

    pub fn float(&mut self, ty: Scalar, value: f64) -> Wide {
        self.splat(Value::Constant(Constant::float(ty, value)), ty)
    }

    /// Takes a number for each lane.
    pub fn gather(&mut self, values: &[Value], ty: Scalar) -> Wide {
        let lanes = self.per_register(ty);
        self.each_register(ty, |this, at| this.code.vector(&values[at * lanes..][..lanes], ty))
    }

    /// Each lane's number times `step`.
    pub fn steps(&mut self, ty: Scalar, step: i64) -> Wide {
        let number = |lane: usize| Value::Constant(Constant::integer(ty, lane as i128 * i128::from(step)));
        self.gather(&(0..self.format.lanes).map(number).collect::<Vec<_>>(), ty)
    }

    /// The mask of the first `count` lanes, which are at least one.
    pub fn first_lanes(&mut self, count: Value) -> Wide {
        let (ty, last) = (self.format.mask, self.code.scalar(ScalarOp::Subtract, &[count, Value::ONE], Scalar::I64));
        let last = self.code.scalar(ScalarOp::Convert, &[last], ty);
        let (numbers, last) = (self.steps(ty, 1), self.splat(last, ty));
        self.compare(ScalarOp::LessEqual, &numbers, &last)
    }

    pub fn lane(&mut self, wide: &Wide, lane: usize) -> Value {
        let lanes = self.per_register(wide.ty);
        let value = self.code.lane(wide.registers[lane / lanes], lane % lanes);
        if wide.ty == Scalar::Bool { self.code.scalar(ScalarOp::Convert, &[value], Scalar::Bool) } else { value }
    }

    pub fn variable(&mut self, initial: &Wide) -> Wide {
        let kind = Kind::Vector(self.stored(initial.ty), self.per_register(initial.ty));
        self.each_register(initial.ty, |this, at| this.code.variable(kind, initial.registers[at]))
    }

    pub fn assign(&mut self, variable: &Wide, value: &Wide) {
        variable.registers.iter().zip(&value.registers).for_each(|(&to, &from)| self.code.assign(to, from));
    }

    /// The lower and the upper lanes, each in a format of half as many.
    pub fn halves(&mut self, wide: &Wide) -> [Wide; 2] {
        let parts = match wide.registers[..] {
            [only] => self.code.halves(only).map(|half| vec![half]),
            ref all => [&all[..all.len() / 2], &all[all.len() / 2..]].map(<[Value]>::to_vec),
        };
        parts.map(|registers| Wide::new(wide.ty, registers))
    }

    /// The even and the odd lanes, each in a format of half as many.
    pub fn alternate_lanes(&mut self, wide: &Wide) -> [Wide; 2] {
        let registers =
            if let [only] = wide.registers[..] { self.code.halves(only).into() } else { wide.registers.clone() };
        let lanes = self.format.lanes / registers.len();
        [0, 1].map(|side| {
            let picks: Vec<usize> = (side..2 * lanes).step_by(2).collect();
            let registers = registers.chunks(2).map(|pair| self.code.shuffle([pair[0], pair[1]], &picks)).collect();
            Wide::new(wide.ty, registers)
        })
    }

    /// What the builder does to one register, for operands and a result that have one size.
    pub fn direct(&mut self, op: ScalarOp, operands: &[&Wide], ty: Scalar) -> Wide {
        self.each_register(ty, |this, at| {
            let operands: Vec<Value> = operands.iter().map(|operand| operand.registers[at]).collect();
            this.code.lanewise(op, &operands, this.stored(ty))
        })
    }

    /// The same for a result of the operands' type.
    pub fn binary(&mut self, op: ScalarOp, a: &Wide, b: &Wide) -> Wide {
        match (&a.as_compared, &b.as_compared) {
            (Some(a), Some(b)) if a.ty == b.ty => {
                let own = self.binary(op, a, b);
                self.mask_of(own)
            }
            _ => self.direct(op, &[a, b], a.ty),
        }
    }

    fn mask_of(&mut self, own: Wide) -> Wide {
        let registers = self.resize_mask(&own, self.format.mask).registers;
        Wide { ty: Scalar::Bool, registers, as_compared: Some(own.into()) }
    }

    pub fn not(&mut self, wide: &Wide) -> Wide {
        let Some(own) = &wide.as_compared else { return self.direct(ScalarOp::Not, &[wide], wide.ty) };
        let own = self.not(own);
        self.mask_of(own)
    }

    pub fn reinterpret(&mut self, wide: &Wide, ty: Scalar) -> Wide {
        if wide.ty == ty { wide.clone() } else { self.direct(ScalarOp::Reinterpret, &[wide], ty) }
    }

    /// The builder's conversion, with the lanes regrouped to fill registers.
    pub fn convert_once(&mut self, wide: &Wide, ty: Scalar) -> Wide {
        let (before, after, mut registers) =
            (self.per_register(wide.ty), self.per_register(ty), wide.registers.clone());
        if after < before {
            registers = registers.into_iter().flat_map(|register| self.code.halves(register)).collect();
        }
        registers.iter_mut().for_each(|register| *register = self.code.lanewise(ScalarOp::Convert, &[*register], ty));
        if after > before {
            registers = registers.chunks(2).map(|pair| self.code.join([pair[0], pair[1]])).collect();
        }
        Wide::new(ty, registers)
    }

    /// From one integer type to another.
    pub fn resize(&mut self, wide: &Wide, ty: Scalar) -> Wide {
        self.resize_by(wide, ty, Self::resize_once)
    }

    fn resize_once(&mut self, wide: &Wide, ty: Scalar) -> Wide {
        if self.per_register(ty) <= self.per_register(wide.ty) {
            return self.convert_once(wide, ty);
        }
        self.alternate_halves(wide, ty, 0)
    }

    /// One shuffle takes the lower halves of the integers in two registers, or the upper ones if `side` is 1.
    pub fn alternate_halves(&mut self, wide: &Wide, ty: Scalar, side: usize) -> Wide {
        let (lanes, halves) = (
            self.per_register(ty),
            Vec::from_iter(wide.registers.iter().map(|&it| self.code.lanewise(ScalarOp::Reinterpret, &[it], ty))),
        );
        let picks: Vec<usize> = (side..2 * lanes).step_by(2).collect();
        Wide::new(ty, halves.chunks(2).map(|pair| self.code.shuffle([pair[0], pair[1]], &picks)).collect())
    }

    /// A shuffle would take a mask out of its mask register.
    fn resize_mask(&mut self, mask: &Wide, ty: Scalar) -> Wide {
        self.resize_by(mask, ty, if self.format.target.has_predicates { Self::convert_once } else { Self::resize_once })
    }

    fn resize_by(&mut self, wide: &Wide, ty: Scalar, step: fn(&mut Self, &Wide, Scalar) -> Wide) -> Wide {
        let mut wide = wide.clone();
        while wide.ty.size() != ty.size() {
            let next =
                Scalar::signed_of(if wide.ty.size() < ty.size() { wide.ty.size() * 2 } else { wide.ty.size() / 2 });
            wide = step(self, &wide, if wide.ty.is_signed() { next } else { next.unsigned() });
        }
        self.reinterpret(&wide, ty)
    }

    /// A mask as signed integers of the size of `ty`.
    pub fn mask_for(&mut self, mask: &Wide, ty: Scalar) -> Wide {
        let (wanted, usual) = (self.stored(ty).signed(), mask.retyped(self.format.mask));
        let distance = |it: &&Wide| it.ty.size().ilog2().abs_diff(wanted.size().ilog2());
        let nearest = mask.as_compared.as_deref().into_iter().chain([&usual]).min_by_key(distance).unwrap_or(&usual);
        self.resize_mask(nearest, wanted)
    }

    /// The operands are numbers.
    pub fn compare(&mut self, op: ScalarOp, a: &Wide, b: &Wide) -> Wide {
        let own = self.direct(op, &[a, b], a.ty.signed());
        self.mask_of(own)
    }

    pub fn select(&mut self, mask: &Wide, a: &Wide, b: &Wide) -> Wide {
        let mask = self.mask_for(mask, a.ty);
        self.direct(ScalarOp::Select, &[&mask, a, b], a.ty)
    }

    /// `select` by a comparison of numbers that have the size of those it chooses between.
    pub fn select_by(&mut self, op: ScalarOp, [left, right]: [&Wide; 2], a: &Wide, b: &Wide) -> Wide {
        let mask = self.direct(op, &[left, right], left.ty.signed());
        self.direct(ScalarOp::Select, &[&mask, a, b], a.ty)
    }

    pub fn any(&mut self, mask: &Wide) -> Value {
        let mask = mask.as_compared.as_deref().unwrap_or(mask);
        let ty = self.stored(mask.ty);
        let either = |a, b| self.code.lanewise(ScalarOp::Or, &[a, b], ty);
        let all = mask.registers.iter().copied().reduce(either).expect("a value has a register");
        self.code.any(all)
    }

    /// A truth value in memory is a byte.
    pub fn load(&mut self, address: Value, offset: Value, ty: Scalar) -> Wide {
        if ty == Scalar::Bool {
            let bytes = self.load(address, offset, Scalar::U8);
            return self.convert(&bytes, ty);
        }
        let lanes = self.per_register(ty);
        self.each_register(ty, |this, at| {
            let offset = this.code.scalar(ScalarOp::Add, &[offset, Value::size(at * lanes)], Scalar::I64);
            this.code.load_vector(address, offset, ty, lanes)
        })
    }

    pub fn store(&mut self, address: Value, offset: Value, wide: &Wide) {
        let wide = if wide.ty == Scalar::Bool { self.convert(wide, Scalar::U8) } else { wide.clone() };
        for (at, &register) in wide.registers.iter().enumerate() {
            let offset =
                self.code.scalar(ScalarOp::Add, &[offset, Value::size(at * self.per_register(wide.ty))], Scalar::I64);
            self.code.store_vector(address, offset, register);
        }
    }

    /// Puts the lanes in memory, where a loop can go through them, and gives the address.
    pub fn spill(&mut self, wide: &Wide) -> Value {
        let address = self.code.scratch(Kind::Address(wide.ty), self.format.lanes);
        self.store(address, Value::ZERO, wide);
        address
    }
}
