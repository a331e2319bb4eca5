"""Contexts, their settings, threads and processes."""

import json
import sys
import threading

import numpy as np
import pytest
import sim

ON_GPU = sim.futhark.backend in {"opencl", "cuda", "hip"}


def test_a_closed_context_refuses_calls_but_its_values_stay_readable():
    with sim.Context(threads=2) as context:
        xs, found = context.scale(2, [1, 2]), context.search([1], 1)
        context.sync()
        context.clear_caches()
    assert (context.closed, repr(context)) == (True, "<sim.Context, closed>")
    for use in [lambda: context.add(1, 2), lambda: sim.poke(xs, 0, 0), context.report, lambda: context.adopt(xs)]:
        with pytest.raises(sim.ContextError, match="closed"):
            use()
    assert (xs.tolist(), found._0.tolist()) == ([2, 4], [0])


def test_a_value_is_made_in_the_context_of_its_parts_or_the_one_named():
    context, default = sim.Context(), sim.futhark.default_context()
    xs = sim.Array([1], np.float32, context=context)
    made = [
        sim.identity(xs),
        sim.State(rounds=0, samples=xs),
        sim.Found.Nothing(context=context),
        sim.ForceArray([], context=context),
    ]
    made.append(sim.State.from_bytes(sim.start([1]).to_bytes(), context=context))
    assert {value.context for value in made} == {context}
    assert sim.primes().context == default != context
    with pytest.raises(sim.ContextError, match="argument `ys`: the value belongs to another context"):
        sim.dot(xs, sim.primes())
    with pytest.raises(TypeError, match="expected sim.Context"):
        sim.State(rounds=0, samples=[], context=1)

    number, state, particles = context.adopt((1, sim.start([1]), sim.spawn(2)))
    assert (number, context.step(state).rounds, context.total_mass(particles)) == (1, 1, 3)
    with pytest.raises(TypeError, match="not a list"):
        context.adopt([xs])


def test_the_default_context_is_replaced_once_closed():
    sim.futhark.default_context().close()
    assert sim.add(1, 2) == 3


def test_profiling_and_logging(tmp_path):
    with sim.Context(profiling=True, log_file=tmp_path / "log", cache_file=tmp_path / "cache") as context:
        context.scale(2, [1, 2])
        assert bool(json.loads(context.report())["events"]) or not ON_GPU
        context.pause_profiling()
        context.scale(2, [1, 2])
        assert json.loads(context.report())["events"] == []
        context.resume_profiling()
    assert ((tmp_path / "log").exists(), (tmp_path / "cache").exists()) == (True, ON_GPU)


def test_tuning_parameters_are_listed_by_entry():
    listed = sim.futhark.tuning_params
    assert listed["step_prime"] == ()
    # Upstream's kernels each have a size of their own, and ours share the default.
    assert ON_GPU or all(name.startswith("dot.chunk_work_") for name in listed["dot"])
    assert not ON_GPU or listed["dot"] == () or any("tblock_size" in name for name in listed["dot"])
    tuning = {name: 8 for name in listed["dot"] if "tblock_size" in name}
    tuning |= {"default_thread_block_size": 8} if ON_GPU else {}
    assert sim.Context(tuning_params=tuning).dot([1, 2], [3, 4]) == 11


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"threads": 0}, ValueError, "threads"),
        ({"threads": -1}, OverflowError, "`threads`"),
        ({"threads": "2"}, TypeError, "`threads`"),
        ({"profiling": "yes"}, TypeError, "`profiling`"),
        ({"build_options": "-O2"}, TypeError, "`build_options`"),
        ({"tuning_params": {"unknown": 1}}, ValueError, "unknown"),
        ({"tuning_params": [1]}, TypeError, "`tuning_params`"),
        ({"cache_file": "a\0b"}, ValueError, "NUL"),
        ({"device": "no such device"}, sim.ContextError if ON_GPU else ValueError, "device"),
        ({"thread": 1}, TypeError, "thread"),
    ],
)
def test_a_bad_setting_is_refused(settings, error, message):
    with pytest.raises(error, match=message):
        sim.Context(**settings)


@pytest.mark.parametrize("work", [lambda it: it.spin(1000), sim.Context.sync, sim.Context.report])
def test_other_threads_run_while_a_context_works(work):
    context, started, seen = sim.Context(), threading.Event(), []
    interval = sys.getswitchinterval()
    # The other thread then runs only when this one lets go of the GIL.
    sys.setswitchinterval(1000)
    try:
        threading.Thread(target=lambda: seen.append(started.wait())).start()
        started.set()
        for _ in range(1_000_000):
            work(context)
            if seen:
                break
        assert seen
    finally:
        sys.setswitchinterval(interval)
