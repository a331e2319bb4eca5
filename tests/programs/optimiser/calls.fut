-- The vector of sevens stays in a register while each row calls the scalar `exp`.

-- ==
-- entry: keeps_vectors
-- input { [[0f32, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1],
--          [0f32, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]] }
-- output { [[7f32, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8],
--           [7f32, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8, 8]] }
entry keeps_vectors (rows: [][]f32) = map (\row -> let k = f32.exp row[0] in map (\x -> x * k + 7) row) rows
