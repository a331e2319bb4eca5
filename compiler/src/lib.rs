//! A Futhark compiler: source in; a C library, its header and its manifest out, or code in memory.
//!
//! ```text
//! syntax ▶ check ▶ audit ▶ elaborate ▶ tree IR ▶ autodiff ▶ dispatch ▶ optimise ▶ backend
//! ```

pub mod audit;
pub mod autodiff;
pub mod backend;
pub mod check;
pub mod diagnostic;
pub mod dispatch;
pub mod elaborate;
pub mod explain;
pub mod ir;
pub mod optimise;
mod options;
mod platform;
pub mod scalar;
pub mod source;
mod stack;
pub mod syntax;
pub mod typed;
pub mod watch;

use std::path::{Path, PathBuf};

#[cfg(feature = "jit")]
pub use crate::backend::jit;
pub use crate::backend::{Library, widest_target};
use crate::check::Preference;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::dispatch::{Dispatcher, Registry};
pub use crate::elaborate::Derivation;
use crate::explain::Notes;
pub use crate::options::Options;
pub use crate::platform::{Backend, CApi};
pub use crate::source::Files;
use crate::source::Sources;
use crate::watch::Watcher;

/// What came of a program.
#[derive(Clone, Debug)]
pub struct Outcome<T> {
    /// The product, or the first error as text for a terminal.
    pub result: Result<T, String>,
    /// Each warning, as text for a terminal.
    pub warnings: Vec<String>,
    /// The files that were read.
    pub inputs: Vec<PathBuf>,
}

/// Checks the program whose main file is `main`.
pub fn check(main: &Path, files: &dyn Files, options: &Options) -> Outcome<()> {
    run(main, files, options, |_, _, _| Ok(()))
}

/// Compiles the program whose main file is `main`.
pub fn compile(main: &Path, files: &dyn Files, options: &Options) -> Outcome<Library> {
    run(main, files, options, |program, registry, sources| {
        let mut notes = Notes::default();
        Ok(backend::library(&to_ir(program, registry, sources, options, &mut notes)?, sources, options, notes))
    })
}

/// Compiles the program whose main file is `main` for this process. Machine code is made when it is first needed.
#[cfg(feature = "jit")]
pub fn load(main: &Path, files: &dyn Files, options: &Options) -> Outcome<jit::Program> {
    run(main, files, options, |program, registry, sources| {
        let mut notes = Notes::default();
        Ok(jit::Program::new(to_ir(program, registry, sources, options, &mut notes)?, sources, options, notes))
    })
}

fn to_ir(
    program: &typed::Program,
    registry: &Registry,
    sources: &Sources,
    options: &Options,
    notes: &mut Notes,
) -> Result<ir::Program> {
    let mut watcher = Watcher::new(options.print_ir.as_deref());
    let (typed, mut program) = (program, elaborate::elaborate(program, sources, options.safe)?);
    elaborate::derive_entries(&mut program, typed, &options.differentiable, options.derivation.as_ref())?;
    ir::remove_dead_code(&mut program);
    watcher.after("elaborate", &program);
    autodiff::differentiate(&mut program, options.backend)?;
    ir::remove_dead_code(&mut program);
    watcher.after("differentiate", &program);
    let mut dispatcher = Dispatcher::new(registry);
    if !program.marked.is_empty() {
        dispatch::resolve(&mut program, &mut dispatcher, !options.unoptimised, notes)?;
        ir::remove_dead_code(&mut program);
    }
    watcher.after("dispatch", &program);
    if options.unoptimised {
        optimise::prepare(&mut program, &mut watcher);
    } else {
        optimise::optimise(&mut program, options.backend, &mut dispatcher, notes, &mut watcher);
    }
    watcher.after("optimise", &program);
    if options.backend.is_gpu() {
        optimise::flatten(&mut program, !options.unoptimised, notes);
        watcher.after("flatten", &program);
    }
    notes.listing = options.print_ir.as_ref().map(|_| watcher.listing);
    dispatcher.finish(&mut program).map(|()| program)
}

/// A program that is wrong as Futhark 0.27 is read again as 0.25. If that fails too, the first error stands.
fn check_and_audit(
    program: &syntax::ast::Program,
    sources: &Sources,
    options: &Options,
    warnings: &mut Vec<Diagnostic>,
) -> Result<typed::Program> {
    let read = |preference, warnings: &mut Vec<Diagnostic>| {
        let program = check::check(program, sources, &options.entries, preference, warnings)?;
        audit::audit(&program, sources).map(|()| program)
    };
    read(Preference::Newest, warnings).or_else(|error| {
        let again = |preference| {
            let mut older = Vec::new();
            read(preference, &mut older).ok().map(|program| (program, older))
        };
        let (program, older) = [Preference::OlderTypes, Preference::Older].into_iter().find_map(again).ok_or(error)?;
        *warnings = older;
        Ok(program)
    })
}

/// Checks a program, and then does `rest` with it.
fn run<T: Send>(
    main: &Path,
    files: &dyn Files,
    options: &Options,
    rest: impl Fn(&typed::Program, &Registry, &Sources) -> Result<T> + Sync,
) -> Outcome<T> {
    let work = || {
        let (mut sources, mut warnings) = (Sources::default(), Vec::<Diagnostic>::new());
        let result = syntax::load(main, files, &mut sources).and_then(|program| {
            let program = check_and_audit(&program, &sources, options, &mut warnings)?;
            let registry = Registry::new(&options.dispatch, options.backend, files, &mut sources)?;
            dispatch::check(&program, &registry, &sources, &mut warnings)?;
            rest(&program, &registry, &sources)
        });
        Outcome {
            result: result.map_err(|error| error.render(Severity::Error, &sources)),
            warnings: warnings.iter().map(|warning| warning.render(Severity::Warning, &sources)).collect(),
            inputs: sources.files().iter().filter(|file| !file.in_prelude).map(|file| file.path.clone()).collect(),
        }
    };
    std::thread::scope(|scope| match stack::spawn(scope, stack::COMPILER_BYTES, &work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(cause) => Outcome {
            result: Err(format!("error: can't start the compiler's thread: {cause}\n")),
            warnings: Vec::new(),
            inputs: Vec::new(),
        },
    })
}
