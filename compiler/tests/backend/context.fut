entry scaled (xs: []i64) : []i64 = #[trace] map (* (#[param(factor)] 2)) xs
entry pair (x: i32) : (i32, bool) = (x, x > 0)
