def squares = map (\i -> i * i) (iota 10)

def depth (xs: []i64) (n: i64) : i64 = if n == 0 then xs[0] else 1 + depth xs (n - 1)

-- Holds arrays in a loop, a map and a branch at the moment that `squares[at]` fails.
entry busy (n: i64) (at: i64) : ([]i64, [][]i64) =
  let evens = filter (\i -> i % 2 == 0) (iota n)
  let sums =
    loop sums = scan (+) 0 evens
    for round < 3 do
      let rows = map (\x -> if round == 2 then map (+ squares[at]) [x, round] else [x, x]) sums
      in flatten (transpose rows)
  in (sums[::-1], transpose (map (\x -> [x, x + 1]) evens))

entry plane (n: i64) (m: i64) : [][]i64 = replicate n (replicate m 0)
entry deep (n: i64) : i64 = depth (map (+ n) squares) n
entry add [n] (xs: *[n]i64) (ys: [n]i64) : *[n]i64 = xs with [0] = xs[0] + ys[0]
