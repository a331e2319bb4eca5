-- The gradient of one head of attention.
def dot a b = f64.sum (map2 (*) a b)
def matmul [n][m][p] (a: [n][m]f64) (b: [m][p]f64) = map (\r -> map (dot r) (transpose b)) a
def softmax (x: []f64) = let m = f64.maximum x let e = map (\x -> f64.exp (x - m)) x let s = f64.sum e in map (/ s) e
def squares (a: [][]f64) = f64.sum (map (\r -> dot r r) a)
entry main [n][d] (q: [n][d]f64) (k: [n][d]f64) (v: [n][d]f64) =
  vjp (\(q, k, v) -> squares (matmul (map softmax (matmul q (transpose k))) v)) (q, k, v) 1
