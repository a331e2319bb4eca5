-- A stable merge sort by key, in which each element finds its place by a binary search of the other run.
-- ==
-- random input { [50000]f32 } auto output

-- The first index in `from..<to` whose element fails `before`.
def partition_point 't (before: t -> bool) (xs: []t) (from: i64) (to: i64) : i64 =
  let (low, _) =
    loop (low, high) = (from, to) while low < high do
      let middle = low + (high - low) / 2
      in if before xs[middle] then (middle + 1, high) else (low, middle)
  in low

def merge_runs 't [n] (less: t -> t -> bool) (run: i64) (xs: [n]t) : [n]t =
  let place i x =
    let start = i / (2 * run) * (2 * run)
    let middle = i64.min n (start + run)
    let end = i64.min n (middle + run)
    in if i < middle
       then i + partition_point (`less` x) xs middle end - middle
       else i - middle + partition_point (\y -> !(less x y)) xs start middle
  in scatter (copy xs) (map2 place (indices xs) xs) xs

def sort_by 't [n] (less: t -> t -> bool) (xs: [n]t) : [n]t =
  (loop (xs, run) = (xs, 1) while run < n do (merge_runs less run xs, 2 * run)).0

entry main [n] (scores: [n]f32) : ([n]f32, [n]i32) =
  zip scores (map i32.i64 (iota n)) |> sort_by (\a b -> a.0 < b.0) |> unzip
