-- One comparison tests both bounds of an index that comes from data.
entry main (xs: []f32) (is: []i64) = map (\i -> xs[i]) is
