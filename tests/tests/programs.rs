//! The test programs of the language, in `tests/programs`.

use bindgen_fut_tests::{assert_says, repository, succeeds, tool, with_default_pocl};

fn assert_all_pass(folder: &str, options: &str, c_flags: &str) {
    let mut test = tool();
    test.arg("test").arg(repository(folder)).args(options.split_whitespace());
    let report = succeeds(with_default_pocl(&mut test).env("CFLAGS", c_flags).env_remove("ASAN_OPTIONS"));
    assert_says(&report, &[" 0 failed, 0 unsupported, 0 skipped"]);
}

#[test]
fn all_pass_on_the_jit() {
    assert_all_pass("tests/programs", "", "--no-c-compiler-runs");
}

#[test]
fn all_pass_in_c() {
    for folder in std::fs::read_dir(repository("tests/programs")).unwrap() {
        let name = folder.unwrap().file_name().into_string().unwrap();
        // Derivatives of derivatives are a great deal of C.
        let flags = match name.as_str() {
            "autodiff" => "-O0 -std=c99",
            "optimiser" => "-O2 -std=c99",
            _ => "-O1 -std=c99",
        };
        assert_all_pass(&format!("tests/programs/{name}"), "--backend multicore", flags);
    }
}

/// A hidden copy in one of these would take hours, or more memory than a machine has.
#[test]
fn those_about_costs_pass_on_a_cpu() {
    assert_all_pass("tests/costs", "", "--no-c-compiler-runs");
    assert_all_pass("tests/costs", "--backend multicore", "-O1 -std=c99");
}

#[test]
fn those_about_memory_pass_under_address_sanitizer() {
    assert_all_pass("tests/programs/memory", "--backend multicore", "-O0 -g -std=c99 -fsanitize=address");
}

/// Small groups and grids make many chunks of small arrays, and the threshold chooses between each nest's versions.
#[cfg(feature = "upstream")]
fn assert_all_pass_on_gpu(backend: &str) {
    let assert =
        |folder: &str, options: &str| assert_all_pass(folder, &format!("--backend {backend} {options}"), "-O0");
    assert("tests/programs", "");
    assert("tests/programs/parallel", "--param default_threshold=0 --param default_grid_size=3");
    assert("tests/programs/parallel", "--param default_thread_block_size=4 --param default_grid_size=1000");
    assert("tests/programs/parallel", "--no-optimise");
}

#[cfg(feature = "upstream")]
#[test]
fn all_pass_on_opencl() {
    assert_all_pass_on_gpu("opencl");
    let in_two_passes = "--backend opencl --param device_atomics=0 --param default_thread_block_size=4";
    assert_all_pass("tests/programs/parallel", in_two_passes, "-O0");
}

#[cfg(feature = "cuda")]
#[test]
fn all_pass_on_cuda() {
    assert_all_pass_on_gpu("cuda");
}
