-- A filter of a range that is in no memory runs in pieces.
entry main (n: i64) = filter (\i -> i & 1023 == 0) (iota n)
