"""Python: a generated wheel beside futhark-ffi and plain C."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import HERE, LARGE, ROOT, Bench, Row, Side, duel, resident, restarted, run

PEER = "futhark-ffi==0.16.0"
# cffi builds the peer's module with setuptools. The others' versions are those that the tests pin.
LIBRARIES = [PEER, "setuptools", "numpy", "pandas", "pyarrow"]

# A thousand times the rows may take this many times as long, which leaves room for noise and none for work on a row.
CONSTANT = 1.5
# The input and the result, and half an array's room for all else.
TWO_ARRAYS = 1.25


def prepare(bench: Bench) -> Path:
    """Gives a Python that can import our package `kernels` and the peer's `_kernels`, made from one C file."""
    venv, project, peer = (bench.folder(f"python/{name}") for name in ["venv", "project", "peer"])
    python = venv / "bin/python"
    if not python.exists():
        run("python3", "-m", "venv", venv)
    install: list[str | Path] = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*install, "--constraint", ROOT / "tests/requirements.txt", *LIBRARIES)

    shutil.rmtree(project / "dist", ignore_errors=True)
    run(bench.tool, bench.manifest, "--lang", "python", "--build", "--out", project)
    run(*install, "--force-reinstall", "--no-deps", *(project / "dist").glob("*.whl"))

    for suffix in [".c", ".h", ".json"]:
        shutil.copy(bench.manifest.with_suffix(suffix), peer)
    run(venv / "bin/build_futhark_ffi", "kernels", folder=peer)
    site = run(python, "-c", "import sysconfig; print(sysconfig.get_path('platlib'))").strip()
    for module in peer.glob("_kernels*.so"):
        shutil.copy(module, site)
    return python


def rows(bench: Bench) -> Iterator[Row]:
    python = prepare(bench)

    def timing(work: str, size: int = 1) -> Side:
        return resident(python, HERE / "python_driver.py", work, str(size))

    ffi, large = "futhark-ffi", "Python, `map (+1)` over 16M f32"
    yield duel("Python, scalar call", timing("add"), ffi, timing("peer_add"), 1 / 7)
    yield duel("Python, scalar call as a context's method", timing("method_add"), ffi, timing("peer_add"), 1 / 7)
    yield duel("Python, 1-element array in and out to NumPy", timing("increment"), ffi, timing("peer_increment"), 1 / 6)
    yield duel(large, timing("increment", LARGE), "plain C", restarted(bench.plain, "increment", str(LARGE)), 1.15)
    yield duel(large, timing("increment", LARGE), ffi, timing("peer_increment", LARGE), None)
    peak = float(run(python, HERE / "python_driver.py", "peak", str(LARGE)))
    yield Row("Python, the same, peak memory", peak, "input and result", 2 * 4 * LARGE / 2**20, TWO_ARRAYS, "MiB")
    for work, source in [("columns", "a dict of columns"), ("frame", "a pandas frame"), ("table", "an Arrow table")]:
        name = f"Python, a million records in from {source}"
        yield duel(name, timing(work, 1_000_000), "a thousand", timing(work, 1000), CONSTANT)
