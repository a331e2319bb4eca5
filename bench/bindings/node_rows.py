"""The Node package beside a hand-written napi-rs addon and plain C."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import HERE, LARGE, Bench, Row, Side, duel, resident, restarted, run

DRIVER = HERE / "node_driver.cjs"


def build_package(bench: Bench) -> Path:
    folder = bench.folder("node") / "package"
    run(bench.tool, bench.manifest, "--lang", "node", "--build", "--out", folder)
    return folder


def build_peer(bench: Bench) -> Path:
    # It is outside `bench.work`, so that napi-rs is built once for both compilers.
    target, addon = bench.work.parent / "node-peer", bench.folder("node") / "peer.node"
    source = {"KERNELS_C": str(bench.manifest.with_suffix(".c"))}
    run("cargo", "build", "--quiet", "--release", "--target-dir", target, folder=HERE / "node_peer", env=source)
    shutil.copy(target / "release" / f"libnode_peer.{'dylib' if sys.platform == 'darwin' else 'so'}", addon)
    return addon


def driver(module: Path, work: str, length: int = 0) -> Side:
    return resident("node", DRIVER, module, work, str(length))


def rows(bench: Bench) -> Iterator[Row]:
    ours, peer = build_package(bench), build_peer(bench)
    yield duel("Node, scalar call", driver(ours, "add"), "napi-rs", driver(peer, "add"), 1.5)
    yield duel("Node, scalar call on a context", driver(ours, "method"), "napi-rs method", driver(peer, "method"), 1.5)

    plain = restarted(bench.plain, "increment", str(LARGE))
    yield duel("Node, `map (+1)` over 16M f32", driver(ours, "increment", LARGE), "plain C", plain, 1.15)
    # This one shows that the best round is no lucky one between garbage collections.
    yield duel("Node, the same, median round", driver(ours, "median-increment", LARGE), "plain C's best", plain, None)
    peak, two_arrays = float(run("node", DRIVER, ours, "peak", str(LARGE))), 2 * 4 * LARGE / 2**20
    yield Row("Node, the same, peak memory of one call", peak, "input and result", two_arrays, 1.25, "MiB")

    million, thousand = driver(ours, "columns", 1_000_000), driver(ours, "columns", 1000)
    yield duel("Node, a million records in from columns", million, "a thousand", thousand, 2)
