//! The back ends that need a vendor's toolkit. CUDA and HIP are linked and started with their devices hidden.
//! Also the bundled compiler's C on another family of processors, and with other C compilers and C libraries.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use bindgen_fut::Backend;
use bindgen_fut_tests::{Folder, Library, UserCrate, assert_says, fails, repository, scratch, succeeds, tool, write};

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

/// Each takes the options of `cc`.
fn other_c_compilers() -> [Vec<String>; 3] {
    let [clang, zig] = ["CLANG", "ZIG"].map(|name| toolkit(name).display().to_string());
    let zig_for = |target: &str| [&zig, "cc", "-target", target].map(str::to_owned).into();
    [vec![clang], zig_for("x86_64-linux-gnu.2.17"), zig_for("x86_64-linux-musl")]
}

fn c_compiler(words: &[String], folder: &Folder) -> Command {
    let mut cc = Command::new(&words[0]);
    // The newest glibc's own macros are C11.
    cc.args(&words[1..]).args(["-std=c99", "-pedantic", "-Wno-c11-extensions", "-Wall", "-Wextra", "-Werror"]);
    cc.current_dir(folder.path(""));
    cc
}

#[test]
fn the_c_of_every_back_end_compiles_with_clang_and_zig() {
    let folder = Folder::with(&[("loops.fut", IN_VECTORS)]);
    for backend in ["c", "multicore", "opencl", "cuda"] {
        succeeds(&mut folder.tool(&format!("{backend} --library loops.fut")));
        other_c_compilers().iter().for_each(|cc| _ = succeeds(c_compiler(cc, &folder).args(["-O1", "-c", "loops.c"])));
    }
}

fn assert_programs_pass_with(compiler: &str, flags: &str) {
    let mut test = tool();
    test.arg("test").args(["prelude", "optimiser"].map(|name| repository("tests/programs").join(name)));
    test.args(["--backend", "multicore"]).env("CC", toolkit(compiler)).env("CFLAGS", flags);
    assert_says(&succeeds(&mut test), &[" 0 failed, 0 unsupported, 0 skipped"]);
}

#[test]
fn test_programs_pass_when_clang_optimises_them() {
    assert_programs_pass_with("CLANG", "-O2");
}

/// GCC 11 lacks some builtins for vectors, so it gets other macros.
#[test]
fn test_programs_pass_when_gcc_11_optimises_them() {
    assert_programs_pass_with("GCC_11", "-O3");
}

#[test]
fn recursion_has_the_whole_stack_on_musl() {
    let case = |name: &str| fs::read_to_string(repository("compiler/tests/backend").join(name)).unwrap();
    let folder = Folder::with(&[("library.fut", &case("stacks.fut")), ("client.c", &case("stacks.c"))]);
    succeeds(&mut folder.tool("multicore --library library.fut"));
    let [.., musl] = other_c_compilers();
    succeeds(c_compiler(&musl, &folder).args(["-O1", "-UNDEBUG", "library.c", "client.c", "-o", "client"]));
    succeeds(&mut folder.executable("client", ""));
}

/// Clang can be told which extensions a device lacks.
#[test]
fn kernels_with_no_doubles_compile_for_a_device_with_none() {
    let program = "entry main (xs: []f32) (hs: []f16) = (
        scan (+) 0 (map (\\x -> f32.sin x + f32.log x * f32.pi + f32.sgn x + x ** x) xs),
        map (\\x -> if x > f32.inf then (f32.nan, 0, 0) else (f32.exp x, i64.f32 x, u8.f32 x)) xs,
        map (\\h -> f16.sqrt h + f16.i64 (length xs)) hs,
        hist (+) 0 9 (map i64.f32 xs) xs)";
    let printer = "#include \"library.c\"\nint main(void) { return puts(fut_kernel_source()) < 0; }";
    let folder = Folder::with(&[("library.fut", program), ("printer.c", printer)]);
    succeeds(&mut folder.tool("opencl --library library.fut"));
    succeeds(Command::new("cc").args(["printer.c", "-o", "printer", "-lm"]).current_dir(folder.path("")));
    write(&folder.path("kernels.cl"), &succeeds(&mut folder.executable("printer", "")));
    let mut clang = Command::new(toolkit("CLANG"));
    clang.args(["-target", "spir64", "-cl-std=CL1.2", "-Werror", "-fsyntax-only", "-DFUT_IS_COHERENT=0", "-Xclang"]);
    clang.arg("-cl-ext=-cl_khr_fp64,-cl_khr_int64_base_atomics,-cl_khr_int64_extended_atomics");
    succeeds(clang.arg(folder.path("kernels.cl")));
}
