-- | The tests take the structure of these types out of the manifest, which leaves it as Futhark 0.20.3 wrote it.

type tally [n] = {counts: [n]i32, rounds: i32}
type ticket = {number: i32}

entry open_tally [n] (counts: [n]i32) : tally [n] = {counts, rounds = 0}
entry counts [n] (t: tally [n]) : [n]i32 = t.counts

entry bump [n] (t: *tally [n]) (at: i64) : *tally [n] =
  let {counts, rounds} = t
  in {counts = counts with [at] = counts[at] + 1, rounds = rounds + 1}

entry issue (number: i32) : ticket = {number}
entry redeem (t: ticket) : i32 = t.number
