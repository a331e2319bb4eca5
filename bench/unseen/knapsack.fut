-- The 0/1 knapsack: a table that is filled row by row, and then walked back for the chosen items.
-- ==
-- random input { [400]u16 [400]u16 } auto output

type item = {weight: i32, value: i32}

def solve [n] (items: [n]item) (capacity: i64) : (i32, [n]bool) =
  let width = capacity + 1
  let (best, taken) =
    loop (best, taken) = (replicate width 0i32, replicate n (replicate width false)) for i < n do
      let {weight, value} = items[i]
      let consider room =
        let left = i32.i64 room - weight
        in if left >= 0 && best[left] + value > best[room] then (best[left] + value, true) else (best[room], false)
      let (best, choices) = unzip (map consider (iota width))
      in (best, taken with [i] = choices)
  let (chosen, _) =
    loop (chosen, room) = (replicate n false, capacity) for i in reverse (iota n) do
      if taken[i, room] then (chosen with [i] = true, room - i64.i32 items[i].weight) else (chosen, room)
  in (last best, chosen)

entry main [n] (weights: [n]u16) (values: [n]u16) : (i32, [n]bool) =
  solve (map2 (\w v -> {weight = 1 + i32.u16 w % 500, value = i32.u16 v}) weights values) 30000
