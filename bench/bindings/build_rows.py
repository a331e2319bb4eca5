"""The command itself: generating for many entries, and the round from an edit to a call beside futhark-ffi's."""

import itertools
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import HERE, ROOT, Bench, Row, race, run

LANGUAGES = {"rust": "Rust", "python": "Python", "node": "Node"}
FEW, MANY = 1000, 10_000
# "About ten times" leaves this much room for sorting and for caches.
GROWTH = 13

# An entry and its declarations, with `@` for its number. The fields differ, or equal structures would be one type.
SHAPES = {
    "entries": "entry scale_@ (k: f32) (xs: []f32) : []f32 = map (* (k + @)) xs\n",
    "entries with their own types": (
        "type point_@ = {x_@: f32, id: i64}\n"
        "type shape_@ = #dot_@ point_@ | #line ([2]f32)\n"
        "entry pick_@ (points: []point_@) (at: i64) : shape_@ = #dot_@ points[at]\n"
    ),
}

PROGRAMS = {"3 entries": HERE / "kernels.fut", "a simulation": ROOT / "tests/scenarios/sim/sim.fut"}
REBUILD_TURNS = 3


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def large_library(bench: Bench, shape: str, count: int) -> Path:
    """Gives its manifest. Upstream's compiler would take too long over so many entries."""
    program = bench.folder("build/generate") / f"large_{count}.fut"
    program.write_text("".join(shape.replace("@", str(number)) for number in range(count)))
    run(bench.tool, "c", "--library", program)
    return program.with_suffix(".json")


def generating(bench: Bench, manifest: Path, language: str) -> Callable[[], float]:
    def timing() -> float:
        shutil.rmtree(bench.folder("build/generate/out"))
        out = bench.folder("build/generate/out")
        return timed(lambda: run(bench.tool, manifest, "--lang", language, "--out", out))

    return timing


def generating_rows(bench: Bench) -> Iterator[Row]:
    for what, shape in SHAPES.items():
        manifests = [large_library(bench, shape, count) for count in (FEW, MANY)]
        for language, name in LANGUAGES.items():
            few, many = (generating(bench, manifest, language) for manifest in manifests)
            growth = race(f"{name}, generating for {MANY:,} {what}", many, f"{FEW:,}", few, GROWTH)
            yield Row(f"{name}, generating for {FEW:,} {what}", growth.peer, "the target", 1, 1)
            yield growth


class Rebuilds:
    """Three ways from an edited program to its new answer. Each gives what its call printed."""

    def __init__(self, bench: Bench) -> None:
        self.tool, self.folder = bench.tool, bench.folder("build/rebuild")
        self.upstream = Path(run(ROOT / "scripts/upstream-futhark").strip())
        self.options: list[str | Path] = [] if bench.compiler == bench.tool else ["--compiler", bench.compiler]
        self.programs = self.folder / "venv/bin"
        if not (self.programs / "build_futhark_ffi").exists():
            run("python3", "-m", "venv", self.folder / "venv")
            self.pip_install("futhark-ffi==0.16.0", "setuptools", "numpy>=2.1")
        (self.folder / "package.json").write_text("{}")

    def run(self, *command: str | Path) -> str:
        return run(*command, folder=self.folder)

    def pip_install(self, *arguments: str | Path) -> None:
        self.run(self.programs / "pip", "install", "--quiet", "--disable-pip-version-check", *arguments)

    def build(self, language: str) -> Path:
        shutil.rmtree(self.folder / language / "dist", ignore_errors=True)
        self.run(self.tool, "edited.fut", "--lang", language, "--out", language, "--build", *self.options)
        (archive,) = (self.folder / language / "dist").iterdir()
        return archive

    def python(self) -> str:
        self.pip_install("--force-reinstall", "--no-deps", self.build("python"))
        return self.run(self.programs / "python", "-c", "import edited; print(edited.edition(0))")

    def node(self) -> str:
        self.run("npm", "install", "--silent", "--no-audit", "--no-fund", self.build("node"))
        return self.run("node", "-p", "require('edited').edition(0)")

    def futhark_ffi(self) -> str:
        self.run(self.upstream, "c", "--library", "edited.fut")
        self.run(self.programs / "build_futhark_ffi", "edited")
        call = "import _edited, futhark_ffi; print(futhark_ffi.Futhark(_edited).edition(0))"
        return self.run(self.programs / "python", "-c", call)


def rebuilding_rows(bench: Bench) -> Iterator[Row]:
    rebuilds, editions = Rebuilds(bench), itertools.count()

    def round_trip(program: Path, rebuild: Callable[[], str]) -> float:
        edition, printed = next(editions), list[str]()
        edited = f"{program.read_text()}\nentry edition (x: i32) : i32 = x + {edition}\n"
        (rebuilds.folder / "edited.fut").write_text(edited)
        seconds = timed(lambda: printed.append(rebuild()))
        if int(printed[0]) != edition:
            raise RuntimeError(f"{rebuild.__name__} called edition {printed[0]}, and not {edition}")
        return seconds

    # The best time leaves out a machine's first build, which compiles the runtime.
    ways = [rebuilds.python, rebuilds.node, rebuilds.futhark_ffi]
    for what, program in PROGRAMS.items():
        turns = [[round_trip(program, way) for way in ways] for _ in range(REBUILD_TURNS)]
        python, node, peer = (min(times) for times in zip(*turns, strict=True))
        for name, ours in [("Python", python), ("Node", node)]:
            yield Row(f"{name}, edit, `--build`, install and call: {what}", ours, "futhark-ffi", peer, 1)


def rows(bench: Bench) -> Iterator[Row]:
    yield from generating_rows(bench)
    yield from rebuilding_rows(bench)
