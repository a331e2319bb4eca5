//! What the compiler gives operators: the sizes of an entry's type, and entries that it derives.

use bindgen_fut_tests::{Folder, assert_says, fails, succeeds};
use serde_json::{Value, json};

const PROGRAM: &str = "
entry area (side: {w: f64, h: f64}) (copies: i32) = side.w * side.h * f64.i32 copies
entry window [n] (_: ()) (k: i64) (xs: [n]f32) (_ys: [n + 1]f32) : ([k]f32, []f32) = (take k xs, filter (> 0) xs)
def steps (n: i64) = loop k = 0i64 while 2 ** k < n do k + 1
entry looped [n] (xs: [n]f32) : [steps n]f32 = take (steps n) xs
entry choice (x: #none | #some f32) = match x case #none -> 0 case #some y -> y
entry count (xs: []f32) = length xs";

#[test]
fn the_manifest_has_sizes_as_formulas() {
    let folder = Folder::with(&[("main.fut", PROGRAM)]);
    succeeds(&mut folder.tool("c main.fut --library --differentiable area"));
    let entries = serde_json::from_slice::<Value>(&folder.read("main.json")).unwrap()["entry_points"].take();
    let inputs = json!([[], [["size", 1, 0]], [["+", ["size", 1, 0], 1]]]);
    assert_eq!(entries["window"]["shapes"], json!({"inputs": inputs, "outputs": [[["value", 0]], [null]]}));
    assert_eq!(entries["looped"]["shapes"]["outputs"], json!([[null]]));
    assert!(entries["choice"]["shapes"].is_null());
    assert_eq!(entries["area_vjp"]["derived"], json!({"of": "area", "steps": "vjp:110:1"}));
}

#[test]
fn derivatives_are_entries_of_leaves() {
    let folder = Folder::with(&[("main.fut", PROGRAM)]);
    let run = |entry: &str, input| {
        succeeds(folder.tool("run main.fut --differentiable area -e").arg(entry).stdin(Folder::input(input)))
    };
    assert_eq!(run("area_vjp", "3 5 2 1"), "10.0f64\n6.0f64\n");
    assert_eq!(run("area_jvp", "3 5 2 1 0"), "10.0f64\n");
}

#[test]
fn what_has_no_derivative_is_explained() {
    let clash = "#[differentiable]\nentry f (x: f32) = x\nentry f_jvp = 0i32";
    let unknown = "#[differentiable(y)]\nentry f (x: f32) = x";
    let folder = Folder::with(&[("main.fut", PROGRAM), ("clash.fut", clash), ("unknown.fut", unknown)]);
    for (arguments, message) in [
        ("main.fut --differentiable absent", &["there is no entry point `absent`"][..]),
        ("main.fut --differentiable choice", &["main.fut:6:", "its type has a sum"]),
        ("main.fut --differentiable count", &["main.fut:7:", "there is no float in its result"]),
        ("clash.fut", &["clash.fut:2:", "needs the name `f_jvp`"]),
        ("unknown.fut", &["unknown.fut:2:", "it has no parameter `y`"]),
    ] {
        assert_says(&fails(&mut folder.tool(&format!("c --library {arguments}"))), message);
    }
}
