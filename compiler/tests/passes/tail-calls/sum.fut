-- A call in tail position becomes the next step of a loop.
def total (n: i64) (sum: i64) : i64 = if n == 0 then sum else total (n - 1) (sum + n)
entry main n = total n 0
