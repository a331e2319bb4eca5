#!/usr/bin/env python3
"""Times each binding beside its peers, on one C library, and fails if a target is missed."""

import argparse
import importlib
import sys
from pathlib import Path

from harness import ROOT, Bench, Row, run

# Each is a module here with `rows(bench)`.
PARTS = ["rust_rows", "python_rows", "node_rows", "load_rows", "build_rows"]


def amount(value: float, unit: str) -> str:
    scales = [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")] if unit == "s" else [(1, unit)]
    scale, name = next((it for it in scales if value >= it[0]), scales[-1])
    return f"{value / scale:.3g} {name}"


def ratio(value: float) -> str:
    return f"1/{1 / value:.3g}" if value < 0.5 else f"{value:.3g}"


def line(row: Row) -> str:
    target = "" if row.limit is None else f"{ratio(row.limit)}{'' if row.holds else ' **missed**'}"
    ours, peer = amount(row.ours, row.unit), f"{row.peer_name}: {amount(row.peer, row.unit)}"
    return f"| {row.work} | {ours} | {peer} | {ratio(row.ours / row.peer)} | {target} |"


def main() -> int:
    names = [part.removesuffix("_rows") for part in PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=names, help="run this part alone; may be repeated")
    parser.add_argument("--bundled", action="store_true", help="compile the library with our compiler, not upstream's")
    parser.add_argument("--tool", type=Path, help="the bindgen-fut to use, instead of a release build")
    options = parser.parse_args()

    if options.tool is None:
        run("cargo", "build", "--release", "--package", "bindgen-fut", "--target-dir", ROOT / "target", folder=ROOT)
    tool = (options.tool or ROOT / "target/release/bindgen-fut").resolve()
    compiler = tool if options.bundled else Path(run(ROOT / "scripts/upstream-futhark").strip())
    bench = Bench(tool, compiler, ROOT / "target/bench-bindings" / ("bundled" if options.bundled else "upstream"))

    print("| Work | Ours | Peer | Ratio | At most |\n|---|---|---|---|---|", flush=True)
    missed = 0
    for name in options.only or names:
        for row in importlib.import_module(f"{name}_rows").rows(bench):
            print(line(row), flush=True)
            missed += not row.holds
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
