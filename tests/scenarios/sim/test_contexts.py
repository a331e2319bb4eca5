"""Contexts, their settings, threads and processes."""

import json
import subprocess
import sys
import textwrap
import threading

import numpy as np
import pytest
import sim

ON_GPU = sim.futhark.backend == "opencl"


def run_python(code):
    result = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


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
    made = [sim.identity(xs), sim.State(0, xs), sim.Found.Nothing(context=context), sim.ForceArray([], context=context)]
    made.append(sim.State.from_bytes(sim.start([1]).to_bytes(), context=context))
    assert {value.context for value in made} == {context}
    assert sim.primes().context == default != context
    with pytest.raises(sim.ContextError, match="argument `ys`: the value belongs to another context"):
        sim.dot(xs, sim.primes())
    with pytest.raises(TypeError, match="expected sim.Context"):
        sim.State(0, [], context=1)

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
    assert (listed["step_prime"], bool(listed["dot"])) == ((), ON_GPU)
    tuning = {name: 8 for name in listed["dot"] if "tblock_size" in name}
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


def test_a_forked_child_has_a_default_context_of_its_own():
    code = """
        import os, sys, sim
        xs = sim.scale(2, [1, 2])
        if os.fork() == 0:
            print(sim.primes().context == xs.context, sim.total(range(1000)), xs.tolist())
            sys.exit()
        print(os.wait()[1], sim.primes().context == xs.context)
    """
    assert run_python(code) == "False 499500 [2.0, 4.0]\n0 True\n"


def test_a_forked_child_does_not_wait_for_a_call_of_its_parent():
    code = """
        import os, threading, time, sim
        context = sim.Context()
        threading.Thread(target=context.spin, args=[2**62], daemon=True).start()
        refused = False
        while not refused:
            time.sleep(0.01)
            if os.fork() == 0:
                try:
                    os._exit(context.add(0, 0))
                except sim.ContextError as error:
                    print(error, flush=True)
                    os._exit(1)
            refused = os.wait()[1] != 0
        os._exit(0)
    """
    assert "when the process forked" in run_python(code)


def test_the_threads_of_a_forked_child_take_turns_on_an_inherited_context():
    code = """
        import os, sim
        from concurrent.futures import ThreadPoolExecutor
        context = sim.Context()
        if os.fork() == 0:
            print(len(set(ThreadPoolExecutor(4).map(context.spin, [10**7] * 8))), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(code) == "1\n"


def test_the_interpreter_exits_with_live_values():
    code = """
        import numpy as np, sim
        context = sim.Context()
        cycle = [context, context.spawn(3), np.asarray(context.primes()), context.primes().__dlpack__()]
        cycle.append(cycle)
        print(context.total_mass(cycle[1]))
    """
    assert run_python(code) == "6.0\n"
