-- What a GPU passes between groups, keeps in shared memory, or leaves on the device. Each result is compared with that of
-- a sequential loop.

def mix (i: i64) : u32 = let x = u32.i64 i * 2654435761 in x ^ (x >> 15)
def vector (n: i64) = opaque (tabulate n mix)
def matrix (n: i64) (m: i64) = opaque (tabulate_2d n m (\i j -> mix (i * m + j)))

def running [n] 'a (op: a -> a -> a) (first: a) (xs: [n]a) : [n]a =
  (loop (ys, total) = (replicate n (copy first), first) for i < n do
     let total = op total xs[i] in (ys with [i] = copy total, total)).0

-- The largest is more than a window of chunks.
-- ==
-- entry: scans
-- input { 1i64 } output { [true, true, true, true] }
-- input { 4097i64 } output { [true, true, true, true] }
-- input { 1600000i64 } output { [true, true, true, true] }
entry scans (n: i64) =
  let xs = vector n
  let restart (f: bool, a: u8) (g, b) = (f || g, if g then b else a + b)
  let (flagged, wide) = (map (\x -> (x % 5000 == 0, u8.u32 x)) xs, map (\x -> u64.u32 x << 20) xs)
  let whole = map (\x -> f64.u32 x - 1e9) xs
  in [ scan (+) 0 xs == running (+) 0 xs
     , scan restart (false, 0) flagged == running restart (false, 0) flagged
     , scan (+) 0 wide == running (+) 0 wide
     , scan (+) 0 whole == running (+) 0 whole
     ]

-- ==
-- entry: same_rounding
-- input { 300000i64 } output { true }
entry same_rounding (n: i64) =
  let sums _ = scan (+) 0 (map (\x -> 1 / f32.u32 (x | 1)) (vector n))
  let first = sums ()
  in loop same = true for _i < 5 do same && sums () == first

-- ==
-- entry: wide_elements
-- input { 3000i64 } output { true }
entry wide_elements (n: i64) =
  let add (a, b, c) (d, e, f) = (a + d, b ^ e, u64.max c f)
  let add4 (a, b, c, d) (e, f, g, h) = (add a e, add b f, add c g, add d h)
  let spread x = let y = u64.u32 x in (y, y << 9, y >> 3)
  let (xs, zero) = (map (\x -> (spread x, spread (x * 3), spread (x * 5), spread (x * 7))) (vector n), spread 0)
  in scan add4 (zero, zero, zero, zero) xs == running add4 (zero, zero, zero, zero) xs

-- The bins fit in shared memory many times, once, and not at all.
-- ==
-- entry: bins
-- input { 30000i64 0i64 } output { true }
-- input { 30000i64 3i64 } output { true }
-- input { 30000i64 1000i64 } output { true }
-- input { 30000i64 5000i64 } output { true }
entry bins (n: i64) (k: i64) =
  let both (a: f32, b: i64) (c, d) = (a + c, i64.min b d)
  let update x = (i64.u32 x % (k + 2) - 1, (f32.u32 (x % 9), i64.u32 x))
  let (places, values) = unzip (map update (filter (> 1 << 30) (vector n)))
  let blank = replicate k (1, 1 << 31)
  let expected =
    loop bins = copy blank for x in opaque (vector n) do
      let (at, value) = update x in
      if x > 1 << 30 && 0 <= at && at < k then bins with [at] = both bins[at] value else bins
  in reduce_by_index (copy blank) both (0, i64.highest) places values == expected

-- ==
-- entry: transposed
-- input { 0i64 40i64 } output { true }
-- input { 50i64 3i64 } output { true }
-- input { 3i64 50i64 } output { true }
-- input { 77i64 33i64 } output { true }
entry transposed (n: i64) (m: i64) =
  let xss = matrix n m
  let turned = tabulate (m * n) (\at -> mix (at % n * m + at / n))
  let batches = opaque (map (transpose >-> map (map (+ 1))) (opaque [xss, xss]))
  in flatten (opaque (transpose xss)) == turned && flatten batches[1] == map (+ 1) turned

-- ==
-- entry: resident
-- input { 1i64 1i64 } output { true }
-- input { 300i64 70i64 } output { true }
-- input { 40000i64 20i64 } output { true }
entry resident (n: i64) (m: i64) =
  let step (total: (k: i64) -> [k]u32 -> u32) (xs: [n]u32) =
    let pivot = xs[n / 2]
    let ys = map (\row -> total m (map (* pivot) row)) (matrix n m)
    let key = total n ys * 3 + 1
    let zs = opaque (map (^ key) ys)
    let offset = total n zs
    in map (+ offset) zs
  let in_turn k (xs: [k]u32) = loop total = 0 for x in xs do total + x
  in iterate 3 (step (\k (xs: [k]u32) -> u32.sum xs)) (vector n) == iterate 3 (step in_turn) (vector n)

-- ==
-- entry: interchanged
-- input { 0i64 20i64 2i64 } output { true }
-- input { 5i64 0i64 2i64 } output { true }
-- input { 5i64 20i64 0i64 } output { true }
-- input { 5i64 300i64 3i64 } output { true }
entry interchanged (n: i64) (m: i64) (steps: i64) =
  let evolve sums (xs: [m]u32) =
    let (ys, total) =
      loop (ys, total) = (xs, 1) for i < steps do
        let zs = iterate 2 (\ys -> sums (map2 (^) ys (rotate i xs))) ys
        in (map (+ total) zs, total * 3 + u32.sum zs)
    in map (* total) ys
  let xss = matrix n m
  in opaque (map (evolve (scan (+) 0)) xss) == map (evolve (running (+) 0)) xss

-- ==
-- entry: changing_shape
-- input { 5i64 40i64 30i64 } output { true }
-- input { 5i64 40i64 40i64 } output { true }
entry changing_shape (n: i64) (m: i64) (k: i64) =
  let evolve (xs: []u32) = last (loop xs for _i < n do let ends = head xs + last xs in tabulate k (\i -> mix i * ends))
  let expected xs = iterate (i32.i64 n - 1) (* (mix 0 + mix (k - 1))) (head xs + last xs) * mix (k - 1)
  in opaque (map evolve (matrix n m)) == map expected (matrix n m)

-- A GPU's own atomic addition may take these for zero.
-- ==
-- entry: subnormal_bins
-- input { 1000i64 2i64 } output { 500u32 }
-- input { 20000i64 10000i64 } output { 2u32 }
entry subnormal_bins (n: i64) (k: i64) =
  f32.to_bits (last (hist (+) 0 k (tabulate n (% k)) (opaque (replicate n (f32.from_bits 1)))))

-- The total of the earlier chunks is read from shared memory ahead of a barrier, and that place is then written again.
-- ==
-- entry: scan_then_last
-- input { [1i64, 10i64, 100i64, 1000i64] } output { [1i64, 11i64, 111i64, 1111i64] 1111i64 }
entry scan_then_last (xs: []i64) =
  let sums = scan (+) 0 xs
  in (sums, reduce (\a b -> if b == 0 then a else b) 0 sums)
