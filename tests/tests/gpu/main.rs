//! The bundled compiler's GPU back ends: OpenCL on PoCL, and CUDA with a driver that stands in for a device.

#[cfg(feature = "toolkits")]
mod cuda;
mod opencl;

use std::process::Command;

use bindgen_fut_tests::Folder;

/// `bindgen-fut run` with these words and this input.
fn run(folder: &Folder, arguments: &str, input: &str) -> Command {
    let mut command = folder.tool(&format!("run {arguments}"));
    command.stdin(Folder::input(input));
    command
}
