//! The back ends that need a vendor's toolkit. CUDA and HIP are linked and started with their devices hidden.
//! Also the bundled compiler's C on another family of processors.

use std::env;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use bindgen_fut::Backend;
use bindgen_fut_tests::{Folder, Library, UserCrate, fails, scratch, succeeds};

fn toolkit(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set; run this under scripts/toolkits")).into()
}

fn user_of(backend: Backend) -> UserCrate {
    UserCrate::new(&format!("no-{}", backend.name()), &[("sim", Library::upstream("sim", backend))], "")
}

#[test]
fn the_scenario_passes_on_ispc() {
    for scenario in ["sim", "values"] {
        succeeds(&mut UserCrate::of_drivers(Library::upstream(scenario, Backend::Ispc)).cargo(&["test"]));
    }
}

#[test]
fn cuda_links_and_reports_a_missing_device() {
    // NVIDIA's stub stands in for a driver, and answers every call with an error.
    let (libraries, driver) = (toolkit("CUDA_HOME").join("lib"), tempfile::tempdir().unwrap());
    symlink(libraries.join("stubs/libcuda.so"), driver.path().join("libcuda.so.1")).unwrap();
    let path = env::join_paths([driver.path(), &libraries]).unwrap();
    succeeds(user_of(Backend::Cuda).test("no_device.rs").env("LD_LIBRARY_PATH", path));
}

#[test]
fn hip_links_and_reports_a_missing_device() {
    let user = user_of(Backend::Hip);
    let runner =
        format!("target.'cfg(unix)'.runner = ['env', 'LD_LIBRARY_PATH={}/lib']", toolkit("ROCM_PATH").display());
    succeeds(user.test("no_device.rs").args(["--config", &runner]).env("HIP_VISIBLE_DEVICES", "-1"));
}

#[test]
fn a_missing_toolkit_gets_advice() {
    let message = fails(user_of(Backend::Cuda).test("no_device.rs").env("CUDA_HOME", scratch("no-toolkit")));
    assert!(message.contains("install the CUDA toolkit, or set CUDA_HOME"), "{message}");
}

const IN_VECTORS: &str = "
entry lengths (xs: []f32) (ys: []f64) = (map f32.sqrt xs, f64.sum (map (f64.exp >-> f64.sqrt) ys))
entry steps (xs: []i32) = map (\\x -> (loop (x, n) = (x, 0i32) while x > 1 do (x / 2, n + 1)).1) xs
entry product (a: [][]f32) (b: [][]f32) = map (\\row -> map (\\col -> f32.sum (map2 (*) row col)) (transpose b)) a
";

#[test]
fn vectors_and_threads_compile_for_aarch64() {
    let folder = Folder::with(&[("loops.fut", IN_VECTORS)]);
    succeeds(&mut folder.tool("multicore --library loops.fut"));
    let mut cc = Command::new("aarch64-linux-gnu-gcc");
    cc.args(["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-c", "loops.c"]);
    succeeds(cc.current_dir(folder.path("")));
}
