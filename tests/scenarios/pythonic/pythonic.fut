-- | Names that Python, its stubs or our own classes use.

type plain = {cls: i32, float: f32, int: i32, mro: i32, np: i32, self: i32, typing: bool}
type held [n] = {cls: i32, context: i32, property: [n]i32, self: i32, to_bytes: i32, tuple: (i32, i32)}
type row = {set: i32, shape: i32, list: i32}
type kind = #kind i32 | #plain plain | #array
type holder [n] = #holder ([n]i32) | #context | #array ([n]i32)

entry list (n: i64) : [][]row = tabulate_2d n n (\i j -> {set = i32.i64 i, shape = i32.i64 j, list = 7})
entry int (p: plain) : plain = p
entry bool [n] (h: held [n]) : held [n] = h
entry builtins (k: kind) : kind = k
entry dataclasses [n] (h: holder [n]) : holder [n] = h
entry abc (self: i32) (futhark: i32) : (i32, i32) = (self, futhark)
entry globals : i32 = 1
entry futhark : i32 = 2
entry close : i32 = 3
entry mro : i32 = 4
