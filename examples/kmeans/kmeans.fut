-- | k-means clustering, in steps that each see one part of the points.

-- | What some points say about each of `k` clusters in `d` dimensions.
type tally [k] [d] = {sums: [k][d]f64, counts: [k]i64, errors: [k]f64}

-- | A cluster, with the root mean square of its points' distances from the centre.
type cluster [d] = {centre: [d]f64, size: i64, spread: f64}

def squared_distance [d] (centre: [d]f64) (point: [d]f32) : f64 =
  f64.sum (map2 (\c x -> (c - f64.f32 x) ** 2) centre point)

def nearest [k] [d] (centres: [k][d]f64) (point: [d]f32) : (i64, f64) =
  loop (best, least) = (0, f64.inf) for i < k do
    let distance = squared_distance centres[i] point
    in if distance < least then (i, distance) else (best, least)

-- | Give each point to the nearest centre.
entry assign [n] [k] [d] (points: [n][d]f32) (centres: [k][d]f64) : tally [k] [d] =
  let (owners, distances) = unzip (map (nearest centres) points)
  in { sums = hist (map2 (+)) (replicate d 0) k owners (map (map f64.f32) points)
     , counts = hist (+) 0 k owners (replicate n 1)
     , errors = hist (+) 0 k owners distances
     }

-- | The tally of two parts together.
entry merge [k] [d] (a: tally [k] [d]) (b: tally [k] [d]) : tally [k] [d] =
  { sums = map2 (map2 (+)) a.sums b.sums
  , counts = map2 (+) a.counts b.counts
  , errors = map2 (+) a.errors b.errors
  }

-- | Move each centre to the mean of its points. One with no points stays where it is.
entry recentre [k] [d] (centres: [k][d]f64) (t: tally [k] [d]) : [k]cluster [d] =
  map4 (\old sum size error ->
          if size == 0
          then {centre = old, size, spread = 0}
          else {centre = map (/ f64.i64 size) sum, size, spread = f64.sqrt (error / f64.i64 size)})
       centres
       t.sums
       t.counts
       t.errors

-- | The point that is farthest from its nearest centre, and the square of that distance.
entry farthest [n] [k] [d] (points: [n][d]f32) (centres: [k][d]f64) : ([d]f32, f64) =
  let distances = map (\point -> (nearest centres point).1) points
  let most = f64.maximum distances
  let at = i64.minimum (map2 (\i distance -> if distance == most then i else n) (iota n) distances)
  in (copy points[at], most)
