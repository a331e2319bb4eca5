-- Programs as they were written for Futhark 0.25.

-- ==
-- entry: operator
-- input { 1u64 2u64 } output { 3u64 }
type wrapped = {v: u64}
module wrapped = { def (+) (a: wrapped) (b: wrapped) : wrapped = {v = a.v + b.v} }
entry operator (a: u64) (b: u64) = ({v = a} wrapped.+ {v = b}).v

-- Each of these has the right type as recursion, which would never end.
-- ==
-- entry: wrappers
-- input { -4f64 } output { [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0] }
-- input { 9f64 } output { [3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0] }
def root (x: f64) = f64.sqrt x
module direct = { def root (x: f64) : f64 = root (f64.max 0 x) }
module piped = { def root (x: f64) : f64 = x |> f64.max 0 |> root }
module composed = { def root (x: f64) : f64 = (f64.max 0 >-> root) x }
module branched = { def root (x: f64) : f64 = if x < 0 then root 0 else root (x * 1) }
module guarded = { def root (x: f64) : f64 = if x < 0 then 0 else root x }
module helped = { def root (x: f64) : f64 = let go y = root y in go (f64.max 0 x) }
module named = { def root (x: f64) : f64 = let go = root in go <| f64.max 0 x }
module matched = { def root (x: f64) : f64 = match x < 0 case true -> root 0 case false -> 1 * root (x + 0) }

entry wrappers (x: f64) =
  [direct.root x, piped.root x, composed.root x, branched.root x, guarded.root x, helped.root x, named.root x, matched.root x]

-- So would recursion in a loop or a bulk operation that surely has an iteration.
-- ==
-- entry: repeated
-- input { 3f64 } output { [14.0, 24.0, 12.0, 2.0, 6.0, 12.0] }
def twice (x: f64) = 2 * x
module mapped = { def twice (x: f64) : f64 = f64.sum (map twice [x, x + 1]) }
module iterated = { def twice (x: f64) : f64 = iterate 3 twice x }
module looped = { def twice (x: f64) : f64 = loop x for _i < 2 do twice x }
module derived = { def twice (x: f64) : f64 = vjp twice x 1 }
module paired = { def twice (x: f64) : f64 = let (f, _) = (twice, 1) in f x }
module tabled = { def twice (x: f64) : f64 = f64.sum (tabulate 2 (\_ -> twice x)) }
entry repeated x = [mapped.twice x, iterated.twice x, looped.twice x, derived.twice x, paired.twice x, tabled.twice x]

-- Recursion that can end stays recursion.
-- ==
-- entry: recursion
-- input { 3 } output { 6 8 }
def total (n: i32) = 100 * n
module counted = { def total (n: i32) : i32 = if n == 0 then 0 else n + total (n - 1) }
module tree = { def total (n: i32) : i32 = 1 + i32.sum (map total (0..<n)) }
entry recursion (n: i32) = (counted.total n, tree.total n)

-- The earlier binding may be the prelude's, or a module.
-- ==
-- entry: earlier_kinds
-- input { [1, 2] } output { [2, 3] 7 }
module seven = { def value = 7i32 }

module boxed = {
  def map [n] (f: i32 -> i32) (box: {xs: [n]i32}) = {xs = map f box.xs}
  def seven () = seven.value
}

entry earlier_kinds (xs: []i32) = ((boxed.map (+ 1) {xs}).xs, boxed.seven ())

-- ==
-- entry: general_local
-- input { 1 true } output { true 1 1 true }
entry general_local (x: i32) (y: bool) =
  let swap (a, b) = (b, a)
  let (p, q) = swap (x, y)
  let (r, s) = swap (p, q)
  in (p, q, r, s)

-- ==
-- entry: steady_loop
-- input { [[1]] } output { [[4]] }
entry steady_loop [n] (rows: [n][n]i32) : [n][n]i32 =
  map (\row -> loop a = row for _i < 2 do map (* 2) a :> [n]i32) rows

-- ==
-- entry: local_update
-- input { [5i64, 6i64] } output { [5i64, 6i64] }
entry local_update [n] (from: [n]i64) : [n]i64 =
  let set (i: i64) (xs: *[n]i64) : [n]i64 = xs with [i] = from[i]
  in loop xs = replicate n 0 for i < n do set i xs

-- ==
-- entry: idle_star
-- input { [1, 5, 2] } output { [5] [1, 5, 2] }
entry idle_star (xs: []i32) = (loop (ys: *[]i32) = xs for i < 3 do filter (> i) ys, xs)

-- ==
-- entry: hidden_sizes
-- input { 3i64 } output { 3i64 }
module type key = { type~ context val make : i64 -> context val size : context -> i64 }
module type table = { type context }
module table (K: key) : table with context = K.context = { type~ context = K.context }

module user (K: key) = {
  module inner = table K
  type context = inner.context
  def size (n: i64) = let made: context = K.make n in K.size (copy made)
}

module sized = user { type~ context = []i64 def make n : context = iota n def size (xs: context) = length xs }
entry hidden_sizes = sized.size

-- ==
-- entry: some_stars
-- input { [1, 2] } output { [0, 2] [1, 2] }
module starred : { val clear [n] : *[n]i32 -> *([n]i32, [n]i32) } = {
  def clear [n] (xs: *[n]i32) : (*[n]i32, [n]i32) = let ys = copy xs in (xs with [0] = 0, ys)
}

entry some_stars (xs: *[]i32) = starred.clear xs

-- ==
-- entry: repeated_arguments
-- input { 4.0 } output { 2.0 2.0 2.0 7.0 }
def step (x: f64) = x + 1
module forward = { def root (x: f64) : f64 = if x < 0 then 0 else x |> root }
module applied = { def root (x: f64) : f64 = if x < 0 then 0 else root <| x }
module renamed = { def root (x: f64) : f64 = let y = x in if x < 0 then 0 else root y }
module ranged = { def step (x: f64) : f64 = loop x for _ in 0..<3i32 do step x }
entry repeated_arguments x = (forward.root x, applied.root x, renamed.root x, ranged.step x)
