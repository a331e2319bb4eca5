//! Function symbols: the BLAS, users' own C, and the policies for when neither fits.

mod packages;
mod policies;
mod products;
mod refusals;
mod symbols;

use std::process::Command;

use bindgen_fut_tests::{Folder, succeeds};

const BACKENDS: [&str; 3] = ["jit", "c", "multicore"];

/// `bindgen-fut run` with these words and this input.
fn run(folder: &Folder, arguments: &str, input: &str) -> Command {
    let mut command = folder.tool(&format!("run {arguments}"));
    command.stdin(Folder::input(input));
    command
}

fn manifest(folder: &Folder, arguments: &str) -> serde_json::Value {
    succeeds(&mut folder.tool(&format!("{arguments} --library -o library")));
    serde_json::from_slice(&folder.read("library.json")).unwrap()
}
