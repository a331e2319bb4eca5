type point = {x: i32, ok: bool}
type shape [n] = #dot | #line ([n]i32)
type option = #none | #some i32

def origin : [2]point = [{x = 0, ok = false}, {x = 0, ok = false}]

entry count (flags: []bool) : i64 = i64.sum (map i64.bool flags)
entry grid (xs: [][]i32) : [][]i32 = xs
entry origins : [2]point = origin
entry same [n] (s: shape [n]) (_: []option) (_: [](shape [n])) : shape [n] = s
