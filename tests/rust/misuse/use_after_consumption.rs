//! A consumed array is gone.

fn main() -> sim::Result<()> {
    let ctx = sim::Context::new()?;
    let xs = ctx.primes()?;
    ctx.poke(xs, 0, 1.0)?;
    xs.to_vec()?;
    Ok(())
}
