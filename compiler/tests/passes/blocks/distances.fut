-- The table of products keeps its tiles, and only a block of its rows is in memory at a time.
entry main [d] (points: [][d]f32) (centres: [][d]f32) =
  map (\p -> map (\c -> f32.sum (map2 (*) p c)) centres) points |> map f32.maximum |> f32.sum
