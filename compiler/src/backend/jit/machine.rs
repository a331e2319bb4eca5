//! Cranelift itself: from its IR to machine code, and from any machine code to memory that can be run.

use std::sync::Arc;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{self, ExternalName, Signature};
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedMachReloc, FinalizedRelocTarget, verify_function};
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, ModuleReloc, default_libcall_names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::host;
use super::recording::Symbol;
use super::registered::Registered;

/// A bound on what aligning a function adds to it, and on what one call may need to reach far.
const SLACK_BYTES: usize = 64;
/// The arena grows by whole pages.
const LARGEST_PAGE: usize = 1 << 16;

/// The index of each of its external names is a position in `symbols`.
pub struct Function {
    pub ir: ir::Function,
    pub symbols: Vec<Symbol>,
}

/// How much time Cranelift spends on a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Plain,
    Optimised,
}

/// One function's machine code.
pub struct Compiled {
    pub bytes: Vec<u8>,
    pub alignment: u32,
    pub calls: Vec<(Relocation, Symbol)>,
}

/// A place in the code for the address of a symbol.
pub struct Relocation {
    pub offset: u32,
    pub kind: Reloc,
    pub addend: i64,
}

/// Functions that can be run, until this is dropped.
pub struct Code {
    module: Option<JITModule>,
    addresses: FxHashMap<usize, *const u8>,
}

// SAFETY: the addresses are of code that never changes, and the module is used again only to free that.
unsafe impl Send for Code {}
// SAFETY: as for `Send`.
unsafe impl Sync for Code {}

/// This processor.
pub fn isa(effort: Effort) -> Result<Arc<dyn TargetIsa>, String> {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", if effort == Effort::Optimised { "speed" } else { "none" }),
        ("enable_verifier", "false"),
        // A large frame must not step over the guard at the end of a stack.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).map_err(|cause| cause.to_string())?;
    }
    let is_baseline = std::env::var_os("BINDGEN_FUT_INSTRUCTION_SET").is_some_and(|limit| limit == "baseline");
    let machine = cranelift_native::builder_with_options(!is_baseline)?;
    machine.finish(settings::Flags::new(flags)).map_err(|cause| cause.to_string())
}

pub fn compile(Function { ir, symbols }: Function, isa: &dyn TargetIsa) -> Result<Compiled, String> {
    debug_assert_eq!(verify_function(&ir, isa), Ok(()));
    let mut context = Context::for_function(ir);
    context.compile(isa, &mut ControlPlane::default()).map_err(|error| format!("{:?}", error.inner))?;
    let (code, names) = (context.compiled_code().expect("it was compiled"), context.func.params.user_named_funcs());
    let callee = |target: &FinalizedRelocTarget| match target {
        FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
            Ok(symbols[names[*name].index as usize].clone())
        }
        FinalizedRelocTarget::ExternalName(ExternalName::LibCall(it)) => {
            Ok(Symbol::Builtin(default_libcall_names()(*it)))
        }
        other => Err(format!("the code refers to {other:?}")),
    };
    let calls = code.buffer.relocs().iter().map(|&FinalizedMachReloc { offset, kind, addend, ref target }| {
        Ok((Relocation { offset, kind, addend }, callee(target)?))
    });
    let calls = calls.collect::<Result<_, String>>()?;
    Ok(Compiled { bytes: code.code_buffer().to_vec(), alignment: code.buffer.alignment, calls })
}

impl Symbol {
    /// The name that the module knows it by, and its address, unless it is a routine. By itself, cranelift-jit would look
    /// for a name that it hasn't been given in the whole process.
    fn declare(&self, registered: &Registered) -> Result<Option<(String, *const u8)>, String> {
        let (name, address, kind) = match self {
            Self::Routine(_) => return Ok(None),
            Self::Builtin(name) => (name, host::builtin(name), "a builtin"),
            Self::Registered(name) => (name, registered.address(name), "registered"),
        };
        let address = address.ok_or_else(|| format!("`{name}` is not {kind}, so the code may not call it"))?;
        Ok(Some((format!("{name}, {kind}"), address)))
    }
}

impl Code {
    /// Takes each function with its number.
    pub fn link(functions: &[(usize, Compiled)], registered: &Registered) -> Result<Self, String> {
        let isa = isa(Effort::Plain)?;
        // Calls have been compiled, so nothing reads this.
        let signature = Signature::new(isa.default_call_conv());
        let (mut builder, mut ids) = (JITBuilder::with_isa(isa, default_libcall_names()), FxHashMap::default());
        let callees = functions.iter().flat_map(|(_, it)| &it.calls).map(|(_, callee)| callee);
        let mut imports = Vec::new();
        for callee in FxHashSet::from_iter(callees) {
            if let Some((name, address)) = callee.declare(registered)? {
                builder.symbol(&name, address);
                imports.push((callee, name));
            }
        }
        // In one piece of memory, every routine is near enough to every other for a short call.
        let bytes: usize = functions.iter().map(|(_, it)| it.bytes.len() + SLACK_BYTES * (1 + it.calls.len())).sum();
        let memory = ArenaMemoryProvider::new_with_size(2 * bytes + LARGEST_PAGE).map_err(|cause| cause.to_string())?;
        builder.memory_provider(Box::new(memory));

        let mut module = JITModule::new(builder);
        let failed = |cause: cranelift_module::ModuleError| cause.to_string();
        let routines: Vec<Symbol> = functions.iter().map(|&(number, _)| Symbol::Routine(number)).collect();
        for routine in &routines {
            ids.insert(routine, module.declare_anonymous_function(&signature).map_err(failed)?);
        }
        for (callee, name) in imports {
            ids.insert(callee, module.declare_function(&name, Linkage::Import, &signature).map_err(failed)?);
        }
        for (routine, (_, Compiled { bytes, alignment, calls })) in routines.iter().zip(functions) {
            let place = |(Relocation { offset, kind, addend }, callee): &(_, Symbol)| ModuleReloc {
                offset: *offset,
                kind: *kind,
                addend: *addend,
                name: ids[callee].into(),
            };
            let places: Vec<ModuleReloc> = calls.iter().map(place).collect();
            module.define_function_bytes(ids[routine], u64::from(*alignment), bytes, &places).map_err(failed)?;
        }
        module.finalize_definitions().map_err(failed)?;
        let address = |(routine, (number, _)): (_, &(usize, _))| (*number, module.get_finalized_function(ids[routine]));
        Ok(Self { addresses: routines.iter().zip(functions).map(address).collect(), module: Some(module) })
    }

    pub fn address(&self, number: usize) -> *const u8 {
        self.addresses[&number]
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: whoever runs a function keeps this until it returns.
        self.module.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

#[cfg(test)]
mod tests {
    use bindgen_fut_manifest::Link;
    use cranelift_codegen::ir::types::F64;
    use cranelift_codegen::ir::{ExtFuncData, InstBuilder, LibCall, UserExternalName};
    use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

    use super::*;
    use crate::backend::jit::translate::{begin, signature};

    /// Links a function from `f64` to `f64` that calls another: this symbol, or else a libcall.
    fn link_caller_of(callee: Result<Symbol, LibCall>, registered: &Registered) -> Result<Code, String> {
        let (isa, mut context) = (isa(Effort::Plain)?, FunctionBuilderContext::new());
        let unary = signature(&*isa, [F64], Some(F64));
        let mut ir = ir::Function::with_name_signature(Default::default(), unary.clone());
        let name = match callee {
            Ok(_) => ExternalName::user(ir.declare_imported_user_function(UserExternalName::new(0, 0))),
            Err(libcall) => ExternalName::LibCall(libcall),
        };
        let mut builder = FunctionBuilder::new(&mut ir, &mut context);
        let (params, signature) = (begin(&mut builder), builder.import_signature(unary));
        let function = builder.import_function(ExtFuncData { name, signature, colocated: false, patchable: false });
        let call = builder.ins().call(function, &params);
        let results = builder.inst_results(call).to_vec();
        builder.ins().return_(&results);
        builder.finalize(isa.frontend_config());
        Code::link(&[(0, compile(Function { ir, symbols: callee.into_iter().collect() }, &*isa)?)], registered)
    }

    fn builtin(name: &str) -> Result<Symbol, LibCall> {
        Ok(Symbol::Builtin(name.to_owned()))
    }

    /// A function of the user's, with the name of a builtin.
    fn negation_as_log2() -> Registered {
        extern "C" fn negate(x: f64) -> f64 {
            -x
        }
        let link = Link { functions: [("log2".to_owned(), String::new())].into(), ..Link::default() };
        Registered::find(&link, &|_| Some(negate as *const _), &|_| None).unwrap()
    }

    #[test]
    fn code_can_call_a_builtin_or_what_is_registered() {
        let own = Ok(Symbol::Registered("log2".to_owned()));
        for (callee, expected) in [(builtin("log2"), -1.0), (Err(LibCall::CeilF64), 1.0), (own, -0.5)] {
            let code = link_caller_of(callee, &negation_as_log2()).unwrap();
            // SAFETY: that is the function's type, and the code is still there.
            let result = unsafe { std::mem::transmute::<*const u8, extern "C" fn(f64) -> f64>(code.address(0))(0.5) };
            assert_eq!(result, expected);
        }
    }

    #[test]
    fn any_other_symbol_is_refused_though_the_process_has_it() {
        for (callee, fault) in [
            (builtin("getpid"), "`getpid` is not a builtin"),
            (builtin("malloc"), "`malloc` is not a builtin"),
            (Err(LibCall::Memcmp), "`memcmp` is not a builtin"),
            (Ok(Symbol::Registered("getpid".to_owned())), "`getpid` is not registered"),
        ] {
            let error = link_caller_of(callee, &negation_as_log2()).err().unwrap();
            assert_eq!(error, format!("{fault}, so the code may not call it"));
        }
    }
}
