//! Thunks for the functions of a library that someone else has compiled, whose signatures only its manifest tells.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::Thunk;
use super::generate::on_threads;
use super::machine::{self, Code, Effort, Function};
use super::recorder::CELL_BYTES;
use super::registered::Registered;
use super::translate::{begin, parameter, scalar_type, signature};
use crate::scalar::Scalar;

/// How a C function is called with slots. It takes the context before its arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Convention {
    pub arguments: Vec<Argument>,
    pub returned: Returned,
}

/// One argument, from the slot with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// What the slot holds. A pointer is a `u64`.
    Value(usize, Scalar),
    /// Where it is.
    Address(usize),
    /// The same, or null if it holds null.
    AddressUnlessNull(usize),
}

/// What a C function returns. All but a status go to the first slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Returned {
    /// Zero for success.
    Status,
    /// A pointer, which is null for a failure.
    Object,
    /// Anything else.
    Value(Scalar),
}

/// The data of each is the address of the function to call.
pub struct Thunks(Code);

impl Thunks {
    /// Makes one for each convention.
    pub fn new(conventions: &[Convention]) -> Result<Self, String> {
        let generate = || {
            let isa = machine::isa(Effort::Plain)?;
            let compile = |(at, convention)| Ok((at, machine::compile(thunk(convention, &*isa), &*isa)?));
            let thunks: Vec<_> = conventions.iter().enumerate().map(compile).collect::<Result<_, String>>()?;
            Code::link(&thunks, &Registered::default())
        };
        Ok(Self(on_threads(1, generate)?.remove(0)))
    }

    /// The one for the convention at this position. It may be called for as long as `self` lives.
    pub fn get(&self, convention: usize) -> Thunk {
        // SAFETY: `thunk` gave it this signature.
        unsafe { std::mem::transmute::<*const u8, Thunk>(self.0.address(convention)) }
    }
}

fn thunk(Convention { arguments, returned }: &Convention, isa: &dyn TargetIsa) -> Function {
    let mut function = ir::Function::with_name_signature(Default::default(), signature(isa, [I64; 3], Some(I32)));
    let (mut context, flags) = (FunctionBuilderContext::new(), MemFlagsData::trusted());
    let mut builder = FunctionBuilder::new(&mut function, &mut context);
    let [context, slots, callee] = begin(&mut builder)[..] else { unreachable!("a thunk takes three") };
    let result = match *returned {
        Returned::Status => I32,
        Returned::Object => I64,
        Returned::Value(ty) => scalar_type(ty),
    };
    let (mut wanted, mut given) = (signature(isa, [I64], Some(result)), vec![context]);
    for &argument in arguments {
        let (Argument::Value(slot, _) | Argument::Address(slot) | Argument::AddressUnlessNull(slot)) = argument;
        let ty = if let Argument::Value(_, ty) = argument { ty } else { Scalar::U64 };
        let address = builder.ins().iadd_imm_u(slots, (CELL_BYTES * slot) as i64);
        let held = builder.ins().load(scalar_type(ty), flags, address, 0);
        wanted.params.push(parameter(scalar_type(ty), ty.is_signed()));
        given.push(match argument {
            Argument::Value(..) => held,
            Argument::Address(_) => address,
            Argument::AddressUnlessNull(_) => builder.ins().select(held, address, held),
        });
    }
    let wanted = builder.import_signature(wanted);
    let call = builder.ins().call_indirect(wanted, callee, &given);
    let result = builder.inst_results(call)[0];
    if *returned != Returned::Status {
        builder.ins().store(flags, result, slots, 0);
    }
    let status = match returned {
        Returned::Status => result,
        Returned::Object => {
            let is_null = builder.ins().icmp_imm_u(IntCC::Equal, result, 0);
            builder.ins().uextend(I32, is_null)
        }
        Returned::Value(_) => builder.ins().iconst(I32, 0),
    };
    builder.ins().return_(&[status]);
    builder.finalize(isa.frontend_config());
    Function { ir: function, symbols: Vec::new() }
}
