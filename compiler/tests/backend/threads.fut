def table = map (\i -> i * i) (iota 100)

def depth (n: i64) : i64 = if n <= 0 then 0 else 1 + depth (n - 1) % 1000000007

#[noinline]
def poke (xs: []i64) (i: i64) : []i64 = copy xs with [i] = -1

#[noinline]
def either (xs: []i64) (i: i64) : []i64 = if i % 2 == 0 then xs else poke xs (i % 100)

entry mapped (xs: []i64) = map (\x -> 3 * x + 1) xs
entry summed (xs: []i64) = i64.sum xs
entry last_odd (xs: []i64) = reduce (\a b -> if b & 1 == 1 then b else a) 0 xs
entry scanned (xs: []i64) = scan (+) 0 xs
entry filtered (xs: []i64) = filter (\x -> x % 3 == 0) xs
entry counted (xs: []i64) = hist (+) 0 10 (map (% 11) xs) xs
entry scattered (n: i64) (xs: []i64) = scatter (replicate n 0) (map (\x -> x * 4201 - 1) xs) (indices xs)
entry nested (xs: []i64) = map (\x -> i64.sum (filter (\y -> y % 2 == 0) (scan (+) 0 (map (^ x) (iota x))))) xs
entry constants (xs: []i64) = map (\x -> (either table x)[x % 100]) xs
entry recursed (xs: []i64) = map depth xs
entry rounded (xs: []i64) = f64.sum (scan (+) 0 (map (\x -> 1 / f64.i64 (x + 1)) xs))
entry looked_up (xs: []i64) = map (\x -> table[x]) xs
entry deep_look_up (xs: []i64) = map (\x -> i64.sum (map (\y -> table[y]) (scan (+) 0 (replicate x 1)))) xs

entry phases (n: i64) =
  let mixed = loop s = 1 for i < n do (s ^ (s >> 7)) * 31 + i
  let halved = loop s = i64.abs mixed while s > 1 do s / 2
  in loop s = halved for _round < 3 do
       i64.sum (map (\i -> loop t = s for j < i % 5 do t * 3 + j) (iota n))
