//! Resident memory stays flat. Usage: `memory calls COUNT`, of which a tenth fail, or `memory sizes COUNT`.
#![forbid(unsafe_code)]

use sim::*;

const MIB: usize = 1 << 20;

fn resident() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB")).unwrap();
    1024 * kib.trim().parse::<usize>().unwrap()
}

fn ten_calls(ctx: &Context, round: usize) -> Result<()> {
    let (len, host) = (1 + round % 61, [1.0; 64]);
    let xs = ctx.poke(ctx.scale(2.0, &host[..len])?, 0, 3.0)?;
    assert_eq!(ctx.dot(&xs, &host[..len])?, 2.0 * len as f32 + 1.0);
    assert_eq!(ctx.step(ctx.start(&host[..len])?)?.rounds()?, 1);
    assert!(matches!(ctx.search(&xs, 3.0)?.unpack()?, FoundVariant::Hits(_)));
    assert_eq!((ctx.total_mass(ctx.spawn(2)?)?, ctx.add(1, 2)?), (3.0, 3));
    let failure = match round % 3 {
        0 => ctx.gather(&xs, &[0, 64]).err(),
        1 => ctx.poke(xs, 64, 0.0).err(),
        _ => ctx.dot(&xs, &host).err(),
    };
    assert!(matches!(failure, Some(Error::Program(_))));
    Ok(())
}

/// Each array is larger than the last, so no block that a library has kept will fit it.
fn a_new_size(ctx: &Context, host: &[f32], round: usize) -> Result<()> {
    let len = host.len() / 2 + 500 * round;
    assert_eq!(ctx.scale(2.0, &host[..len])?.get([len - 1])?, 2.0);
    Ok(())
}

/// The most that resident memory rises above what it was after a fifth of the rounds.
fn growth(rounds: usize, action: impl Fn(usize) -> Result<()>) -> Result<usize> {
    let mut levels = Vec::new();
    for round in 0..rounds {
        action(round)?;
        if (round + 1) % (rounds / 20) == 0 && round + 1 >= rounds / 5 {
            levels.push(resident());
        }
    }
    Ok(levels.iter().max().unwrap() - levels[0])
}

fn main() -> Result<()> {
    let ctx = Context::with_config(&Config::new().threads(2))?;
    let arguments: Vec<String> = std::env::args().collect();
    let count: usize = arguments[2].parse().unwrap();
    let (growth, allowed) = if arguments[1] == "calls" {
        (growth(count / 10, |round| ten_calls(&ctx, round))?, MIB)
    } else {
        let host = vec![1.0; MIB / 2 + 1000 * count];
        (growth(count, |round| a_new_size(&ctx, &host, round))?, 64 * MIB)
    };
    println!("resident memory grew by {} KiB", growth / 1024);
    assert!(growth < allowed);
    Ok(())
}
