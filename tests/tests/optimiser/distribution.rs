//! Nests that are cut into parts: for their matrix products, their functions and their overlapping additions.
//!
//! The floats are small whole numbers, so their sums are the same in any order.

use crate::examples::{calls, failures, vectors};
use crate::server::Calls;
use crate::unchanged::assert_unchanged;

const PRODUCTS: &str = "
    def small (a: [][]i32) = map (map (\\x -> f64.i32 (x & 3) - 1)) a
    def square [n][m] (a: [n][m]f64) = tabulate_2d m m (\\i j -> f64.i64 ((i * 3 + j) % 5) - 2)
    def dot xs ys = f64.sum (map2 (*) xs ys)
    def dense w x = map (\\row -> f64.max (-3) (f64.min 4 (dot row x))) w
    def tidy = map (map (+ 0f64))
    entry layers (a: [][]i32) = let xs = small a let w = square xs in tidy (map (\\x -> dense w (dense w x)) xs)
    entry weights (a: [][]i32) = let xs = small a
      in tidy (vjp (\\w -> f64.sum (map (\\x -> let y = dense w (dense w x) in dot y y) xs)) (square xs) 1)
    entry both (a: [][]i32) = let xs = small a
      let (dx, dw) = vjp (\\(xs, w) -> map (\\x -> map (dot x) (transpose w)) xs) (xs, square xs) xs in tidy (dx ++ dw)
    entry recurrent [n][m] (a: [n][m]i32) = let xs = small a
      let step w s x = map2 (\\y x -> f64.floor y % 3 + x + y - f64.floor y) (map (dot s) w) x
      in tidy (vjp (\\w -> (loop (s, t) = (replicate m 1, 0) for x in xs do
        (map f64.floor (step w s x), t + dot x (map (dot s) w))).1) (square xs) 1)
    entry batched (a: [][]i32) = let xs = small a
      let cost ws x = f64.sum (map2 (\\k w -> let y = map (dot (map (+ k) x)) w in dot y y) [1, 2, 3] ws)
      in tidy (flatten (vjp (\\ws -> f64.sum (map (cost ws) xs)) (replicate 3 (square xs)) 1))
    entry running (a: [][]i32) = let xs = small a let w = square xs
      in map (+ 0) (scan (+) 0 (map (\\x -> f64.sum (dense w x)) xs))
    entry unread [n][m] (a: [n][m]i32) = let xs = map2 (\\i -> map (\\x -> if i == 2 then f64.inf else x)) (iota n) (small a)
      let loss w = f64.sum (map2 (\\i x -> let y = map (dot x) w in if i == 2 || m == 0 then 0 else y[i % m]) (iota n) xs)
      in let dw = vjp loss (square xs) 1 in assert (!any f64.isnan (flatten dw)) (tidy dw)
    entry failing [n][m] (a: [n][m]i32) = let xs = small a let w = square xs
      in tidy (map2 (\\i x -> dense w (assert (i != 299) (dense w x))) (iota n) xs)";

fn product_calls() -> Vec<Calls> {
    calls(PRODUCTS, &["i32"], [[0, 9], [9, 0], [5, 3], [8, 8], [9, 33], [301, 10]].map(Vec::from))
}

#[test]
fn products_that_are_taken_out_of_a_nest_give_the_same_sums() {
    let (outcomes, explanation) = assert_unchanged(PRODUCTS, &product_calls(), &[1, 3]);
    assert!(explanation.matches("a matrix product, taken out").count() >= 8, "{explanation}");
    assert_eq!(failures(&outcomes), 1);
}

#[cfg(feature = "upstream")]
#[test]
fn and_so_they_do_in_kernels() {
    crate::unchanged::assert_unchanged_on_opencl(PRODUCTS, &product_calls());
}

#[test]
fn additions_to_an_array_give_the_same_sums_in_lanes_and_in_stages() {
    let program = "
        def slopes [n] (f: [n]f32 -> i64 -> f32) (xs: [n]i32) =
          map (+ 0) (vjp (\\u -> f32.sum (tabulate n (f u))) (map (\\x -> f32.i32 (x & 3)) xs) 1)
        entry stencil [n] (xs: [n]i32) = slopes (\\u i -> u[(i + 1) % n] * u[i] - u[(i - 1) % n] * u[i]) xs
        entry bordered [n] (xs: [n]i32) =
          let at (u: [n]f32) i = if i == 0 then u[0] else u[i] * u[i - 1]
          in slopes (\\u i -> at u i * at u i + (if i == 0 then 1 else at u (i - 1))) xs
        entry gathered [n] (xs: [n]i32) = slopes (\\u i -> let x = u[i64.i32 xs[i] % n] in x * x * x * f32.exp (x - x)) xs
        entry shared [n] (xs: [n]i32) = slopes (\\u i -> loop s = 0 for j < i64.min n 3 do
          if xs[i] & 1 == 0 then s + u[j] * u[i] * f32.exp (u[i] - u[i]) else s) xs
        entry unreached [n] (xs: [n]i32) = slopes (\\u i -> if i > n then u[n + 5] * u[n + 5] else u[i]) xs
        entry searched [n] (xs: [n]i32) = tabulate n (\\i -> loop j = 0 while j < i && xs[j] & 7 != xs[i] & 7 do j + 1)";
    let (outcomes, explanation) = assert_unchanged(program, &calls(program, &["i32"], vectors()), &[1, 3]);
    assert!(explanation.contains("its additions to one row run in a loop each"), "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn a_function_of_each_rows_sum_has_a_loop_of_its_own() {
    let program = "
        def total (row: []i32) = f64.i32 (i32.sum (map (& 1) row))
        entry activated (a: [][]i32) = map (\\row -> f64.tanh (total row / 50)) a
        entry scaled (a: [][]i32) = map (\\row -> let s = f64.log (total row + 1) in map (\\x -> f64.i32 x * s) row) a";
    let shapes = [[0, 9], [9, 0], [3, 40], [64, 5], [131, 70]].map(Vec::from);
    let (outcomes, explanation) = assert_unchanged(program, &calls(program, &["i32"], shapes), &[1, 3]);
    assert_eq!(explanation.matches("its functions run in a loop of their own").count(), 2, "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn an_accumulator_of_one_iteration_keeps_its_additions() {
    let program = "
        entry inner [n] (xs: [n]i32) = let u = map (\\x -> f64.i32 (x & 7)) (xs ++ [1])
          in tabulate n (\\i -> (vjp (\\a -> f64.sum (tabulate 2 (\\k -> a[i + k] * a[i + k]))) u 1)[i + 1] + 0)";
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i32"], [vec![0], vec![40]]), &[1]);
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn a_check_still_comes_before_what_it_guards() {
    let program = "
        def small (a: [][]i32) = opaque (map (map (\\x -> f64.i32 (x & 3))) a)
        def dot xs ys = f64.sum (map2 (*) xs ys)
        entry past_the_end [n][m] (a: [n][m]i32) = let (xs, w) = (small a, small a)
          in f64.sum (map (\\x -> let s = f64.sum x in f64.maximum (tabulate (n * 9999) (\\i -> dot x w[i] + s))) xs)
        entry gathered [n][m] (a: [n][m]i32) = let (xs, w) = (small a, small a)
          let is = opaque (tabulate n (\\i -> if i == 5 then 1 << 40 else i))
          in f64.sum (map (\\x -> let s = f64.sum x in f64.maximum (map (\\k -> dot w[k] x + s) is)) xs)
        entry between_branches [n][m] (a: [n][m]i32) = let xs = map f64.sum (small a)
          let row i = let p = if i < n - 1 then f64.sin xs[i + 1] else 0
                      let k = assert (i + 1 < n) (i + 1)
                      in (p + (if i < n - 1 then f64.cos xs[i + 1] else 1), k, true)
          let (ps, ks, cs) = unzip3 (tabulate n row)
          in f64.sum (map3 (\\p k c -> if c then f64.i64 k else p) ps ks cs)";
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i32"], [vec![40, 33]]), &[1]);
    assert_eq!(failures(&outcomes), 3);
}

#[test]
fn multiples_of_rows_are_summed_down_the_columns() {
    let program = "
        entry weighed [n][m] (a: [n][m]i32) = let w = map (map (\\x -> f64.i32 (x & 7))) a
          in map (+ 0) (vjp (\\x -> map (\\row -> f64.sum (map2 (*) row x)) w) (replicate m 1) (map f64.i64 (iota n)))";
    let shapes = [[0, 9], [9, 0], [3, 40], [64, 64], [131, 70], [200, 3]].map(Vec::from);
    let (outcomes, explanation) = assert_unchanged(program, &calls(program, &["i32"], shapes), &[1, 3]);
    assert!(explanation.contains("summed down the columns"), "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}
