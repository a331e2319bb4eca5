-- The gradient of several heads of attention, written for one query at a time.
def dot a b = f64.sum (map2 (*) a b)
def softmax (x: []f64) = let m = f64.maximum x let e = map (\x -> f64.exp (x - m)) x let s = f64.sum e in map (/ s) e
def head q k v = map (\q -> let p = softmax (map (dot q) k) in map (dot p) (transpose v)) q
entry main [h][n][d] (q: [h][n][d]f64) (k: [h][n][d]f64) (v: [h][n][d]f64) =
  vjp (\(q, k, v) -> f64.sum (map (\o -> f64.sum (map (\r -> dot r r) o)) (map3 head q k v))) (q, k, v) 1
