-- One step of training for a network with a hidden layer, with back-propagation written by hand.
-- ==
-- random input { [1024][196]f32 [1024]u8 [64][196]f32 [10][64]f32 } auto output

type layer [inputs] [outputs] = {weights: [outputs][inputs]f32, bias: [outputs]f32}

def dotprod xs ys = reduce (+) 0f32 (map2 (*) xs ys)
def matvec m v = map (dotprod v) m
def outer xs ys = map (\x -> map (* x) ys) xs : [][]f32
def mean [n] (xs: [n]f32) = f32.sum xs / f32.i64 n

def initial [i] [o] (noise: [o][i]f32) : layer [i] [o] =
  {weights = map (map (\w -> (w - 0.5) / f32.sqrt (f32.i64 i))) noise, bias = replicate o 0}

def forward [i] [o] (l: layer [i] [o]) (x: [i]f32) : [o]f32 = map2 (+) (matvec l.weights x) l.bias

def sigmoid (x: f32) = 1 / (1 + f32.exp (-x))

def descend [b] [i] [o] (l: layer [i] [o]) (inputs: [b][i]f32) (errors: [b][o]f32) : layer [i] [o] =
  let slopes = reduce (map2 (map2 (+))) (replicate o (replicate i 0)) (map2 outer errors inputs)
  in { weights = map2 (map2 (\w slope -> w - 0.5 * slope / f32.i64 b)) l.weights slopes
     , bias = map2 (\bias es -> bias - 0.5 * mean es) l.bias (transpose errors)
     }

entry main [b] [i] [h] [o] (images: [b][i]f32) (labels: [b]u8) (noise1: [h][i]f32) (noise2: [o][h]f32) =
  let (first, second) = (initial noise1, initial noise2)
  let sample image label =
    let hidden = map f32.tanh (forward first image)
    let output = map sigmoid (forward second hidden)
    let wanted = tabulate o (\digit -> f32.bool (digit == i64.u8 label % o))
    let late = map2 (-) output wanted
    let early = map2 (\e a -> e * (1 - a * a)) (matvec (transpose second.weights) late) hidden
    in (hidden, early, late)
  let (hidden, early, late) = unzip3 (map2 sample images labels)
  let (first, second) = (descend first images early, descend second hidden late)
  in (first.weights, first.bias, second.weights, second.bias)
