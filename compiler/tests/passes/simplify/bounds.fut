-- An index that counts to the length needs no check.
entry main [n] (xs: [n]i32) = loop sum = 0 for i < n do sum + xs[i]
