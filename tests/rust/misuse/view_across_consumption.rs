//! A slice of an array stops it from being consumed.

fn main() -> sim::Result<()> {
    let ctx = sim::Context::new()?;
    let xs = ctx.primes()?;
    let view = xs.as_slice();
    ctx.poke(xs, 0, 1.0)?;
    println!("{view:?}");
    Ok(())
}
