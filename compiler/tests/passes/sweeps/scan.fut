-- A scan is a sweep with a fold and an output.
entry main (xs: []i32) = scan (+) 0 xs
