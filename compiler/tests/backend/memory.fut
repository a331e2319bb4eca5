type~ state = {cells: []i64, steps: i64}

def constant = map (* 2) (iota 4)

#[noinline]
def bump (xs: *[]i64) (i: i64) : *[]i64 = if i % 2 == 0 then xs with [i] = xs[i] + 1 else xs with [i] = 3

#[noinline]
def corner (rows: [][]i64) : i64 = rows[0, 0]

entry updates (n: i64) : i64 =
  let xs = loop xs = replicate n 0 for i < n do bump xs i
  let (xs, _) =
    loop (xs, i) = (xs, 0)
    while i < n do
      let xs = scatter xs (iota 1) (replicate 1 1)
      in (reduce_by_index xs (+) 0 (iota 1) (replicate 1 (length xs - n)), i + 1)
  in i64.sum xs

entry echoes (n: i64) : i64 =
  let rows = loop rows = tabulate_2d n 2 (+) for i < n - 1 do rows with [i:i + 2] = replicate 2 rows[i]
  in rows[n - 1, 1]

-- The gradient needs `xs` as it was before the updates.
entry slope (x: f64) : f64 =
  let f x =
    let xs = map (* x) [1, 2]
    let squares = xs[0] * xs[0] + f64.product xs
    let xs[0] = 0
    let xs[1] = squares
    in f64.sum xs
  in vjp f x 1

entry views (n: i64) (rows: [][]i64) : i64 =
  reduce (+) 0 (iota n) + reduce (+) 0 (replicate n 1)
  + loop sum = 0 for i < n do sum + rows[i % 2][::-1][0] + corner (transpose rows[:, 1:])

entry generations (n: i64) (rounds: i64) : i64 =
  i64.sum (loop xs = iota n for _round < rounds do map (+ 1) xs[::-1] :> [n]i64)

entry step (s: *state) : *state = {cells = bump s.cells 0, steps = s.steps + 1}
entry touch (xs: *[]i64) : *[]i64 = bump xs 0
entry same (xs: []i64) : []i64 = xs
entry shared : []i64 = constant
entry twins (n: i64) : (*[]i64, *[]i64) = (iota n, iota n)
entry flipped (rows: [][]i64) : [][]i64 = transpose rows
