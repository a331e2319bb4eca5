-- The orders in which a GPU's threads go through matrices. With a threshold of 0, they take the longest strips, and read
-- from copies by columns. Each result is compared with one that is found from flat positions.

def mix (i: i64) : u32 = let x = u32.i64 i * 2654435761 in x ^ (x >> 15)
def matrix (n: i64) (m: i64) = opaque (tabulate_2d n m (\i j -> mix (i * m + j)))

-- ==
-- entry: strips
-- input { 2i64 0i64 5i64 } output { [true, true, true] }
-- input { 2i64 5i64 0i64 } output { [true, true, true] }
-- input { 3i64 1i64 40i64 } output { [true, true, true] }
-- input { 2i64 131i64 3i64 } output { [true, true, true] }
-- input { 2i64 137i64 45i64 } output { [true, true, true] }
-- input { 3i64 301i64 500i64 } output { [true, true, true] }
entry strips (k: i64) (n: i64) (m: i64) =
  let cube = opaque (tabulate_3d k n m (\b i j -> mix ((b * n + i) * m + j)))
  let turned = opaque (map (transpose >-> map (map (+ 1))) cube)
  let counts = hist (+) 0 (n * m) (tabulate (k * n * m) (% (n * m))) (flatten_3d cube)
  in [ flatten_3d cube == tabulate (k * n * m) mix
     , flatten_3d turned == tabulate (k * m * n) (\at -> mix ((at / (m * n) * n + at % n) * m + at / n % m) + 1)
     , flatten (opaque (reduce (map2 (map2 (+))) (replicate n (replicate m 0)) cube)) == counts
     ]

def chase [n] (xs: [n]u32) (steps: i64) (element: i64 -> u32) =
  loop total = 0u32 for j < steps do total * 3 + xs[i64.u32 (element j) % n]

-- The first matrix is the same in every round, and the second is not.
-- ==
-- entry: walks
-- input { 0i64 9i64 9i64 } output { true }
-- input { 70i64 0i64 0i64 } output { true }
-- input { 70i64 24i64 24i64 } output { true }
-- input { 70i64 24i64 13i64 } output { true }
-- input { 70i64 24i64 2i64 } output { true }
-- input { 33000i64 9i64 9i64 } output { true }
entry walks (n: i64) (m: i64) (steps: i64) =
  let (fixed, xs) = (matrix n m, tabulate n mix)
  let (by_rows, _) =
    loop (xs, changing) = (xs, matrix n m) for _round < 3 do
      let ys = map2 (\a b -> chase xs steps (\j -> a[j] ^ b[j])) fixed changing
      in (ys, map (map (+ 1)) changing)
  let by_positions =
    loop xs for round < 3 do tabulate n (\i -> chase xs steps (\j -> let a = mix (i * m + j) in a ^ (a + round)))
  in by_rows == by_positions

-- The copy must not outlive an update of the matrix in place.
-- ==
-- entry: updated_walks
-- input { 70i64 24i64 } output { true }
entry updated_walks (n: i64) (m: i64) =
  let xs = tabulate n mix
  let (_, totals) =
    loop (rows, totals) = (copy (matrix n m), replicate n 0) for round < 3 do
      let totals = map2 (\total row -> total + chase xs m (\j -> row[j])) totals rows
      in (rows with [round, round] = 0, totals)
  let element round i j = if i == j && i < round then 0 else mix (i * m + j)
  in totals == tabulate n (\i -> loop total = 0 for round < 3 do total + chase xs m (element round i))
