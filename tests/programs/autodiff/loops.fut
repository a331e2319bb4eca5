import "compare"

-- ==
-- entry: branches counted never conditional swapping in_place table growing
-- input { [0.5, -1.25, 2.0, 0.75] } output { true }
-- input { [-0.4, 1.1, 0.3, 1.75] } output { true }

entry branches =
  agrees (\(xs: [4]f64) ->
            let (ys, k) = if xs[0] > 0 then (map f64.exp xs[1:], 2) else (xs ++ xs, f64.sin xs[1])
            in [if xs[1] > 0 then f64.product ys else if xs[2] > 0 then k * ys[0] else 1, k])

entry counted =
  agrees (\(xs: [4]f64) ->
            [ loop y = 1 for x in xs do f64.sin (y * x) + xs[0]
            , loop y = xs[1] for i < 3u8 do y * y * f64.u8 (i + 1) / 4 ])

entry never =
  agrees (\(xs: [4]f64) -> [loop y = xs[0] for _i < -2 do y * y, loop y = xs[1] while y > 100 do y * xs[2]])

entry conditional =
  agrees (\(xs: [4]f64) ->
            let (ys, _) = loop (ys, k) = (xs, 1) while k < 40 do (map (\y -> f64.cos (y * xs[3])) ys, k * 1.5 + ys[0])
            in ys)

-- `c` only comes to vary in the third step.
entry swapping =
  agrees (\(xs: [4]f64) -> let (a, b, c) = loop (a, b, c) = (xs[0], 2, 3) for i < 4 do (c * xs[i], a, b) in [a, b, c])

entry in_place =
  agrees (\(xs: [4]f64) ->
            loop ys = copy xs for i in 1..<4 do
              if ys[i] > 0 then ys with [i] = ys[i] * ys[i - 1] else ys with [0] = f64.product ys)

entry table =
  agrees (\(xs: [4]f64) ->
            flatten (loop t = replicate 3 xs for i in 1..<3 do
                       let t[i] = map f64.sin t[i - 1]
                       in loop t for j in 1..<4 do t with [i, j] = t[i, j] * t[i - 1, j] + t[i, j - 1]))

entry growing =
  agrees (\(xs: [4]f64) ->
            let grown = loop ys = xs[:1] for x in xs do map (* x) ys ++ [f64.sum ys] ++ ys
            let halved = loop ys = grown while length ys > 2 do map f64.sin ys[::2]
            in [f64.sum grown, f64.product halved])

def step [n] (ys: *[n]f64) (i: i64) : *[n]f64 = if i > 0 then ys with [i] = ys[i - 1] * ys[i] else ys

-- Saving the array at each step would take 320 GB for the first and the last, and 1 TB for the table.
-- ==
-- entry: large
-- input { 200000i64 600i64 } output { 200000.0 1199.0 199999.0 }
entry large (n: i64) (m: i64) =
  let chain (xs: [n]f64) = last (loop ys = copy xs for i < n do step ys i)
  let fill (a: [m][m]f64) =
    let t =
      loop t = copy a for i < m do
        loop t for j < m do
          if j > 0 then t with [i, j] = t[i, j] * t[i, j - 1]
          else if i > 0 then t with [i, 0] = t[i, 0] * t[i - 1, 0] else t
    in t[m - 1, m - 1]
  let slope (x: f64) = f64.sum (vjp chain (replicate n 1 with [0] = x) 1)
  in (slope 1, f64.sum (flatten (vjp fill (replicate m (replicate m 1)) 1)), vjp slope 1 1)

-- Only the derivative is used, and it needs no value from the forward code, whose checks must still run.
-- ==
-- entry: checked_loop checked_branch
-- input { 1i64 } output { [0.0, 1.0] }
-- input { 1000000i64 } error: bounds
entry checked_loop (i: i64) = vjp (\(xs: [2]f64) -> loop sum = 0 for j < 1 do sum + xs[i + j]) [1, 2] 1
entry checked_branch (i: i64) = vjp (\(xs: [2]f64) -> if i > 0 then xs[i] else 0) [1, 2] 1

def layer [n] (w: [n][n]f64) (x: [n]f64) = map (\row -> f64.tanh (f64.sum (map2 (*) row x))) w

-- A loop over layers or time steps is moved outside the map over examples, a batch at a time.
-- ==
-- entry: batched
-- input { 0i64 [0.5, -1.25, 2.0, 0.75] } output { true }
-- input { 3i64 [0.5, -1.25, 2.0, 0.75] } output { true }
-- input { 131i64 [0.5, -1.25, 2.0, 0.75] } output { true }
entry batched (n: i64) =
  first_order (\(xs: [4]f64) ->
    let w = unflatten (xs :> [2 * 2]f64)
    let run i (example: [2]f64) =
      let first = map (* xs[0]) example
      let (last, sum) = loop (s, sum) = (first, 0) for t < 3 do (layer w (map (+ example[t % 2]) s), sum + s[0])
      in [last[1] * first[0], sum * f64.i64 i]
    in flatten (map2 run (iota n) (tabulate_2d n 2 (\i j -> xs[(i + j) % 4] / 3))))

-- ==
-- entry: carried_slices
-- input { [0.5, -1.25, 2.0, 0.75, 1.5] } output { true }
entry carried_slices =
  agrees (\(xs: [5]f64) ->
    let (rest, sum) = loop (rest, sum) = (xs, 0) while length rest > 2 do (rest[length rest - 2::-1], sum * rest[0] + rest[1])
    in [sum, f64.product rest])
