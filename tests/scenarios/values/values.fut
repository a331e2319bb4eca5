-- | The kinds of value that sim.fut leaves out.

type scalars = (i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64, bool)

type arrays [n] =
  ([n]i8, [n]i16, [n]i32, [n]i64, [n]u8, [n]u16, [n]u32, [n]u64, [n]f16, [n]f32, [n]f64, [n]bool)

type point = {x: f32, y: f32}
type figure = #blank | #circle point f32 | #label u8 bool
type series [n] = {id: u32, samples: [n]f64}
type maybe [n] = #none | #some ([n]i32)
type counted [n] = {marks: [n](), total: i64}

entry same_scalars (s: scalars) : scalars = s

entry reverse_arrays [n] ((a, b, c, d, e, f, g, h, i, j, k, l): arrays [n]) : arrays [n] =
  ( reverse a, reverse b, reverse c, reverse d, reverse e, reverse f
  , reverse g, reverse h, reverse i, reverse j, reverse k, reverse l )

entry turn_cube [a] [b] [c] (xs: [a][b][c]i16) : [b][a][c]i16 = transpose xs
entry count_true (flags: []bool) : i64 = i64.sum (map (\flag -> [0, 1][i64.bool flag]) flags)

entry corners : []point = [{x = 0, y = 0}, {x = 1, y = 2}]
entry mirror [n] (ps: [n]point) : [n]point = map (\p -> {x = p.y, y = p.x}) ps
entry add_xs [n] (xs: *[n]f32) (ps: [n]point) : *[n]f32 = map2 (\x p -> x + p.x) xs ps

def weight (f: figure) : f32 =
  match f
  case #blank -> 0
  case #circle centre radius -> 100 * centre.x + 10 * centre.y + radius
  case #label code loud -> if loud then f32.u8 code else -(f32.u8 code)

entry weights [n] (fs: [n]figure) : [n]f32 = map weight fs
entry reverse_figures [n] (fs: [n]figure) : [n]figure = reverse fs
entry turn_figures [n] [m] (fs: [n][m]figure) : [m][n]figure = transpose fs

entry series_sums [k] [n] (rows: [k]series [n]) : [k]f64 = map (\row -> f64.u32 row.id + f64.sum row.samples) rows

def or_else' [n] (m: maybe [n]) (fallback: [n]i32) : [n]i32 =
  match m
  case #some xs -> xs
  case #none -> fallback

entry or_else [n] (m: maybe [n]) (fallback: [n]i32) : [n]i32 = or_else' m fallback
entry each_or_else [k] [n] (ms: [k]maybe [n]) (fallback: [n]i32) : [k][n]i32 = map (`or_else'` fallback) ms

-- Each kind of handle, consumed.
entry shift [k] [n] (s: *series [n]) (m: *maybe [n]) (rows: *[k]series [n]) (by: [n]i32) : (*[n]f64, i64) =
  let samples = s.samples
  in (samples with [0] = f64.i32 (or_else' m by)[0], assert (by[0] >= 0) (length rows))

entry none (n: i64) : maybe [n] = #none
entry size_of [n] (_: maybe [n]) : i64 = n
entry or_zeros [k] [n] (ms: [k]maybe [n]) : [k][n]i32 = map (\m -> or_else' m (replicate n 0)) ms

entry marks (n: i64) : counted [n] = {marks = replicate n (), total = n}
entry count_marks [n] (c: counted [n]) : i64 = length c.marks + c.total

-- Each kind of type inside each other, and names whose order is easy to get wrong.
type mixed = {0: i8, 10: bool, 2: f16, Z: u16, a': i64, a_b: u8, ab: ()}
type cell [n] = #Wide ([2][n]f32) | #empty | #inner (maybe [n]) figure | #path ([2]point) (i16, bool)
type board [n] [m] = {cells: [m]cell [n], extras: [m]mixed, title: maybe [n]}

def cell_sum [n] (c: cell [n]) : f32 =
  match c
  case #Wide rows -> f32.sum (flatten rows)
  case #empty -> 0
  case #inner m f -> f32.i32 (i32.sum (or_else' m (replicate n 0))) + weight f
  case #path ps (k, flag) -> ps[0].x + ps[1].y + f32.i16 k + [0, 1][i64.bool flag]

entry board_sum [n] [m] (b: board [n] [m]) : f32 =
  f32.sum (map cell_sum b.cells)
  + f32.sum (map (\e -> f32.i64 e.a' + [0, 1][i64.bool e.10]) b.extras)
  + cell_sum (#inner b.title #blank)
