//! Each fallback, with and without an implementation. Each implementation gives its own answer, which shows what ran.

use bindgen_fut_tests::{Folder, assert_says, fails, succeeds, warns};
use serde_json::json;

use crate::{BACKENDS, manifest, run};

const PROGRAM: &str = "#[dispatch(dot)]
def dot [n] (xs: [n]f32) (ys: [n]f32) : f32 = 100 + f32.sum (map2 (*) xs ys)
entry main xs ys = dot xs ys
entry slope xs ys = vjp (\\xs -> dot xs ys) xs 1
";

const OWN: &str = "#include <stdint.h>
int own_dot(int64_t n, const float *xs, const float *ys, float *sum, const char **error) { *sum = -n; return 0; }";

const INPUT: &str = "[1, 2] [3, 4]";

fn folder(table: &str, policy: &str) -> Folder {
    let symbols = format!("dot.fallback = '{policy}'\n[dot.{table}]\nfunctions.f32 = 'own_dot'\nsources = ['own.c']");
    Folder::with(&[("main.fut", PROGRAM), ("own.c", OWN), ("symbols.toml", &symbols)])
}

#[test]
fn what_is_registered_runs_under_every_policy() {
    for (policy, backend) in ["generic", "builtin", "none"].into_iter().zip(BACKENDS) {
        let folder = folder("cpu", policy);
        for backend in ["jit", backend] {
            let own = format!("main.fut --backend {backend} --symbols symbols.toml --vendor blas");
            assert_eq!(succeeds(&mut run(&folder, &own, INPUT)), "-2.0f32\n");
        }
        for options in ["", "--no-optimise"] {
            let vendor = format!("main.fut --vendor blas --fallback dot={policy} {options}");
            assert_eq!(succeeds(&mut run(&folder, &vendor, INPUT)), "11.0f32\n");
        }
    }
}

#[test]
fn otherwise_the_policy_decides() {
    for (policy, result) in [("generic", "111.0f32\n"), ("builtin", "11.0f32\n")] {
        let folder = folder("cuda", policy);
        assert_eq!(succeeds(&mut run(&folder, "main.fut --symbols symbols.toml", INPUT)), result);
        assert_eq!(
            succeeds(&mut run(&folder, &format!("main.fut --backend c --fallback dot={policy}"), INPUT)),
            result
        );
    }
    let folder = folder("multicore", "none");
    assert_eq!(succeeds(&mut run(&folder, "main.fut", INPUT)), "111.0f32\n");
    assert_eq!(succeeds(&mut run(&folder, "main.fut --symbols symbols.toml", INPUT)), "-2.0f32\n");
    let refusal = fails(&mut folder.tool("c main.fut --library --symbols symbols.toml"));
    assert_says(&refusal, &["main.fut:2:", "`dot` on f32 has no implementation for the c back end"]);
    succeeds(&mut folder.tool("c main.fut --library --symbols symbols.toml --fallback dot=generic"));
}

#[test]
fn none_also_holds_for_a_product_with_no_attribute() {
    let folder = Folder::with(&[("plain.fut", include_str!("plain.fut"))]);
    let refusal = fails(&mut folder.tool("multicore plain.fut --library --fallback gemv=none"));
    assert_says(&refusal, &["plain.fut:", "`gemv` on f32 has no implementation for the multicore back end"]);
    succeeds(&mut folder.tool("multicore plain.fut --library --fallback gemv=none --vendor blas"));
}

#[test]
fn derivatives_are_of_the_futhark_body() {
    let folder = folder("cpu", "none");
    assert_eq!(succeeds(&mut run(&folder, "main.fut -e slope --symbols symbols.toml", INPUT)), "[3.0f32, 4.0f32]\n");
}

#[test]
fn the_manifest_and_the_explanation_say_what_is_registered() {
    let folder = folder("c", "builtin");
    for (backend, implementations, remark) in [
        ("c", vec!["own_dot"], "symbol `dot` on f32: registered; it calls `own_dot`"),
        ("multicore", vec![], "symbol `dot` on f32: not registered; the fallback is `builtin`"),
    ] {
        let arguments = format!("{backend} main.fut --symbols symbols.toml");
        let expected = json!({
            "registered": !implementations.is_empty(),
            "implementations": implementations,
            "fallback": "builtin",
            "signature": "[n]t -> [n]t -> t",
        });
        assert_eq!(manifest(&folder, &arguments)["symbols"], json!({"dot": expected}));
        assert_says(&warns(&mut folder.tool(&format!("{arguments} --library --explain"))), &[remark]);
    }
}

#[cfg(feature = "upstream")]
#[test]
fn upstream_compiles_a_marked_function() {
    let (folder, upstream) = (folder("cpu", "none"), bindgen_fut_tests::Compiler::Upstream.options().compiler.unwrap());
    assert_eq!(succeeds(run(&folder, "main.fut --backend c --compiler", INPUT).arg(upstream)), "111.0f32\n");
}

#[test]
fn the_explanation_says_why_a_product_stays() {
    let program = "entry main (a: [][]f32) x (t: []f32) = map (\\r -> t[i64.f32 (f32.sum (map2 (*) r x))]) a";
    let folder = Folder::with(&[("main.fut", program)]);
    let explanation = warns(&mut folder.tool("c main.fut --library --vendor blas --explain"));
    assert_says(&explanation, &["not taken for `gemv`, as these loops may fail"]);
}
