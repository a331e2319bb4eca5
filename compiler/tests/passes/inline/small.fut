-- A small function is copied to each call.
def twice (x: i32) = x + x
entry main x = twice (twice x)
