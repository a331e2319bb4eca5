entry main (rows: [][]f32) = map (\row -> f32.tanh (f32.sum row)) rows
