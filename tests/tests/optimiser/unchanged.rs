//! Comparing each way to run a program with the same program unoptimised.

use crate::server::{Calls, INSTRUCTION_SETS, Server, Setting, Tuning};
use crate::value::{Outcome, difference};

#[track_caller]
pub fn compile(program: &str, command: &str) -> Server {
    Server::new(program, command).unwrap_or_else(|error| panic!("{command}: {error}"))
}

#[track_caller]
pub fn run(server: &Server, calls: &[Calls], setting: Setting) -> Vec<Outcome> {
    server.run(calls, setting).unwrap_or_else(|error| panic!("{setting:?}: {error}"))
}

/// With `is_any_failure_right`, the messages of failures are not compared.
fn assert_same(way: &str, calls: &[Calls], [found, expected]: [&[Outcome]; 2], is_any_failure_right: bool) {
    let each = calls.iter().flat_map(|it| it.entries.iter().map(move |entry| (&entry.0, &it.arguments)));
    for ((entry, arguments), pair) in each.zip(found.iter().zip(expected)) {
        let fault = match pair {
            (Ok(found), Ok(expected)) => difference(found, expected),
            (Err(found), Err(expected)) if is_any_failure_right || found == expected => None,
            (found, expected) => {
                Some(format!("the failure is {:?}, not {:?}", found.as_ref().err(), expected.as_ref().err()))
            }
        };
        let shapes: Vec<_> = arguments.iter().map(|it| &it.shape).collect();
        assert_eq!(fault, None, "{entry} on {shapes:?}, {way}");
    }
}

/// Fails unless C and the JIT give what the unoptimised program does. Gives that, and what `--explain` said.
pub fn assert_unchanged(program: &str, calls: &[Calls], thread_counts: &[usize]) -> (Vec<Outcome>, String) {
    let expected = run(&compile(program, "c --no-optimise"), calls, Setting::PLAIN);
    let [in_c, jit, plain_jit] = ["multicore", "jit", "jit --no-optimise"].map(|command| compile(program, command));
    let each = INSTRUCTION_SETS.iter().flat_map(|&set| thread_counts.iter().map(move |&threads| (set, threads)));
    let check = |way: &str, server: &Server, (instruction_set, threads)| {
        let setting = Setting { instruction_set, threads, tunings: &[Tuning::LeastThresholds] };
        assert_same(&format!("{way}, {setting:?}"), calls, [&run(server, calls, setting), &expected], false);
    };
    each.for_each(|it| [("C", &in_c), ("JIT", &jit)].into_iter().for_each(|(way, server)| check(way, server, it)));
    INSTRUCTION_SETS.into_iter().for_each(|set| check("plain JIT", &plain_jit, (set, 1)));
    (expected, in_c.explanation)
}

/// Fails unless each version of a program's kernels gives what the unoptimised program does.
#[cfg(feature = "upstream")]
pub fn assert_unchanged_on_opencl(program: &str, calls: &[Calls]) {
    let expected = run(&compile(program, "jit --no-optimise"), calls, Setting::PLAIN);
    let server = compile(program, "opencl");
    for tunings in [&[Tuning::Given("default_thread_block_size=2")], &[Tuning::Given("default_threshold=0")]] {
        let found = run(&server, calls, Setting { tunings, ..Setting::PLAIN });
        assert_same(&format!("{tunings:?}"), calls, [&found, &expected], true);
    }
}
