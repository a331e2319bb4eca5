#!/usr/bin/env python3
"""Races the bundled compiler's code against upstream's, on both back ends, and fails if a target is missed.

It prints tables of speed, of two threads beside one, of peak memory and of compile times. `speed.py` and `cost.py` say
how each is measured. Each program has an entry `main` and a test block with one input. This needs Linux, upstream's
Futhark 0.25 and a quiet machine.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import chart
import cost
import options
import report
import speed
from tools import BACKENDS, Compilers, Failure


def measure(compilers: Compilers, folder: Path, names: list[str], scratch: Path) -> list[report.Result]:
    for name in names:
        (scratch / f"{name}.in").write_bytes(cost.arguments(compilers.upstream, folder / f"{name}.fut"))
    results = []
    for name, times in speed.measure(compilers, folder, names, scratch).items():
        print(f"memory and compile times of {name}", file=sys.stderr)
        program, data = folder / f"{name}.fut", scratch / f"{name}.in"
        ours, upstream = (
            {backend: cost.measure(compiler, backend, program, data, scratch) for backend in BACKENDS}
            for compiler in (compilers.ours, compilers.upstream)
        )
        results.append(report.Result(name, times, ours, upstream))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--need", type=float, default=3, help="the geometric mean of speed-ups to reach (default: 3)")
    parser.add_argument("--floor", type=float, default=0.9, help="the speed-up that each must reach (default: 0.9)")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="also draw the speed-ups")
    args, compilers, names = options.parse(parser)
    with tempfile.TemporaryDirectory() as scratch:
        results = measure(compilers, args.folder.absolute(), names, Path(scratch))
    print(report.tables(results))
    if args.chart:
        ratios = report.speed_ups(results)
        order = sorted(ratios, key=lambda name: (name == report.MEAN, -ratios[name]["c"]))
        args.chart.write_text(chart.draw({name: ratios[name] for name in order}, bold=report.MEAN))
    return report.verdict(list(report.misses(results, args.need, args.floor)))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"error: {failure}")
