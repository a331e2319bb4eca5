-- Making arrays, taking them apart, and changing their shape.

import "soacs"
open import "zip"

def length [n] 't (_: [n]t) : i64 = n
def null [n] 't (_: [n]t) : bool = n == 0
def head [n] 't (xs: [n]t) : t = xs[0]
def last [n] 't (xs: [n]t) : t = xs[n - 1]

-- | The same array, after checking that it has this size.
def sized [m] 't (n: i64) (xs: [m]t) : [n]t = xs :> [n]t

def take [n] 't (i: i64) (xs: [n]t) : [i]t = xs[:i]
def drop [n] 't (i: i64) (xs: [n]t) : [n - i]t = xs[i:] :> [n - i]t
def tail [n] 't (xs: [n]t) : [n - 1]t = drop 1 xs
def init [n] 't (xs: [n]t) : [n - 1]t = take (n - 1) xs
def split [n] [m] 't (xs: [n + m]t) : ([n]t, [m]t) = (take n xs, xs[n:] :> [m]t)
def reverse [n] 't (xs: [n]t) : [n]t = xs[::-1] :> [n]t

def concat [n] [m] 't (xs: [n]t) (ys: [m]t) : *[n + m]t = intrinsics.concat xs ys
def (++) [n] [m] 't (xs: [n]t) (ys: [m]t) : *[n + m]t = intrinsics.concat xs ys

def iota (n: i64) : *[n]i64 = intrinsics.iota n
def indices [n] 't (_: [n]t) : *[n]i64 = intrinsics.iota n
def replicate 't (n: i64) (x: t) : *[n]t = intrinsics.replicate n x

-- | `replicate`, with the size that the result's type calls for.
def rep 't [n] (x: t) : *[n]t = intrinsics.replicate n x

def copy 't (x: t) : *t = intrinsics.copy x

-- | A copy in row-major order.
def manifest 't (x: t) : *t = intrinsics.copy x

def tabulate 'a (n: i64) (at: i64 -> a) : *[n]a = map at (iota n)
def tabulate_2d 'a (n: i64) (m: i64) (at: i64 -> i64 -> a) : *[n][m]a = tabulate n (\i -> tabulate m (at i))

def tabulate_3d 'a (n: i64) (m: i64) (o: i64) (at: i64 -> i64 -> i64 -> a) : *[n][m][o]a =
  tabulate n (\i -> tabulate_2d m o (at i))

-- | The array as it is read from index `start` on, wrapping around.
def rotate [n] 't (start: i64) (xs: [n]t) : *[n]t =
  let start = if n == 0 then 0 else start % n
  in tabulate n (\i -> #[unsafe] xs[if i < n - start then i + start else i + start - n])

def transpose [n] [m] 't (rows: [n][m]t) : [m][n]t = intrinsics.transpose rows
def flatten [n] [m] 't (xs: [n][m]t) : [n * m]t = intrinsics.flatten xs
def flatten_3d [n] [m] [l] 't (xs: [n][m][l]t) : [n * m * l]t = intrinsics.flatten (intrinsics.flatten xs)
def flatten_4d [n] [m] [l] [k] 't (xs: [n][m][l][k]t) : [n * m * l * k]t = intrinsics.flatten (flatten_3d xs)
def unflatten 't [n] [m] (xs: [n * m]t) : [n][m]t = intrinsics.unflatten n m xs

def unflatten_3d 't [n] [m] [l] (xs: [n * m * l]t) : [n][m][l]t =
  intrinsics.unflatten n m (intrinsics.unflatten (n * m) l xs)

def unflatten_4d 't [n] [m] [l] [k] (xs: [n * m * l * k]t) : [n][m][l][k]t =
  unflatten_3d (intrinsics.unflatten (n * m * l) k xs)

def and [n] (xs: [n]bool) : bool = reduce_comm (&&) true xs
def or [n] (xs: [n]bool) : bool = reduce_comm (||) false xs

def foldl [n] 'a 'b (step: a -> b -> a) (start: a) (xs: [n]b) : a = loop state = start for x in xs do step state x

def foldr [n] 'a 'b (step: b -> a -> a) (start: a) (xs: [n]b) : a =
  loop state = start for x in reverse xs do step x state
