-- | The mean and the standard deviation of some samples.
type summary = {mean: f64, deviation: f64}

def mean [n] (xs: [n]f64) : f64 = f64.sum xs / f64.i64 n

-- | Summarises samples.
entry summarise (samples: []f64) : summary =
  let centre = mean samples
  in {mean = centre, deviation = f64.sqrt (mean (map (\x -> (x - centre) ** 2) samples))}

-- | How many deviations each sample lies from the mean.
entry standardise [n] (summary: summary) (samples: [n]f64) : [n]f64 =
  map (\x -> (x - summary.mean) / summary.deviation) samples
