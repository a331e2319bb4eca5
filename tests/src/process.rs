//! Running programs, and failing a test with all that they printed.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use crate::{repository, scratch};

const POCL_FLAGS: &str = "POCL_EXTRA_BUILD_FLAGS";
const JIT_ONLY: &str = "BINDGEN_FUT_JIT_ONLY";

/// Lets a command move hot entries to C, with a cache of the test's. No other command starts a build in the background.
pub fn with_tiers<'c>(command: &'c mut Command, cache: &Path) -> &'c mut Command {
    command.env(JIT_ONLY, "0").env("BINDGEN_FUT_CACHE", cache).env_remove("CC")
}

/// Has a command load programs as it does for a user who has no compiler of any kind.
pub fn with_no_compiler(command: &mut Command) -> &mut Command {
    with_tiers(command, &scratch("cache").join("unused")).env("PATH", "")
}

/// Gives a command PoCL as a user has it, and under `scripts/toolkits` a release that optimises our kernels.
pub fn with_default_pocl(command: &mut Command) -> &mut Command {
    command.env(POCL_FLAGS, "").envs(std::env::var_os("POCL_7").map(|vendors| ("OCL_ICD_VENDORS", vendors)))
}

fn finish(command: &mut Command, should_succeed: bool) -> Output {
    // PoCL 3.1 miscompiles some of upstream's barriers when it optimises.
    for (variable, default) in [(POCL_FLAGS, "-cl-opt-disable"), (JIT_ONLY, "1")] {
        if command.get_envs().all(|(name, _)| name != variable) {
            command.env(variable, default);
        }
    }
    // Drivers run as copies, far from this file.
    command.env("STORED_SAMPLES", repository("tests/scenarios/stored-samples.txt"));
    let output = command.output().unwrap_or_else(|cause| panic!("can't run {command:?}: {cause}"));
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let as_expected = output.status.code().is_some() && output.status.success() == should_succeed;
    assert!(as_expected, "{command:?} ended with {}\n{stdout}\n{stderr}", output.status);
    output
}

/// Runs a command that must succeed, and gives its standard output.
pub fn succeeds(command: &mut Command) -> String {
    String::from_utf8_lossy(&finish(command, true).stdout).into_owned()
}

/// Runs a command that must succeed, and gives its standard error.
pub fn warns(command: &mut Command) -> String {
    String::from_utf8_lossy(&finish(command, true).stderr).into_owned()
}

/// Runs a command that must fail, and gives its standard output.
pub fn reports_failure(command: &mut Command) -> String {
    String::from_utf8_lossy(&finish(command, false).stdout).into_owned()
}

/// Runs a command that must fail without a panic or a signal, and gives its standard error.
pub fn fails(command: &mut Command) -> String {
    let stderr = String::from_utf8_lossy(&finish(command, false).stderr).into_owned();
    assert!(!stderr.contains("panicked at"), "{command:?} panicked\n{stderr}");
    stderr
}

/// Fails unless a message has each phrase.
#[track_caller]
pub fn assert_says(message: &str, phrases: &[&str]) {
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "expected {phrases:?} in:\n{message}");
}

/// The PATH, with `folder` in front.
pub fn first_on_path(folder: &Path) -> OsString {
    env::join_paths([folder.to_owned()].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap()))).unwrap()
}

/// Cargo in `folder`, with a target folder that all tests share, so that each dependency is built once.
/// It does not optimise C.
pub fn cargo(folder: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder).env("CARGO_TARGET_DIR", scratch("target")).env("CFLAGS", "-O0");
    command
}

/// Makes a wheel or tarball quick to compile, with Rust's own checks, and keeps its Rust in a cache of the tests'.
pub fn quick_build(command: &mut Command) -> &mut Command {
    let profile = [("OPT_LEVEL", "0"), ("LTO", "off"), ("DEBUG_ASSERTIONS", "true"), ("OVERFLOW_CHECKS", "true")];
    command.envs(profile.map(|(name, value)| (format!("CARGO_PROFILE_RELEASE_{name}"), value))).env("CFLAGS", "-O0");
    command.env("CARGO_TARGET_DIR", scratch("target")).env("BINDGEN_FUT_CACHE", scratch("cache").join("private"))
}

/// The `bindgen-fut` command, freshly built, with [`quick_build`].
pub fn tool() -> Command {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        // With the features of the whole workspace, its dependencies are those that the tests were built with.
        let build = ["build", "--workspace", "--bin", "bindgen-fut", "--message-format", "json"];
        let messages = succeeds(Command::new("cargo").args(build).current_dir(repository("")));
        let mut messages = messages.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).unwrap()
    });
    let mut command = Command::new(&*PROGRAM);
    quick_build(&mut command).env(JIT_ONLY, "1");
    command
}
