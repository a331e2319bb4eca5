"""The generated Rust crate, in a program with Cargo's default release profile."""

import shutil
from collections.abc import Iterator

from harness import HERE, LARGE, Bench, Row, race, run, seconds

MANIFEST = """
[package]
name = "measure"
edition = "2024"

[[bin]]
name = "measure"
path = "main.rs"

[dependencies]
kernels.path = "kernels"

[workspace]
"""


def rows(bench: Bench) -> Iterator[Row]:
    folder = bench.folder("rust")
    run(bench.tool, bench.manifest, "--lang", "rust", "--out", folder / "kernels")
    (folder / "Cargo.toml").write_text(MANIFEST)
    shutil.copy2(HERE / "rust/main.rs", folder)
    run("cargo", "build", "--quiet", "--release", "--target-dir", "target", folder=folder)
    ours, large = folder / "target/release/measure", str(LARGE)

    yield race("Rust, scalar call", seconds(ours, "add"), "plain C", seconds(bench.plain, "add"), 3)
    plain = seconds(bench.plain, "increment", large)
    yield race("Rust, `map (+1)` over 16M f32", seconds(ours, "increment", large), "plain C", plain, 1.15)
    arrays = 2 * 4 * LARGE / 2**20
    peak = float(run(ours, "memory", large)) / 2**20
    yield Row("Rust, the same, peak memory", peak, "input and result", arrays, 1.1, "MiB")
    few = seconds(ours, "columns", "1000")
    yield race("Rust, a million records in from columns", seconds(ours, "columns", "1000000"), "a thousand", few, 2)
