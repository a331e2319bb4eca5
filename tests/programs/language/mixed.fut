-- The users of `widen` need it to be read as in Futhark 0.25, which leaves the recursion of `size` as it is.
-- ==
-- input { 3 } output { 8 2i64 }
def size (_: i32) : i32 = 1
module tree = { def size (n: i32) : i32 = if n == 0 then 1 else 2 * size (n - 1) }

def widen (x: i32) = i64.i32 x
module older = { def widen x = if x == 0 then 0 else widen (x - 1) }

entry main (x: i32) : (i32, i64) = (tree.size x, older.widen x)
