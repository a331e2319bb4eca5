//! Handles that outlive many failures don't keep a pool of threads each.
#![forbid(unsafe_code)]

use std::time::{Duration, Instant};

use sim::*;

fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

fn main() -> Result<()> {
    let ctx = Context::with_config(&Config::new().threads(9))?;
    let mut kept = Vec::new();
    for number in 0..200u8 {
        kept.push(ctx.scale(number.into(), &[1.0])?);
        assert!(matches!(ctx.gather(&[1.0], &[1]), Err(Error::Program(_))));
    }
    assert!(threads() < 600, "there are {} threads", threads());
    for (array, number) in kept.into_iter().zip(0u8..) {
        assert_eq!(ctx.dot(array, &[1.0])?, f32::from(number));
    }
    assert_eq!(ctx.add(1, 2)?, 3);
    // The bundled compiler's pool starts with the first loop that needs it.
    assert_eq!(ctx.total(vec![1; 1 << 22])?, 1 << 22);
    // A thread that has been joined may be listed for a moment longer.
    let deadline = Instant::now() + Duration::from_secs(10);
    while threads() != 9 {
        assert!(Instant::now() < deadline, "there are {} threads, and not one whole pool", threads());
        std::thread::yield_now();
    }
    Ok(())
}
