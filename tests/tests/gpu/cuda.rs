//! CUDA with no GPU. The real NVRTC compiles the kernels, and `driver.c` checks how it is called and runs none of them.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use bindgen_fut_tests::{Folder, assert_says, fails, repository, succeeds, warns};

use crate::run;

fn toolkit() -> PathBuf {
    env::var_os("CUDA_HOME").expect("CUDA_HOME is not set; run this under scripts/toolkits").into()
}

fn cc(folder: &Folder) -> Command {
    let mut cc = Command::new("cc");
    cc.args(["-std=c11", "-Wall", "-Werror", "-shared", "-fPIC", "-isystem"]).arg(toolkit().join("include"));
    cc.current_dir(folder.path(""));
    cc
}

static DRIVER: LazyLock<Folder> = LazyLock::new(|| {
    let folder = Folder::with(&[("driver.c", include_str!("driver.c"))]);
    succeeds(cc(&folder).args(["driver.c", "-o", "libcuda.so.1"]));
    folder
});

/// The stand-in is cuBLAS too.
fn on_stand_in(command: &mut Command) -> &mut Command {
    let path = env::join_paths([DRIVER.path(""), toolkit().join("lib")]).unwrap();
    command.env("LD_LIBRARY_PATH", path).env("BINDGEN_FUT_CUBLAS", DRIVER.path("libcuda.so.1"))
}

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
fn our_declarations_agree_with_nvidias_headers() {
    let folder = Folder::with(&[("library.fut", "entry main = 1i32"), ("agree.c", include_str!("cuda_headers.c"))]);
    succeeds(&mut folder.tool("cuda library.fut --library"));
    succeeds(cc(&folder).args(["-fsyntax-only", "agree.c"]));
}

const STEPS: &str = "entry main (steps: i64) = loop xs = iota 100000 for i < steps do
  let ys = opaque (map (\\x -> x / (x + i)) xs) in scan (+) 0 (copy ys with [0] = i)";

#[test]
fn a_host_loop_neither_waits_nor_allocates_as_it_goes() {
    let folder = Folder::with(&[("main.fut", STEPS)]);
    succeeds(&mut folder.tool("cuda main.fut"));
    let counts = |steps| warns(on_stand_in(&mut folder.executable("main", "-n")).stdin(Folder::input(steps)));
    let (few, many) = (counts("5"), counts("500"));
    assert_eq!(few.lines().last(), many.lines().last());
    assert_says(&many, &["1501 launches\n", " waits, ", " allocations"]);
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
