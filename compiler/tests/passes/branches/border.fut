entry main [n] (xs: [n]f32) =
  let before i = if i == 0 then 0 else #[unsafe] xs[i - 1]
  in tabulate n (\i -> before i * before i)
