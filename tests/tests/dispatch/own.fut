-- Every body is wrong on purpose, so a right result shows that the C ran.

#[dispatch(mix)]
def mix (_a: i8) (_b: u16) (_c: f32) (_d: bool) (_e: f64) (_f: i64) (_g: u8) (_h: i16) (_i: i32) : (f64, i8, bool) =
  (0, 0, false)

#[dispatch(row_sums)]
def row_sums [n] [m] (_a: [n][m]i32) : ([n]i64, i64) = (replicate n 0, 0)

def sums a = (row_sums a).0

#[dispatch(ramp)]
def ramp (k: i64) (_ends: [2]f32) : [k]f32 = replicate k 0

#[dispatch(root)]
def root (x: f64) : f64 = x

#[dispatch(count)]
def count [n] (_flags: [n]bool) : i64 = n

#[dispatch(larger)]
def larger 't (x: t) (_y: t) : t = x

-- ==
-- entry: scalars
-- input { -3i8 } output { 65521.5 -3i8 false }
entry scalars (a: i8) = mix a 65535 0.5 true 1 (-5) 2 (-4) (-6)

-- ==
-- entry: layouts
-- input { [[1, 2, 3], [4, 5, 6]] } output { [6i64, 15i64] [5i64, 7i64, 9i64] [10i64, 4i64] [6i64, 6i64] [1i64] 3i64 }
-- input { empty([2][0]i32) } output { [0i64, 0i64] empty([0]i64) [0i64, 0i64] [0i64, 0i64] [1i64] 0i64 }
entry layouts (a: [][]i32) =
  let (rows, width) = row_sums a
  in (rows, sums (transpose a), sums a[::-1, ::2], sums (replicate 2 a[0]), sums [[0, 1]], width)

-- ==
-- entry: ramps
-- input { 3i64 } output { [[0f32, 1f32, 2f32], [1f32, 1.5f32, 2f32]] }
-- input { 0i64 } output { empty([2][0]f32) }
-- input { -1i64 } error: negative
entry ramps (k: i64) = map (\x -> ramp k [x, 2]) [0, 1]

-- ==
-- entry: roots
-- input { 100000i64 0f64 } output { 316f64 }
-- input { 100000i64 1f64 } error: own.fut:[0-9]+:[0-9]+: `root` failed in `checked_root`: it is negative
-- input { 1i64 f64.nan } error: `root` failed in `checked_root`, with status 7
-- input { 10i64 0f64 } output { 3f64 }
entry roots (n: i64) (less: f64) = f64.maximum (tabulate n (\i -> f64.floor (root (f64.i64 i - less))))

-- ==
-- entry: counted
-- input { [true, false, true] } output { 2i64 }
entry counted (flags: []bool) = count flags

-- ==
-- entry: operators
-- input { 50000i64 } output { 49999i64 [1i64, 3i64, 3i64] 1f32 }
entry operators (n: i64) = (reduce larger 0 (iota n), scan larger 0 [1i64, 3, 2], larger 1f32 2)

def constant = root 4

-- ==
-- entry: at_start
-- input {} output { 2f64 }
entry at_start = constant
