"""What the parts of the benchmark share: one C library, a place to build, and the way to compare two timings."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

# The length of the large array: 64 MiB of f32.
LARGE = 1 << 24

# Each side of a row is timed this often, in turns, and its best time counts.
TURNS = 9


@dataclass(frozen=True)
class Row:
    """A measurement beside its peer. With a `limit`, it passes if ours is at most that many times the peer's."""

    work: str
    ours: float
    peer_name: str
    peer: float
    limit: float | None
    unit: str = "s"

    @property
    def holds(self) -> bool:
        return self.limit is None or self.ours <= self.limit * self.peer


def race(work: str, ours: Callable[[], float], peer_name: str, peer: Callable[[], float], limit: float | None) -> Row:
    """Runs two timings in turns, so that a slow spell of the machine hits both."""
    times = [(ours(), peer()) for _ in range(TURNS)]
    return Row(work, min(it[0] for it in times), peer_name, min(it[1] for it in times), limit)


def run(*command: str | Path, folder: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Runs a command that must succeed, with `env` added to the environment, and gives its standard output."""
    environment = os.environ | (env or {})
    return subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(*command: str | Path) -> Callable[[], float]:
    """A timing by a program that prints its own best time."""
    return lambda: float(run(*command))


@dataclass
class Bench:
    """`tool` is bindgen-fut, `compiler` compiles the library, and `work` is kept between runs."""

    tool: Path
    compiler: Path
    work: Path

    @cached_property
    def manifest(self) -> Path:
        """The manifest of the one library, beside its C files."""
        stem = self.folder("library") / "kernels"
        run(self.compiler, "c", "--library", HERE / "kernels.fut", "-o", stem)
        return stem.with_suffix(".json")

    @cached_property
    def plain(self) -> Path:
        """The program of plain.c."""
        program, library = self.folder("plain") / "plain", self.manifest.with_suffix(".c")
        run("cc", "-O3", "-I", library.parent, HERE / "plain.c", library, "-o", program, "-lm", "-pthread")
        return program

    def folder(self, name: str) -> Path:
        (self.work / name).mkdir(parents=True, exist_ok=True)
        return self.work / name
