//! So is a consumed record.

fn main() -> sim::Result<()> {
    let ctx = sim::Context::new()?;
    let state = ctx.start(&[1.0])?;
    ctx.step(state)?;
    state.rounds()?;
    Ok(())
}
