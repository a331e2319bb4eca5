-- An element of an unflattened array is read from its source.
entry main (n: i64) (m: i64) (xs: [n * m]i32) = map (\row -> #[unsafe] row[0]) (unflatten xs)
