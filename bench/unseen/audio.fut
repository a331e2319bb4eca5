-- A signal chain: a windowed-sinc filter, decimation, and an envelope by a scan of linear functions.
-- ==
-- random input { [800000]i16 } auto output

def low_pass (taps: i64) (cutoff: f32) : [taps]f32 =
  let tap i =
    let t = f32.i64 i - f32.i64 (taps - 1) / 2
    let sinc = if t == 0 then 2 * cutoff else f32.sin (2 * f32.pi * cutoff * t) / (f32.pi * t)
    in sinc * (0.54 - 0.46 * f32.cos (2 * f32.pi * f32.i64 i / f32.i64 (taps - 1)))
  let raw = tabulate taps tap
  in map (/ f32.sum raw) raw

def fir [n] [taps] (weights: [taps]f32) (xs: [n]f32) : [n]f32 =
  let padded = replicate (taps - 1) 0 ++ xs
  in map (\i -> loop total = 0 for j < taps do total + weights[j] * padded[i + taps - 1 - j]) (iota n)

def envelope [n] (decay: f32) (xs: [n]f32) : [n]f32 =
  map (\x -> (decay, (1 - decay) * f32.abs x)) xs
  |> scan (\(a, b) (c, d) -> (a * c, b * c + d)) (1, 0)
  |> map (.1)

entry main (samples: []i16) : ([]f32, f32) =
  let filtered = fir (low_pass 63 0.1) (map (\s -> f32.i16 s / 32768) samples)
  let level = envelope 0.99 filtered[::4]
  in (map (\x -> 20 * f32.log10 (x + 1e-3)) level, f32.maximum level)
