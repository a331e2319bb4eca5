#!/usr/bin/env python3
"""Times `matmul.fut` with `--vendor blas` beside upstream, plain C and our own code, and fails if a target is missed.

`product.c` calls each. A time is the best of all rounds, which alternate, and every result must be the same.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import options
import report
from tools import BACKENDS, DEFAULT_FLAGS, Compilers, Failure, run

DRIVER = Path(__file__).with_name("product.c")
ROUNDS = 7
# Those of `matmul.fut`'s own test.
LARGE = (600, 500, 700)
SMALL = (2, 4, 8, 16, 32, 64, 96)
TIMES_AS_FAST_AS_UPSTREAM = 15
TIMES_AS_SLOW_AS_C = 1.2

Sides = dict[str, Path]


def executable(folder: Path, *sources: str | Path) -> Path:
    run(
        "cc",
        *DEFAULT_FLAGS,
        "-D_GNU_SOURCE",
        f"-I{folder}",
        DRIVER,
        *sources,
        "-o",
        folder / "driver",
        "-lm",
        "-pthread",
    )
    return folder / "driver"


def build(compilers: Compilers, program: Path, scratch: Path) -> Sides:
    def library(label: str, compiler: Path, backend: str, *vendor: str) -> Path:
        (folder := scratch / label).mkdir()
        run(compiler, backend, "--library", program, "-o", folder / "library", *vendor)
        return executable(folder, folder / "library.c", *(["-lopenblas"] if vendor else []))

    sides = {"C": executable(scratch, "-DDIRECT", "-lopenblas"), "upstream": library("up", compilers.upstream, "c")}
    for backend in BACKENDS:
        sides[backend] = library(backend, compilers.ours, backend)
        sides[f"{backend} blas"] = library(f"{backend}-blas", compilers.ours, backend, "--vendor=blas")
    return sides


def microseconds(sides: Sides, shape: tuple[int, ...], *more: str) -> dict[str, float]:
    runs = [
        (name, run(driver, *map(str, shape), *more).split()) for _ in range(ROUNDS) for name, driver in sides.items()
    ]
    if len({total for _, (_, total) in runs}) > 1:
        raise Failure(f"the results differ at {shape}")
    return {side: min(float(seconds) for name, (seconds, _) in runs if name == side) * 1e6 for side in sides}


def race_large(sides: Sides) -> Iterator[str]:
    times = microseconds(sides, LARGE)
    rows = [["Back end", "With the BLAS, ms", "Without, ms", "Upstream's `c`, ms", "Speed-up", "From C, ms", "Ratio"]]
    for backend in BACKENDS:
        ours, without, upstream, in_c = (times[it] / 1000 for it in (f"{backend} blas", backend, "upstream", "C"))
        beside_upstream = [f"{upstream:.0f}", f"**{upstream / ours:.0f}**"]
        rows.append(
            [f"`{backend}`", f"{ours:.2f}", f"{without:.2f}", *beside_upstream, f"{in_c:.2f}", f"**{ours / in_c:.2f}**"]
        )
        if upstream / ours < TIMES_AS_FAST_AS_UPSTREAM:
            yield f"{backend}: not {TIMES_AS_FAST_AS_UPSTREAM} times as fast as upstream"
        if ours / in_c > TIMES_AS_SLOW_AS_C:
            yield f"{backend}: not within {TIMES_AS_SLOW_AS_C} times of C"
    print(report.markdown(rows), end="\n\n")


def race_small(sides: Sides) -> Iterator[str]:
    ours = {name: driver for name, driver in sides.items() if name.split()[0] in BACKENDS}
    rows = [["Time with the BLAS over that without, at size", *map(str, SMALL)]]
    for process, more in [("in a process with threads", ["thread"]), ("in one with none of its own", [])]:
        times = [microseconds(ours, (size,) * 3, *more) for size in SMALL]
        for backend in BACKENDS:
            ratios = [it[f"{backend} blas"] / it[backend] for it in times]
            rows.append([f"`{backend}`, {process}", *(f"{ratio:.2f}" for ratio in ratios)])
            slower = [size for size, ratio in zip(SMALL, ratios, strict=True) if ratio > report.TIME_NOISE]
            yield from (f"{backend}, {process}: slower with the BLAS at size {size}" for size in slower)
    print(report.markdown(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.set_defaults(only=["matmul"])
    args, compilers, (name, *_) = options.parse(parser)
    with tempfile.TemporaryDirectory() as scratch:
        sides = build(compilers, args.folder / f"{name}.fut", Path(scratch))
        if misses := [*race_large(sides), *race_small(sides)]:
            raise Failure("\n".join(misses))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
