//! What the command does for someone at a terminal: progress, and completions.

use std::path::Path;
use std::process::Command;

use bindgen_fut_tests::{Folder, assert_says, fails, first_on_path, succeeds, tool};

/// Stands in for a Cargo that takes a while over each line, and then fails.
const SLOW_CARGO: &str = "#!/bin/sh
echo '   Compiling first' >&2; sleep 0.5; echo 'on standard output'; echo 'error: last' >&2; exit 3
";

/// Runs its arguments with a pseudo-terminal for standard error, prints what that received, and ends as they did.
const ON_A_TERMINAL: &str = r#"
import os, pty, sys
sys.exit(os.waitstatus_to_exitcode(pty.spawn(["sh", "-c", 'exec "$@" >stdout', "sh", *sys.argv[1:]])))
"#;

const CLEAR_LINE: &str = "\r\x1b[2K";

/// What a terminal shows during `command`, which must end with `status`.
fn shown(folder: &Folder, command: &Command, status: i32) -> String {
    let mut python = Command::new("python3");
    python.args(["-c", ON_A_TERMINAL]).arg(command.get_program()).args(command.get_args());
    python.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?)))).env("TERM", "xterm");
    let output = python.env_remove("NO_COLOR").current_dir(folder.path("")).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap().replace("\r\n", "\n");
    assert_eq!((output.status.code(), folder.read("stdout")), (Some(status), Vec::new()), "{shown}");
    shown
}

/// The text that stays, once each line has been cleared for the last time.
fn left_over(shown: &str) -> String {
    shown.split_inclusive('\n').map(|line| line.rsplit(CLEAR_LINE).next().unwrap()).collect()
}

#[test]
fn a_build_shows_its_steps_and_then_wipes_them() {
    let folder = Folder::with(&[("sums.fut", "entry next (x: i32) = x + 1")]);
    let shown = shown(&folder, &folder.tool("sums.fut --lang node --build --out out"), 0);
    assert_says(&shown, &["s Compiling the library", "s Packing"]);
    assert_eq!(left_over(&shown), "wrote the node package `sums` to out\nbuilt out/dist/sums-0.1.0.tgz\n");
}

#[test]
fn a_failure_shows_all_that_the_tool_printed() {
    let folder = Folder::with(&[("sums.fut", "entry next (x: i32) = x + 1"), ("script", SLOW_CARGO)]);
    succeeds(Command::new("install").args(["script", "cargo"]).current_dir(folder.path("")));
    let mut build = folder.tool("sums.fut --lang python --build --out out");
    build.env("PATH", first_on_path(&folder.path(""))).env("BINDGEN_FUT_CACHE", "cache");
    let plain = "wrote the python package `sums` to out\n\
        error: `cargo` failed (exit status: 3)\n   Compiling first\non standard output\nerror: last\n";
    let shown = shown(&folder, &build, 1);
    assert_says(&shown, &["Compiling the runtime (only this once): Compiling first"]);
    assert_eq!(left_over(&shown), plain);
    assert_eq!(fails(&mut build), plain);
}

#[test]
fn bash_completes_commands_options_and_values() {
    let folder = Folder::with(&[("sums.fut", "")]);
    let programs = Path::new(tool().get_program()).parent().unwrap().to_owned();
    let script = succeeds(&mut folder.tool("completions bash"));
    let complete = |line: &str| {
        let call = r#"
            COMP_WORDS=(bindgen-fut "$@") COMP_CWORD=$#
            [[ $(complete -p bindgen-fut) =~ -F\ ([^ ]+) ]]
            "${BASH_REMATCH[1]}" bindgen-fut "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
            echo -n "${COMPREPLY[*]}""#;
        let mut bash = Command::new("bash");
        bash.args(["-c", &(script.clone() + call), "bash"]).args(line.split(' ')).current_dir(folder.path(""));
        succeeds(bash.env("PATH", first_on_path(&programs)))
    };
    assert_eq!(complete("su"), "sums.fut");
    assert_eq!(complete("sch"), "schema");
    assert_eq!(complete("sums.fut --pack"), "--package-version");
    assert_eq!(complete("sums.fut --lang "), "rust python node");
    assert_eq!(complete("c sums.fut --lib"), "--library");
    assert_eq!(complete("test --backend mu"), "multicore");
    assert_eq!(complete("completions z"), "zsh");
}
