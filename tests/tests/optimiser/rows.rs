//! Moving the rows of matrices: in blocks, transposed and backwards.

use crate::examples::{calls, failures, vectors};
use crate::unchanged::assert_unchanged;

#[test]
fn blocks_of_rows_give_what_the_whole_array_would() {
    let program = "
        def table (a: [][]i32) = map (\\p -> map (\\q -> i32.sum (map2 (*) p q)) (take (i64.min 300 (length a)) a)) a
        def digest (row: []i32) = loop s = 0 for x in row do s * 3 + x
        entry summed (a: [][]i32) = i32.sum (map digest (table a))
        entry ordered (a: [][]i32) = reduce (\\x y -> if y & 3 == 0 then y else x) 1 (map (\\r -> digest r * 4) (table a))
        entry mapped (a: [][]i32) = map2 (\\i r -> [digest r, i32.i64 i, i32.maximum r]) (indices a) (table a)
        entry counted (a: [][]i32) = hist (+) 0 16 (map (\\r -> i64.i32 (digest r & 15)) (table a)) (indices a)
        entry failing (a: [][]i32) = map2 (\\i r -> assert (i != 770) (digest r)) (indices a) (table a)";
    let shapes = [[0, 2], [1, 0], [5, 3], [256, 1], [257, 2], [771, 3], [1030, 1]].map(Vec::from);
    let (outcomes, explanation) = assert_unchanged(program, &calls(program, &["i32"], shapes), &[1, 3]);
    assert!(explanation.matches("runs a block of rows at a time").count() >= 5, "{explanation}");
    assert_eq!(failures(&outcomes), 2);
}

#[test]
fn a_scatter_gets_its_blocks_in_order() {
    let program = "
        def mix (x: i64) = loop x for _ < 9 do (x ^ (x >> 13)) * 0x5851f42d4c957f2d + 1
        def places (xs: []i32) = tabulate (length xs * 290) (\\i -> mix (i + i64.i32 xs[0]) >> 9 & 1023)
        entry later_wins (xs: []i32) = let is = places xs in scatter (replicate 999 0) is (indices is)
        entry scanned (xs: []i32) = let is = places xs in scatter (replicate 999 0) is (scan (+) 0 is)
        entry one_value (xs: []i32) = scatter (replicate 999 0) (map (\\x -> i64.i32 x * 7) xs) (map (const (length xs)) xs)";
    let (outcomes, explanation) = assert_unchanged(program, &calls(program, &["i32"], vectors()), &[1, 3]);
    assert!(explanation.contains("runs a block of rows at a time"), "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn a_transposed_copy_has_every_element() {
    let entry = |ty: &str| {
        format!(
            "entry of_{ty} (a: [][]i32) = transpose (opaque (map (map (\\x -> {ty}.i32 (x % 7))) a))
             entry part_{ty} (a: [][]i32) = copy (transpose (opaque (map (map {ty}.i32) a))[length a / 3:, ::-1])
             entry scanned_{ty} (a: [][]i32) =
               map (\\r -> map {ty}.i32 (scan (\\x y -> x + y) 0 (map (\\x -> loop x for _ < 9 do x * 5 ^ x >> 2) r))) a\n"
        )
    };
    let program = ["bool", "u8", "i16", "f16", "f32", "i64"].map(entry).concat();
    let shapes = [[0, 9], [9, 0], [3, 40], [4, 4], [16, 17], [37, 8], [70, 33], [259, 19], [18, 515]].map(Vec::from);
    let (outcomes, _) = assert_unchanged(&program, &calls(&program, &["i32"], shapes), &[1]);
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn reading_backwards_needs_no_gather_and_stays_inside_the_array() {
    let entry = |ty: &str| {
        format!(
            "entry whole_{ty} (xs: []i32) = map2 (==) (reverse (opaque (map {ty}.i32 xs))) (map {ty}.i32 xs)
             entry guarded_{ty} [n] (xs: [n]i32) = let ys = opaque (map {ty}.i32 xs)
               in tabulate n (\\i -> if xs[i] > 9 && i > 2 then f32.exp (f32.{ty} ys[n + 2 - i] / 9) else 0)\n"
        )
    };
    let program = ["bool", "u8", "f16", "f32", "i64"].map(entry).concat();
    let (outcomes, explanation) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1]);
    assert!(!explanation.contains("gathers"), "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}
