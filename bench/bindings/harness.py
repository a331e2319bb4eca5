"""What the parts of the benchmark share: one C library, a place to build, and the way to compare two timings."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

# The length of the large array: 64 MiB of f32.
LARGE = 1 << 24

# In a race, each side is timed this often, and its best time counts.
TURNS = 9

# A duel starts both sides afresh this often, as a process can be lucky in where its memory lies.
BOUTS = 5
BOUT_SECONDS = 2

Timing = Callable[[], float]
# Starts a side of a duel.
Side = Callable[[], AbstractContextManager[Timing]]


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


def race(work: str, ours: Timing, peer_name: str, peer: Timing, limit: float | None) -> Row:
    """Runs two timings in turns, so that a slow spell of the machine hits both."""
    times = [(ours(), peer()) for _ in range(TURNS)]
    return Row(work, min(it[0] for it in times), peer_name, min(it[1] for it in times), limit)


def duel(work: str, ours: Side, peer_name: str, peer: Side, limit: float | None) -> Row:
    """Times two sides in many short turns, and gives the pair of turns whose ratio is the median.

    The machine's speed may change within a second, so a turn is compared only with the other side's beside it.
    """
    pairs: list[tuple[float, float]] = []
    for _ in range(BOUTS):
        with ours() as our_turn, peer() as peer_turn:
            # These wait for both to start, and warm them up.
            our_turn()
            peer_turn()
            end = time.monotonic() + BOUT_SECONDS
            while time.monotonic() < end:
                # Each side goes first in one pair.
                our_first, peer_second, peer_first, our_second = our_turn(), peer_turn(), peer_turn(), our_turn()
                pairs += [(our_first, peer_second), (our_second, peer_first)]
    our_time, peer_time = sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]
    return Row(work, our_time, peer_name, peer_time, limit)


def resident(*command: str | Path) -> Side:
    """A side whose program stays, and prints a time for each line that it reads."""

    @contextmanager
    def start() -> Iterator[Timing]:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def turn() -> float:
                assert process.stdin and process.stdout
                print(file=process.stdin, flush=True)
                if not (answer := process.stdout.readline()):
                    raise subprocess.CalledProcessError(process.wait(), command)
                return float(answer)

            yield turn

    return start


def restarted(*command: str | Path) -> Side:
    """A side whose program runs once for each turn."""
    return lambda: nullcontext(seconds(*command))


def run(*command: str | Path, folder: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Runs a command that must succeed, with `env` added to the environment, and gives its standard output."""
    environment = os.environ | (env or {})
    return subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def seconds(*command: str | Path) -> Timing:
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
