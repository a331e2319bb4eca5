-- ==
-- entry: parts
-- input { [[1, 2, 3], [4, 5, 6]] } output { [[8, 0, 7], [9, 0, 9]] }
entry parts (xs: *[2][3]i32) =
  let xs[1] = [9, 9, 9]
  let xs[0, ::-2] = [7, 8]
  in xs with [:, 1] = [0, 0]

-- ==
-- entry: chained
-- input { 1i64 } output { [1, 5] [[0, 0], [0, 7]] }
-- input { 2i64 } error: out of bounds
entry chained (i: i64) =
  let rows: []{id: i32, cells: [2]i32} = replicate 2 {id = 1, cells = [0, 0]}
  let rows[i].id = 5
  let rows = rows with [i].cells[i] = 7
  in (map (.id) rows, map (.cells) rows)

-- An update of a view changes one element, and no constant.
def table = [1, 2, 3] : [3]i32

-- ==
-- entry: views
-- input { 3i64 } output { [[0, 0, 0], [0, 9, 0], [0, 0, 0]] [9i64, 1i64, 2i64] [3, 2, 9] [1, 2, 3] }
entry views (n: i64) =
  (replicate n (replicate n 0i32) with [1, 1] = 9, iota n with [0] = 9, reverse (copy table) with [2] = 9, copy table)

#[noinline]
def bump (counts: *[]i64) (at: i64) : *[]i64 = if at % 3 == 0 then counts else counts with [at] = counts[at] + at

-- If an update copied the array, this would take a trillion steps.
-- ==
-- entry: in_place
-- input { 1000000i64 } output { 333332666667i64 }
entry in_place (n: i64) = i64.sum (loop counts = replicate n 0 for i < n do bump counts i)

-- ==
-- entry: swaps
-- input { 1000000i64 } output { 999999i64 0i64 }
entry swaps (n: i64) =
  let xs = loop xs = iota n for i < n / 2 do xs with [i] = xs[n - 1 - i] with [n - 1 - i] = xs[i]
  in (head xs, last xs)
