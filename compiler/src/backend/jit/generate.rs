//! Making the machine code that some routines need.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::machine::{self, Code, Compiled, Effort};
use super::recording::Recording;
use super::registered::Registered;
use super::translate::translate;
use super::x86;
use crate::backend::code::Routine;
use crate::backend::target::BASELINE;
use crate::stack;

/// The caller's own stack may be small.
const STACK_BYTES: usize = 64 << 20;
/// How many steps are worth starting another thread for.
const STEPS_PER_THREAD: usize = 800;
/// Cranelift's optimiser takes time that grows with the square of the number of loops in a routine.
const MOST_OPTIMISED_STEPS: usize = 100_000;

/// Runs `work` on so many threads, or on as many as can be started, and gives what each gave.
pub fn on_threads<T: Send>(count: usize, work: impl Fn() -> Result<T, String> + Sync) -> Result<Vec<T>, String> {
    thread::scope(|scope| {
        let start = |_| stack::spawn(scope, STACK_BYTES, &work);
        let first = start(0).map_err(|cause| format!("can't start the compiler's thread: {cause}"))?;
        let threads: Vec<_> = [first].into_iter().chain((1..count).map_while(|at| start(at).ok())).collect();
        let ended: Vec<_> = threads.into_iter().map(thread::ScopedJoinHandle::join).collect();
        ended.into_iter().map(|it| it.unwrap_or_else(|_| Err("the code generator has a fault".to_owned()))).collect()
    })
}

/// Code for `roots` and all that they call. It shares nothing with other code, so no lock is held while it is made.
pub fn generate(
    recording: &Recording,
    registered: &Registered,
    roots: &[Routine],
    may_optimise: bool,
) -> Result<Code, String> {
    let (mut routines, next) = (recording.reached_from(roots), AtomicUsize::new(0));
    let steps = |Routine(at): Routine| recording.routines[at].steps.len();
    routines.sort_by_key(|&(routine, _)| (Reverse(steps(routine)), routine.0));
    let cranelift = match recording.target {
        BASELINE => Some((machine::isa(Effort::Plain)?, machine::isa(Effort::Optimised)?)),
        _ => None,
    };
    let compile = |&(routine, repeats): &(Routine, bool)| {
        let compiled = if let Some((plain, optimised)) = &cranelift {
            // Optimising code that runs once in a call would take longer than many calls.
            let is_worth_it = may_optimise && repeats && steps(routine) <= MOST_OPTIMISED_STEPS;
            let isa = if is_worth_it { &**optimised } else { &**plain };
            machine::compile(translate(recording, routine, isa), isa)
        } else {
            x86::compile(&recording.routines[routine.0], recording.target)
        };
        Ok((routine.0, compiled.map_err(|cause| format!("in `{}`: {cause}", recording.routines[routine.0].name))?))
    };
    let compile_some = || -> Result<Vec<(usize, Compiled)>, String> {
        std::iter::from_fn(|| routines.get(next.fetch_add(1, Ordering::Relaxed))).map(compile).collect()
    };
    let spare_work = routines[1..].iter().map(|&(routine, _)| steps(routine)).sum::<usize>() / STEPS_PER_THREAD;
    let processors = || thread::available_parallelism().map_or(1, usize::from);
    // Each thread reserves address space for its stack and its heap.
    let threads = if spare_work == 0 || stack::memory_cap().is_some() { 1 } else { processors().min(1 + spare_work) };
    let mut compiled: Vec<_> = on_threads(threads, compile_some)?.into_iter().flatten().collect();
    compiled.sort_by_key(|&(number, _)| number);
    Ok(on_threads(1, || Code::link(&compiled, registered))?.remove(0))
}
