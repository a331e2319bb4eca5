-- Statistics of a text: its words are hashed by a segmented scan, and counted by bucket and by length.
-- ==
-- random input { [1000000]u8 } auto output

def segmented_scan 't [n] (op: t -> t -> t) (zero: t) (starts: [n]bool) (xs: [n]t) : [n]t =
  zip starts xs
  |> scan (\(f, x) (g, y) -> (f || g, if g then y else op x y)) (false, zero)
  |> map (.1)

type word = {hash: u32, power: u32, length: i32}

def nothing : word = {hash = 0, power = 1, length = 0}
def letter (c: u8) : word = {hash = u32.u8 c, power = 31, length = 1}

def join (a: word) (b: word) : word =
  {hash = a.hash * b.power + b.hash, power = a.power * b.power, length = a.length + b.length}

def lower (c: u8) = if c >= 'A' && c <= 'Z' then c + 32 else c
def is_letter (c: u8) = c >= 'a' && c <= 'z'

def words [n] (text: [n]u8) : []word =
  let inside i = i >= 0 && i < n && is_letter text[i]
  let starts = tabulate n (\i -> inside i && !(inside (i - 1)))
  let ends = tabulate n (\i -> inside i && !(inside (i + 1)))
  in segmented_scan join nothing starts (map letter text) |> zip ends |> filter (.0) |> map (.1)

def count (buckets: i64) (keys: []i64) = hist (+) 0i32 buckets keys (map (const 1) keys)

entry main (noise: []u8) : ([]i32, []i32) =
  let alphabet = "etaoinshrdlucmfwypETAOIN     ,.\n"
  let found = words (map (\b -> lower alphabet[i64.u8 b % length alphabet]) noise)
  in ( count 4096 (map (\w -> i64.u32 (w.hash % 4096)) found)
     , count 32 (map (\w -> i64.i32 (i32.min 31 w.length)) found)
     )
