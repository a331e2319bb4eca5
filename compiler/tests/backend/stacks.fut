-- With a negative depth it never ends.
def descend (depth: i64) : i64 = if depth == 0 then 0 else descend (depth - 1) % 1000003 + 1

entry main = descend
