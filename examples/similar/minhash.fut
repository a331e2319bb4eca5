-- | Finds texts that are nearly the same, by MinHash.

-- | Two texts by their positions, and about what share of their phrases they have in common.
type pair = {first: i32, second: i32, similarity: f32}

-- | A phrase is this many bytes in a row.
def phrase_length : i64 = 12

def scramble (x: u32) : u32 =
  let x = (x ^ (x >> 16)) * 0x45d9f3b
  let x = (x ^ (x >> 16)) * 0x45d9f3b
  in x ^ (x >> 16)

def hash_phrase [n] (text: [n]u8) (start: i64) : u32 =
  loop hash = 0 for at in start..<i64.min n (start + phrase_length) do scramble (hash + u32.u8 text[at] + 1)

-- | The least hash of the text's phrases, under each of `size` hash functions.
entry signature (size: i64) (text: []u8) : [size]u32 =
  let phrases = map (hash_phrase text) (indices text)
  in tabulate size (\i ->
                      let salt = scramble (u32.i64 i + 1)
                      in u32.minimum (map (\phrase -> scramble (phrase ^ salt)) phrases))

-- | The pairs of signatures that agree in at least the share `least` of their places.
entry similar_pairs [n] [size] (signatures: [n][size]u32) (least: f32) : []pair =
  let compare i j =
    let agreements = if i < j then i32.sum (map2 (\a b -> i32.bool (a == b)) signatures[i] signatures[j]) else 0
    in {first = i32.i64 i, second = i32.i64 j, similarity = f32.i32 agreements / f32.i64 size}
  in filter (\pair -> pair.first < pair.second && pair.similarity >= least) (flatten (tabulate_2d n n compare))
