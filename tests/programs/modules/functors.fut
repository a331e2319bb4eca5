import "lib/github.com/example/pairs/pairs"

module sums (N: numeric) : monoid with t = N.t = {
  type t = N.t
  def neutral = N.i32 0
  def join = (N.+)
}

module fold (M: monoid) = {def all = reduce M.join M.neutral}
module twice (F: (M: monoid) -> {val all [n] : [n]M.t -> M.t}) (M: monoid) = {
  local module once = F M
  def all xs = M.join (once.all xs) (once.all xs)
}

module mixed = twice fold (both (sums i8) (sums f64))

-- ==
-- entry: applied
-- input { [100i8, 1i8] [0.5, 1.0] } output { -54i8 3.0 }
entry applied [n] (small: [n]i8) (real: [n]f64) = mixed.all (zip small real)

module type vector = {
  type t
  val size : i64
  val make : i64 -> t
  val elements : t -> [size]i64
}

module vector (P: {val size : i64}) : vector = {
  def size = P.size
  type t = [size]i64
  def make (start: i64) = map (+ start) (iota size)
  def elements (xs: t) = xs
}

module short = vector {def size = 2i64}
module long = vector {def size = short.size + 1}

-- Each application has its own constants, and an abstract type keeps the size that it hides.
-- ==
-- entry: hidden_sizes
-- input { 1i64 } output { [[0i64, 1i64]] [[0i64, 1i64, 2i64]] }
-- input { 0i64 } output { empty([0][2]i64) empty([0][3]i64) }
entry hidden_sizes (n: i64) = (map short.elements (tabulate n short.make), map long.elements (tabulate n long.make))

module stack : {
  type~ t 'a
  val empty 'a : () -> t a
  val push 'a : a -> t a -> t a
  val items 'a : t a -> ?[n].[n]a
} = {
  type~ t 'a = ?[n].[n]a
  def empty 'a () : t a = []
  def push 'a (x: a) (xs: t a) : t a = [x] ++ xs
  def items 'a (xs: t a) = xs
}

-- ==
-- entry: lifted
-- input { 2i64 } output { [[1i64, 1i64], [0i64, 0i64]] }
entry lifted (n: i64) = stack.(items (loop s = empty () for i < n do push [i, i] s))
