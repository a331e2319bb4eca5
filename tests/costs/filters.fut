-- The range is several pieces long, and the first of them keeps nothing.
-- ==
-- input { 60000000i64 } output { [16777216i64, 33554432i64, 50331648i64] 100663296i64 }
-- input { 0i64 } output { empty([0]i64) 0i64 }
entry main (n: i64) = let kept = filter (\i -> i > 0 && i % 16777216 == 0) (iota n) in (kept, i64.sum kept)
