"""A forked child and a context whose threads have started, which only the bundled compiler's libraries allow."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import sim

ONES = np.ones(1 << 22, np.int32)


def settles_at(threads):
    """A loaded program has one more for a moment after an entry's first call."""
    for _ in range(1000):
        if len(os.listdir("/proc/self/task")) == threads:
            return True
        time.sleep(0.01)
    return False


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def keep_memory(context):
    """Starts the threads, and leaves the context with 64 MiB for reuse."""
    context.grid(1 << 12, 1 << 11)


def use_and_free(context):
    assert context.total(ONES) == len(ONES) and settles_at(3)
    with pytest.raises(sim.ProgramError, match="77"):
        context.gather([1], np.full(1 << 20, 77))
    assert context.total(ONES) == len(ONES)
    keep_memory(context)
    only_free(context)


def only_free(context):
    before = resident_bytes()
    context.close()
    assert before - resident_bytes() > 32 << 20


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("work", [use_and_free, only_free])
def test_both_processes_go_on(work):
    with sim.Context(threads=3) as context:
        keep_memory(context)
        if (child := os.fork()) == 0:
            signal.alarm(100)
            status = 1
            try:
                work(context)
                status = 0
            finally:
                os._exit(status)
        assert context.total(ONES) == len(ONES)
        assert os.waitpid(child, 0)[1] == 0
