-- Work that leaves a loop still waits for the checks before it.

-- ==
-- entry: unchecked asserted endless huge
-- input { [1, 2, 3] 100000000000i64 } error: assertion is false
entry unchecked (xs: []i32) (k: i64) =
  map (\x -> let y = assert (i64.i32 x > k) x in y + #[unsafe] i32.sum (tabulate 100 (\j -> xs[k + j]))) xs

entry asserted (xs: []i32) (k: i64) =
  map (\x -> let at = assert (i64.i32 x > k || k < 3) k in x + #[unsafe] i32.sum xs[at:at + 100]) xs

entry endless (xs: []i32) (k: i64) =
  map (\x -> let y = assert (i64.i32 x > k) x in y + loop odd = i32.i64 k | 1 while odd != 0 do odd + 2) xs

entry huge (xs: []i32) (k: i64) =
  map (\x -> let y = assert (i64.i32 x > k) x in y + last (scan (+) 0 (replicate k 1))) xs

-- It would take hours if the sum stayed in the loop.
-- ==
-- entry: past_a_check
-- input { 3000000i64 } output { 4499998500000i64 }
entry past_a_check (n: i64) =
  let xs = opaque (iota n)
  in i64.maximum (map (\i -> let x = xs[xs[i]] in x - i + i64.sum xs) xs)

-- ==
-- entry: from_a_predicate
-- input { 3000000i64 } output { 1500000i64 }
entry from_a_predicate (n: i64) = let xs = opaque (iota n) in length (filter (\x -> x * n > i64.sum xs) xs)
