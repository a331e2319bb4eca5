//! From a recorded routine to a function in Cranelift's IR.

mod builtins;
mod control;
mod locals;
mod scalars;
mod vectors;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, ExtFuncData, ExternalName, FuncRef, InstBuilder, MemFlagsData, Signature, StackSlot,
    StackSlotData, StackSlotKind, Type, UserExternalName,
};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;

use self::control::Construct;
use self::locals::Binding;
use super::machine::{Function, Symbol};
use super::recording::{Body, Expression, Recording, Step};
use crate::backend::code::{Kind, Routine, Value};
use crate::ir::Constant;
use crate::scalar::Scalar;

/// The only width of vector that Cranelift has instructions for.
pub const REGISTER_BYTES: usize = 16;
pub const CELL_BYTES: usize = 8;

/// Lowering has checked every access. An element may have any alignment, as it may be one lane of a vector.
const UNCHECKED: MemFlagsData = MemFlagsData::new().with_notrap();

struct Translator<'t> {
    builder: FunctionBuilder<'t>,
    isa: &'t dyn TargetIsa,
    recording: &'t Recording,
    body: &'t Body,
    context: ir::Value,
    /// Where the results go, if there are any.
    results: Option<ir::Value>,
    locals: Vec<Binding>,
    steps_done: usize,
    holders: StackSlot,
    scratch: StackSlot,
    open: Vec<Construct>,
    /// Releases what the holders hold, and returns a failure.
    failure: Option<Block>,
    symbols: Vec<Symbol>,
    imports: FxHashMap<Symbol, FuncRef>,
    /// The scalar in all lanes of a vector.
    splats: FxHashMap<ir::Value, ir::Value>,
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
        Kind::Scalar(ty) => scalar_type(ty),
        Kind::Vector(ty, _) => vectors::register_of(scalar_type(ty)),
        Kind::Address(_) | Kind::Block | Kind::Cells | Kind::Text => I64,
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
    let (params, results) = (body.params.iter().map(|&kind| type_of(kind)), body.results.first().map(|_| I64));
    signature(isa, [I64].into_iter().chain(params).chain(results), Some(I32))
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
    let [holders, scratch] = [CELL_BYTES * body.holders, body.scratch_bytes].map(|bytes| {
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, REGISTER_BYTES.ilog2() as u8);
        builder.create_sized_stack_slot(slot)
    });
    let mut translator = Translator {
        builder,
        isa,
        recording,
        body,
        context: params[0],
        results: params.get(1 + body.params.len()).copied(),
        locals: vec![Binding::Unset; body.locals.len()],
        steps_done: 0,
        holders,
        scratch,
        open: Vec::new(),
        failure: None,
        symbols: Vec::new(),
        imports: FxHashMap::default(),
        splats: FxHashMap::default(),
    };
    (0..body.params.len()).for_each(|local| translator.define(local, params[1 + local]));
    translator.clear_holders();
    body.steps.iter().for_each(|step| translator.step(step));
    translator.clean_up();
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

    fn import(&mut self, symbol: Symbol, signature: impl FnOnce(&dyn TargetIsa) -> Signature) -> FuncRef {
        if let Some(&known) = self.imports.get(&symbol) {
            return known;
        }
        let name = UserExternalName::new(0, self.symbols.len() as u32);
        let function = ExtFuncData {
            name: ExternalName::user(self.builder.func.declare_imported_user_function(name)),
            signature: self.builder.import_signature(signature(self.isa)),
            colocated: matches!(symbol, Symbol::Routine(_)),
            patchable: false,
        };
        let function = self.builder.import_function(function);
        self.symbols.push(symbol.clone());
        self.imports.insert(symbol, function);
        function
    }

    fn routine(&mut self, Routine(routine): Routine) -> FuncRef {
        let body = &self.recording.routines[routine];
        self.import(Symbol::Routine(routine), |isa| signature_of(isa, body))
    }

    /// Calls a function of the table of builtins.
    fn call_builtin(&mut self, name: &str, arguments: &[ir::Value], result: Option<Type>) -> Option<ir::Value> {
        let params: Vec<Type> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let function = self.import(Symbol::Builtin(name.to_owned()), |isa| signature(isa, params, result));
        let call = self.ins().call(function, arguments);
        self.builder.inst_results(call).first().copied()
    }

    fn ask(&mut self, name: &str, arguments: &[ir::Value], result: Type) -> ir::Value {
        self.call_builtin(name, arguments, Some(result)).expect("it has a result")
    }

    fn scratch_at(&mut self, offset: usize) -> ir::Value {
        let scratch = self.scratch;
        self.ins().stack_addr(I64, scratch, offset as i32)
    }

    fn load_cell(&mut self, cells: ir::Value, at: usize, kind: Kind) -> ir::Value {
        self.ins().load(type_of(kind), UNCHECKED, cells, (CELL_BYTES * at) as i32)
    }

    fn store_cell(&mut self, cells: ir::Value, at: usize, value: ir::Value) {
        self.ins().store(UNCHECKED, value, cells, (CELL_BYTES * at) as i32);
    }

    fn advance(&mut self, address: ir::Value, count: ir::Value, size: usize) -> ir::Value {
        let bytes = if size == 1 { count } else { self.ins().ishl_imm_u(count, i64::from(size.ilog2())) };
        self.ins().iadd(address, bytes)
    }

    /// The address of an element, as a value and a number of bytes past that.
    fn locate(&mut self, address: Value, offset: Value) -> (ir::Value, i32) {
        let (size, address) = (self.body.kind(address).element().size(), self.read(address));
        let (mut offset, mut bytes) = (self.read(offset), 0);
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

    fn step(&mut self, step: &'t Step) {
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
            Step::Builtin(builtin, ref arguments) => self.perform(builtin, arguments),
            Step::Call { routine, ref arguments, first, scratch } => self.call(routine, arguments, first, scratch),
            Step::CallForeign { ref function, ref arguments, origin, scratch } => {
                self.call_foreign(function, arguments, origin, scratch);
            }
            Step::Run(ref job) => self.run(job),
            Step::Return(ref results) => self.finish(results),
            Step::If(condition) => self.begin_if(condition),
            Step::Else => self.begin_else(),
            Step::For { index, start, end, step } => self.begin_for(index, start, end, step),
            Step::While => self.begin_while(),
            Step::BreakUnless(condition) => self.break_unless(condition),
            Step::EndIf | Step::EndLoop => self.end_construct(),
            Step::FailUnless(condition, ref message) => self.fail_unless(condition, message),
            Step::Print(ref message) => self.write("fut_print", message),
            Step::Store { address, offset, value } => {
                let ((address, bytes), mut stored) = (self.locate(address, offset), self.read(value));
                if let Kind::Vector(ty, lanes) = self.body.kind(value) {
                    stored = self.lanes_in_use(stored, ty.size() * lanes);
                }
                self.ins().store(UNCHECKED, stored, address, bytes);
            }
            Step::StoreCell { cells, at, value } => {
                let (cells, value) = (self.read(cells), self.read(value));
                self.store_cell(cells, at, value);
            }
            Step::Hold(holder, block) => {
                let block = self.read(block);
                self.hold(holder, block);
            }
            Step::Release(holder) => self.release(holder),
        }
    }

    fn evaluate(&mut self, expression: &Expression, kind: Kind) -> ir::Value {
        match *expression {
            Expression::Copy(value) => self.read(value),
            Expression::Scalar(op, ref operands) => {
                let (from, operands) = (self.body.kind(operands[0]).element(), self.read_all(operands));
                self.scalar(op, &operands, from, kind.element())
            }
            Expression::Builtin(builtin, ref arguments) => self.builtin(builtin, arguments),
            Expression::Static(address) => self.integer(I64, address as i64),
            Expression::Scratch(offset) => self.scratch_at(offset),
            Expression::Load { address, offset } => {
                let (address, bytes) = self.locate(address, offset);
                match kind {
                    Kind::Vector(ty, lanes) => self.load_vector(address, bytes, ty, lanes),
                    // A caller's buffer may hold any byte.
                    Kind::Scalar(Scalar::Bool) => {
                        let byte = self.ins().load(I8, UNCHECKED, address, bytes);
                        self.ins().icmp_imm_u(IntCC::NotEqual, byte, 0)
                    }
                    _ => self.ins().load(type_of(kind), UNCHECKED, address, bytes),
                }
            }
            Expression::Advance { address, offset } => {
                let (address, offset) = (self.read(address), self.read(offset));
                self.advance(address, offset, kind.element().size())
            }
            Expression::LoadCell { cells, at } => {
                let cells = self.read(cells);
                self.load_cell(cells, at, kind)
            }
            Expression::Held(holder) => self.held(holder),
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
