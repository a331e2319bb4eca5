-- | The library that every binding and its peers are timed on. Each entry does as little as it can.

type point = {x: f32, y: f32, id: i64}

entry add (a: i32) (b: i32) : i32 = a + b

entry increment [n] (xs: [n]f32) : [n]f32 = map (+ 1) xs

-- | It reads one row, so any time that grows with the rows is the binding's.
entry last_x [n] (points: [n]point) : f32 = points[n - 1].x
