-- A nest with two inner loops becomes two kernels.
entry main (m: [][]f32) = map (\row -> let s = reduce (+) 0 row in map (/ s) row) m
