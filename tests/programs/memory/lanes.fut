-- Each entry has arrays in its lanes, and says whether a sequential loop over opaque rows gives the same.

def table (n: i64) (m: i64) = opaque (tabulate_2d n m (\i j -> i32.i64 (i * 7 + j * j) % 23))

def agree [n][m][k] (f: [m]i32 -> [k]i32) (rows: [n][m]i32) : bool =
  let all = opaque (map f rows)
  in loop same = true for i < n do same && and (map2 (==) all[i] (f (opaque rows[i])))

-- ==
-- entry: swapped divergent binned short_rows bytes
-- input { 70i64 5i64 } output { true }
-- input { 33i64 1i64 } output { true }
-- input { 3i64 40i64 } output { true }
entry swapped n m =
  let step (a, b) t = (map2 (\x y -> x * 3 + y + t) (rotate 1 a) b, a)
  in agree (\row -> (loop state = (row, replicate m 1) for t < 7 do step state t).0) (table n m)

entry divergent n m =
  let rank row =
    let sums = scan (+) 0 row
    let total = if row[0] % 3 == 0 then i32.sum (scan (^) 0 (reverse sums)) else sums[i64.i32 row[0] % m]
    in map (+ total) row
  in agree rank (table n m)

entry binned n m =
  let count row = loop bins = replicate m 0 for t < 20 do map2 (+) bins (hist (+) 0 m (map (\x -> i64.i32 (x - t)) row) row)
  in agree count (table n m)

entry short_rows (n: i64) (m: i64) =
  agree (\p -> loop p = p for _ < m do [p[1] + 1, p[2] * 3, p[0] - p[1]]) (table n 3)

entry bytes (n: i64) (m: i64) =
  let rows = opaque (map (map u8.i32) (table n 6))
  let mix (p: [6]u8) = loop p = p for _ < m do [p[5], p[0] + p[3], p[1], p[2] * 3, p[3], p[4] ^ 1]
  let mixed = opaque (map mix rows)
  in loop same = true for i < n do same && and (map2 (==) mixed[i] (mix (opaque rows[i])))

-- A failure in a lane releases the arrays of all.
-- ==
-- entry: failing
-- input { 70i64 5i64 } error: out of bounds
entry failing n m = map (\row -> let sums = scan (+) 0 row in loop x = 0 for t < 9 do x + sums[row[0] + t]) (table n m)

-- The next array is a part that the present scalar picks.
-- ==
-- entry: shrinking
-- input { 100i64 10i64 3i64 } output { 75450i64 }
entry shrinking (n: i64) (m: i64) (k: i64) =
  let total i = let (_, r) = loop (p, r) = (m, tabulate m (\j -> i * j + 1)) for _ < k do (p - 2, r[:p]) in i64.sum r + length r
  in i64.sum (opaque (tabulate n total))
