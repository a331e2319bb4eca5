-- Shortest paths between all pairs by Floyd and Warshall, and from them the closeness of each vertex.
-- ==
-- random input { [440][440]u16 } auto output

def unreachable : i32 = 1000000000

def shortest [n] (lengths: [n][n]i32) : [n][n]i32 =
  loop d = lengths for k < n do
    map (\row -> map2 (\direct onward -> i32.min direct (row[k] + onward)) row d[k]) d

def closeness [n] (distances: [n]i32) : f64 =
  let reached = filter (< unreachable) distances
  in f64.i64 (length reached - 1) / f64.max 1 (f64.i32 (i32.sum reached)) * 1000

entry main [n] (noise: [n][n]u16) : ([n][n]i32, [n]f64) =
  let edge i j = if i == j then 0 else if noise[i, j] < 2000 then 1 + i32.u16 noise[i, j] else unreachable
  let distances = shortest (tabulate_2d n n edge)
  in (distances, map closeness distances)
