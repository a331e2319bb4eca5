//! A program as machine code in memory, with no C compiler.

use std::ffi::{c_char, c_int};
use std::path::Path;
use std::ptr::null;
use std::sync::Arc;

use bindgen_fut_compiler::Options;
use bindgen_fut_compiler::jit::{Program, Thunk};
use bindgen_fut_manifest::Checked;
use bindgen_fut_runtime::Library;
use bindgen_fut_runtime::ffi::{Api, Function, Pointer};
use bindgen_fut_runtime::in_standard_float_mode;

use super::tiers::{Policy, Tiers};
use super::{Linked, fingerprint_of_sources, model_of, registered};
use crate::c::list_bundled_counts;
use crate::input::Snapshot;
use crate::model::Model;
use crate::source::invalid;
use crate::{Backend, CompileOptions, Language, Result, Source};

pub(super) fn load(
    path: &Path,
    snapshot: &Snapshot,
    options: &CompileOptions,
    policy: &Policy<'_>,
    language: Language,
) -> Result<(Source, Linked)> {
    let hold = policy.hold();
    let chosen = Options { keeps_blueprint: hold.is_none(), ..options.for_bundled() };
    // The compiler works out constants with the thread's own arithmetic.
    let outcome = in_standard_float_mode(|| bindgen_fut_compiler::load(path, snapshot, &chosen));
    let (mut program, mut warnings) = options.result_of(outcome)?;
    warnings.extend(options.explain.then(|| std::mem::take(&mut program.explanation)));
    let (foreign, build) = registered::provide(&program)?;
    let manifest = Checked::new(std::mem::take(&mut program.manifest)).map_err(|faults| invalid(path, &faults))?;
    let mut source =
        Source { path: path.to_owned(), manifest, backend: Backend::Multicore, c: None, inputs: Vec::new(), warnings };

    let Model { mut description, functions: named, .. } = model_of(&source, language)?;
    description.fingerprint = fingerprint_of_sources(snapshot);
    let function = |(thunk, data): (Thunk, Pointer)| Function { thunk, data };
    let found = named.iter().map(|it| program.function(it.name).expect("a program has all that its manifest names"));
    let mut functions: Vec<Function> = found.map(function).collect();
    list_bundled_counts(&mut description, |_, arrays| {
        functions.push(function(Program::counts(arrays)));
        functions.len() - 1
    });
    drop(named);
    let (api, tuning_params) = (api(&program), std::mem::take(&mut program.tuning_params));
    let (blueprint, program) = (program.blueprint.take(), Arc::new(program));
    let tiers = match blueprint {
        Some(blueprint) => {
            let identity = format!("{} {:?}", description.fingerprint, options.derivation);
            let code = (Arc::clone(&program), blueprint);
            Tiers::watch(code, (&source.manifest, &description), identity, policy, &mut functions)
        }
        None => Tiers::held(&description, hold.unwrap_or_default()),
    };
    if options.explain && options.print_ir.is_none() && !policy.jit_only {
        source.warnings.last_mut().expect("the explanation is there").push_str(&tiers.outlook());
    }
    // SAFETY: these are the functions that the program's C would give its shim, and these own all that they point to.
    let library = unsafe { Library::loaded(description, &api, functions, Arc::new((program, foreign, tiers.clone()))) };
    Ok((source, Linked { library, tuning_params, build, tiers }))
}

fn api(program: &Program) -> Api {
    let own = Program::context_functions();
    Api {
        program: program.address(),
        config_new: own.config_new,
        config_free: own.config_free,
        set_debugging: Some(own.set_debugging),
        set_profiling: Some(own.set_profiling),
        set_logging: Some(own.set_logging),
        set_threads: Some(own.set_threads),
        set_unified_memory: None,
        set_cache_file: Some(own.set_cache_file),
        set_device: None,
        set_platform: None,
        add_build_option: None,
        set_tuning_param: Some(own.set_tuning_param),
        context_new,
        context_is_whole,
        context_free: own.context_free,
        sync: own.sync,
        take_error: own.take_error,
        clear_caches: own.clear_caches,
        report: Some(own.report),
        pause_profiling: Some(own.pause_profiling),
        resume_profiling: Some(own.resume_profiling),
        set_log_file: Some(own.set_log_file),
        device_detach: None,
        device_attach: None,
        lend: Some(own.lend),
        recover: Some(own.recover),
        trim_cache: None,
        forfeit: Some(own.forfeit),
        cuda: None,
        survives_fork: 1,
        functions: null(),
        function_count: 0,
    }
}

unsafe extern "C" fn context_new(_program: Pointer, config: Pointer, problem: *mut *const c_char) -> Pointer {
    // SAFETY: the runtime passes a live configuration, and a place for a message.
    unsafe {
        *problem = c"there is no memory for it".as_ptr();
        (Program::context_functions().context_new)(config)
    }
}

extern "C" fn context_is_whole(_context: Pointer) -> c_int {
    1
}
