-- Nests of every shape that a GPU treats differently, at sizes on both sides of its groups, chunks and tiles. Each result is a
-- hash that depends on the order of the elements.

def mix (i: i64) : u32 = let x = u32.i64 i * 2654435761 in x ^ (x >> 15)
def vector (n: i64) = opaque (tabulate n mix)
def matrix (n: i64) (m: i64) = opaque (tabulate_2d n m (\i j -> mix (i * m + j)))
def hash (xs: []u32) = loop total = 0u32 for x in xs do total * 31 + x
def hash2 xss = hash (flatten xss)

-- Composing linear functions is not commutative.
def compose (a: u32, b: u32) (c: u32, d: u32) = (a * c, b * c + d)
def linear (x: u32) = (x | 1, x >> 3)

-- ==
-- entry: folds
-- input { 0i64 } output { 0u32 }
-- input { 1i64 } output { 0u32 }
-- input { 257i64 } output { 3907765299u32 }
-- input { 70001i64 } output { 2566179381u32 }
entry folds (n: i64) =
  let xs = vector n
  let scanned = scan compose (1, 0) (map linear xs)
  in hash [u32.sum xs, u32.maximum xs, (reduce compose (1, 0) (map linear xs)).1, hash (map (.1) scanned)]

-- ==
-- entry: filtered
-- input { 0i64 } output { 0u32 }
-- input { 1i64 } output { 0u32 }
-- input { 257i64 } output { 1701960244u32 }
-- input { 70001i64 } output { 530351940u32 }
entry filtered (n: i64) = hash (scan (+) 0 (filter (\x -> x % 3 == 0) (vector n)))

-- ==
-- entry: bins
-- input { 0i64 } output { 0u32 }
-- input { 1i64 } output { 3153945441u32 }
-- input { 257i64 } output { 333389853u32 }
-- input { 70001i64 } output { 4086649990u32 }
entry bins (n: i64) =
  let xs = vector n
  let places = map (\x -> i64.u32 (x % 13) - 1) xs
  let later (a: u32, i: i64) (b, j) = if a > b || (a == b && i < j) then (a, i) else (b, j)
  in hash2 [ hist (+) 0 11 places xs
           , map u32.u8 (hist (+) 0 11 places (map u8.u32 xs))
           , map u32.u16 (hist u16.max 0 11 places (map u16.u32 xs))
           , map u32.bool (hist (!=) false 11 places (map (> 1 << 31) xs))
           , map u32.f64 (hist (+) 0 11 places (map (\x -> f64.u32 (x % 99)) xs))
           , map u32.f32 (hist (+) 0 11 places (map (\x -> f32.u32 (x % 9)) xs))
           , hist (\a b -> a + b + a * b) 0 11 places xs
           , map ((.1) >-> u32.i64) (hist later (0, n) 11 places (zip xs (indices xs)))
           ]

-- ==
-- entry: segmented_folds
-- input { 0i64 5i64 } output { 0u32 }
-- input { 5i64 0i64 } output { 0u32 }
-- input { 3i64 20011i64 } output { 2073092095u32 }
-- input { 700i64 33i64 } output { 3345222166u32 }
entry segmented_folds (n: i64) (m: i64) =
  let xss = matrix n m
  let ordered = map (\xs -> (reduce compose (1, 0) (map linear xs)).1) xss
  in hash [hash (map u32.sum xss), hash ordered, hash2 (map (scan (+) 0) xss), u32.maximum (map u32.sum (transpose xss))]

-- ==
-- entry: segmented_writes
-- input { 0i64 5i64 } output { 0u32 }
-- input { 5i64 0i64 } output { 0u32 }
-- input { 3i64 20011i64 } output { 2639863941u32 }
-- input { 700i64 33i64 } output { 4043063257u32 }
entry segmented_writes (n: i64) (m: i64) =
  let counted = map (\xs -> hist (+) 0 7 (map (\x -> i64.u32 (x % 8)) xs) xs) (matrix n m)
  let turned = map (\xs -> scatter (copy xs) (tabulate m (\j -> m - 2 * j)) xs) (matrix n m)
  in hash [hash2 counted, hash2 turned]

-- ==
-- entry: imperfect
-- input { 0i64 5i64 } output { 0u32 }
-- input { 5i64 0i64 } output { 0u32 }
-- input { 3i64 20011i64 } output { 1963912294u32 }
-- input { 700i64 33i64 } output { 1073091442u32 }
entry imperfect (n: i64) (m: i64) =
  let row xs =
    let top = u32.maximum xs
    let sums = scan (+) 0 (map (^ top) xs)
    let total = u32.sum sums
    in (map2 (\a b -> a * total + b) sums (reverse sums), top + total)
  let (rows, totals) = unzip (map row (matrix n m))
  in hash [hash2 rows, hash totals]

-- ==
-- entry: looping_rows
-- input { 0i64 5i64 } output { 0u32 }
-- input { 5i64 0i64 } output { 0u32 }
-- input { 3i64 20011i64 } output { 161269389u32 }
-- input { 700i64 33i64 } output { 1078450362u32 }
entry looping_rows (n: i64) (m: i64) =
  let row xs = (loop (xs, left) = (xs, 3) while left > 0 do (map (* 3) (scan (^) 0 xs), left - 1)).0
  in hash2 (map row (matrix n m))

-- ==
-- entry: irregular
-- input { 0i64 } output { 0u32 }
-- input { 300i64 } output { 1786336064u32 }
entry irregular (n: i64) =
  let part i = let ys = scan (+) 0 (tabulate (i * i % 1000) mix) in hash (filter (> 1 << 30) (ys ++ reverse ys))
  in hash (hist (+) 0 5 (tabulate n (% 5)) (tabulate n part))

-- ==
-- entry: products
-- input { 3i64 5i64 2i64 } output { 171991166u32 }
-- input { 70i64 0i64 33i64 } output { 1872313440u32 }
-- input { 190i64 37i64 175i64 } output { 240499830u32 }
entry products (n: i64) (m: i64) (p: i64) =
  let times a b = map (\row -> map (\column -> u32.sum (map2 (*) row column) + 1) b) a
  let batches = map (times (matrix n m)) (opaque [matrix p m, reverse (matrix p m)])
  in hash [hash2 (times (matrix n m) (transpose (matrix m p))), hash2 (flatten batches)]

-- ==
-- entry: sequential
-- input { 0i64 } output { 0u32 }
-- input { 1i64 } output { 2u32 }
-- input { 257i64 } output { 974246576u32 }
-- input { 70001i64 } output { 2627273153u32 }
entry sequential (n: i64) =
  let step (xs: *[]u32) = loop xs for i in 1..<i64.max 1 n do xs with [i] = xs[i - 1] * 3 + xs[i]
  in hash (loop xs = vector n for _i < 2 do step (map (+ 1) xs))
