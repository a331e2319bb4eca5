//! Lanes that take different paths, with arrays of their own and through functions that are not inlined.

use crate::examples::{calls, failures, vectors};
use crate::unchanged::assert_unchanged;

/// It makes lanes worth their while, whatever the rest costs.
const MIX: &str = "def mix (x: i32) = loop x for _ < 30 do (x ^ (x >> 3)) * 77 + 1
    def digest (row: []i32) = loop s = 0 for x in row do s * 3 + mix x
    def row (x: i32) = tabulate 40 (\\j -> x + i32.i64 j)\n";

fn with_arrays(explanation: &str) -> usize {
    explanation.matches("arrays in each lane").count()
}

#[test]
fn each_lane_keeps_the_array_that_it_left_a_loop_with() {
    let program = MIX.to_owned()
        + "entry counted (xs: []i32) = map (\\x -> digest (loop r = row x for t < x & 7 do map (+ t) (reverse r))) xs
        entry updated (xs: []i32) =
          map (\\x -> digest (loop (r, y) = (row x, x) while y > 0 do (r with [y % 40] = mix y, y / 3)).0) xs
        entry swapped (xs: []i32) =
          map (\\x -> let (a, b) = loop (a, b) = (row x, row 5) for _ < x & 3 do (b, a) in digest a - 2 * digest b) xs
        entry nested (xs: []i32) =
          map (\\x -> digest (loop r = row x for i < x & 3 do loop r for _ < r[i] & 3 do map mix r)) xs
        entry read_later (xs: []i32) =
          map (\\x -> let r = map mix (row x) in digest (loop s = r for _ < x & 3 do rotate 1 s) + digest r) xs
        entry failing (xs: []i32) = map (\\x -> digest (loop r = row x for t < x / 2 - 8 do r with [t] = mix t)) xs";
    let (outcomes, explanation) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1, 3]);
    assert!(with_arrays(&explanation) >= 6, "{explanation}");
    assert!((1..vectors().len()).contains(&failures(&outcomes)), "{}", failures(&outcomes));
}

#[test]
fn each_lane_gets_the_array_of_its_own_side() {
    let program = MIX.to_owned()
        + "entry made (xs: []i32) = map (\\x -> digest (scan (+) 0 (if x > 40 then map mix (row x) else row (-x)))) xs
        entry passed (xs: []i32) =
          map (\\x -> let (a, b) = (scan (+) 0 (row x), scan (*) 1 (row x))
                     in digest (loop r = a for t < 3 do if (x + t) & 2 == 0 then b else reverse r) + digest a) xs
        entry shared (xs: []i32) =
          let table = opaque (row 1) :> [40]i32
          in map (\\x -> digest (loop r = row x for t < 3 do if r[t] & 1 == 0 then table else map mix r)) xs
        entry one_side (xs: []i32) =
          map (\\x -> digest (loop r = row x for t < 3 do if x < 100 + t then map mix r else reverse r)) xs
        entry other_side (xs: []i32) =
          map (\\x -> digest (loop r = row x for t < 3 do if x > 100 + t then map mix r else reverse r)) xs";
    let (outcomes, explanation) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1, 3]);
    assert!(with_arrays(&explanation) >= 4, "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn arrays_whose_shapes_differ_between_paths_stay_out_of_lanes() {
    let program = MIX.to_owned()
        + "entry shrinking (xs: []i32) = map (\\x -> digest (loop r = row x for _ < x & 7 do map mix (take 39 r ++ [1, 2]))) xs
        entry growing (xs: []i32) = map (\\x -> digest (loop r = row x for _ < 3 do map mix (r ++ r))) xs
        entry sides (xs: []i32) =
          map (\\x -> digest (loop r = row x for t < 3 do if (x + t) & 1 == 0 then map mix r else row x ++ row t)) xs";
    let (outcomes, explanation) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1]);
    assert_eq!(with_arrays(&explanation), 0, "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn each_lane_copies_a_slice_of_its_own_length() {
    let program = MIX.to_owned()
        + "def padded (xs: []i32) (start: i64) (length: i64) (at: i64) =
          replicate 40 7 with [at:at + length] = xs[start:start + length]
        def within (xs: []i32) (i: i64) = i64.min (length xs - i) (i64.i32 (xs[i] & 15))
        entry shifted (xs: []i32) = map (\\i -> digest (padded xs i (within xs i) (i & 7))) (indices xs)
        entry from_start (xs: []i32) = map (\\i -> digest (padded xs 0 (within xs i) 0)) (indices xs)
        entry own (xs: []i32) = map (\\x -> digest (padded (scan (+) 0 (row x)) 2 (i64.i32 x & 31) 3)) xs
        entry failing (xs: []i32) = map (\\i -> digest (padded xs i (i64.i32 (xs[i] & 3)) 0)) (indices xs)
        entry carried (xs: []i32) =
          map (\\x -> digest (loop r = take (i64.i32 x & 31) (scan (+) 0 (row x)) for _ < 2 do reverse r)) xs";
    let (outcomes, explanation) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1, 3]);
    assert!(with_arrays(&explanation) >= 4, "{explanation}");
    assert!((1..vectors().len()).contains(&failures(&outcomes)), "{}", failures(&outcomes));
}

#[test]
fn a_slice_of_each_lanes_length_is_not_left_for_the_part_that_runs_in_order() {
    let program = "entry main (ys: []i32) =
        let xs = opaque (iota 40)
        in loop s = 0f32 for i < length ys do
          let (slice, costly) = (xs[0:i % 30 + 2], f32.exp (f32.sin (f32.i64 i)))
          let c = (slice ++ [i64.f32 s]) with [i64.f32 s & 1] = 5
          in s * 0.5 + costly + f32.i64 c[i % 30]";
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i32"], vectors()), &[1]);
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn a_scattered_write_leaves_the_arrays_of_idle_lanes_alone() {
    let entries = |ty: &str| {
        format!(
            "entry scattered_{ty} (xs: []i32) = map (\\x -> let is = tabulate 40 (\\j -> i64.i32 x * j % 50 + 1)
               in digest (map i32.{ty} (scatter (replicate 40 ({ty}.i32 7)) is (tabulate 40 {ty}.i64)))) xs
             entry sliced_{ty} (xs: []i32) = let ys = opaque (tabulate 9 {ty}.i64) in map (\\x ->
               let (at, count) = (i64.i32 x & 1, i64.i32 x & 3)
               in digest (map i32.{ty} (replicate 40 ({ty}.i32 7) with [at:at + count] = ys[:count]))) xs\n"
        )
    };
    let program = MIX.to_owned() + &["bool", "u8", "i16", "f16", "f32", "i64"].map(entries).concat();
    let (outcomes, explanation) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1]);
    assert!(with_arrays(&explanation) >= 12, "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn lanes_call_a_function_that_is_too_large_to_inline() {
    let steps = |step: &str| format!("let x = {step}\n").repeat(300);
    let program = format!(
        "def table = map (* 7) (iota 70000)
        def inner (x: u64) (flag: bool) = {} in (x, if flag then x & 1 == 0 else x > 9)
        def outer (y: i32) (narrow: u8) : (i32, f32) =
          let x = y {}
          let (wide, odd) = inner (u64.i32 x) (narrow > 3)
          let x = loop x for _ < narrow & 3 do x * 5 + i32.u64 wide
          in (if odd then x else i32.i64 table[y + 15], f32.u8 narrow)
        def thrice (x: i32) = (outer x (u8.i32 x)).0 + (outer (x + 1) 2).0 + (outer (x + 2) 9).0 + (outer 3 4).0
        entry guarded (xs: []i32) = map (\\x -> if x >= -15 then thrice x else 0) xs
        entry failing (xs: []i32) = map (\\x -> let (y, z) = outer (i32.max x (-16)) 7 in f32.i32 y + z) xs
        entry direct (xs: []i32) =
          map (\\x -> let y = u64.i32 x in (inner (inner (inner y true).0 (x > 0)).0 (inner (y * y) false).1).1) xs",
        steps("u64.mul_hi (x * 0x9e3779b97f4a7c15) (x | 0xf000000000000000) + x + 1"),
        steps("(x ^ (x >> 3)) * 77 + 1"),
    );
    let (outcomes, explanation) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1, 3]);
    assert!(!explanation.contains("scalar: "), "{explanation}");
    assert!((1..vectors().len()).contains(&failures(&outcomes)), "{}", failures(&outcomes));
}

#[test]
fn a_loop_that_only_passes_an_array_on_still_makes_its_checks() {
    let program = "
        entry alone (xs: []i32) = loop ys = xs for i < 20 do assert (i != length xs) ys
        entry beside (xs: []i32) = (loop (ys, s) = (xs, 0) for i < 20 do (ys, s + ys[i])).0
        entry until (xs: []i32) = (loop (ys, i) = (xs, 0) while ys[i] != 200 && i < 19 do (ys, i + 1)).0
        entry updated (xs: []i32) =
          let (ys, s) = loop (ys, s) = (copy xs, 0) for i < 20 do (ys, s + ys[i]) in (ys with [0] = s) ++ xs";
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i32"], vectors()), &[1]);
    assert_eq!(failures(&outcomes), 4 * 4);
}
