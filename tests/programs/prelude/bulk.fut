-- The operator composes linear functions, and so doesn't commute.
def compose (a: i32, b: i32) (c: i32, d: i32) = (a * c, b * c + d)

-- ==
-- entry: ordered
-- input { [2, 3, 1] [1, 0, 5] } output { 8 [1, 3, 8] [0, 1, 3] -4 2 }
-- input { empty([0]i32) empty([0]i32) } output { 0 empty([0]i32) empty([0]i32) 2 2 }
entry ordered [n] (slopes: [n]i32) (offsets: [n]i32) =
  let steps = zip slopes offsets
  in ( (reduce compose (1, 0) steps).1
     , map (.1) (scan compose (1, 0) steps)
     , map (.1) (exscan compose (1, 0) steps)
     , foldl (-) 2 slopes
     , foldr (\x so_far -> if x == 0 then 0 else so_far) 2 slopes
     )

-- ==
-- entry: by_index
-- input { [1i64, -1i64, 1i64, 2i64, 3i64] } output { [0, 4, 4] [9, 9, 4] [[0, 0], [4, 0]] }
entry by_index [n] (places: [n]i64) =
  let values = map (i32.i64 >-> (+ 1)) (iota n)
  in ( hist (+) 0 3 places values
     , spread 3 9 (drop 3 places) (drop 3 values)
     , reduce_by_index_2d [[0, 0], [0, 0]] (+) 0 (map (\i -> (i, 0)) places) values
     )

-- ==
-- entry: groups
-- input { [5, 2, 9, 4, 3] } output { [2, 4] [5, 9, 3] [9] [2, 4] [5, 3] true false }
entry groups (xs: []i32) =
  let (even, odd) = partition (\x -> x % 2 == 0) xs
  let (large, small_even, rest) = partition2 (> 8) (\x -> x % 2 == 0) xs
  in (even, odd, large, small_even, rest, all (> 1) xs, any (> 9) xs)

-- ==
-- entry: rearranged
-- input { [1, 2, 3, 4] } output { [4, 1, 2, 3] [2, 3, 3, 2] [1, 3, 2, 4] [5, 10, 15, 20] }
entry rearranged (xs: [2 * 2]i32) =
  ( rotate (-5) xs
  , init (tail xs) ++ reverse (take 2 (drop 1 xs))
  , flatten (transpose (unflatten xs))
  , map5 (\a b c d e -> a + b + c + d + e) xs xs xs xs xs
  )

-- ==
-- entry: first
-- input { empty([0]i32) } error: bulk.fut:48:.*out of bounds
entry first (xs: []i32) = head xs

-- ==
-- entry: iterated
-- input { 3 } output { [24, 96, 192] }
entry iterated (x: i32) = [iterate 3 (* 2) x, iterate_until (> 50) (* 2) x, iterate_while (< 100) (* 2) x]
