//! From a recorded routine to a function in Cranelift's IR, on a machine that has only the baseline instructions.

mod control;
mod locals;
mod scalars;
mod vectors;

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, ExtFuncData, ExternalName, FuncRef, InstBuilder, MemFlagsData, Signature, StackSlot,
    StackSlotData, StackSlotKind, Type, UserExternalName,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;

use self::control::Construct;
use self::locals::Binding;
use super::machine::Function;
use super::recording::{Body, Call, Expression, Place, Recording, Step, Symbol, machine_type};
use crate::backend::code::{Kind, Routine, Value};
use crate::ir::Constant;
use crate::scalar::Scalar;

/// The only width of vector that Cranelift has instructions for.
const REGISTER_BYTES: usize = 16;

/// Lowering has checked every access. An element may have any alignment, as it may be one lane of a vector.
const UNCHECKED: MemFlagsData = MemFlagsData::new().with_notrap();

struct Translator<'t> {
    builder: FunctionBuilder<'t>,
    isa: &'t dyn TargetIsa,
    recording: &'t Recording,
    body: &'t Body,
    locals: Vec<Binding>,
    steps_done: usize,
    frame: StackSlot,
    open: Vec<Construct>,
    /// Where the routine cleans up, if it can fail.
    failure: Option<Block>,
    symbols: Vec<Symbol>,
    imports: FxHashMap<Symbol, FuncRef>,
}

/// A truth value is a byte that is 0 or 1, and an `f16` is its bits.
pub fn scalar_type(ty: Scalar) -> Type {
    match ty {
        Scalar::F32 => F32,
        Scalar::F64 => F64,
        _ => integer_type(ty.size()),
    }
}

fn integer_type(bytes: usize) -> Type {
    Type::int_with_byte_size(bytes as u16).expect("it is the size of an integer")
}

fn type_of(kind: Kind) -> Type {
    match kind {
        Kind::Vector(ty, _) => vectors::register_of(scalar_type(ty)),
        _ => scalar_type(machine_type(kind)),
    }
}

/// C wants a narrow argument widened.
pub fn parameter(ty: Type, is_signed: bool) -> AbiParam {
    match ty.is_int() && ty.bits() < 32 {
        true if is_signed => AbiParam::new(ty).sext(),
        true => AbiParam::new(ty).uext(),
        false => AbiParam::new(ty),
    }
}

pub fn signature(isa: &dyn TargetIsa, params: impl IntoIterator<Item = Type>, result: Option<Type>) -> Signature {
    let params = params.into_iter().map(|ty| parameter(ty, false)).collect();
    Signature { params, returns: result.into_iter().map(AbiParam::new).collect(), call_conv: isa.default_call_conv() }
}

fn signature_of(isa: &dyn TargetIsa, body: &Body) -> Signature {
    signature(isa, body.params.iter().map(|&kind| type_of(kind)), Some(I32))
}

/// Begins a function, and gives its parameters.
pub fn begin(builder: &mut FunctionBuilder<'_>) -> Vec<ir::Value> {
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    builder.seal_block(entry);
    builder.block_params(entry).to_vec()
}

pub fn translate(recording: &Recording, Routine(routine): Routine, isa: &dyn TargetIsa) -> Function {
    let (body, mut context) = (&recording.routines[routine], FunctionBuilderContext::new());
    let mut function = ir::Function::with_name_signature(Default::default(), signature_of(isa, body));
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let params = begin(&mut builder);
    let frame = StackSlotData::new(StackSlotKind::ExplicitSlot, body.frame_bytes as u32, REGISTER_BYTES.ilog2() as u8);
    let frame = builder.create_sized_stack_slot(frame);
    let mut translator = Translator {
        builder,
        isa,
        recording,
        body,
        locals: vec![Binding::Unset; body.locals.len()],
        steps_done: 0,
        frame,
        open: Vec::new(),
        failure: None,
        symbols: Vec::new(),
        imports: FxHashMap::default(),
    };
    params.into_iter().enumerate().for_each(|(local, param)| translator.define(local, param));
    translator.run_and_return(&body.steps, 0);
    if let Some(failure) = translator.failure {
        translator.builder.set_cold_block(failure);
        translator.enter(failure);
        translator.run_and_return(&body.clean_up, 1);
    }
    let Translator { builder, symbols, .. } = translator;
    builder.finalize(isa.frontend_config());
    Function { ir: function, symbols }
}

impl<'t> Translator<'t> {
    fn ins(&mut self) -> FuncInstBuilder<'_, 't> {
        self.builder.ins()
    }

    fn type_of(&self, value: ir::Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    fn integer(&mut self, ty: Type, value: i64) -> ir::Value {
        self.ins().iconst(ty, (value as u64 & u64::MAX >> (64 - ty.bits())) as i64)
    }

    fn constant(&mut self, Constant { ty, bits }: Constant) -> ir::Value {
        match ty {
            Scalar::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            Scalar::F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.integer(scalar_type(ty), bits as i64),
        }
    }

    fn read(&mut self, value: Value) -> ir::Value {
        match value {
            Value::Constant(constant) => self.constant(constant),
            Value::Null => self.integer(I64, 0),
            Value::Local(local) => self.read_local(local),
        }
    }

    fn read_all(&mut self, values: &[Value]) -> Vec<ir::Value> {
        values.iter().map(|&value| self.read(value)).collect()
    }

    /// A function that is not a routine has the signature that it is first given.
    fn import(&mut self, symbol: &Symbol, params: &[ir::Value], result: Option<Type>) -> FuncRef {
        if let Some(&known) = self.imports.get(symbol) {
            return known;
        }
        let signature = match *symbol {
            Symbol::Routine(routine) => signature_of(self.isa, &self.recording.routines[routine]),
            _ => signature(self.isa, params.iter().map(|&param| self.type_of(param)), result),
        };
        let name = UserExternalName::new(0, self.symbols.len() as u32);
        let function = ExtFuncData {
            name: ExternalName::user(self.builder.func.declare_imported_user_function(name)),
            signature: self.builder.import_signature(signature),
            colocated: matches!(symbol, Symbol::Routine(_)),
            patchable: false,
        };
        let function = self.builder.import_function(function);
        self.symbols.push(symbol.clone());
        self.imports.insert(symbol.clone(), function);
        function
    }

    fn call(&mut self, Call { callee, arguments, result }: &Call) {
        let arguments = self.read_all(arguments);
        let function = self.import(callee, &arguments, result.map(|local| type_of(self.body.locals[local].kind)));
        let call = self.ins().call(function, &arguments);
        result.inspect(|&local| self.define(local, self.builder.inst_results(call)[0]));
    }

    fn advance(&mut self, address: ir::Value, count: ir::Value, size: usize) -> ir::Value {
        let bytes = if size == 1 { count } else { self.ins().ishl_imm_u(count, i64::from(size.ilog2())) };
        self.ins().iadd(address, bytes)
    }

    /// The address of an element, as a value and a number of bytes past that.
    fn locate(&mut self, Place { address, offset, size }: Place) -> (ir::Value, i32) {
        let (address, mut offset, mut bytes) = (self.read(address), self.read(offset), 0);
        // The registers of one wide value then share an address.
        if let Some((rest, added)) = self.as_sum(offset)
            && let Some(added) = added.checked_mul(size as i64).and_then(|it| i32::try_from(it).ok())
        {
            (offset, bytes) = (rest, added);
        }
        (self.advance(address, offset, size), bytes)
    }

    /// The operands of a sum whose second is a constant.
    fn as_sum(&self, value: ir::Value) -> Option<(ir::Value, i64)> {
        let graph = &self.builder.func.dfg;
        let ir::InstructionData::Binary { opcode: ir::Opcode::Iadd, args } =
            graph.insts[graph.value_def(value).inst()?]
        else {
            return None;
        };
        Some((args[0], self.as_constant(args[1])? as i64))
    }

    /// The bits of a constant integer.
    fn as_constant(&self, value: ir::Value) -> Option<u64> {
        let graph = &self.builder.func.dfg;
        match graph.insts[graph.value_def(value).inst()?] {
            ir::InstructionData::UnaryImm { opcode: ir::Opcode::Iconst, imm } => Some(imm.bits() as u64),
            _ => None,
        }
    }

    fn run_and_return(&mut self, steps: &[Step], status: i64) {
        let mut steps = steps.iter().peekable();
        while let Some(step) = steps.next() {
            match *step {
                Step::BreakUnless(condition) if steps.next_if(|it| matches!(it, Step::EndLoop)).is_some() => {
                    self.end_loop_unless(condition);
                }
                _ => self.step(step),
            }
        }
        let status = self.integer(I32, status);
        self.ins().return_(&[status]);
    }

    fn step(&mut self, step: &Step) {
        self.steps_done += 1;
        match *step {
            Step::Define(local, ref expression) => {
                let value = self.evaluate(expression, self.body.locals[local].kind);
                self.define(local, value);
            }
            Step::Assign(local, value) => {
                let value = self.read(value);
                self.assign(local, value);
            }
            Step::Store(place, value) => {
                let ((address, bytes), mut stored) = (self.locate(place), self.read(value));
                if let Kind::Vector(ty, lanes) = self.body.kind(value) {
                    stored = self.lanes_in_use(stored, ty.size() * lanes);
                }
                self.ins().store(UNCHECKED, stored, address, bytes);
            }
            Step::StoreMasked(..) => unreachable!("the baseline has no predicates"),
            // Cranelift has no instruction for it.
            Step::Prefetch(_) => {}
            Step::Call(ref call) => self.call(call),
            Step::Fail => self.fail(),
            Step::If { condition, is_rare } => self.begin_if(condition, is_rare),
            Step::Else => self.begin_else(),
            Step::Loop => self.begin_loop(),
            Step::BreakUnless(condition) => self.break_unless(condition),
            Step::EndIf | Step::EndLoop => self.end_construct(),
        }
    }

    fn evaluate(&mut self, expression: &Expression, kind: Kind) -> ir::Value {
        match *expression {
            Expression::Copy(value) => self.read(value),
            Expression::Scalar(op, ref operands) => {
                let (from, operands) = (machine_type(self.body.kind(operands[0])), self.read_all(operands));
                self.scalar(op, &operands, from, kind.element())
            }
            Expression::Frame(offset) => {
                let frame = self.frame;
                self.ins().stack_addr(I64, frame, offset as i32)
            }
            Expression::Address(Place { address, offset, size }) => {
                let (address, offset) = (self.read(address), self.read(offset));
                self.advance(address, offset, size)
            }
            Expression::Symbol(ref symbol) => {
                let function = self.import(symbol, &[], None);
                self.ins().func_addr(I64, function)
            }
            Expression::Load(place) => {
                let (address, bytes) = self.locate(place);
                match kind {
                    Kind::Vector(ty, lanes) => self.load_vector(address, bytes, ty, lanes),
                    _ => self.ins().load(type_of(kind), UNCHECKED, address, bytes),
                }
            }
            Expression::LoadMasked(_) | Expression::Compress(_) | Expression::MultiplyHalves(_) => {
                unreachable!("the baseline has no such instruction")
            }
            Expression::Vector(ref lanes) => self.vector(lanes, kind.element()),
            Expression::Lane(vector, lane) => {
                let vector = self.read(vector);
                self.ins().extractlane(vector, lane as u8)
            }
            Expression::Half(vector, side) => self.pick([vector; 2], kind, |lane| side * kind.lanes() + lane),
            Expression::Shuffle(vectors, ref picks) => self.pick(vectors, kind, |lane| picks[lane].into()),
            Expression::Join(halves) => self.pick(halves, kind, |lane| lane),
            Expression::Any(mask) => self.any(mask),
            Expression::Bits(mask) => self.bits(mask),
            Expression::Lanewise(op, ref operands) => self.lanewise(op, operands, kind.element()),
        }
    }
}
