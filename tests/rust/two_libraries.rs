//! One program on three back ends, and another program, in one binary.

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
fn each_library_runs_its_own_code() -> Outcome {
    let backends = [on_c::futhark::BACKEND, on_multicore::futhark::BACKEND, on_opencl::futhark::BACKEND];
    assert_eq!(backends, ["c", "multicore", "opencl"]);
    let (c, multicore, opencl) = (on_c::Context::new()?, on_multicore::Context::new()?, on_opencl::Context::new()?);
    let stored = c.step(c.start(&[1.0, 2.0])?)?.to_bytes()?;
    let stored = opencl.step(on_opencl::State::from_bytes(&opencl, &stored)?)?.to_bytes()?;
    let state = multicore.step(on_multicore::State::from_bytes(&multicore, &stored)?)?;
    assert_eq!((state.rounds()?, state.samples()?.to_vec()?), (3, vec![4.0, 2.0]));
    // Both programs have a C function `futhark_entry_identity`, for different types.
    assert_eq!(awkward::Context::new()?.identity(&[1, 2])?.to_vec()?, [1, 2]);
    assert_eq!(c.identity(&[0.5])?.to_vec()?, [0.5]);
    Ok(())
}
