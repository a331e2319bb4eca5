-- The wave equation in three dimensions, by leapfrog steps between fixed walls.
-- ==
-- random input { [80][90][100]f64 } auto output

def step [l] [m] [n] (courant: f64) (before: [l][m][n]f64) (now: [l][m][n]f64) : [l][m][n]f64 =
  let inside i size = i > 0 && i < size - 1
  in tabulate_3d l m n \i j k ->
       if inside i l && inside j m && inside k n
       then let around =
              now[i - 1, j, k] + now[i + 1, j, k] + now[i, j - 1, k] + now[i, j + 1, k]
              + now[i, j, k - 1] + now[i, j, k + 1]
            in 2 * now[i, j, k] - before[i, j, k] + courant * (around - 6 * now[i, j, k])
       else 0

entry main [l] [m] [n] (start: [l][m][n]f64) : (f64, [m][n]f64) =
  let (_, field) = loop (before, now) = (start, start) for _t < 10 do (now, step 0.25 before now)
  in (flatten_3d field |> map (\u -> u * u) |> f64.sum, field[l / 2])
