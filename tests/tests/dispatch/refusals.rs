//! What is said of a wrong attribute, file of symbols, option or manifest.

use bindgen_fut_tests::{Folder, assert_says, fails, succeeds, warns, write};
use serde_json::json;

use crate::manifest;

#[test]
fn a_function_must_fit_its_symbol() {
    let misfit = "doesn't fit the symbol";
    for (program, message) in [
        ("#[dispatch(gemm)] def f [n] (a: [n][n]f32) : [n][n]f32 = a", "expected: [n][m]t -> [m][p]t -> [n][p]t"),
        (
            "#[dispatch(gemv)] def f [n] [m] (a: [n][m]f32) (x: [n]f32) : [n]f32 = x",
            "found: [n][m]f32 -> [n]f32 -> [n]f32",
        ),
        ("#[dispatch(dot)] def f [n] (x: [n]f32) (y: [n]f64) : f32 = 0", misfit),
        ("#[dispatch(dot)] def f [n] (x: [n]bool) (y: [n]bool) : bool = true", misfit),
        ("#[dispatch(dot)] def f (x: []f32) (y: []f32) : f32 = 0", misfit),
        ("#[dispatch(dot)] def f [n] 't (x: [n]t) (y: [n]t) : t = x[0]\nentry g x = f [(x, 1i8)] [(1i8, x)]", misfit),
        ("#[dispatch] def f (x: f32) = x", "as in `#[dispatch(gemm)]`"),
        ("#[dispatch(a)] #[dispatch(b)] def f (x: f32) = x", "marked as one symbol"),
        ("#[dispatch(dot)] def f = f32.sum", "must name its parameters"),
        ("def f (x: f32) = #[dispatch(dot)] x", "goes before a `def`"),
        ("#[dispatch(dot)] module m = {}", "goes before a `def`"),
    ] {
        let folder = Folder::with(&[("main.fut", program)]);
        assert_says(&fails(&mut folder.tool("c main.fut --library")), &["main.fut:1:", message]);
    }
}

#[test]
fn a_fault_in_the_file_has_its_place() {
    let with = |table: &str| format!("f.signature = 'i32 -> i32'\n{table}");
    for (text, place, message) in [
        ("[f".into(), "1:3", "]"),
        ("f = 1".into(), "1:5", "a table for a symbol"),
        ("[f]".into(), "1:2", "`f` needs a `signature`"),
        ("f.signature = 'i32'".into(), "1:15", "has an arrow"),
        ("f.signature = 'i32 -> [k]i32'".into(), "1:15", "no parameter gives the size `k`"),
        ("f.signature = '[]i32 -> i32'".into(), "1:15", "is not a size"),
        ("f.signature = '(i32, i32) -> i32'".into(), "1:15", "is not a scalar or an array"),
        ("gemm.signature = 'i32 -> i32'".into(), "1:18", "has its own signature"),
        ("dot.cpu.function = 'a'".into(), "1:", "for each `t`"),
        ("dot.cpu.functions.bool = 'a'".into(), "1:19", "not a type of number"),
        (with("f.fallback = 'fast'"), "2:14", "`generic`"),
        (with("f.fallback = 'builtin'"), "2:14", "can't fall back on `builtin`"),
        (with("f.metal.function = 'a'"), "2:3", "`multicore`"),
        (with("f.cuda.function = 'a(); b'"), "2:19", "not the name of a C function"),
        (with("f.cpu.function = 'fut_copy'"), "2:18", "the library's own"),
        (with("f.cpu = { function = 'a' }"), "2:9", "`sources` or `libraries`"),
        (with("f.cpu = { function = 'a', sources = ['absent.c'] }"), "2:38", "absent.c"),
        (with("f.cpu = { function = 'a', sources = ['a\"b.c'] }"), "2:38", "no quotes"),
        (with("f.cpu = { function = 'a', libraries = ['-o x'] }"), "2:40", "not a library's name"),
        (with("f.cpu = { function = 'a', library_folders = ['$HOME'] }"), "2:46", "no `:` or `$`"),
    ] {
        let folder = Folder::with(&[("main.fut", "entry main = 1i32"), ("symbols.toml", &text)]);
        let said = fails(&mut folder.tool("check main.fut --symbols symbols.toml"));
        assert_says(&said, &[&format!("symbols.toml:{place}"), message]);
    }
}

#[test]
fn a_wrong_option_is_explained() {
    let folder = Folder::with(&[("main.fut", "#[dispatch(gem)] entry main (x: i32) = x")]);
    assert_eq!(warns(&mut folder.tool("c main.fut --library")), "");
    assert_says(
        &warns(&mut folder.tool("check main.fut --vendor blas")),
        &["nothing is registered under the name `gem`"],
    );
    for (arguments, message) in [
        ("check main.fut --vendor mkl", "`blas=LIBRARY`"),
        ("check main.fut --vendor blas=/lib/a.so", "not a library's name"),
        ("check main.fut --fallback gemm", "SYMBOL=POLICY"),
        ("check main.fut --fallback gemn=none", "there is no such symbol"),
        ("check main.fut --symbols absent.toml", "absent.toml"),
        ("check main.fut --vendor blas --compiler futhark", "--compiler"),
        ("main.json --lang rust --vendor blas", "need a .fut file"),
    ] {
        assert_says(&fails(&mut folder.tool(arguments)), &[message]);
    }
}

#[test]
fn what_a_manifest_asks_to_link_stays_plain() {
    let folder = Folder::with(&[("plain.fut", include_str!("plain.fut"))]);
    let valid = manifest(&folder, "c plain.fut --vendor blas");
    succeeds(&mut folder.tool("check library.json"));
    for (key, value) in [
        ("files", json!({"../outside.c": ""})),
        ("files", json!({"/outside.c": ""})),
        ("sources", json!(["absent.c"])),
        ("libraries", json!(["openblas", "a\ncargo::b"])),
        ("library_folders", json!(["-o"])),
        ("include_folders", json!(["/a\nb"])),
        ("functions", json!({"f": "int f(); int g();"})),
        ("defined", json!(["a b"])),
        ("blas", json!("other")),
        ("libraries", json!(1)),
    ] {
        let mut wrong = valid.clone();
        wrong["link"][key] = value;
        write(&folder.path("library.json"), &wrong.to_string());
        assert_says(&fails(&mut folder.tool("library.json --lang rust")), &[&format!("$.link.{key}")]);
    }
}
