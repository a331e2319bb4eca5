//! Prints the best time, in seconds, of one piece of work through the generated crate.
//! Usage: add | increment LENGTH | columns LENGTH | memory LENGTH (bytes added to the peak, instead of a time)

use std::time::Instant;

use kernels::futhark::PointFields;
use kernels::{Context, PointArray, Result};

fn best_of(calls: u32, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..20 {
        let start = Instant::now();
        (0..calls).try_for_each(|_| work())?;
        best = best.min(start.elapsed().as_secs_f64() / f64::from(calls));
    }
    Ok(best)
}

fn peak_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("this needs Linux");
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
    1024.0 * kilobytes.unwrap_or(f64::NAN)
}

fn increment(ctx: &Context, xs: &[f32]) -> Result<()> {
    assert_eq!(ctx.increment(xs)?.as_slice().and_then(<[f32]>::last), Some(&2.0));
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let length = arguments.get(1).map_or(0, |it| it.parse().expect("LENGTH is a number"));
    let (ctx, idle) = (Context::new()?, peak_bytes());
    let xs = vec![1f32; length];
    let figure = match arguments[0].as_str() {
        "add" => {
            let mut sum = 0;
            let time = best_of(1_000_000, || ctx.add(sum, 1).map(|next| sum = next))?;
            assert_eq!(sum, 20_000_000);
            time
        }
        "increment" => best_of(1, || increment(&ctx, &xs))?,
        "memory" => best_of(1, || increment(&ctx, &xs)).map(|_| peak_bytes() - idle)?,
        "columns" => {
            let ids = vec![7i64; length];
            best_of(100, || {
                ctx.last_x(PointArray::from_columns(PointFields { id: &ids, x: &xs, y: &xs })?)
                    .map(|x| assert_eq!(x, 1.0))
            })?
        }
        other => panic!("there is no work called {other}"),
    };
    println!("{figure:.12}");
    Ok(())
}
