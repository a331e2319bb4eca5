entry divide (a: i32) (b: i32) = (a / b, a % b, a // b, a %% b)
entry divide_long (a: i64) (b: i64) = (a / b, a % b, a * b, -a, i64.abs a)
entry shift (a: i8) (b: i8) = (a << b, a >> b, a i8.>>> b)
entry square (a: u16) = (a * a, a < 0, a <= u16.highest)
entry high (a: i64) (b: i64) = (i64.mul_hi a b, u64.mul_hi (u64.i64 a) (u64.i64 b), i64.clz a, i64.ctz a)
entry truncate (a: f64) = (i32.f64 a, u64.f64 a)
entry narrow (a: f64) = f16.f64 a
entry widen (a: f16) = (f64.f16 a, f16.nextafter a f16.inf)
