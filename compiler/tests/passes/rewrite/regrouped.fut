-- Integer operands are regrouped, so that two of them can be added outside the loop.
entry main (a: i32) (b: i32) (xs: []i32) = map (\x -> a + x + b) xs
