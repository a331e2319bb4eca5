"""Resident memory stays flat. Usage: `memory.py calls COUNT`, of which a tenth fail, or `memory.py sizes COUNT`."""

import resource
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import sim

MIB = 1 << 20
COUNT = int(sys.argv[2])
CONTEXT = sim.Context(threads=2)
HOST = np.ones(MIB // 2 + 1000 * COUNT if sys.argv[1] == "sizes" else 64, np.float32)


def resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def ten_calls(number: int) -> None:
    host = HOST[: 1 + number % 61]
    xs = CONTEXT.poke(CONTEXT.scale(2, host), 0, 3)
    assert CONTEXT.dot(xs, host) == 2 * len(host) + 1
    assert np.asarray(CONTEXT.step(CONTEXT.start(host)).samples)[0] == 2
    assert isinstance(CONTEXT.search(xs, 3), sim.Found.Hits)
    assert (CONTEXT.total_mass(CONTEXT.spawn(2)), CONTEXT.add(1, 2)) == (3, 3)
    try:
        match number % 4:
            case 0:
                CONTEXT.gather(xs, [0, 64])
            case 1:
                CONTEXT.poke(xs, 64, 0)
            case 2:
                CONTEXT.dot(xs, HOST)
            case _:
                CONTEXT.poke(host, 1 << 70, 0)
    except (sim.ProgramError, OverflowError):
        return
    raise AssertionError("the call did not fail")


def a_new_size(number: int) -> None:
    """Each array is larger than the last, so no block that a library has kept will fit it."""
    assert np.asarray(CONTEXT.scale(2, HOST[: len(HOST) // 2 + 500 * number]))[-1] == 2


def growth(rounds: int, action: Callable[[int], None]) -> int:
    """The most that resident memory rises above what it was after a fifth of the rounds."""
    levels = []
    for number in range(rounds):
        action(number)
        if (number + 1) % (rounds // 20) == 0 and number + 1 >= rounds // 5:
            levels.append(resident())
    return max(levels) - levels[0]


if sys.argv[1] == "calls":
    grown, allowed = growth(COUNT // 10, ten_calls), MIB
else:
    grown, allowed = growth(COUNT, a_new_size), 64 * MIB
print(f"resident memory grew by {grown // 1024} KiB")
assert grown < allowed
