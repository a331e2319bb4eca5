"""Loading, calling and dropping modules leaves memory and threads flat. Usage: `reloading.py COUNT`."""

import ctypes
import gc
import os
import resource
import sys
from pathlib import Path

import bindgen_fut
import numpy as np

COUNT = int(sys.argv[1])
ONES = np.ones(1 << 20, np.float32)
PROGRAM = """
type shape = #dot | #box {w: f32, h: f32}
type state [n] = {xs: [n]f32, shape: shape}
entry start [n] (xs: [n]f32) : state [n] = {xs = map (* NUMBER) xs, shape = #box {w = 1, h = 2}}
"""


def usage() -> tuple[int, int, int]:
    """Resident KiB, threads and mappings."""
    gc.collect()
    # glibc may keep a few freed arrays for as long as it likes.
    ctypes.CDLL(None).malloc_trim(0)
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() // 1024
    return resident, len(os.listdir("/proc/self/task")), len(Path("/proc/self/maps").read_text().splitlines())


def load_and_call(number: int) -> None:
    state = bindgen_fut.load(source=PROGRAM.replace("NUMBER", str(number))).start(ONES)
    assert (state.xs[-1], state.shape._0.h) == (number, 2)


levels = []
for number in range(COUNT):
    load_and_call(number)
    if number % 10 == 9:
        levels.append(usage())
# The allocator's own holdings come and go, and a leak raises even the lowest level.
quarter = len(levels) // 4
early, late = np.min(levels[quarter : 2 * quarter], axis=0), np.min(levels[-quarter:], axis=0)
memory, threads, mappings = late - early
print(f"over {COUNT // 2} modules, resident memory grew by {memory} KiB, threads by {threads}, mappings by {mappings}")
assert memory < 1024 and threads <= 0 and mappings < 20
