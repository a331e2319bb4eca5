//! Contexts and their settings, and what happens around failures.
#![forbid(unsafe_code)]

use std::path::PathBuf;

use sim::futhark::StateFields;
use sim::*;

type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

const ON_GPU: bool = matches!(futhark::BACKEND.as_bytes(), b"opencl" | b"cuda");

fn fresh_file(name: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{name} {}", std::process::id()));
    _ = std::fs::remove_file(&path);
    path
}

fn refusal(config: Config) -> Error {
    Context::with_config(&config).unwrap_err()
}

#[test]
fn bad_settings_are_refused_by_name() {
    assert!(matches!(refusal(Config::new().threads(0)), Error::Argument(it) if it.contains("threads")));
    assert!(matches!(refusal(Config::new().tuning_param("nope", 1)), Error::Argument(it) if it.contains("`nope`")));
    assert!(matches!(refusal(Config::new().cache_file("a\0b")), Error::Argument(it) if it.contains("NUL")));
    assert!(
        matches!(refusal(Config::new().log_file("/no/such/folder/log")), Error::Argument(it) if it.contains("such"))
    );
    for (config, exists) in [
        (Config::new().device("no such"), ON_GPU),
        (Config::new().platform("no such"), futhark::BACKEND == "opencl"),
        (Config::new().build_option("-Dint=+"), ON_GPU),
    ] {
        match refusal(config) {
            Error::Context(message) => assert!(exists && message.contains("can't make a context"), "{message}"),
            other => assert!(!exists && other.to_string().contains(futhark::BACKEND), "{other}"),
        }
    }
    assert_eq!(Context::new().unwrap().add(1, 2), Ok(3));
}

#[test]
fn settings_take_effect() -> Outcome {
    let (log, cache) = (fresh_file("log"), fresh_file("cache"));
    let mut config = Config::new().threads(2).profiling(true).log_file(&log).cache_file(&cache);
    for name in futhark::TUNING_PARAMS.iter().flat_map(|(_, names)| *names).filter(|it| it.contains("num_tblocks")) {
        config = config.tuning_param(*name, 2);
    }
    let mut of_dot = futhark::TUNING_PARAMS.iter().filter(|(entry, _)| *entry == "dot").flat_map(|(_, names)| *names);
    assert!(of_dot.all(|name| name.starts_with("dot.chunk_work_") != ON_GPU));
    let on_gpu = config.clone().device("#0").tuning_param("default_thread_block_size", 32);
    let ctx = Context::with_config(&if ON_GPU { on_gpu } else { config })?;
    ctx.pause_profiling()?;
    ctx.resume_profiling()?;
    assert_eq!(ctx.scale(2.0, &[1.0; 100])?.to_vec()?, [2.0; 100]);
    ctx.sync()?;
    ctx.clear_caches()?;
    let report = ctx.report()?;
    assert!(report.starts_with('{') && report.contains("memory"), "{report}");
    assert!(std::fs::read_to_string(log)?.contains("bytes"));
    assert_eq!(cache.exists(), ON_GPU);
    Ok(())
}

#[test]
fn a_closed_context_refuses_calls_and_its_handles_stay_readable() -> Outcome {
    let ctx = Context::new()?;
    let (state, found, forces) = (ctx.start(&[1.0, 2.0])?, ctx.search(&[1.0], 1.0)?, ctx.forces(2.0)?);
    ctx.clone().close();
    assert!(ctx.is_closed() && matches!(ctx.add(1, 2), Err(Error::Context(_))));
    assert!(matches!(State::new(&ctx, StateFields { rounds: 0, samples: &[1.0] }), Err(Error::Context(_))));
    assert_eq!((state.samples()?.to_vec()?, forces.get([1])?), (vec![1.0, 2.0], Force::Gravity(2.0)));
    let other = Context::new()?;
    assert!(matches!(Found::from_bytes(&other, &found.to_bytes()?)?.unpack()?, FoundVariant::Hits(_)));
    assert_eq!(other.step(other.adopt(&state)?)?.samples()?.to_vec()?, [2.0, 2.0]);
    assert_eq!(other.adopt(&forces)?.to_vec()?, forces.to_vec()?);
    Ok(())
}

#[test]
fn handles_from_before_a_failure_work_after_it() -> Outcome {
    let ctx = Context::new()?;
    let (xs, state, forces) = (ctx.scale(1.0, &[1.0, 2.0])?, ctx.start(&[3.0])?, ctx.forces(1.0)?);
    for bad in [5, -1] {
        assert!(matches!(ctx.gather(&xs, vec![bad; 1 << 16]), Err(Error::Program(it)) if it.contains("sim.fut")));
        assert!(matches!(ctx.poke(xs.clone(), bad, 0.0), Err(Error::Program(_))));
        assert!(matches!(ctx.dot(&xs, &[1.0]), Err(Error::Program(it)) if it.contains("sizes")));
        assert_eq!(ctx.gather(&xs, vec![1; 1 << 16])?.get([9])?, 2.0);
    }
    assert_eq!((ctx.step(state)?.samples()?.to_vec()?, forces.get([0])?), (vec![4.0], Force::Calm));
    assert_eq!(ctx.poke(xs, 1, 7.0)?.to_vec()?, [1.0, 7.0]);
    Ok(())
}

#[test]
fn each_thread_gets_its_own_failure() -> Outcome {
    let ctx = Context::new()?;
    let xs = ctx.scale(1.0, &[1.0])?;
    std::thread::scope(|scope| {
        for thread in 1..=4 {
            let (ctx, xs) = (&ctx, &xs);
            scope.spawn(move || {
                for index in 1000 * thread..1000 * thread + 20 {
                    assert!(ctx.gather(xs, &[index]).unwrap_err().to_string().contains(&index.to_string()));
                    assert_eq!(ctx.poke(xs.clone(), 0, 5.0).unwrap().get([0]), Ok(5.0));
                }
            });
        }
    });
    assert_eq!(xs.to_vec()?, [1.0]);
    Ok(())
}

#[test]
fn results_never_follow_the_callers_buffer() -> Outcome {
    let ctx = Context::new()?;
    let mut xs = vec![1.0, 2.0];
    let (same, state) = (ctx.identity(&xs)?, ctx.start(&xs)?);
    assert_eq!((ctx.poke(&xs, 0, 5.0)?.to_vec()?, xs[0]), (vec![5.0, 2.0], 1.0));
    xs.fill(9.0);
    drop(xs);
    assert_eq!((same.to_vec()?, state.samples()?.to_vec()?), (vec![1.0, 2.0], vec![1.0, 2.0]));
    Ok(())
}

#[test]
fn an_unshared_array_is_updated_in_place() -> Outcome {
    let ctx = Context::new()?;
    let xs = Array::from_slice(&ctx, [1000], &[0.0; 1000])?;
    let address = xs.as_slice().map(<[f32]>::as_ptr);
    let xs = ctx.poke(ctx.poke(xs, 0, 1.0)?, 1, 2.0)?;
    assert_eq!((xs.as_slice().map(<[f32]>::as_ptr), xs.get([1])?), (address, 2.0));
    Ok(())
}

#[test]
fn shapes_that_would_overflow_are_refused() -> Outcome {
    let ctx = Context::new()?;
    for shape in [[1 << 32, 1 << 32], [usize::MAX, 0]] {
        assert!(matches!(ctx.row_sums((shape, &[][..])), Err(Error::Argument(it)) if it.contains("`rows`")));
    }
    Ok(())
}

#[test]
fn a_context_can_be_freed_after_a_nested_loop_of_no_iterations() -> Outcome {
    let ctx = Context::with_config(&Config::new().threads(2))?;
    assert_eq!(ctx.row_sums(([2, 0], &[][..]))?.to_vec()?, [0.0, 0.0]);
    assert_eq!(ctx.row_sums(([0, 2], &[][..]))?.shape(), [0]);
    assert_eq!(ctx.grid(0, 3)?.shape(), [0, 3]);
    Ok(())
}
