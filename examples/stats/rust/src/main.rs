fn main() -> stats::Result<()> {
    let ctx = stats::Context::new()?;
    let samples = [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0];
    let summary = ctx.summarise(&samples)?;
    println!("Rust:   {summary:?} {:?}", ctx.standardise(summary, &samples)?.to_vec()?);
    Ok(())
}
