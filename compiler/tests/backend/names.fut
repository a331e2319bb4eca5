module a = {type b = {c_d: i32}}
type a_b = {d: i32}
type a_b_c = {d: f32}
type t = #x' {inner: [2]u8} | #y
type t_y = {z: i32}
type u64 = {low: u32, high: u32}

-- | Adds one.
#[pure]
entry f' (x: i32) : i32 = x + 1

entry fzq (x: i32) : i32 = x
entry (+++) (x: i32) (y: i32) : i32 = x + y
entry named (_: a.b) (_: a_b) (_: a_b_c) (_: t) (_: t_y) (_: u64) : () = ()
entry unnamed [n] (_: [n](i32, [n]f32)) (_: {x: i32, y: i32}) (_: []()) (_: #on | #off i32) : i64 = n
