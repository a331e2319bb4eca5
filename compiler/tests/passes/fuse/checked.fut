-- A cheap map is computed where it is read, and its check keeps a loop.
entry main (xs: []i32) (is: []i64) = let ys = map (\i -> xs[i]) is in #[unsafe] ys[0] + ys[1]
