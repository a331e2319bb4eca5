//! Building one function, statement by statement. The builder folds constants and the sizes that it knows.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Atom, Body, Constant, Function, Index, Lambda, Op, Piece, ScalarOp, Statement, Type, Var};
use crate::scalar::Scalar;
use crate::source::Span;

#[derive(Debug, Default)]
pub struct Builder {
    /// The place that new statements are given.
    pub span: Span,
    types: Vec<Type>,
    /// The open bodies, innermost last.
    scopes: Vec<Scope>,
    /// The dimensions that are known, by array and axis. Each is in scope.
    sizes: FxHashMap<(Atom, usize), Atom>,
    /// The results of `Size`.
    measured: FxHashSet<Atom>,
}

#[derive(Debug, Default)]
struct Scope {
    statements: Vec<Statement>,
    sizes: Vec<(Atom, usize)>,
}

impl Builder {
    /// Goes on with a function whose variables have these types. No body is open yet.
    pub fn with_types(types: Vec<Type>) -> Self {
        Self { types, ..Self::default() }
    }

    pub fn finish(self, name: String, lambda: Lambda) -> Function {
        Function { name, lambda, types: self.types }
    }

    pub fn ty(&self, atom: impl Into<Atom>) -> Type {
        atom.into().ty(&self.types)
    }

    /// The type of each variable so far, by its number.
    pub fn types(&self) -> &[Type] {
        &self.types
    }

    pub fn types_of(&self, atoms: &[Atom]) -> Vec<Type> {
        atoms.iter().map(|&atom| self.ty(atom)).collect()
    }

    pub fn var(&mut self, ty: Type) -> Var {
        self.types.push(ty);
        Var(self.types.len() as u32 - 1)
    }

    /// Opens a body, to which statements go until [`Self::close`].
    pub fn open(&mut self) {
        self.scopes.push(Scope::default());
    }

    pub fn close(&mut self, results: Vec<Atom>) -> Body {
        let Scope { statements, sizes } = self.scopes.pop().expect("a body is open");
        sizes.iter().for_each(|key| _ = self.sizes.remove(key));
        Body { statements, results }
    }

    /// A lambda whose body `build` makes from its parameters.
    pub fn lambda(&mut self, params: &[Type], build: impl FnOnce(&mut Self, Vec<Atom>) -> Vec<Atom>) -> Lambda {
        let params: Vec<Var> = params.iter().map(|&ty| self.var(ty)).collect();
        self.open();
        let results = build(self, params.iter().map(|&param| param.into()).collect());
        Lambda { params, body: self.close(results) }
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a body is open")
    }

    /// The statements of the open body so far.
    pub fn emitted(&self) -> &[Statement] {
        &self.scopes.last().expect("a body is open").statements
    }

    /// Adds a statement as it is.
    pub fn push(&mut self, statement: Statement) {
        self.scope().statements.push(statement);
    }

    /// Adds an operation with results of these types.
    pub fn emit(&mut self, op: Op, types: &[Type]) -> Vec<Atom> {
        let results: Vec<Var> = types.iter().map(|&ty| self.var(ty)).collect();
        let atoms = results.iter().map(|&result| result.into()).collect();
        self.push(Statement { results, op, span: self.span });
        atoms
    }

    pub fn emit_one(&mut self, op: Op, ty: Type) -> Atom {
        self.emit(op, &[ty])[0]
    }

    /// Notes the outer dimensions of an array.
    pub fn know_shape(&mut self, array: Atom, shape: &[Atom]) {
        shape.iter().enumerate().for_each(|(axis, &size)| self.know_size(array, axis, size));
    }

    fn know_size(&mut self, array: Atom, axis: usize, size: Atom) {
        if self.sizes.insert((array, axis), size).is_none() {
            self.scope().sizes.push((array, axis));
        }
    }

    pub fn size(&mut self, array: Atom, axis: usize) -> Atom {
        self.sizes.get(&(array, axis)).copied().unwrap_or_else(|| {
            let size = self.emit_one(Op::Size { array, axis }, Type::I64);
            self.know_size(array, axis, size);
            self.measured.insert(size);
            size
        })
    }

    /// Whether an `i64` is known not to be negative.
    pub fn is_size(&self, atom: Atom) -> bool {
        self.measured.contains(&atom) || atom.as_integer().is_some_and(|size| size >= 0)
    }

    /// Every dimension. A scalar has none.
    pub fn shape(&mut self, array: Atom) -> Vec<Atom> {
        (0..self.ty(array).rank).map(|axis| self.size(array, axis)).collect()
    }

    /// Adds an operation that gives an array of a known shape, or a scalar.
    pub fn emit_shaped(&mut self, op: Op, element: Scalar, shape: &[Atom]) -> Atom {
        let result = self.emit_one(op, Type::array(element, shape.len()));
        self.know_shape(result, shape);
        result
    }

    /// Any scalar operation but `Convert` and `Reinterpret`.
    pub fn scalar(&mut self, op: ScalarOp, operands: &[Atom]) -> Atom {
        use ScalarOp::*;
        let ty = match op {
            Equal | NotEqual | Less | LessEqual | IsNan | IsInfinite => Scalar::Bool,
            CountOnes | LeadingZeros | TrailingZeros => Scalar::I32,
            Select => self.ty(operands[1]).element,
            _ => self.ty(operands[0]).element,
        };
        self.scalar_of(op, operands, ty)
    }

    pub fn convert(&mut self, value: Atom, ty: Scalar) -> Atom {
        if self.ty(value).element == ty { value } else { self.scalar_of(ScalarOp::Convert, &[value], ty) }
    }

    /// A scalar operation with a result of type `ty`.
    pub fn scalar_of(&mut self, op: ScalarOp, operands: &[Atom], ty: Scalar) -> Atom {
        self.simplified(op, operands, ty)
            .unwrap_or_else(|| self.emit_one(Op::Scalar(op, operands.to_vec()), Type::scalar(ty)))
    }

    fn simplified(&self, op: ScalarOp, operands: &[Atom], ty: Scalar) -> Option<Atom> {
        use ScalarOp::*;
        let is = |atom: Atom, value| atom.as_integer() == Some(value);
        match (op, operands) {
            (Select, &[condition, a, b]) => condition.as_integer().map(|it| if it == 1 { a } else { b }),
            (Add | Or, &[zero, other] | &[other, zero]) if is(zero, 0) => Some(other),
            (Subtract, &[other, zero]) if is(zero, 0) => Some(other),
            (Multiply, &[one, other] | &[other, one]) if is(one, 1) => Some(other),
            (Divide | Quotient, &[other, one]) if is(one, 1) => Some(other),
            (And, &[Atom::TRUE, other] | &[other, Atom::TRUE]) => Some(other),
            (And, &[Atom::FALSE, _] | &[_, Atom::FALSE]) => Some(Atom::FALSE),
            (Or, &[Atom::TRUE, _] | &[_, Atom::TRUE]) => Some(Atom::TRUE),
            (Equal | LessEqual, &[a, b]) if a == b && !self.ty(a).element.is_float() => Some(Atom::TRUE),
            _ => {
                let constant = |atom: &Atom| if let Atom::Constant(constant) = atom { Some(*constant) } else { None };
                Constant::fold(op, &operands.iter().map(constant).collect::<Option<Vec<_>>>()?, ty).map(Atom::Constant)
            }
        }
    }

    pub fn check(&mut self, condition: Atom, message: Vec<Piece>) {
        if condition != Atom::TRUE {
            self.emit(Op::Check { condition, message }, &[]);
        }
    }

    /// The shape of the part of an array at `indices`.
    pub fn shape_at(&mut self, array: Atom, indices: &[Index]) -> Vec<Atom> {
        let counts =
            indices.iter().filter_map(|index| if let Index::Range { count, .. } = index { Some(*count) } else { None });
        counts.chain((indices.len()..self.ty(array).rank).map(|axis| self.size(array, axis))).collect()
    }

    pub fn index(&mut self, array: Atom, indices: &[Index]) -> Atom {
        let shape = self.shape_at(array, indices);
        self.emit_shaped(Op::Index { array, indices: indices.to_vec() }, self.ty(array).element, &shape)
    }

    pub fn update(&mut self, array: Atom, indices: &[Index], value: Atom) -> Atom {
        self.emit_like(Op::Update { array, indices: indices.to_vec(), value }, array)
    }

    /// Adds an operation whose result has the type and shape of `like`.
    pub fn emit_like(&mut self, op: Op, like: Atom) -> Atom {
        let shape = self.shape(like);
        self.emit_shaped(op, self.ty(like).element, &shape)
    }

    pub fn replicate(&mut self, count: Atom, value: Atom) -> Atom {
        let shape = [vec![count], self.shape(value)].concat();
        self.emit_shaped(Op::Replicate { count, value }, self.ty(value).element, &shape)
    }

    /// An array of zeros, or with no dimensions a scalar.
    pub fn zeros(&mut self, element: Scalar, shape: &[Atom]) -> Atom {
        shape.iter().rev().fold(Atom::zero(element), |value, &count| self.replicate(count, value))
    }

    pub fn iota(&mut self, count: Atom) -> Atom {
        self.emit_shaped(Op::Iota(count), Scalar::I64, &[count])
    }

    pub fn transpose(&mut self, array: Atom) -> Atom {
        let mut shape = self.shape(array);
        shape.swap(0, 1);
        self.emit_shaped(Op::Transpose(array), self.ty(array).element, &shape)
    }

    pub fn reshape(&mut self, array: Atom, shape: &[Atom]) -> Atom {
        self.emit_shaped(Op::Reshape { array, shape: shape.to_vec() }, self.ty(array).element, shape)
    }

    /// A map with no accumulators.
    pub fn map(&mut self, count: Atom, inputs: Vec<Atom>, body: Lambda, empty_rows: Vec<Vec<Atom>>) -> Vec<Atom> {
        let types: Vec<Type> = body.body.results.iter().map(|&row| self.ty(row).stacked()).collect();
        let outputs = self.emit(Op::Map { count, accumulators: Vec::new(), inputs, body, empty_rows }, &types);
        outputs.iter().for_each(|&output| self.know_shape(output, &[count]));
        outputs
    }
}
