-- An element of a concatenation is read from its part.
entry main (xs: []i32) (ys: []i32) (is: []i64) = map (\i -> #[unsafe] (xs ++ ys)[i]) is
