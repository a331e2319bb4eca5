"""For each line read, prints the best time in seconds of one piece of work. `peak` prints the MiB that it needs.

Usage: WORK SIZE
"""

import re
import sys
import timeit
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

COLUMNS = "columns = {'x': np.full(size, 2, np.float32), 'y': np.ones(size, np.float32), 'id': np.arange(size)}"
ONES = "xs = np.ones(size, np.float32)"
PEER = "import _kernels, futhark_ffi; peer = futhark_ffi.Futhark(_kernels)"

# For each piece of work: what comes before it, and an expression in which every number is 2.
WORK = {
    "add": ("import kernels", "kernels.add(1, 1)"),
    "loaded_add": ("import bindgen_fut; kernels = bindgen_fut.load(program)", "kernels.add(1, 1)"),
    "method_add": ("import kernels; context = kernels.Context()", "context.add(1, 1)"),
    "peer_add": (PEER, "peer.add(1, 1)"),
    "increment": (f"import kernels; {ONES}", "np.asarray(kernels.increment(xs))"),
    "peer_increment": (f"{PEER}; {ONES}", "peer.from_futhark(peer.increment(xs))"),
    "columns": (f"import kernels; {COLUMNS}", "kernels.last_x(columns)"),
    "frame": (f"import kernels, pandas; {COLUMNS}; frame = pandas.DataFrame(columns)", "kernels.last_x(frame)"),
    "table": (f"import kernels, pyarrow; {COLUMNS}; table = pyarrow.table(columns)", "kernels.last_x(table)"),
}

ROUNDS = 20
SHORTEST_ROUND = 0.0005


def take_turns(setup: str, expression: str, size: int) -> None:
    names: dict[str, Any] = {"np": np, "size": size, "program": Path(__file__).with_name("kernels.fut")}
    exec(setup, names)
    if not np.all(eval(expression, names) == 2):
        raise SystemExit(f"{expression} gave a wrong result")
    timer, calls = timeit.Timer(expression, globals=names), 1
    while min(timer.repeat(3, calls)) < SHORTEST_ROUND:
        calls *= 2
    for _ in sys.stdin:
        print(min(timer.repeat(ROUNDS, calls)) / calls, flush=True)


def status_mib(field: str) -> float:
    [kib] = re.findall(rf"^{field}:\s*(\d+) kB", Path("/proc/self/status").read_text(), re.MULTILINE)
    return int(kib) / 1024


def peak(size: int) -> float:
    """How far making an input and incrementing it, again and again, takes resident memory above where it was."""
    kernels = import_module("kernels")
    kernels.add(1, 1)
    before = status_mib("VmRSS")
    xs = np.ones(size, np.float32)
    for _ in range(3):
        if np.asarray(kernels.increment(xs)).min() != 2:
            raise SystemExit("increment gave a wrong result")
    return status_mib("VmHWM") - before


if __name__ == "__main__":
    work, size = sys.argv[1], int(sys.argv[2])
    if work == "peak":
        print(peak(size))
    else:
        take_turns(*WORK[work], size)
