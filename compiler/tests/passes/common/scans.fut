-- The second scan is the first.
entry main (xs: []i32) = (scan (+) 0 xs, reverse (scan (+) 0 xs))
