-- The price of an Asian option by Monte Carlo, with a generator that is passed along each path.
-- ==
-- input { 8000i64 64i32 } auto output

module type engine = {
  type state
  val seed : i64 -> state
  val next : state -> (state, u32)
}

module pcg : engine = {
  type state = u64
  def step (s: u64) = s * 6364136223846793005 + 1442695040888963407
  def seed (i: i64) = step (step (u64.i64 i) ^ 0x9e3779b97f4a7c15)

  def next (s: u64) =
    let mixed = u32.u64 (((s >> 18) ^ s) >> 27)
    let turn = u32.u64 (s >> 59)
    in (step s, (mixed >> turn) | (mixed << ((32 - turn) & 31)))
}

module distributions (E: engine) = {
  def uniform (s: E.state) =
    let (s, bits) = E.next s
    in (s, (f64.u32 bits + 0.5) / 4294967296)

  def normal (s: E.state) =
    let (s, u) = uniform s
    let (s, v) = uniform s
    in (s, f64.sqrt (-2 * f64.log u) * f64.cos (2 * f64.pi * v))
}

module random = distributions pcg

type contract = {spot: f64, strike: f64, rate: f64, volatility: f64, years: f64}

def payoff (c: contract) (steps: i32) (rng: pcg.state) : f64 =
  let dt = c.years / f64.i32 steps
  let (_, _, total) =
    loop (rng, price, total) = (rng, c.spot, 0) for _i < steps do
      let (rng, z) = random.normal rng
      let price = price * f64.exp ((c.rate - c.volatility ** 2 / 2) * dt + c.volatility * f64.sqrt dt * z)
      in (rng, price, total + price)
  in f64.max 0 (total / f64.i32 steps - c.strike)

entry main (paths: i64) (steps: i32) : (f64, f64) =
  let c = {spot = 100, strike = 95, rate = 0.03, volatility = 0.25, years = 2}
  let payoffs = tabulate paths (pcg.seed >-> payoff c steps)
  let mean = reduce (+) 0 payoffs / f64.i64 paths
  let variance = reduce (+) 0 (map (\p -> (p - mean) ** 2) payoffs) / f64.i64 (paths - 1)
  in (f64.exp (-c.rate * c.years) * mean, f64.sqrt variance)
