-- A `match` of over 64 cases is a search. Each function here is compared with a formula for the same results.
-- ==
-- entry: integers tuples constructors floats
-- input { 7 } output { true }

-- ==
-- entry: failure
-- input { 65 1 } output { 0 }
-- input { 66 1 } output { 66 }
-- input { 66 0 } error: division by zero

-- ==
-- entry: slope
-- input { 5.0 } output { 5.0 }
-- input { 0.5 } output { 1.0 }

-- The keys span more than an `i8` can count, and the first of two equal keys counts.
def dense (x: i8) (y: i32) : i32 =
  match x
  case -100 -> y + 0 case -97 -> 1 case -94 -> 2 case -91 -> 3 case -88 -> 4 case -85 -> 5
  case -82 -> 6 case -79 -> 7 case -76 -> y + 8 case -73 -> 9 case -70 -> 10 case -67 -> 11
  case -64 -> 12 case -61 -> 13 case -58 -> 14 case -55 -> 15 case -52 -> y + 16 case -49 -> 17
  case -46 -> 18 case -43 -> 19 case -40 -> 20 case -37 -> 21 case -34 -> 22 case -31 -> 23
  case -28 -> y + 24 case -25 -> 25 case -22 -> 26 case -19 -> 27 case -16 -> 28 case -13 -> 29
  case -10 -> 30 case -7 -> 31 case -4 -> y + 32 case -1 -> 33 case 2 -> 34 case 5 -> 35
  case 8 -> 36 case 11 -> 37 case 14 -> 38 case 17 -> 39 case 20 -> y + 40 case 23 -> 41
  case 26 -> 42 case 29 -> 43 case 32 -> 44 case 35 -> 45 case 38 -> 46 case 41 -> 47
  case 44 -> y + 48 case 47 -> 49 case 50 -> 50 case 53 -> 51 case 56 -> 52 case 59 -> 53
  case 62 -> 54 case 65 -> 55 case 68 -> y + 56 case 71 -> 57 case 74 -> 58 case 77 -> 59
  case 80 -> 60 case 83 -> 61 case 86 -> 62 case 89 -> 63 case 92 -> y + 64 case 95 -> 65
  case -97 -> 0 case _ -> -y

def sparse (x: u64) : []u8 =
  match x
  case 0 -> "a" case 1 -> "aa" case 4 -> "aaa" case 9 -> "a" case 16 -> "aa" case 25 -> "aaa"
  case 36 -> "a" case 49 -> "aa" case 64 -> "aaa" case 81 -> "a" case 100 -> "aa" case 121 -> "aaa"
  case 144 -> "a" case 169 -> "aa" case 196 -> "aaa" case 225 -> "a" case 256 -> "aa" case 289 -> "aaa"
  case 324 -> "a" case 361 -> "aa" case 400 -> "aaa" case 441 -> "a" case 484 -> "aa" case 529 -> "aaa"
  case 576 -> "a" case 625 -> "aa" case 676 -> "aaa" case 729 -> "a" case 784 -> "aa" case 841 -> "aaa"
  case 900 -> "a" case 961 -> "aa" case 1024 -> "aaa" case 1089 -> "a" case 1156 -> "aa" case 1225 -> "aaa"
  case 1296 -> "a" case 1369 -> "aa" case 1444 -> "aaa" case 1521 -> "a" case 1600 -> "aa" case 1681 -> "aaa"
  case 1764 -> "a" case 1849 -> "aa" case 1936 -> "aaa" case 2025 -> "a" case 2116 -> "aa" case 2209 -> "aaa"
  case 2304 -> "a" case 2401 -> "aa" case 2500 -> "aaa" case 2601 -> "a" case 2704 -> "aa" case 2809 -> "aaa"
  case 2916 -> "a" case 3025 -> "aa" case 3136 -> "aaa" case 3249 -> "a" case 3364 -> "aa" case 3481 -> "aaa"
  case 3600 -> "a" case 3721 -> "aa" case 3844 -> "aaa" case 3969 -> "a" case 4096 -> "aa" case 4225 -> "aaa"
  case 18446744073709551615 -> "last" case _ -> ""

entry integers (y: i32) =
  let is_right (x: i32) =
    let (at, root) = ((x + 100) / 3, i32.f64 (f64.sqrt (f64.i32 (x + 128))))
    in dense (i8.i32 x) y == (if (x + 100) % 3 != 0 || at < 0 || at > 65 then -y else at + i32.bool (at % 8 == 0) * y)
       && length (sparse (u64.i32 (x + 128))) == (if root * root == x + 128 then i64.i32 root % 3 + 1 else 0)
  in all is_right (-128...127) && length (sparse (u64.i32 y - 8)) == 4

def pairs (a: i32, b: i32) : i32 =
  match (a, b)
  case (0, _) -> 0 case (_, 1) -> 1 case (3, 0) -> 2 case (3, _) -> 3 case (_, 4) -> 4
  case (6, 3) -> 5 case (6, _) -> 6 case (_, 7) -> 7 case (9, 6) -> 8 case (9, _) -> 9
  case (_, 10) -> 10 case (12, 9) -> 11 case (12, _) -> 12 case (_, 13) -> 13 case (15, 12) -> 14
  case (15, _) -> 15 case (_, 16) -> 16 case (18, 15) -> 17 case (18, _) -> 18 case (_, 19) -> 19
  case (21, 18) -> 20 case (21, _) -> 21 case (_, 22) -> 22 case (24, 21) -> 23 case (24, _) -> 24
  case (_, 25) -> 25 case (27, 24) -> 26 case (27, _) -> 27 case (_, 28) -> 28 case (30, 27) -> 29
  case (30, _) -> 30 case (_, 31) -> 31 case (33, 30) -> 32 case (33, _) -> 33 case (_, 34) -> 34
  case (36, 33) -> 35 case (36, _) -> 36 case (_, 37) -> 37 case (39, 36) -> 38 case (39, _) -> 39
  case (_, 40) -> 40 case (42, 39) -> 41 case (42, _) -> 42 case (_, 43) -> 43 case (45, 42) -> 44
  case (45, _) -> 45 case (_, 46) -> 46 case (48, 45) -> 47 case (48, _) -> 48 case (_, 49) -> 49
  case (51, 48) -> 50 case (51, _) -> 51 case (_, 52) -> 52 case (54, 51) -> 53 case (54, _) -> 54
  case (_, 55) -> 55 case (57, 54) -> 56 case (57, _) -> 57 case (_, 58) -> 58 case (60, 57) -> 59
  case (60, _) -> 60 case (_, 61) -> 61 case (63, 60) -> 62 case (63, _) -> 63 case (_, 64) -> 64
  case (66, 63) -> 65
  case (a, _) -> 100 + a

entry tuples (y: i32) =
  let applies a b at = [a == at, b == at, a == at + 1 && b == at - 2][at % 3]
  let first a b = loop found = 100 + a for at in 65..64...0 do if applies a b at then at else found
  in all (\a -> all (\b -> pairs (a, b) == first a b) (-y...70)) (-y...70)

type shape = #dot | #line i32 | #box i32 bool

def weigh (s: shape) : (i32, bool) =
  match s
  case #line 0 -> (0, true) case #box 1 true -> (1, true) case #line 2 -> (2, true)
  case #box 3 true -> (3, true) case #line 4 -> (4, true) case #box 5 true -> (5, true)
  case #line 6 -> (6, true) case #box 7 true -> (7, true) case #line 8 -> (8, true)
  case #box 9 true -> (9, true) case #line 10 -> (10, true) case #box 11 true -> (11, true)
  case #line 12 -> (12, true) case #box 13 true -> (13, true) case #line 14 -> (14, true)
  case #box 15 true -> (15, true) case #line 16 -> (16, true) case #box 17 true -> (17, true)
  case #line 18 -> (18, true) case #box 19 true -> (19, true) case #line 20 -> (20, true)
  case #box 21 true -> (21, true) case #line 22 -> (22, true) case #box 23 true -> (23, true)
  case #line 24 -> (24, true) case #box 25 true -> (25, true) case #line 26 -> (26, true)
  case #box 27 true -> (27, true) case #line 28 -> (28, true) case #box 29 true -> (29, true)
  case #line 30 -> (30, true) case #box 31 true -> (31, true) case #line 32 -> (32, true)
  case #box 33 true -> (33, true) case #line 34 -> (34, true) case #box 35 true -> (35, true)
  case #line 36 -> (36, true) case #box 37 true -> (37, true) case #line 38 -> (38, true)
  case #box 39 true -> (39, true) case #line 40 -> (40, true) case #box 41 true -> (41, true)
  case #line 42 -> (42, true) case #box 43 true -> (43, true) case #line 44 -> (44, true)
  case #box 45 true -> (45, true) case #line 46 -> (46, true) case #box 47 true -> (47, true)
  case #line 48 -> (48, true) case #box 49 true -> (49, true) case #line 50 -> (50, true)
  case #box 51 true -> (51, true) case #line 52 -> (52, true) case #box 53 true -> (53, true)
  case #line 54 -> (54, true) case #box 55 true -> (55, true) case #line 56 -> (56, true)
  case #box 57 true -> (57, true) case #line 58 -> (58, true) case #box 59 true -> (59, true)
  case #line 60 -> (60, true) case #box 61 true -> (61, true) case #line 62 -> (62, true)
  case #box 63 true -> (63, true) case #line 64 -> (64, true) case #box 65 true -> (65, true)
  case #dot -> (-1, false) case #line n -> (-n, false) case #box n _ -> (n, false)

entry constructors (y: i32) =
  let is_right n =
    let is_listed = 0 <= n && n < 66
    in weigh (if n > y then #line n else #dot)
       == (if n <= y then (-1, false) else if is_listed && n % 2 == 0 then (n, true) else (-n, false))
       && weigh (#box n (n != y)) == (n, is_listed && n % 2 == 1 && n != y)
  in all is_right (-y...70)

def scale (x: f64) : f64 =
  match x
  case -30.0 -> x * -30 case -29.0 -> x * -29 case -28.0 -> x * -28 case -27.0 -> x * -27 case -26.0 -> x * -26
  case -25.0 -> x * -25 case -24.0 -> x * -24 case -23.0 -> x * -23 case -22.0 -> x * -22 case -21.0 -> x * -21
  case -20.0 -> x * -20 case -19.0 -> x * -19 case -18.0 -> x * -18 case -17.0 -> x * -17 case -16.0 -> x * -16
  case -15.0 -> x * -15 case -14.0 -> x * -14 case -13.0 -> x * -13 case -12.0 -> x * -12 case -11.0 -> x * -11
  case -10.0 -> x * -10 case -9.0 -> x * -9 case -8.0 -> x * -8 case -7.0 -> x * -7 case -6.0 -> x * -6
  case -5.0 -> x * -5 case -4.0 -> x * -4 case -3.0 -> x * -3 case -2.0 -> x * -2 case -1.0 -> x * -1
  case 0.0 -> x * 0 case 1.0 -> x * 1 case 2.0 -> x * 2 case 3.0 -> x * 3 case 4.0 -> x * 4
  case 5.0 -> x * 5 case 6.0 -> x * 6 case 7.0 -> x * 7 case 8.0 -> x * 8 case 9.0 -> x * 9
  case 10.0 -> x * 10 case 11.0 -> x * 11 case 12.0 -> x * 12 case 13.0 -> x * 13 case 14.0 -> x * 14
  case 15.0 -> x * 15 case 16.0 -> x * 16 case 17.0 -> x * 17 case 18.0 -> x * 18 case 19.0 -> x * 19
  case 20.0 -> x * 20 case 21.0 -> x * 21 case 22.0 -> x * 22 case 23.0 -> x * 23 case 24.0 -> x * 24
  case 25.0 -> x * 25 case 26.0 -> x * 26 case 27.0 -> x * 27 case 28.0 -> x * 28 case 29.0 -> x * 29
  case 30.0 -> x * 30 case 31.0 -> x * 31 case 32.0 -> x * 32 case 33.0 -> x * 33 case 34.0 -> x * 34
  case 35.0 -> x * 35
  case _ -> x * x

entry floats (y: i32) =
  all (\n -> let x = f64.i32 n / 2 in scale x == x * x) (-10 * y...80) && f64.isnan (scale (f64.i32 y * f64.nan))

entry slope (x: f64) = vjp scale x 1

entry failure (x: i32) (y: i32) : i32 =
  match x
  case 0 -> 0 case 1 -> 0 case 2 -> 0 case 3 -> 0 case 4 -> 0 case 5 -> 0 case 6 -> 0 case 7 -> 0
  case 8 -> 0 case 9 -> 0 case 10 -> 0 case 11 -> 0 case 12 -> 0 case 13 -> 0 case 14 -> 0 case 15 -> 0
  case 16 -> 0 case 17 -> 0 case 18 -> 0 case 19 -> 0 case 20 -> 0 case 21 -> 0 case 22 -> 0 case 23 -> 0
  case 24 -> 0 case 25 -> 0 case 26 -> 0 case 27 -> 0 case 28 -> 0 case 29 -> 0 case 30 -> 0 case 31 -> 0
  case 32 -> 0 case 33 -> 0 case 34 -> 0 case 35 -> 0 case 36 -> 0 case 37 -> 0 case 38 -> 0 case 39 -> 0
  case 40 -> 0 case 41 -> 0 case 42 -> 0 case 43 -> 0 case 44 -> 0 case 45 -> 0 case 46 -> 0 case 47 -> 0
  case 48 -> 0 case 49 -> 0 case 50 -> 0 case 51 -> 0 case 52 -> 0 case 53 -> 0 case 54 -> 0 case 55 -> 0
  case 56 -> 0 case 57 -> 0 case 58 -> 0 case 59 -> 0 case 60 -> 0 case 61 -> 0 case 62 -> 0 case 63 -> 0
  case 64 -> 0 case 65 -> 0
  case _ -> x / y
