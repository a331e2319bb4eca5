//! An array's rank and element type are part of its type.

fn main() -> sim::Result<()> {
    let ctx = sim::Context::new()?;
    ctx.row_sums(ctx.primes()?)?;
    Ok(())
}
