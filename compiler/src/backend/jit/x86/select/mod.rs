//! Choosing instructions for the steps of a routine.

mod control;
mod floats;
mod integers;
mod masks;
mod memory;
mod shuffles;
mod vectors;

use iced_x86::Mnemonic;
use rustc_hash::FxHashMap;

use super::code::{Address, Arg, Base, Function, Instruction, Line, Reg, Shape, Start, Test, What};
use super::frame::CALLERS_STACK;
use super::graph::{Graph, Pool, Scope};
use super::registers::{Class, Passed, passed};
use crate::backend::code::{Kind, Value};
use crate::backend::jit::recording::{Body, Call, Expression, machine_type};
use crate::backend::target::TARGETS;
use crate::ir::{Constant, ScalarOp};
use crate::scalar::Scalar;

/// A scalar or a vector in a register. The bytes past those of its type and lanes may be anything.
#[derive(Clone, Copy, Debug)]
struct Typed {
    reg: Reg,
    ty: Scalar,
    /// It is 0 for a scalar.
    lanes: usize,
}

struct Selector<'b> {
    body: &'b Body,
    graph: Graph,
    /// Without AVX-512, a mask is a vector. Each of the two lacks some of the other's mnemonics.
    has_avx512: bool,
    /// What each local is now.
    locals: Vec<Option<Reg>>,
    /// The variables of each open loop.
    carried: Vec<Vec<usize>>,
    /// What is known of how values were made, so that their users can do it again as a part of their own instruction.
    sums: FxHashMap<Reg, Address>,
    tests: FxHashMap<Reg, Test>,
    float_comparisons: FxHashMap<Reg, (ScalarOp, [Typed; 2])>,
    /// The comparison that made each mask, with its relation.
    lane_comparisons: FxHashMap<Reg, (Mnemonic, [Typed; 2], i64)>,
    most_stack_arguments: usize,
}

impl Typed {
    fn new(reg: Reg, kind: Kind) -> Self {
        Self { reg, ty: machine_type(kind), lanes: if let Kind::Vector(_, lanes) = kind { lanes } else { 0 } }
    }

    fn size(self) -> u8 {
        self.ty.size() as u8
    }

    /// The position of its size among 1, 2, 4 and 8, by which an instruction is picked.
    fn order(self) -> usize {
        self.ty.size().ilog2() as usize
    }

    /// How many bytes its lanes take.
    fn used(self) -> u8 {
        self.size() * self.lanes.max(1) as u8
    }

    /// How many bytes a vector register for it has.
    fn bytes(self) -> u8 {
        self.used().max(16)
    }

    /// An `f16` is only moved, as an integer.
    fn is_float(self) -> bool {
        matches!(self.ty, Scalar::F32 | Scalar::F64)
    }

    fn shape(self) -> Shape {
        if self.lanes > 0 || self.is_float() { Shape::vector(self.bytes()) } else { Shape::GENERAL }
    }

    fn with(self, reg: Reg) -> Self {
        Self { reg, ..self }
    }
}

fn shape_of(kind: Kind) -> Shape {
    Typed::new(Reg(0), kind).shape()
}

pub fn select(body: &Body, target: usize) -> (Function, Pool) {
    let mut selector = Selector {
        body,
        graph: Graph::default(),
        has_avx512: TARGETS[target].has_predicates,
        locals: vec![None; body.locals.len()],
        carried: Vec::new(),
        sums: FxHashMap::default(),
        tests: FxHashMap::default(),
        float_comparisons: FxHashMap::default(),
        lane_comparisons: FxHashMap::default(),
        most_stack_arguments: 0,
    };
    selector.graph.begin(Scope::Plain);
    let params = selector.params();
    selector.steps(&mut &body.steps[..]);
    let main = selector.graph.end(Vec::new());
    selector.graph.begin(Scope::Plain);
    selector.steps(&mut &body.clean_up[..]);
    let (clean_up, Selector { graph: Graph { values, pool, .. }, most_stack_arguments, .. }) =
        (selector.graph.end(Vec::new()), selector);
    (Function { values, params, body: main, clean_up, own_bytes: body.frame_bytes, most_stack_arguments }, pool)
}

impl Selector<'_> {
    /// Binds the parameters, and gives those that come in registers.
    fn params(&mut self) -> Vec<Reg> {
        let (kinds, mut in_registers) = (&self.body.params, Vec::new());
        for (local, place) in passed(kinds.iter().map(|&kind| shape_of(kind).class)).enumerate() {
            self.locals[local] = Some(match place {
                Passed::In(_) => *in_registers.push_mut(self.graph.value(shape_of(kinds[local]))),
                Passed::At(word) => {
                    let stack = self.load(Kind::I64, Address::at(Base::Frame, CALLERS_STACK));
                    self.load(kinds[local], Address::at(Base::Reg(stack), 8 * (1 + word as i32)))
                }
            });
        }
        in_registers
    }

    fn constant(&mut self, Constant { ty, bits }: Constant) -> Reg {
        match ty {
            Scalar::F32 | Scalar::F64 => self.graph.constant(Class::Vector, u128::from(bits).to_le_bytes().into()),
            _ => self.graph.integer(Constant { ty: ty.signed(), bits }.to_integer() as i64),
        }
    }

    fn read(&mut self, value: Value) -> Typed {
        let reg = match value {
            Value::Constant(constant) => self.constant(constant),
            Value::Null => self.graph.integer(0),
            Value::Local(local) => self.locals[local].expect("a local is made before it is used"),
        };
        Typed::new(reg, self.body.kind(value))
    }

    fn read_all(&mut self, values: &[Value]) -> Vec<Typed> {
        values.iter().map(|&value| self.read(value)).collect()
    }

    /// The result of one line that reads no memory, and writes its first operand last.
    fn emit(&mut self, shape: Shape, mnemonic: Mnemonic, args: &[Arg]) -> Reg {
        self.graph.pure(shape, Instruction::new(Start::Late, [Line::new(mnemonic, args)]))
    }

    fn effect(&mut self, lines: impl IntoIterator<Item = Line>) {
        self.graph.push(What::Instruction(Instruction::new(Start::Late, lines), None));
    }

    fn call(&mut self, Call { callee, arguments, result }: &Call) {
        let arguments = self.read_all(arguments);
        let places = passed(arguments.iter().map(|it| it.shape().class));
        let on_stack = places.filter(|place| matches!(place, Passed::At(_))).count();
        self.most_stack_arguments = self.most_stack_arguments.max(on_stack);
        let result = result.map(|at| *self.locals[at].insert(self.graph.value(shape_of(self.body.locals[at].kind))));
        let callee = self.graph.symbol(callee);
        self.graph.push(What::Call { callee, arguments: arguments.iter().map(|it| it.reg).collect(), result });
    }

    fn evaluate(&mut self, expression: &Expression, kind: Kind) -> Reg {
        let ty = machine_type(kind);
        match *expression {
            Expression::Copy(value) => self.read(value).reg,
            Expression::Scalar(op, ref operands) => {
                let operands = self.read_all(operands);
                if operands.iter().any(|it| it.is_float()) || shape_of(kind) != Shape::GENERAL {
                    self.on_floats(op, &operands, ty)
                } else {
                    self.on_integers(op, &operands, ty)
                }
            }
            Expression::Frame(offset) => self.graph.frame_address(offset as i32),
            Expression::Address(place) => {
                let address = self.locate(place);
                self.address_value(address)
            }
            Expression::Symbol(ref symbol) => self.graph.symbol(symbol),
            Expression::Load(place) => {
                let address = self.locate(place);
                self.load(kind, address)
            }
            Expression::LoadMasked(ref elements) => self.load_masked(elements, kind),
            Expression::Vector(ref lanes) => self.vector(lanes, ty),
            Expression::Lane(vector, lane) => {
                let vector = self.read_vector(vector);
                self.lane(vector, lane)
            }
            Expression::Half(vector, side) => {
                let vector = self.read(vector);
                self.half(vector, side)
            }
            Expression::Shuffle(vectors, ref picks) => {
                let vectors = vectors.map(|it| self.read_vector(it));
                self.shuffle(vectors, picks)
            }
            Expression::Join(halves) => {
                let halves = halves.map(|it| self.read(it));
                self.join(halves)
            }
            Expression::Compress([vector, mask]) => self.compress(vector, mask),
            Expression::Any(mask) => self.any(mask),
            Expression::Bits(mask) => self.bits(mask),
            Expression::MultiplyHalves(operands) => {
                let [a, b] = operands.map(|it| self.read_vector(it));
                self.commutative(Mnemonic::Vpmuludq, a, b)
            }
            Expression::Lanewise(op, ref operands) => {
                let operands = self.read_all(operands);
                self.on_masks(op, &operands, ty).unwrap_or_else(|| {
                    let operands: Vec<Typed> = operands.iter().map(|&it| self.expanded(it)).collect();
                    self.lanewise(op, &operands, ty)
                })
            }
        }
    }
}
