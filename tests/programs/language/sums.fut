type shape = #dot | #circle f32 | #box {w: f32, h: f32}
type option 'a = #none | #some a

def area (s: shape) : f32 =
  match s
  case #dot -> 0
  case #circle 0 -> -1
  case #circle r -> 3 * r * r
  case #box {w, h} -> w * h

-- ==
-- entry: areas
-- input { 2f32 } output { [0f32, 12f32, 6f32] }
-- input { 0f32 } output { [0f32, -1f32, 0f32] }
entry areas (x: f32) = map area [#dot, #circle x, #box {w = x, h = 3}]

-- ==
-- entry: nested
-- input { 1 true } output { 10 }
-- input { 2 true } output { 2 }
-- input { 2 false } output { -2 }
entry nested (x: i32) (flag: bool) =
  match (#some (#some x) : option (option i32), flag)
  case (#some (#some 1), _) -> 10
  case (#some (#some y), true) -> y
  case (#some (#some y), false) -> -y
  case _ -> 0

-- Equality looks only at the payload in use, and arrays of different sizes differ.
-- ==
-- entry: equality
-- input { [1, 2] } output { [true, false, true, true, false] }
entry equality [n] (xs: [n]i32) =
  let none: option ([n]i32) = #none
  in [none == #none, none == #some xs, #some xs != none, (1i32, xs) == (1, copy xs), [xs, xs] == [xs, reverse xs]]

def size_of [n] (_: option ([n]i32)) = n

-- An unused variant has the sizes of its type.
-- ==
-- entry: unused_size
-- input { 7i64 } output { 7i64 }
entry unused_size (n: i64) = size_of (#none : option ([n]i32))

def rest [n] (xs: [n]i32) : option ([n - 1]i32) = if n == 0 then #none else #some (tail xs)

-- An unused variant's size may be negative.
-- ==
-- entry: safe_tail
-- input { [1, 2, 3] } output { 5 }
-- input { empty([0]i32) } output { -1 }
entry safe_tail [n] (xs: [n]i32) =
  match rest xs :> option ([n - 1]i32)
  case #some others -> i32.sum others
  case #none -> -1
