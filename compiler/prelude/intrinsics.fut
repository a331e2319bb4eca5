-- The operations that the compiler itself supplies, as the specs of the module `intrinsics`. The operators are also in
-- scope everywhere. A type parameter named `number`, `integer`, `ordered` or `comparable` takes only such types.

val (+) 'number : number -> number -> number
val (-) 'number : number -> number -> number
val (*) 'number : number -> number -> number
val (/) 'number : number -> number -> number
val (%) 'number : number -> number -> number
val (**) 'number : number -> number -> number
val (//) 'integer : integer -> integer -> integer
val (%%) 'integer : integer -> integer -> integer
val (&) 'integer : integer -> integer -> integer
val (|) 'integer : integer -> integer -> integer
val (^) 'integer : integer -> integer -> integer
val (<<) 'integer : integer -> integer -> integer
val (>>) 'integer : integer -> integer -> integer
val (<) 'ordered : ordered -> ordered -> bool
val (<=) 'ordered : ordered -> ordered -> bool
val (>) 'ordered : ordered -> ordered -> bool
val (>=) 'ordered : ordered -> ordered -> bool
val (==) 'comparable : comparable -> comparable -> bool
val (!=) 'comparable : comparable -> comparable -> bool
val (&&) : bool -> bool -> bool
val (||) : bool -> bool -> bool

-- These take any type, so that a parametric module can use them, and refuse a wrong one when the call is compiled.
val add 't : t -> t -> t
val subtract 't : t -> t -> t
val multiply 't : t -> t -> t
val divide 't : t -> t -> t
val modulo 't : t -> t -> t
val quotient 't : t -> t -> t
val remainder 't : t -> t -> t
val power 't : t -> t -> t
val min 't : t -> t -> t
val max 't : t -> t -> t
val negate 't : t -> t
val abs 't : t -> t
val sign 't : t -> t
val and 't : t -> t -> t
val or 't : t -> t -> t
val xor 't : t -> t -> t
val not 't : t -> t
val shift_left 't : t -> t -> t
val shift_right 't : t -> t -> t
val shift_right_logical 't : t -> t -> t
val multiply_high 't : t -> t -> t
val count_ones 't : t -> i32
val leading_zeros 't : t -> i32
val trailing_zeros 't : t -> i32
val equal 't : t -> t -> bool
val less 't : t -> t -> bool
val less_equal 't : t -> t -> bool
val convert 'from 'to : from -> to
val reinterpret 'from 'to : from -> to
val is_nan 't : t -> bool
val is_infinite 't : t -> bool
val sqrt 't : t -> t
val cbrt 't : t -> t
val exp 't : t -> t
val log 't : t -> t
val log2 't : t -> t
val log10 't : t -> t
val log1p 't : t -> t
val sin 't : t -> t
val cos 't : t -> t
val tan 't : t -> t
val asin 't : t -> t
val acos 't : t -> t
val atan 't : t -> t
val sinh 't : t -> t
val cosh 't : t -> t
val tanh 't : t -> t
val asinh 't : t -> t
val acosh 't : t -> t
val atanh 't : t -> t
val gamma 't : t -> t
val log_gamma 't : t -> t
val erf 't : t -> t
val erfc 't : t -> t
val ceil 't : t -> t
val floor 't : t -> t
val round 't : t -> t
val atan2 't : t -> t -> t
val hypot 't : t -> t -> t
val next_after 't : t -> t -> t
val copy_sign 't : t -> t -> t
val ldexp 't : t -> i32 -> t
val fma 't : t -> t -> t -> t

-- A value of zeros.
val blank 't : () -> *t
val copy 't : t -> *t
val iota : (n: i64) -> *[n]i64
val replicate 't : (n: i64) -> t -> *[n]t
val concat [n] [m] 't : [n]t -> [m]t -> *[n + m]t
val transpose [n] [m] 't : [n][m]t -> [m][n]t
val flatten [n] [m] 't : [n][m]t -> [n * m]t
val unflatten [k] 't : (n: i64) -> (m: i64) -> [k]t -> [n][m]t
val zip [n] 'a 'b : [n]a -> [n]b -> *[n](a, b)
val zip3 [n] 'a 'b 'c : [n]a -> [n]b -> [n]c -> *[n](a, b, c)
val zip4 [n] 'a 'b 'c 'd : [n]a -> [n]b -> [n]c -> [n]d -> *[n](a, b, c, d)
val zip5 [n] 'a 'b 'c 'd 'e : [n]a -> [n]b -> [n]c -> [n]d -> [n]e -> *[n](a, b, c, d, e)
val unzip [n] 'a 'b : [n](a, b) -> ([n]a, [n]b)
val unzip3 [n] 'a 'b 'c : [n](a, b, c) -> ([n]a, [n]b, [n]c)
val unzip4 [n] 'a 'b 'c 'd : [n](a, b, c, d) -> ([n]a, [n]b, [n]c, [n]d)
val unzip5 [n] 'a 'b 'c 'd 'e : [n](a, b, c, d, e) -> ([n]a, [n]b, [n]c, [n]d, [n]e)

val map [n] 'a 'b : (a -> b) -> [n]a -> *[n]b
val reduce [n] 't : (t -> t -> t) -> t -> [n]t -> t
val reduce_comm [n] 't : (t -> t -> t) -> t -> [n]t -> t
val scan [n] 't : (t -> t -> t) -> t -> [n]t -> *[n]t
val filter [n] 't : (t -> bool) -> [n]t -> ?[k].*[k]t
-- `index` is an i64 or a tuple of them, and `whole` is an array of `t` with that many dimensions.
val scatter [n] 'whole 'index 't : *whole -> [n]index -> [n]t -> *whole
val histogram [n] 'whole 'index 't : *whole -> (t -> t -> t) -> t -> [n]index -> [n]t -> *whole

val jvp 'a 'b : (a -> b) -> a -> a -> (b, b)
val vjp 'a 'b : (a -> b) -> a -> b -> (b, a)
val with_vjp 'a 'b : (a -> b) -> (b -> b -> a) -> a -> b

-- The rest are not in the prelude, but packages written for upstream's compiler call them by these names.
val flat_index_2d [n] 't : [n]t -> i64 -> (n1: i64) -> i64 -> (n2: i64) -> i64 -> [n1][n2]t
val flat_index_3d [n] 't : [n]t -> i64 -> (n1: i64) -> i64 -> (n2: i64) -> i64 -> (n3: i64) -> i64 -> [n1][n2][n3]t
val flat_index_4d [n] 't : [n]t -> i64 -> (n1: i64) -> i64 -> (n2: i64) -> i64 -> (n3: i64) -> i64 -> (n4: i64) -> i64 -> [n1][n2][n3][n4]t
val flat_update_2d [n] [a] [b] 't : *[n]t -> i64 -> i64 -> i64 -> [a][b]t -> *[n]t
val flat_update_3d [n] [a] [b] [c] 't : *[n]t -> i64 -> i64 -> i64 -> i64 -> [a][b][c]t -> *[n]t
val flat_update_4d [n] [a] [b] [c] [d] 't : *[n]t -> i64 -> i64 -> i64 -> i64 -> i64 -> [a][b][c][d]t -> *[n]t

type~ acc 't
val scatter_stream [k] [n] 'a 'b : *[k]a -> (*acc ([k]a) -> b -> acc ([k]a)) -> [n]b -> *[k]a
val hist_stream [k] [n] 'a 'b : *[k]a -> (a -> a -> a) -> a -> (*acc ([k]a) -> b -> acc ([k]a)) -> [n]b -> *[k]a
val acc_write [k] 'a : *acc ([k]a) -> i64 -> a -> *acc ([k]a)
