def twice '^a (f: a -> a) = f >-> f
def adder (step: i32) = let doubled = 2 * step in \x -> x + doubled
def (a: i32, b: i32) <+> (c: i32, d: i32) = (a + c, b + d)
def table = let squares = map (** 2) (iota 10) in {get = \(i: i64) -> squares[i], size = length squares}

-- ==
-- entry: closures
-- input { 1 } output { [5, 9, 3, -2, 2] }
entry closures (x: i32) =
  let pair = (adder x, (`i32.max` 3))
  let apply_to 'a 'b (y: a) (f: a -> b) = f y
  in [twice pair.0 x, twice twice (adder 1) x, apply_to x pair.1, (\f -> f 3) (x -), ((x, 0) <+> (1, 1)).0]

-- ==
-- entry: sections
-- input { [1, 2] } output { [1, 2] [2, 4] [1, 0] }
entry sections (xs: []i32) =
  let rows = map (\x -> {a = {b = x}, c = [x, 2 * x]}) xs
  in (map (.a.b) rows, rows |> map (.c) |> map (.[1]), map (% 2) xs)

-- A constant may hold a function that captures an array.
-- ==
-- entry: constant
-- input { 3i64 } output { 19i64 }
entry constant (i: i64) = table.get i + table.size

-- ==
-- entry: point_free
-- input { [1, 2, 3] } output { 12 }
entry point_free = map (* 2i32) >-> i32.sum

-- ==
-- entry: hole
-- input { 1 } output { 1 }
-- input { 0 } error: hole
entry hole (x: i32) = if x == 0 then ??? x else x

-- ==
-- entry: asserted
-- input { 1 } output { 2 }
-- input { -1 } error: functions.fut:42:.*x > 0
entry asserted (x: i32) = assert (x > 0) (x + 1)

type^ stage = {forward: i32 -> i32, backward: i32 -> i32, size: i32 -> i32}

def shift (by: i32) : stage = {forward = (+ by), backward = (+ (-by)), size = (+ 1)}

def (a: stage) <> (b: stage) : stage =
  {forward = \x -> b.forward (a.forward x), backward = \x -> a.backward (b.backward x), size = \x -> a.size (b.size x)}

-- Every closure of a stage captures all those of the stages before it, which must not multiply.
-- ==
-- entry: stages
-- input { 2 } output { 32 -32 16 }
entry stages (by: i32) =
  let s = shift by
  let all = s <> s <> s <> s <> s <> s <> s <> s <> s <> s <> s <> s <> s <> s <> s <> s
  in (all.forward 0, all.backward 0, all.size 0)
