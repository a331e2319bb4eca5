#!/usr/bin/env python3
"""Races the JIT's code against upstream's `multicore` with its default C flags, and fails if the mean is too slow.

The times of our own `multicore` are there for scale. `speed.py` says how each is measured.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import options
import report
import speed
from tools import Failure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--need", type=float, default=4, help="the geometric mean of speed-ups to reach (default: 4)")
    args, compilers, names = options.parse(parser)
    with tempfile.TemporaryDirectory() as scratch:
        sides = [(compilers.upstream, "c"), (compilers.upstream, "multicore"), (compilers.ours, "jit")]
        runners = [
            speed.Runner(compilers.upstream, compiler, backend, Path(scratch, str(at)))
            for at, (compiler, backend) in enumerate([*sides, (compilers.ours, "multicore")])
        ]
        speed.alternate(runners, [], args.folder.absolute(), names)
    _, upstream, jit, in_c = (runner.best for runner in runners)

    rows = [["Program", "Upstream's `multicore`, ms", "JIT, ms", "Speed-up", "Our `multicore`, ms"]]
    for name in names:
        theirs, ours = upstream[name], jit[name]
        rows.append([name, f"{theirs:.3f}", f"{ours:.3f}", f"**{theirs / ours:.2f}**", f"{in_c[name]:.3f}"])
    theirs, ours, ours_in_c = (statistics.geometric_mean(times.values()) for times in (upstream, jit, in_c))
    rows.append([report.MEAN, f"{theirs:.3f}", f"{ours:.3f}", f"**{theirs / ours:.2f}**", f"{ours_in_c:.3f}"])
    print(report.markdown(rows))
    if theirs / ours < args.need:
        raise Failure(f"a speed-up of {theirs / ours:.2f} is under {args.need:g}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"error: {failure}")
