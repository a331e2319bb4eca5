//! CUDA with no GPU. `driver.c` checks how it is called, on kernels from the real NVRTC or from `nvrtc.c`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bindgen_fut_tests::cuda::{cc, on_stand_in, with_kernels_on_the_cpu};
use bindgen_fut_tests::{Folder, assert_says, fails, repository, succeeds, tool, warns};

use crate::run;

fn assert_compiles(program: &Path) {
    let folder = Folder::with(&[]);
    succeeds(folder.tool("cuda --server -w -o server").arg(program));
    succeeds(on_stand_in(&mut folder.executable("server", "")).stdin(Folder::input("")));
}

#[test]
fn nvrtc_compiles_the_kernels_of_every_test_program() {
    let folders = fs::read_dir(repository("tests/programs")).unwrap().map(|it| it.unwrap().path());
    let files = folders.flat_map(|folder| fs::read_dir(folder).unwrap()).map(|it| it.unwrap().path());
    let is_run = |text: String| text.contains("\n-- input") || text.contains("\n-- entry");
    let programs: Vec<_> = files.filter(|it| fs::read_to_string(it).is_ok_and(is_run)).collect();
    assert!(programs.len() > 25, "{programs:?}");
    programs.iter().for_each(|program| assert_compiles(program));
}

#[test]
fn parallel_programs_pass_with_their_kernels_on_the_cpu() {
    let mut test = tool();
    test.arg("test").arg(repository("tests/programs/parallel"));
    test.args(["--backend", "cuda", "--param", "default_grid_size=3"]);
    assert_says(&succeeds(with_kernels_on_the_cpu(&mut test)), &[" 0 failed, 0 unsupported, 0 skipped"]);
}

#[test]
fn our_declarations_agree_with_nvidias_headers() {
    let folder = Folder::with(&[("library.fut", "entry main = 1i32"), ("agree.c", include_str!("cuda_headers.c"))]);
    succeeds(&mut folder.tool("cuda library.fut --library"));
    succeeds(cc().arg("-fsyntax-only").arg(folder.path("agree.c")));
}

/// Only kernels use the total and the element.
const STEPS: &str = "entry main (steps: i64) = loop xs = iota 100000 for i < steps do
  let ys = opaque (map (\\x -> x / (x + i)) xs)
  let shift = i64.sum ys * 2 + last ys
  in scan (+) 0 (map (+ shift) (opaque (copy ys with [0] = i)))";

#[test]
fn a_host_loop_neither_waits_nor_allocates_as_it_goes() {
    let folder = Folder::with(&[("main.fut", STEPS)]);
    succeeds(&mut folder.tool("cuda main.fut"));
    let counts = |steps| warns(on_stand_in(&mut folder.executable("main", "-n")).stdin(Folder::input(steps)));
    let (few, many) = (counts("5"), counts("500"));
    assert_eq!(few.lines().last(), many.lines().last());
    assert_says(&many, &["2501 launches\n", " waits, ", " allocations"]);
}

const OWN_ARRAYS: &str = "entry main (n: i64) (m: i64) =
  i64.sum (opaque (tabulate n (\\i -> (loop xs = iota (m + i) for j < 3 do opaque (rotate j xs))[0])))";

#[test]
fn fewer_threads_run_if_there_is_no_room_for_all_their_arrays() {
    let folder = Folder::with(&[("main.fut", OWN_ARRAYS)]);
    succeeds(&mut folder.tool("cuda main.fut"));
    let call = |input| {
        let mut command = folder.executable("main", "");
        with_kernels_on_the_cpu(&mut command).env("STAND_IN_FREE_BYTES", "1000000").stdin(Folder::input(input));
        command
    };
    assert_eq!(succeeds(&mut call("300 10000")), "900i64\n");
    assert_says(&fails(&mut call("300 200000")), &["the arrays inside a kernel: out of memory"]);
}

#[test]
fn a_device_newer_than_nvrtc_gets_ptx_and_the_cache_file_saves_compiling() {
    let folder = Folder::with(&[("main.fut", "entry main (n: i64) = map (+ 1) (iota n)")]);
    succeeds(&mut folder.tool("cuda main.fut"));
    let call = |arguments| {
        let mut command = folder.executable("main", arguments);
        on_stand_in(&mut command).stdin(Folder::input("3"));
        command
    };
    assert_says(&warns(&mut call("-n --device Future")), &["loaded PTX"]);
    assert_says(&warns(&mut call("-n --cache-file kernels")), &["loaded machine code"]);
    succeeds(call("-n --cache-file kernels").env("BINDGEN_FUT_NVRTC", "absent.so"));
    assert_says(&fails(call("-n").env("BINDGEN_FUT_NVRTC", "absent.so")), &["absent.so", "BINDGEN_FUT_NVRTC"]);
    assert_says(&fails(&mut call("--device #2")), &["no CUDA device fits", "Present", "Future"]);
    assert_says(&fails(call("").env("CUDA_VISIBLE_DEVICES", "")), &["there is no CUDA device"]);
}

#[test]
fn nvrtc_13_works_from_its_wheel_and_gives_way_on_an_old_device() {
    let folder = Folder::with(&[("main.fut", "entry main (n: i64) = map (+ 1) (iota n)")]);
    succeeds(&mut folder.tool("cuda main.fut"));
    let newest = PathBuf::from(std::env::var_os("NVRTC_13").expect("this runs under scripts/toolkits"));
    let call = || {
        let mut command = folder.executable("main", "-n");
        on_stand_in(&mut command).env("BINDGEN_FUT_NVRTC", &newest).stdin(Folder::input("3"));
        command
    };
    assert_says(&warns(&mut call()), &["loaded machine code"]);
    assert_says(&fails(call().env("STAND_IN_IS_OLD", "1")), &["too new for a device of compute capability 7.0"]);
    // CUDA 12 is on the loader's path.
    let home = newest.ancestors().nth(2).unwrap();
    let said = warns(call().env_remove("BINDGEN_FUT_NVRTC").env("CUDA_HOME", home).env("STAND_IN_IS_OLD", "1"));
    assert_says(&said, &["loaded machine code"]);
}

const CHOOSER: &str = r##"#include "library.c"
int main(void) {
  struct futhark_context_config *config = futhark_context_config_new();
  futhark_context_config_set_device(config, "#2");
  return puts(futhark_context_get_error(futhark_context_new(config))) < 0;
}"##;

/// The bindings refuse it before the library is asked.
#[test]
fn the_c_api_itself_refuses_a_choice_that_no_device_fits() {
    let folder = Folder::with(&[("library.fut", "entry main = 1i32"), ("client.c", CHOOSER)]);
    succeeds(&mut folder.tool("cuda library.fut --library"));
    let mut cc = Command::new("cc");
    succeeds(cc.args(["client.c", "-o", "client", "-lm", "-ldl", "-pthread"]).current_dir(folder.path("")));
    let said = succeeds(on_stand_in(&mut folder.executable("client", "")));
    assert_says(&said, &["no CUDA device fits", "Present", "Future"]);
}

const PRODUCTS: &str = "
#[dispatch(gemm)] def times [n] [m] [p] (_a: [n][m]f32) (_b: [m][p]f32) : [n][p]f32 = replicate n (replicate p 0)
#[dispatch(gemv)] def apply [n] [m] (_a: [n][m]f64) (_x: [m]f64) : [n]f64 = replicate n 0
entry main [n] [m] (a: [n][m]f32) (b: [n][m]f64) = (times a (transpose a), times (transpose a) a, apply b b[0])";

#[test]
fn cublas_gets_matrices_as_they_lie() {
    let folder = Folder::with(&[("main.fut", PRODUCTS)]);
    let products = |input| {
        let mut command = run(&folder, "main.fut --backend cuda --vendor cublas --no-optimise", input);
        succeeds(on_stand_in(&mut command)).replace(".0f32", "").replace(".0f64", "")
    };
    let expected = "[[14, 32], [32, 77]]\n[[17, 22, 27], [22, 29, 36], [27, 36, 45]]\n[5, 11]\n";
    assert_eq!(products("[[1, 2, 3], [4, 5, 6]] [[1, 2, 0], [3, 4, 0]]"), expected);
    assert_eq!(products("[[1, 2]] [[3, 4]]"), "[[5]]\n[[1, 2], [2, 4]]\n[25]\n");
    assert_eq!(products("empty([2][0]f32) empty([2][0]f64)"), "[[0, 0], [0, 0]]\nempty([0][0]f32)\n[0, 0]\n");
}
