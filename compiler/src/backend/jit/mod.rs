//! Machine code in memory. It runs on the same C runtime as a library, compiled into this crate.
//!
//! ```text
//! lower ▶ recorder ▶ recording ┄ on first use ┄▶ x86 │ translate, for Cranelift ▶ machine
//! ```

mod blueprint;
mod calls;
mod foreign;
mod generate;
mod host;
mod machine;
mod recorder;
mod recording;
mod registered;
mod translate;
mod x86;

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int};
use std::ptr::null;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, OnceLock};

use bindgen_fut_manifest::Manifest;
use rustc_hash::FxHashMap;

pub use self::blueprint::Blueprint;
use self::calls::{EntryCall, ValueCall};
pub use self::foreign::{Argument, Convention, Returned, Thunks};
pub use self::host::{ContextFunctions, Pointer};
use self::machine::Code;
use self::recorder::Recorder;
use self::recording::Recording;
pub use self::registered::Finder;
use self::registered::Registered;
use super::Built;
use super::api::{Leaf, Type, TypeId};
pub use super::c::replacement::EXPORT as REPLACEMENT;
use super::code::Routine;
use super::target::BASELINE;
use crate::explain::Notes;
use crate::ir;
use crate::options::Options;
use crate::source::Sources;

/// Calls one function of the C API. The 8-byte slots hold what that returns or writes, and then what it takes after the
/// context. `data` says which function it is. The result is 0 unless it failed.
pub type Thunk = unsafe extern "C" fn(context: Pointer, slots: *mut u64, data: Pointer) -> c_int;

/// A program that this process can call. Its code is freed with it, so it must outlive its contexts.
pub struct Program {
    /// That of the library which the C back end would make.
    pub manifest: Manifest,
    /// What was fused and chosen for each loop, by line of source.
    pub explanation: String,
    /// The class of each tuning parameter.
    pub tuning_params: BTreeMap<String, String>,
    /// It has one if [`Options::keeps_blueprint`] was set.
    pub blueprint: Option<Blueprint>,
    shared: Arc<Shared>,
    functions: FxHashMap<String, Call>,
}

// SAFETY: every pointer in it is to data or code that it owns, and that doesn't change once it is made.
unsafe impl Send for Program {}
// SAFETY: as for `Send`.
unsafe impl Sync for Program {}

enum Call {
    Entry(Box<EntryCall>),
    Value(Box<ValueCall>),
}

/// What every function of a program needs. Its first two members are the runtime's `struct fut_jit_program`.
#[repr(C)]
struct Shared {
    described: host::Program,
    registered_table: AtomicPtr<usize>,
    recording: Recording,
    registered: OnceLock<Registered>,
    may_optimise: bool,
    types: Vec<Type>,
    /// The same types for the runtime, each with the forms that it points to.
    descriptions: Vec<(host::Type, Vec<host::Form>)>,
    _tunable_names: (Vec<*const c_char>, Vec<CString>),
    /// The routines that start and stop a context.
    ends: [Routine; 2],
    code_of_ends: OnceLock<Code>,
}

// SAFETY: as for `Program`.
unsafe impl Send for Shared {}
// SAFETY: as for `Program`.
unsafe impl Sync for Shared {}

fn describe(ty: &Type) -> (host::Type, Vec<host::Form>) {
    let form = |&Leaf { element, rank, shared, meaning, variants }: &Leaf| host::Form {
        name: *format!("{:>4}\0", element.name()).as_bytes().first_chunk().expect("it is padded"),
        size: element.size() as c_int,
        rank: rank as c_int,
        shared: shared as c_int,
        meaning,
        variants: variants as u32,
    };
    let forms: Vec<host::Form> = ty.leaves.iter().map(form).collect();
    (host::Type { is_scalar: ty.is_scalar(), leaf_count: forms.len() as c_int, forms: forms.as_ptr() }, forms)
}

impl Program {
    pub(crate) fn new(program: ir::Program, sources: &Sources, options: &Options, notes: Notes) -> Self {
        let target = super::widest_target();
        if target != BASELINE {
            x86::prepare();
        }
        let mut recorder = Recorder::new(target);
        let built = super::build(&program, sources, options, notes, &mut recorder);
        let blueprint = options.keeps_blueprint.then(|| Blueprint::new(program, sources, options, target, &built));
        let Built { calls, lowered, api, explanation } = built;
        let names: Vec<CString> = calls.tunables.iter().map(|name| CString::new(&**name).unwrap_or_default()).collect();
        let addresses: Vec<*const c_char> = names.iter().map(|name| name.as_ptr()).collect();
        let shared = Arc::new(Shared {
            described: host::Program {
                tunable_count: names.len() as c_int,
                global_cells: lowered.global_cells as c_int,
                tunable_names: addresses.as_ptr(),
                start,
                stop,
            },
            registered_table: AtomicPtr::default(),
            recording: recorder.finish(),
            registered: OnceLock::new(),
            may_optimise: !options.unoptimised,
            descriptions: api.types.iter().map(describe).collect(),
            types: api.types,
            _tunable_names: (addresses, names),
            ends: [lowered.start, lowered.stop],
            code_of_ends: OnceLock::new(),
        });
        let entries =
            api.entries.into_iter().map(|it| (it.name.clone(), Call::Entry(EntryCall::new(&shared, it).into())));
        let others = api.of_values.into_iter().map(|function| {
            (function.name.clone(), Call::Value(ValueCall { shared: Arc::clone(&shared), function }.into()))
        });
        let functions = entries.chain(others).collect();
        let classes = calls.tunables.iter().map(|name| (name.clone(), calls.class_of_tunable(name).to_owned()));
        Self { manifest: api.manifest, explanation, tuning_params: classes.collect(), blueprint, shared, functions }
    }

    /// Lets its code call the functions that its manifest's `link` names, or fails with the name of one that is missing.
    /// That must come before its first context.
    ///
    /// # Safety
    /// Each address is that of a function with the type that the name implies, which stays for as long as the program.
    pub unsafe fn provide(&self, own: Finder<'_>, of_blas: Finder<'_>) -> Result<(), String> {
        let Some(link) = &self.manifest.link else { return Ok(()) };
        let found = Registered::find(link, own, of_blas)?;
        self.shared.registered_table.store(self.shared.registered.get_or_init(|| found).table(), Ordering::Release);
        Ok(())
    }

    fn entry(&self, function: &str) -> &EntryCall {
        let Some(Call::Entry(call)) = self.functions.get(function) else { unreachable!("`{function}` is no entry") };
        call
    }

    /// Makes the machine code of an entry's function now, if it has none. A failure is left for a call to report.
    pub fn prepare(&self, function: &str) {
        _ = self.entry(function).current();
    }

    /// Has every later call of an entry's function run a shared object's routines, or says why it must not.
    ///
    /// # Safety
    /// `export` is the symbol [`REPLACEMENT`] of an object that was compiled from this entry's [`Blueprint::c_source`],
    /// and that stays open for as long as the program. No other thread is giving that object to a program.
    pub unsafe fn replace(&self, function: &str, export: Pointer) -> Result<(), String> {
        // SAFETY: as the caller promises.
        unsafe { host::adopt(export.cast()).map(|()| self.entry(function).replace(&*export.cast())) }
    }

    /// The functions of its configurations and contexts.
    pub fn context_functions() -> &'static ContextFunctions {
        &host::host().of_contexts
    }

    /// What a configuration is made from.
    pub fn address(&self) -> Pointer {
        Arc::as_ptr(&self.shared).cast_mut().cast()
    }

    /// The thunk and the data of a function that the manifest names.
    pub fn function(&self, name: &str) -> Option<(Thunk, Pointer)> {
        Some(match self.functions.get(name)? {
            Call::Entry(call) => (EntryCall::thunk, (&raw const **call).cast_mut().cast()),
            Call::Value(call) => (ValueCall::thunk, (&raw const **call).cast_mut().cast()),
        })
    }

    /// The same for `fut_counts` in `runtime/bindings.c`, on an object with so many arrays.
    pub fn counts(arrays: usize) -> (Thunk, Pointer) {
        (calls::counts_thunk, std::ptr::without_provenance_mut(arrays))
    }
}

impl Shared {
    fn described(&self, ty: TypeId) -> *const host::Type {
        &self.descriptions[ty].0
    }

    fn generate(&self, roots: &[Routine]) -> Result<Code, String> {
        generate::generate(&self.recording, self.registered.get_or_init(Registered::default), roots, self.may_optimise)
    }

    /// Starts a context for 0, and stops it for 1.
    ///
    /// # Safety
    /// `context` is of this program, and is being started or freed.
    unsafe fn run_end(&self, code: &Code, end: usize, context: Pointer) -> c_int {
        type End = unsafe extern "C" fn(Pointer) -> c_int;
        // SAFETY: as the caller promises, and that is the type of a routine with no parameters.
        unsafe { std::mem::transmute::<*const u8, End>(code.address(self.ends[end].0))(context) }
    }
}

/// Records that code could not be made, and gives the status.
///
/// # Safety
/// `context` is live, and no other thread is using it.
unsafe fn fail(context: Pointer, cause: &str) -> c_int {
    let message =
        format!("tthe JIT can't compile this, though the multicore back end may: {}\0\0", cause.replace('\0', ""));
    // SAFETY: as the caller promises, and the message is one piece of text.
    unsafe { (host::host().of_values.fail_with)(context, message.as_ptr(), null()) }
}

unsafe extern "C" fn start(context: Pointer, program: *const host::Program) -> c_int {
    // SAFETY: the runtime passes a new context, and the address that its configuration was made from.
    unsafe {
        let shared = &*program.cast::<Shared>();
        if shared.code_of_ends.get().is_none() {
            match shared.generate(&shared.ends) {
                Ok(code) => _ = shared.code_of_ends.set(code),
                Err(cause) => return fail(context, &cause),
            }
        }
        shared.run_end(shared.code_of_ends.wait(), 0, context)
    }
}

unsafe extern "C" fn stop(context: Pointer, program: *const host::Program) {
    // SAFETY: as for `start`. With no code, that has left nothing to release.
    unsafe {
        let shared = &*program.cast::<Shared>();
        shared.code_of_ends.get().map(|code| shared.run_end(code, 1, context));
    }
}
