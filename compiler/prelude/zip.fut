-- Between tuples of arrays and arrays of tuples.

def zip [n] 'a 'b (xs: [n]a) (ys: [n]b) : *[n](a, b) = intrinsics.zip xs ys
def zip2 [n] 'a 'b (xs: [n]a) (ys: [n]b) : *[n](a, b) = intrinsics.zip xs ys
def zip3 [n] 'a 'b 'c (xs: [n]a) (ys: [n]b) (zs: [n]c) : *[n](a, b, c) = intrinsics.zip3 xs ys zs

def zip4 [n] 'a 'b 'c 'd (ws: [n]a) (xs: [n]b) (ys: [n]c) (zs: [n]d) : *[n](a, b, c, d) =
  intrinsics.zip4 ws xs ys zs

def zip5 [n] 'a 'b 'c 'd 'e (vs: [n]a) (ws: [n]b) (xs: [n]c) (ys: [n]d) (zs: [n]e) : *[n](a, b, c, d, e) =
  intrinsics.zip5 vs ws xs ys zs

def unzip [n] 'a 'b (rows: [n](a, b)) : ([n]a, [n]b) = intrinsics.unzip rows
def unzip2 [n] 'a 'b (rows: [n](a, b)) : ([n]a, [n]b) = intrinsics.unzip rows
def unzip3 [n] 'a 'b 'c (rows: [n](a, b, c)) : ([n]a, [n]b, [n]c) = intrinsics.unzip3 rows
def unzip4 [n] 'a 'b 'c 'd (rows: [n](a, b, c, d)) : ([n]a, [n]b, [n]c, [n]d) = intrinsics.unzip4 rows
def unzip5 [n] 'a 'b 'c 'd 'e (rows: [n](a, b, c, d, e)) : ([n]a, [n]b, [n]c, [n]d, [n]e) = intrinsics.unzip5 rows
