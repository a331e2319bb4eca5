//! A borrowed handle can't be consumed.

fn main() -> sim::Result<()> {
    let ctx = sim::Context::new()?;
    ctx.poke(&ctx.primes()?, 0, 1.0)?;
    Ok(())
}
