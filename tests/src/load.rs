//! The programs in `scenarios/sim/load`, which every language has: `model` and `memory`.

use std::path::PathBuf;
use std::process::Command;

use crate::{Form, Library, scenario, succeeds};

/// The file of one of the programs.
pub fn load_program(name: &str, extension: &str) -> PathBuf {
    scenario("sim").join("load").join(name).with_extension(extension)
}

/// Runs each program, with the command that `program` gives for its name.
pub fn run_load(library: Library, program: impl Fn(&str) -> Command) {
    succeeds(&mut program("model"));
    print!("{}", succeeds(program("memory").args(["sizes", "400"])));
    // There each failure starts a pool of threads, which is slow.
    if library.form != Form::UnknownVersion {
        print!("{}", succeeds(program("memory").args(["calls", "1000000"])));
    }
}

/// Declares a test for each library that the programs run against. Each calls `$run(library)`.
#[macro_export]
macro_rules! load_tests {
    ($run:path) => {
        $crate::scenario_tests! { $run; under_load: "sim", Multicore, Bundled, Unchanged; }
        #[cfg(feature = "upstream")]
        $crate::scenario_tests! { $run;
            under_load_on_multicore: "sim", Multicore, Upstream, Unchanged;
            under_load_from_an_unknown_version: "sim", Multicore, Upstream, UnknownVersion;
        }
    };
}
