//! Programs for the optimisations that the generators seldom reach, on sizes around the widths of vectors and queues.

use fastrand::Rng;

use crate::server::{Calls, INSTRUCTION_SETS, Server, Setting};
use crate::unchanged::{assert_unchanged, compile, run};
use crate::value::{Outcome, Value, size_of};

const LENGTHS: [usize; 10] = [0, 1, 7, 16, 63, 65, 255, 256, 257, 1030];

/// Integers from -20 to 99.
fn integers(random: &mut Rng, ty: &str, shape: &[usize]) -> Value {
    let mask = u64::MAX >> (64 - 8 * size_of(ty));
    Value::new(ty, shape, (0..shape.iter().product()).map(|_: usize| random.i64(-20..100) as u64 & mask))
}

/// Calls of every entry, with arguments of these types and of each shape.
pub fn calls(program: &str, types: &[&str], shapes: impl IntoIterator<Item = Vec<usize>>) -> Vec<Calls> {
    let mut random = Rng::with_seed(1);
    let entries = || program.split("entry ").skip(1).map(|it| it.split(' ').next().unwrap().to_owned());
    let arguments = |shape: Vec<usize>| types.iter().map(|ty| integers(&mut random, ty, &shape)).collect();
    shapes.into_iter().map(arguments).map(|arguments| Calls::of_each(entries(), arguments)).collect()
}

pub fn vectors() -> [Vec<usize>; 10] {
    LENGTHS.map(|length| vec![length])
}

pub fn failures(outcomes: &[Outcome]) -> usize {
    outcomes.iter().filter(|it| it.is_err()).count()
}

#[track_caller]
fn assert_each_entry_has_vectors(program: &str, explanation: &str) {
    for line in program.lines().map(str::trim).filter(|it| it.starts_with("entry ")) {
        let (_, after) = explanation.split_once(line).unwrap_or_else(|| panic!("{line}\n{explanation}"));
        assert!(after.split("p.fut:").next().unwrap().contains(": vectors: "), "{line}\n{explanation}");
    }
}

const QUEUES: &str = "
    def mix (x: i32) = let y = (x ^ (x >> 3)) * 77 let z = (y ^ (y >> 5)) * 91 in (z ^ (z >> 7)) * 13 + y
    entry filtered (xs: []i32) (_: []u8) = filter (\\x -> mix x & 3 == 0) xs
    entry narrow (_: []i32) (cs: []u8) = filter (\\c -> c > 40) cs
    entry none (xs: []i32) (_: []u8) = filter (> 100) xs
    entry all (xs: []i32) (_: []u8) = filter (< 100) xs
    entry later_wins (xs: []i32) (_: []u8) = scatter (replicate 50 0) (map (\\x -> i64.i32 (mix x & 127) - 30) xs) xs
    entry counted (xs: []i32) (_: []u8) = hist (+) 0 9 (map (\\x -> if x > 50 then i64.i32 (mix x & 15) else -1) xs) xs
    entry paired (xs: []i32) (cs: []u8) = scatter (replicate 99 (0, 0)) (map (\\x -> i64.i32 (mix x % 200)) xs) (zip xs cs)
";

#[test]
fn what_waits_in_a_queue_keeps_its_order() {
    let (outcomes, explanation) = assert_unchanged(QUEUES, &calls(QUEUES, &["i32", "u8"], vectors()), &[1, 3]);
    assert_each_entry_has_vectors(QUEUES, &explanation);
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn a_build_for_one_instruction_set_runs_on_the_others() {
    let calls = calls(QUEUES, &["i32", "u8"], vectors());
    let expected = run(&compile(QUEUES, "jit --no-optimise"), &calls, Setting::PLAIN);
    for target in 0..INSTRUCTION_SETS.len() {
        let server = Server::with_flags(QUEUES, "c", &format!("-O0 -DFUT_ONLY_TARGET={target}")).unwrap();
        for instruction_set in INSTRUCTION_SETS {
            let found = run(&server, &calls, Setting { instruction_set, ..Setting::PLAIN });
            assert!(found == expected, "target {target} on {instruction_set}");
        }
    }
}

#[test]
fn a_gather_reads_only_its_own_elements() {
    let entry = |ty: &str| {
        format!(
            "entry from_{ty} [n] (is: [n]i32) = let table = opaque (map {ty}.i32 is) in map (\\i -> \
             loop s = 0 for j < i & 7 do s * 3 + i32.{ty} table[(i64.i32 (i * j) + n - 1) % n]) is\n"
        )
    };
    let program = ["bool", "i8", "u16", "i32", "f32", "i64", "f64"].map(entry).concat();
    let (outcomes, _) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1]);
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn an_index_from_data_has_both_its_bounds_tested() {
    let program = "
        entry checked (xs: []i8) (is: []i64) = map (\\i -> xs[i + 20]) is
        entry below (xs: []i8) (is: []i64) = map (\\i -> if is[0] > 0 then xs[i64.min 0 i] else 0) is
        entry less (xs: []i8) (_: []i64) = map (\\x -> if 0 <= x && x < xs[0] then xs[i64.i8 x % 1] / (x + 1) else x) xs
        entry at_most (xs: []i8) (_: []i64) = map (\\x -> if x <= xs[0] && 0 <= x then 100 / (x | 1) else x) xs
        entry highest (xs: []i8) (_: []i64) =
          let most = opaque 127 in map (\\x -> if 0 <= x + 28 && x + 28 <= most then 100 / (x | 1) else x) xs";
    let shapes = [vectors(), vectors(), vectors()].concat();
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i8", "i64"], shapes), &[1]);
    assert!((10..60).contains(&failures(&outcomes)), "{}", failures(&outcomes));
}

#[test]
fn joined_axes_give_the_same_elements_and_failures() {
    let program = "
        entry scaled (a: [][][]i32) = map (map (map (\\x -> x * 3 + 1))) a
        entry shifted [h][w][c] (a: [h][w][c]i32) =
          tabulate_3d h (i64.max 0 (w - 2)) c (\\y x k -> a[y, x, k] - a[y, x + 2, k])
        entry blurred [h][w][c] (a: [h][w][c]i32) =
          tabulate_3d h (i64.max 0 (w - 2)) c (\\y x k -> loop s = 0 for j < 3 do s * 5 + a[y, x + j, k])
        entry past_the_row [h][w][c] (a: [h][w][c]i32) = tabulate_3d h w c (\\y x k -> a[y, x + 1, k])
        entry before_the_row [h][w][c] (a: [h][w][c]i32) = tabulate_3d h w c (\\y x k -> a[y, x - 1, k])
        entry some_columns [h][w][c] (a: [h][w][c]i32) = tabulate_3d h w (c / 2) (\\y x k -> a[y, x, k] + 1)
        entry transposed (a: [][][]i32) = map (map (map (+ 1))) (map transpose a)
        entry repeated (a: [][][]i32) = loop a for i < 3 do map (map (map (+ i))) a[:, ::-1]";
    let shapes = [[0, 2, 3], [2, 0, 3], [2, 3, 0], [1, 1, 1], [2, 9, 3], [3, 40, 5], [2, 4, 33]].map(Vec::from);
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i32"], shapes), &[1]);
    assert_eq!(failures(&outcomes), 2 * 4);
}

#[test]
fn equal_loops_share_a_result_that_an_update_leaves_alone() {
    let program = "
        def sums (xs: []i32) = scan (+) 0 xs
        entry twice (xs: []i32) = map2 (-) (sums xs) (reverse (sums xs))
        entry updated (xs: []i32) = let (a, b) = (sums xs, sums xs) in scatter a [0, 5] [7, 8] ++ b
        entry updated_first (xs: []i32) = let a = scatter (sums xs) [0, 5] [7, 8] in a ++ sums xs
        entry in_a_branch (xs: []i32) = (if length xs % 2 == 0 then sums xs else xs) ++ sums xs
        entry other_start (xs: []i32) = [loop s = 0 for x in xs do s * 3 + x, loop s = 1 for x in xs do s * 3 + x]
        entry other_zero (xs: []i32) =
          [loop s = 0.0 for x in xs do s * f32.i32 x, loop s = -0.0 for x in xs do s * f32.i32 x]";
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i32"], vectors()), &[1]);
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn a_global_has_the_value_and_the_failure_that_it_would_at_run_time() {
    let program = "
        def digits = map (\\c -> i32.u8 (c - '0')) \"5240\"
        def number = loop n = 0 for digit in digits do n * 10 + digit
        def odd = filter (\\x -> x % 2 == 1) (scan (+) 0 digits)
        def grid = transpose (tabulate_2d 3 4 (\\i j -> i32.i64 i * number + digits[j])) |> reverse
        def counts = hist (+) 0 3 (map i64.i32 digits) digits ++ scatter (copy digits) [9, 1] [1, 6]
        def long = loop s = 1i32 for i < 100000 do s * 31 + i
        entry main (xs: []i32) =
          map (\\x -> (x % number + long, odd[x % i32.i64 (length odd)], grid[x & 3, 1] + grid[0, 2], counts[x % 7])) xs";
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i32"], vectors()), &[1]);
    assert_eq!(failures(&outcomes), 0);
    let faulty = "def digits = [1, 2i32]\ndef third = digits[length digits]\nentry main (_: []i32) = third";
    let message =
        compile(faulty, "jit").run(&calls(faulty, &["i32"], [vec![1]]), Setting::PLAIN).map(|it| it[0].clone());
    assert!(format!("{message:?}").contains("out of bounds"), "{message:?}");
}

#[test]
fn a_search_skips_only_what_would_not_change_it() {
    let program = "
        def least (a: i32, i: i64) (b, j) = if a < b then (a, i) else if b < a then (b, j) else (a, i64.min i j)
        def first (a: f32, i: i64) (b, j) = if a > b || a == b && i < j then (a, i) else (b, j)
        def last (a: i32, i: i64) (b, j) = if a > b then (a, i) else (b, j)
        def place_of_last (xs: []i32) = (reduce last (i32.lowest, -1) (zip xs (indices xs))).1
        entry tied (xs: []i32) = (reduce_comm first (-f32.inf, 0) (zip (map f32.i32 xs) (map (* -1) (indices xs)))).1
        entry mended (xs: []i32) = (reduce_comm least (i32.highest, -1) (zip xs (indices xs))).1
        entry in_order (xs: []i32) = place_of_last xs
        entry rising (xs: []i32) = place_of_last (map (\\i -> xs[i] + i32.i64 i) (indices xs))
        entry checked (xs: []i32) = place_of_last (map (\\i -> assert (i != 900) (i32.i64 (-i))) (indices xs))";
    let (outcomes, explanation) = assert_unchanged(program, &calls(program, &["i32"], vectors()), &[1, 3]);
    assert_eq!(explanation.matches("skips what can't change").count(), 4, "{explanation}");
    assert_eq!(failures(&outcomes), 1);
}

#[test]
fn a_scan_of_flags_counts_them() {
    let program = "
        def pairs (a, b) (c, d) = (a + c : i64, b + d : i16)
        entry long (xs: []i32) (_: []u8) = scan (+) 0 (map (\\x -> i64.bool (x > 9)) xs)
        entry all (_: []i32) (cs: []u8) = scan (+) 0 (map (\\c -> i32.bool (c != 200)) cs)
        entry wrapping (_: []i32) (cs: []u8) = scan (+) 0 (map (\\c -> u8.bool (c > 3)) cs)
        entry both (xs: []i32) (cs: []u8) =
          scan pairs (0, 0) (map2 (\\x c -> (i64.bool (x < 50), i16.bool (c > 7))) xs cs)
          |> map (\\(a, b) -> a * 2000 + i64.i16 b)";
    let (outcomes, explanation) = assert_unchanged(program, &calls(program, &["i32", "u8"], vectors()), &[1, 3]);
    assert_eq!(explanation.matches("scanned across the lanes").count(), 4, "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn short_rows_of_narrow_integers_keep_their_columns() {
    let entry = |(ty, width): (&str, usize)| {
        let columns =
            (0..width).map(|at| format!("mix r[{at}] + r[{}]", (at + 1) % width)).collect::<Vec<_>>().join(", ");
        format!(
            "entry of_{ty}_{width} (xs: []i32) = let n = length xs / {width}
             let mix (x: {ty}) = loop x for _ < 9 do x * 5 ^ (x >> 2)
             let flat = opaque (map (\\x -> {ty}.i32 (x * 331)) xs)
             in map (\\r -> [{columns}]) (unflatten (take (n * {width}) flat))\n"
        )
    };
    let program = [("u8", 2), ("i8", 4), ("u8", 6), ("u8", 8), ("i16", 2), ("u16", 4), ("i16", 8)].map(entry).concat();
    let (outcomes, explanation) = assert_unchanged(&program, &calls(&program, &["i32"], vectors()), &[1]);
    assert_eq!(explanation.matches("arrays in each lane").count(), 7, "{explanation}");
    assert_eq!(failures(&outcomes), 0);
}

#[test]
fn looking_ahead_in_a_large_histogram_reads_no_further_than_its_indices() {
    let program = "
        def digest (bins: []i64) = i64.sum (map2 (*) bins (indices bins))
        def places (xs: []i32) = map (\\x -> i64.i32 x * 3001) xs
        entry summed (xs: []i32) = digest (hist (+) 0 200000 (places xs) (indices xs))
        entry backwards (xs: []i32) = digest (hist i64.max 0 200000 (places (reverse xs)) (indices xs))
        entry checked (xs: []i32) = digest (hist (+) 0 200000 (places (map (\\x -> xs[x]) xs)) (indices xs))";
    let (outcomes, _) = assert_unchanged(program, &calls(program, &["i32"], vectors()), &[1, 3]);
    assert!((1..LENGTHS.len()).contains(&failures(&outcomes)), "{}", failures(&outcomes));
}
