//! What `--explain` says.

use bindgen_fut_tests::{Folder, warns};

const PROGRAM: &str = "\
entry dot (xs: []f32) ys = f32.sum (map2 (*) xs ys)
entry blur [n] (xs: [n]f32) = tabulate n (\\i -> xs[i64.max 0 (i - 1)] + xs[i])
entry share (xs: []f64) = map (\\x -> x / f64.sum xs) xs
entry multiply [n][m][p] (a: [n][m]i32) (b: [m][p]i32) =
  map (\\row -> map (\\column -> i32.sum (map2 (*) row column)) (transpose b)) a
entry totals (xs: []i32) = scan (+) 0 (filter (> 0) xs)
entry count (xs: []u8) = hist (+) 0i32 256 (map i64.u8 xs) (map (const 1) xs)
";

#[test]
fn each_loop_has_its_remarks() {
    let folder = Folder::with(&[("loops.fut", PROGRAM)]);
    insta::assert_snapshot!(warns(&mut folder.tool("multicore loops.fut --library --explain")));
}
