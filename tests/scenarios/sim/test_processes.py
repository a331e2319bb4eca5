"""The ends of a process: exit, `fork` and Ctrl-C."""

import signal
import subprocess
import sys
import textwrap

import pytest

# `enter` returns once a thread has let go of the GIL for its call: with no timed switch, nothing else makes it.
PRELUDE = """
import os, signal, sys, threading, time
import numpy as np, sim

# A shell starts a job in the background with Ctrl-C ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

def enter(function, *arguments):
    sys.setswitchinterval(1000)
    threading.Thread(target=function, args=arguments, daemon=True).start()
    sys.setswitchinterval(0.005)
"""


def run_python(code, status=0):
    """What a program prints. It must end with this status, and if that is 0 with nothing on standard error."""
    # Since 3.12, Python warns of every fork in a process with threads.
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(code)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == status and (status or not result.stderr), result.stderr
    return result.stdout


def test_the_interpreter_exits_with_live_values():
    code = """
        context = sim.Context()
        cycle = [context, context.spawn(3), np.asarray(context.primes()), context.primes().__dlpack__(), context.add]
        cycle.append(cycle)
        print(context.total_mass(cycle[1]))
    """
    assert run_python(code) == "6.0\n"


def test_entries_work_until_the_interpreter_is_gone():
    code = """
        import atexit
        class Last:
            def __del__(self, add=sim.add, dot=sim.dot, xs=sim.primes(), write=os.write):
                write(1, b"%d %d" % (add(1, 2), dot(xs, xs)))
        last = Last()
        atexit.register(lambda: print(sim.total([1, 2]), flush=True))
    """
    assert run_python(code) == "3\n3 87"


def test_the_interpreter_exits_while_a_daemon_thread_is_in_a_call():
    code = """
        xs = sim.primes()
        enter(sim.spin, 2**62)
        enter(sim.dot, xs, xs)
        print("done")
    """
    assert run_python(code) == "done\n"


def test_the_interpreter_exits_while_daemon_threads_enter_and_leave_calls():
    code = """
        class Slow:
            def __index__(self):
                time.sleep(0.001)
                return 1

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        def repeat(function, *arguments):
            while True:
                function(*arguments)

        # It keeps the interpreter in its exit until each thread has asked for the GIL.
        sys.lingering = Lingering()
        sim.add(1, 2)
        for call in [(sim.add, 1, 2), (sim.add, Slow(), 2), (sim.total, [Slow()]), (sim.Array, [Slow()], np.int32)]:
            enter(repeat, *call)
        print("done")
    """
    assert run_python(code) == "done\n"


def test_ctrl_c_is_raised_when_the_call_returns_and_all_stays_usable():
    code = """
        xs, calling = sim.primes(), threading.Event()
        enter(lambda: calling.wait() and os.kill(os.getpid(), signal.SIGINT))
        sys.setswitchinterval(1000)
        try:
            calling.set()
            while True:
                sim.spin(10**7)
        except KeyboardInterrupt:
            print(sim.dot(xs, xs))
    """
    assert run_python(code) == "87.0\n"


def test_ctrl_c_ends_a_program_that_waits_for_a_call_in_a_daemon_thread():
    code = """
        xs = sim.primes()
        enter(sim.spin, 2**62)
        try:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(300)
        finally:
            print("interrupted")
    """
    assert run_python(code, -signal.SIGINT) == "interrupted\n"


def test_ctrl_c_while_an_argument_is_read_consumes_nothing():
    code = """
        class Interrupted:
            def __index__(self):
                signal.raise_signal(signal.SIGINT)

        xs = sim.primes()
        try:
            sim.poke(xs, Interrupted(), 0)
        except KeyboardInterrupt:
            print(xs[0])
    """
    assert run_python(code) == "2.0\n"


def test_a_forked_child_has_a_default_context_of_its_own():
    code = """
        xs = sim.scale(2, [1, 2])
        if os.fork() == 0:
            print(sim.primes().context == xs.context, sim.total(range(1000)), xs.tolist(), sim.dot(xs, xs))
            sys.exit()
        print(os.wait()[1], sim.primes().context == xs.context)
    """
    assert run_python(code) == "False 499500 [2.0, 4.0] 20.0\n0 True\n"


def test_a_forked_child_does_not_wait_for_a_call_of_its_parent():
    code = """
        xs = sim.primes()
        enter(sim.spin, 2**62)
        refused = False
        while not refused:
            time.sleep(0.01)
            if os.fork() == 0:
                try:
                    sim.dot(xs, xs)
                    sys.exit()
                except sim.ContextError as error:
                    print(error)
                    adopted = sim.futhark.default_context().adopt(xs)
                    print(xs.tolist(), sim.dot(adopted, adopted))
                    sys.exit(7)
            refused = os.wait()[1]
        print(os.waitstatus_to_exitcode(refused))
    """
    assert run_python(code).endswith("when the process forked; make a new one\n[2.0, 3.0, 5.0, 7.0] 87.0\n7\n")


def test_a_forked_child_ends_whatever_other_threads_were_doing():
    code = """
        def churn():
            while True:
                np.asarray(sim.step(sim.start(ones)).samples)

        ones, xs = np.ones(100, np.float32), sim.primes()
        for _ in range(3):
            enter(churn)
        statuses = set()
        for _ in range(20):
            if os.fork() == 0:
                signal.alarm(60)
                del xs
                os._exit(sim.total([3, 4]))
            statuses.add(os.waitstatus_to_exitcode(os.wait()[1]))
        print(statuses)
    """
    assert run_python(code) == "{7}\n"


def test_the_threads_of_a_forked_child_take_turns_on_an_inherited_context():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        context = sim.Context()
        if os.fork() == 0:
            print(len(set(ThreadPoolExecutor(4).map(context.spin, [10**7] * 8))), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(code) == "1\n"


@pytest.mark.parametrize("method", [pytest.param("fork", id="forked"), "spawn"])
def test_functions_values_and_errors_cross_to_a_pool_of_processes(method):
    code = f"""
        import multiprocessing
        states = [sim.start([1]), sim.start([5])]
        with multiprocessing.get_context("{method}").Pool(1) as pool:
            print([state.samples[0] for state in pool.map(sim.step, states)], states[0].rounds)
            print(pool.apply(sim.heavier, [sim.spawn(1)[0]]).mass)
            try:
                pool.apply(sim.gather, [[1], [77]])
            except sim.ProgramError as error:
                print("77" in str(error))
    """
    assert run_python(code) == "[2.0, 6.0] 0\n2.0\nTrue\n"


def test_pandas_and_pyarrow_are_optional():
    code = """
        sim.total_mass(np.asarray(sim.spawn(2)))
        print({"pandas", "pyarrow"} & set(sys.modules))
        sys.modules["pandas"] = sys.modules["pyarrow"] = None
        for convert in [sim.futhark.to_pandas, sim.futhark.to_arrow]:
            try:
                convert(sim.spawn(2))
            except ImportError as error:
                print(str(error).partition(": ")[2])
    """
    assert run_python(code) == "set()\npip install pandas\npip install pyarrow\n"
