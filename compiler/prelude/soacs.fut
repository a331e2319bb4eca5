-- The bulk operations. An operator must be associative, and come with its neutral element.

import "zip"

def map 'a [n] 'x (f: a -> x) (xs: [n]a) : *[n]x = intrinsics.map f xs
def map1 'a [n] 'x (f: a -> x) (xs: [n]a) : *[n]x = intrinsics.map f xs

def map2 'a 'b [n] 'x (f: a -> b -> x) (xs: [n]a) (ys: [n]b) : *[n]x =
  intrinsics.map (\(x, y) -> f x y) (zip xs ys)

def map3 'a 'b 'c [n] 'x (f: a -> b -> c -> x) (xs: [n]a) (ys: [n]b) (zs: [n]c) : *[n]x =
  intrinsics.map (\(x, y, z) -> f x y z) (zip3 xs ys zs)

def map4 'a 'b 'c 'd [n] 'x (f: a -> b -> c -> d -> x) (ws: [n]a) (xs: [n]b) (ys: [n]c) (zs: [n]d) : *[n]x =
  intrinsics.map (\(w, x, y, z) -> f w x y z) (zip4 ws xs ys zs)

def map5 'a 'b 'c 'd 'e [n] 'x (f: a -> b -> c -> d -> e -> x)
         (vs: [n]a) (ws: [n]b) (xs: [n]c) (ys: [n]d) (zs: [n]e) : *[n]x =
  intrinsics.map (\(v, w, x, y, z) -> f v w x y z) (zip5 vs ws xs ys zs)

def reduce [n] 'a (op: a -> a -> a) (neutral: a) (xs: [n]a) : a = intrinsics.reduce op neutral xs

-- | `reduce` for an operator that also commutes.
def reduce_comm [n] 'a (op: a -> a -> a) (neutral: a) (xs: [n]a) : a = intrinsics.reduce_comm op neutral xs

def all [n] 'a (holds: a -> bool) (xs: [n]a) : bool = reduce_comm (&&) true (map holds xs)
def any [n] 'a (holds: a -> bool) (xs: [n]a) : bool = reduce_comm (||) false (map holds xs)

-- | Each element combined with all those before it.
def scan [n] 'a (op: a -> a -> a) (neutral: a) (xs: [n]a) : *[n]a = intrinsics.scan op neutral xs

-- | For each element, the combination of only those before it.
def exscan [n] 'a (op: a -> a -> a) (neutral: a) (xs: [n]a) : *[n]a =
  let inclusive = scan op neutral xs
  in map (\i -> if i == 0 then neutral else #[unsafe] inclusive[i - 1]) (intrinsics.iota n)

-- | Writes each value at its index. An index out of bounds is left out.
def scatter 't [k] [n] (target: *[k]t) (indices: [n]i64) (values: [n]t) : *[k]t =
  intrinsics.scatter target indices values

def scatter_2d 't [k] [n] [l] (target: *[k][n]t) (indices: [l](i64, i64)) (values: [l]t) : *[k][n]t =
  intrinsics.scatter target indices values

def scatter_3d 't [k] [n] [o] [l] (target: *[k][n][o]t) (indices: [l](i64, i64, i64)) (values: [l]t) : *[k][n][o]t =
  intrinsics.scatter target indices values

def spread 't [n] (k: i64) (background: t) (indices: [n]i64) (values: [n]t) : *[k]t =
  scatter (intrinsics.replicate k background) indices values

-- | Combines each value into the element at its index, with an operator that commutes.
def reduce_by_index 'a [k] [n] (target: *[k]a) (op: a -> a -> a) (neutral: a) (indices: [n]i64) (values: [n]a) : *[k]a =
  intrinsics.histogram target op neutral indices values

def reduce_by_index_2d 'a [k] [n] [m] (target: *[k][m]a) (op: a -> a -> a) (neutral: a)
                       (indices: [n](i64, i64)) (values: [n]a) : *[k][m]a =
  intrinsics.histogram target op neutral indices values

def reduce_by_index_3d 'a [k] [n] [m] [l] (target: *[k][m][l]a) (op: a -> a -> a) (neutral: a)
                       (indices: [n](i64, i64, i64)) (values: [n]a) : *[k][m][l]a =
  intrinsics.histogram target op neutral indices values

def hist 'a [n] (op: a -> a -> a) (neutral: a) (k: i64) (indices: [n]i64) (values: [n]a) : *[k]a =
  reduce_by_index (intrinsics.replicate k neutral) op neutral indices values

def filter [n] 'a (keep: a -> bool) (xs: [n]a) : *[]a = intrinsics.filter keep xs

local def in_group [n] 'a (wanted: i8) (groups: [n]i8) (xs: [n]a) : []a =
  (unzip (filter (\(group, _) -> group == wanted) (zip groups xs))).1

-- | The elements that pass the test and those that don't, each in their order.
def partition [n] 'a (test: a -> bool) (xs: [n]a) : ?[k].([k]a, [n - k]a) =
  let groups = map (\x -> if test x then 0i8 else 1) xs
  let [k] (passed: [k]a) = in_group 0 groups xs
  in (passed, in_group 1 groups xs :> [n - k]a)

def partition2 [n] 'a (first: a -> bool) (second: a -> bool) (xs: [n]a) : ?[k][l].([k]a, [l]a, [n - k - l]a) =
  let groups = map (\x -> if first x then 0i8 else if second x then 1 else 2) xs
  let [k] (firsts: [k]a) = in_group 0 groups xs
  let [l] (seconds: [l]a) = in_group 1 groups xs
  in (firsts, seconds, in_group 2 groups xs :> [n - k - l]a)

-- | Joins the segments that `f` gives. The results are each segment's size, whether each element starts a segment,
-- where each segment starts, the elements, and the other result of each call.
def flatmap [n] 'a 'b 'c (f: a -> ?[k].([k]b, c)) (xs: [n]a) : ?[m].([n]i64, [m]bool, [n]i64, [m]b, [n]c) =
  let (filler: b, other: c) = intrinsics.blank ()
  let (sizes, others, m, buffer) =
    loop (sizes, others, used, buffer) =
           (intrinsics.replicate n 0i64, intrinsics.replicate n other, 0i64, intrinsics.replicate 0 filler)
    for i < n do
      let [k] (segment: [k]b, other: c) = f xs[i]
      let [room] (buffer: [room]b) = buffer
      let buffer = if used + k <= room then buffer else intrinsics.concat buffer (intrinsics.replicate (used + k) filler)
      let buffer = scatter buffer (map (+ used) (intrinsics.iota k)) segment
      in (sizes with [i] = k, others with [i] = other, used + k, buffer)
  let starts = exscan (+) 0 sizes
  let firsts = map2 (\start size -> if size == 0 then -1 else start) starts sizes
  in (sizes, spread m false firsts (intrinsics.replicate n true), starts, buffer[:m], others)

def flatmap' [n] 'a 'b (f: a -> ?[k].[k]b) (xs: [n]a) : ?[m].([n]i64, [m]bool, [n]i64, [m]b) =
  let joined = flatmap (\x -> (f x, ())) xs
  in (joined.0, joined.1, joined.2, joined.3)
