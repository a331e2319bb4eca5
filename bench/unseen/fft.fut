-- A power spectrum by a radix-2 Stockham transform, over a module of complex numbers.
-- ==
-- random input { [131072]f32 } auto output

module complex (R: real) = {
  type t = {re: R.t, im: R.t}
  def of_real (re: R.t) : t = {re, im = R.i32 0}
  def cis (angle: R.t) : t = {re = R.cos angle, im = R.sin angle}
  def add (a: t) (b: t) : t = R.({re = a.re + b.re, im = a.im + b.im})
  def sub (a: t) (b: t) : t = R.({re = a.re - b.re, im = a.im - b.im})
  def mul (a: t) (b: t) : t = R.({re = a.re * b.re - a.im * b.im, im = a.re * b.im + a.im * b.re})
  def magnitude (a: t) = R.(sqrt (a.re * a.re + a.im * a.im))
}

module c32 = complex f32

def stage [n] (xs: [n]c32.t) (span: i64) : [n]c32.t =
  let half = n / 2
  let butterfly j =
    let k = j % span
    let twiddled = c32.mul xs[j + half] (c32.cis (-f32.pi * f32.i64 k / f32.i64 span))
    let target = (j - k) * 2 + k
    in (target, c32.add xs[j] twiddled, target + span, c32.sub xs[j] twiddled)
  let (lows, sums, highs, differences) = unzip4 (tabulate half butterfly)
  in scatter (copy xs) (lows ++ highs) (sums ++ differences)

def fft [n] (xs: [n]c32.t) : [n]c32.t =
  (loop (xs, span) = (xs, 1) while span < n do (stage xs span, span * 2)).0

entry main [n] (signal: [n]f32) : [n]f32 =
  signal |> map (\x -> c32.of_real (x - 0.5)) |> fft |> map c32.magnitude
