-- Breadth-first search of a graph with uneven degrees, expanding the frontier by a segmented scan.
-- ==
-- random input { [200000]u8 [1600000]u32 } auto output

type graph [n] [m] = {first: [n]i32, degree: [n]i32, targets: [m]i32}

def exclusive_sum [n] (xs: [n]i32) : [n]i32 = map2 (-) (scan (+) 0 xs) xs

-- For each of the `sum counts` outputs, the input that it belongs to and its rank there.
def expand [n] (counts: [n]i32) : [](i32, i32) =
  let starts = exclusive_sum counts
  let total = i64.i32 (i32.sum counts)
  let marks = hist i32.max 0 total (map i64.i32 starts) (map i32.i64 (iota n))
  let owners = scan i32.max 0 marks
  in map2 (\i owner -> (owner, i32.i64 i - starts[owner])) (iota total) owners

def search [n] [m] (g: graph [n] [m]) (source: i32) : [n]i32 =
  let (levels, _, _) =
    loop (levels, frontier, depth) = (replicate n (-1) with [source] = 0, [source], 1)
    while length frontier > 0 do
      let degrees = map (\v -> g.degree[v]) frontier
      let edges = expand degrees
      let neighbours = map (\(owner, rank) -> g.targets[g.first[frontier[owner]] + rank]) edges
      let reached = filter (\v -> levels[v] < 0) neighbours
      let levels = scatter levels (map i64.i32 reached) (map (const depth) reached)
      in (levels, filter (\v -> levels[v] == depth) (map i32.i64 (iota n)), depth + 1)
  in levels

entry main [n] [m] (degrees: [n]u8) (targets: [m]u32) : [n]i32 =
  let degree = map (\d -> 1 + i32.u8 d % 8) degrees
  in search {first = exclusive_sum degree, degree, targets = map (\t -> i32.u32 (t % u32.i64 n)) targets} 0
