fn main() -> rod::Result<()> {
    let ctx = rod::Context::new()?;
    println!("registered: {}", rod::futhark::is_registered("tridiagonal"));
    let temperatures = ctx.settle(1.0, &[1.0; 3])?.to_vec()?;
    println!("{}", temperatures.iter().map(|x| format!("{x:.1}")).collect::<Vec<_>>().join(" "));
    if let Err(error) = ctx.settle(0.0, &[1.0; 3]) {
        println!("{error}");
    }
    Ok(())
}
