"""`load` beside futhark-ffi's build, and beside a generated package."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import node_rows
import python_rows
from build_rows import timed
from harness import HERE, ROOT, TURNS, Bench, Row, Timing, duel, race, resident, run, seconds

SIM = ROOT / "tests/scenarios/sim/sim.fut"
TIMES_AS_FAST = 50

# Each prints the seconds from its `start` to the result of a first call, which sums an array.
PYTHON = """
import sys, time, numpy as np
{before}
start = time.perf_counter()
{load}
assert sim.total(np.array([1, 2, 3], np.int32)) == 6
print(time.perf_counter() - start)
"""
NODE = """
const { load } = require(process.argv[1]);
const start = performance.now();
if (load(process.argv[2]).total([1, 2, 3]) !== 6) process.exit(1);
console.log((performance.now() - start) / 1000);
"""


def install_for_node(bench: Bench) -> Path:
    folder = bench.folder("load/node")
    (folder / "package.json").write_text("{}")
    run("npm", "install", "--silent", "--no-audit", "--no-fund", ROOT / "node", folder=folder)
    return folder / "node_modules/bindgen-fut"


def futhark_ffi(bench: Bench, python: Path) -> Timing:
    """Its two commands, and then the same call. Starting Python for the call is left out."""
    folder, upstream = bench.folder("load/peer"), run(ROOT / "scripts/upstream-futhark").strip()
    shutil.copy(SIM, folder)
    call = PYTHON.format(before="import futhark_ffi", load="import _sim; sim = futhark_ffi.Futhark(_sim)")

    def build() -> None:
        run(upstream, "c", "--library", SIM.name, folder=folder)
        run(python.with_name("build_futhark_ffi"), "sim", folder=folder)

    return lambda: timed(build) + float(run(python, "-c", call, folder=folder))


def rows(bench: Bench) -> Iterator[Row]:
    print("building the packages that have `load`", file=sys.stderr)
    python, tool = python_rows.prepare(bench), install_for_node(bench)
    run(python, "-m", "pip", "install", "--quiet", "--force-reinstall", "--no-deps", ROOT / "py")

    load = "sim = bindgen_fut.load(sys.argv[1])"
    ours = seconds(python, "-c", PYTHON.format(before="import bindgen_fut", load=load), SIM)
    first = race("Python, `load` to a first result", ours, "futhark-ffi", futhark_ffi(bench, python), 1 / TIMES_AS_FAST)
    yield first
    importing = seconds(python, "-c", PYTHON.format(before="", load=f"import bindgen_fut; {load}"), SIM)
    for work, timing, limit in [
        ("Python, the same with `import bindgen_fut`", importing, None),
        ("Node, `load` to a first result", seconds("node", "-e", NODE, tool, SIM), first.limit),
    ]:
        yield Row(work, min(timing() for _ in range(TURNS)), first.peer_name, first.peer, limit)

    loaded, generated = (resident(python, HERE / "python_driver.py", work, "1") for work in ["loaded_add", "add"])
    yield duel("Python, scalar call after `load`", loaded, "a generated package", generated, 2)
    module = bench.folder("load/node") / "kernels.cjs"
    module.write_text(f"module.exports = require('bindgen-fut').load({json.dumps(str(HERE / 'kernels.fut'))});")
    loaded, generated = (node_rows.driver(it, "add") for it in [module, node_rows.build_package(bench)])
    yield duel("Node, scalar call after `load`", loaded, "a generated package", generated, 2)
