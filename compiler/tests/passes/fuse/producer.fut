-- A costly map joins the reduction that reads it.
entry main (xs: []f32) = reduce (+) 0 (map f32.exp xs)
