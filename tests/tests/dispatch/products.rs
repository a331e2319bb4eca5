//! Products by OpenBLAS, and by a CBLAS of our own that says how it is called.

use std::process::Command;

use bindgen_fut_tests::{Folder, assert_says, fails, succeeds, warns};

use crate::{BACKENDS, manifest, run};

const NONE_WRONG: &str = "empty([0][5]i64)\n";

fn folder() -> Folder {
    let folder = Folder::with(&[
        ("products.fut", include_str!("products.fut")),
        ("plain.fut", include_str!("plain.fut")),
        ("spy.c", include_str!("spy.c")),
    ]);
    succeeds(
        Command::new("cc").args(["-shared", "-fPIC", "-O1", "spy.c", "-o", "libspy.so"]).current_dir(folder.path("")),
    );
    folder
}

fn spied(folder: &Folder, arguments: &str, input: &str) -> Command {
    let mut command = run(folder, &format!("{arguments} --vendor blas=spy"), input);
    command.env("LIBRARY_PATH", folder.path("")).env("LD_LIBRARY_PATH", folder.path(""));
    command
}

/// What a run prints, and what the spy does.
fn outputs(mut command: Command) -> (String, String) {
    let output = command.output().unwrap();
    let [printed, logged] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{logged}");
    (printed, logged)
}

/// Three sizes, and the layouts of two factors.
fn cases(seed: u64, count: usize, mut sizes: impl FnMut(&mut fastrand::Rng) -> [u32; 3]) -> String {
    let random = &mut fastrand::Rng::with_seed(seed);
    let mut case = |_| [&sizes(random)[..], &[random.u32(..4), random.u32(..4)]].concat();
    format!("{:?}", Vec::from_iter((0..count).map(&mut case)))
}

fn small(random: &mut fastrand::Rng) -> [u32; 3] {
    [(); 3].map(|()| if random.bool() { random.u32(..3) } else { random.u32(..40) })
}

/// Large enough for the BLAS and for threads, as a matrix, a vector or one number.
fn large(random: &mut fastrand::Rng) -> [u32; 3] {
    match random.u8(..4) {
        0 => [1, random.u32(250_000..300_000), 1],
        1 => [random.u32(500..700), random.u32(500..700), random.u32(1..5)],
        2 => [1, random.u32(1000..1100), random.u32(1000..1100)],
        _ => [(); 3].map(|()| random.u32(100..150)),
    }
}

#[test]
fn openblas_agrees_with_loops_on_random_shapes() {
    let folder = folder();
    for (seed, backend) in (0..).zip(BACKENDS) {
        // Unoptimised code calls the BLAS at every size.
        for (options, input) in
            [("--no-optimise", cases(seed, 300, small)), ("--num-threads 3", cases(seed, 12, large))]
        {
            let options = if backend == "c" && options.contains("threads") { "" } else { options };
            let arguments = format!("products.fut --vendor blas --backend {backend} {options}");
            assert_eq!(succeeds(&mut run(&folder, &arguments, &input)), NONE_WRONG, "{arguments}");
        }
    }
}

#[test]
fn the_generic_bodies_and_our_kernels_agree_too() {
    let builtin = "--fallback gemm=builtin --fallback gemv=builtin --fallback dot=builtin";
    for options in ["", builtin, "--vendor blas"] {
        let arguments = format!("products.fut {options}");
        assert_eq!(succeeds(&mut run(&folder(), &arguments, &cases(7, 200, small))), NONE_WRONG, "{arguments}");
    }
}

#[test]
fn a_product_too_long_for_an_int_goes_in_blocks() {
    let folder = folder();
    let mut command = spied(&folder, "products.fut --no-optimise --backend multicore", &cases(9, 100, small));
    command.env("CFLAGS", "-O0 -std=c99 -DFUT_BLAS_SPAN=32").env("MOST_SPAN", "64");
    let (printed, logged) = outputs(command);
    assert_eq!(printed, NONE_WRONG);
    assert_says(&logged, &["sgemm", "dgemv", "ddot"]);
}

#[test]
fn plain_products_are_recognised_when_they_are_large() {
    let folder = folder();
    succeeds(&mut folder.tool("jit plain.fut -o generic"));
    for (entry, call) in [
        ("usual", "sgemm 111 111"),
        ("gram", "sgemm 112 111"),
        ("by_rows", "sgemm 111 112"),
        ("indexed", "sgemm 111 111"),
        ("layer", "sgemm 111 112"),
        ("batched", "sgemm 111 111"),
        ("gradient", "sgemm"),
        ("by_example", "sgemm"),
        ("power", "sgemm 111 111"),
        ("vector", "sgemv 111"),
        ("vector_first", "sgemv 112"),
        ("distances", "left"),
        ("diagonal", "left"),
    ] {
        for (size, first_call) in [("101", call), ("10", "left")] {
            let (printed, logged) = outputs(spied(&folder, &format!("plain.fut -e {entry}"), size));
            assert_eq!(
                printed,
                succeeds(folder.executable("generic", &format!("-e {entry}")).stdin(Folder::input(size)))
            );
            assert!(logged.starts_with(first_call), "{entry} {size}: {logged}");
        }
    }
    assert_says(&fails(&mut spied(&folder, "plain.fut -e out_of_bounds", "101")), &["plain.fut:", "out of bounds"]);
}

#[test]
fn the_blas_has_threads_only_where_we_have_none() {
    let folder = folder();
    for (options, calls, threads) in [("--num-threads 4", 4, 1), ("--num-threads 1", 1, 1), ("--backend c", 1, 8)] {
        let (_, logged) = outputs(spied(&folder, &format!("plain.fut -e usual {options}"), "130"));
        assert_eq!(logged, format!("sgemm 111 111 on {threads} threads\n").repeat(calls) + "left with 8 threads\n");
    }
    let (_, logged) = outputs(spied(&folder, "plain.fut -e batched --num-threads 3", "101"));
    assert!(logged.ends_with("left with 8 threads\n"), "{logged}");
}

#[test]
fn only_a_library_that_calls_it_depends_on_it() {
    let folder = folder();
    bindgen_fut_tests::write(&folder.path("none.fut"), "entry main (xs: []f32) = f32.sum xs");
    for (arguments, library) in [
        ("multicore plain.fut --vendor blas", Some("openblas")),
        ("c plain.fut --vendor blas=blis", Some("blis")),
        ("multicore plain.fut", None),
        ("multicore none.fut --vendor blas", None),
    ] {
        assert_eq!(manifest(&folder, arguments)["link"]["libraries"][0].as_str(), library, "{arguments}");
        assert_eq!(String::from_utf8(folder.read("library.c")).unwrap().contains("cblas_"), library.is_some());
        let mut cc = Command::new("cc");
        cc.args(["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]);
        succeeds(cc.arg(folder.path("library.c")));
    }
    assert_says(&warns(&mut folder.tool("c plain.fut --library --explain")), &["symbol `gemm` on f32: not registered"]);
    assert_says(
        &fails(&mut run(&folder, "plain.fut -e usual --vendor blas=absent", "1")),
        &["can't open the BLAS `absent`"],
    );
}
