//! The back ends that need a vendor's toolkit. CUDA and HIP are linked and started with their devices hidden.

use std::env;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use bindgen_fut::Backend;
use bindgen_fut_tests::{Library, UserCrate, fails, scratch, succeeds};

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
