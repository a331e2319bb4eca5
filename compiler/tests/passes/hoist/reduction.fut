-- A sum that every iteration needs is computed once, if there is an iteration.
entry main (xs: []f32) = map (\x -> x / reduce (+) 0 xs) xs
