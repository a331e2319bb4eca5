def shape_of [n] [m] 't (_: [n][m]t) = [n, m]

-- An empty array keeps the sizes of the rows that it doesn't have.
-- ==
-- entry: empty_rows
-- input { 3i64 } output { [[0i64, 3i64], [0i64, 4i64], [0i64, 3i64], [0i64, 3i64], [3i64, 0i64]] }
entry empty_rows (m: i64) =
  [ shape_of ([] : [0][m]bool)
  , shape_of (map (replicate (m + 1)) (iota 0))
  , shape_of (filter (const false) [iota m])
  , shape_of (tabulate_2d 0 m (+))
  , shape_of (transpose (replicate 0 (iota m)))
  ]

-- Sizes that no argument shows come from how the types are written.
-- ==
-- entry: by_syntax
-- input { 2i64 3i64 } output { [[0i64, 1i64, 2i64], [3i64, 4i64, 5i64]] [0i64, 1i64] [2i64, 3i64, 4i64] [7, 7] }
-- input { -2i64 -3i64 } error: negative size
entry by_syntax (n: i64) (m: i64) =
  let (front, back) = split (iota (n + m))
  in (unflatten (iota (n * m)), front, back, rep 7i32 : [n]i32)

-- ==
-- entry: existential
-- input { [1, -2, 3] } output { 2i64 [[1, 3], [1, 3]] 8i64 }
entry existential (xs: []i32) =
  let [k] (kept: [k]i32) = filter (> 0) xs
  let grown = loop ys = kept for _i < 2 do ys ++ ys
  in (k, map (const kept) kept, length grown)

-- ==
-- entry: coerce
-- input { [1, 2] 2i64 } output { [1, 2] }
-- input { [1, 2] 3i64 } error: size 2 can't be coerced to size 3
entry coerce (xs: []i32) (n: i64) = xs :> [n]i32

-- ==
-- entry: related
-- input { [1] [2, 3] } output { 6 }
-- input { [1] [2] } error: invalid sizes: `longer`
entry related [n] (xs: [n]i32) (longer: [n + 1]i32) = i32.sum xs + i32.sum longer

def odds = filter (\x -> x % 2 == 1) (iota 6)

-- ==
-- entry: constant_size
-- input { 0i64 } output { empty([0][3]i64) }
entry constant_size (n: i64) = tabulate n (\i -> map (+ i) odds)

-- ==
-- entry: negative_rows
-- input { -1i64 } error: negative size -1
entry negative_rows (m: i64) = shape_of ([] : [0][m]bool)

-- A blank value has its type's sizes, and its expression runs only if they need that.
-- ==
-- entry: blanks
-- input { [1, -2, 3] } output { 3i64 2i64 0i64 }
def filler 'a (_: []a) : a = #[blank] [][0]

entry blanks [n] (xs: [n]i32) =
  (length (filler [xs]), length (#[scratch] copy (filter (> 0) xs)), length (filler [xs[:0]]))
