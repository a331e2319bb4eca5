-- A loop that sums integers is a reduction.
entry main (xs: []i32) = loop sum = 0 for x in xs do sum + x
