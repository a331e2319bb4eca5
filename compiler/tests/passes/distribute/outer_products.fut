entry main (w: [8][8]f32) (xs: [16][8]f32) =
  vjp (\w -> map (\x -> map (\row -> f32.sum (map2 (*) row x)) w) xs) w xs
