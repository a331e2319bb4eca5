"""Times generated code, with upstream's `futhark bench` as the driver.

Upstream runs twice, with its default C flags and with -march=native, and its faster time counts. Each time is the
fastest run of all rounds, which alternate between the compilers. Every round's results must equal upstream's
sequential ones.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools import BACKENDS, DEFAULT_FLAGS, ROUNDS, Compilers, Failure


@dataclass(frozen=True)
class Speed:
    """The milliseconds that one program takes."""

    ours: dict[str, float]
    upstream: dict[str, float]
    one_thread: float
    two_threads: float


@dataclass
class Runner:
    """One way to compile and run the programs."""

    driver: Path
    compiler: Path
    backend: str
    folder: Path
    flags: Sequence[str] = DEFAULT_FLAGS
    options: Sequence[str] = ()
    best: dict[str, float] = field(default_factory=dict)

    def race(self, names: Sequence[str], *, compiled: bool) -> None:
        report = self.folder / "times.json"
        report.unlink(missing_ok=True)
        command = [str(self.driver), "bench", "--runs=10", "--no-convergence-phase", "--no-tuning", f"--json={report}"]
        command += [f"--futhark={self.compiler}", f"--backend={self.backend}"]
        command += [f"--pass-option={option}" for option in self.options]
        command += ["--skip-compilation"] if compiled else []
        command += [f"./{name}.fut" for name in names]
        env = {**os.environ, "CFLAGS": " ".join(self.flags)}
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, check=False)
        if done.returncode:
            raise Failure(f"{self.compiler} {self.backend} failed:\n{done.stdout}{done.stderr}")
        for path, program in json.loads(report.read_text()).items():
            name = Path(path).stem
            (result,) = program["datasets"].values()
            milliseconds = min(result["runtimes"]) / 1000
            self.best[name] = min(milliseconds, self.best.get(name, milliseconds))


def alternate(compiling: Sequence[Runner], reusing: Sequence[Runner], folder: Path, names: Sequence[str]) -> None:
    """The first runner leaves the inputs and expected results in `data`. Those in `reusing` compile nothing."""
    reference = compiling[0]
    shutil.copytree(folder, reference.folder, copy_function=shutil.copyfile)
    for round_ in range(ROUNDS):
        print(f"timing, round {round_ + 1} of {ROUNDS}", file=sys.stderr)
        for each in compiling:
            if not each.folder.exists():
                shutil.copytree(reference.folder, each.folder, ignore=shutil.ignore_patterns("data", *names))
                (each.folder / "data").symlink_to(reference.folder / "data")
            each.race(names, compiled=round_ > 0)
        for each in reusing:
            each.race(names, compiled=True)


def measure(compilers: Compilers, folder: Path, names: Sequence[str], scratch: Path) -> dict[str, Speed]:
    def runner(compiler: Path, backend: str, label: str, *more_flags: str) -> Runner:
        flags = (*DEFAULT_FLAGS, *more_flags)
        return Runner(compilers.upstream, compiler, backend, scratch / f"{label}-{backend}", flags)

    default = {backend: runner(compilers.upstream, backend, "default") for backend in BACKENDS}
    native = {backend: runner(compilers.upstream, backend, "native", "-march=native") for backend in BACKENDS}
    ours = {backend: runner(compilers.ours, backend, "ours") for backend in BACKENDS}
    one, two = (runner(compilers.ours, "multicore", "ours") for _ in range(2))
    one.options, two.options = ["--num-threads=1"], ["--num-threads=2"]
    compiling = [side[backend] for backend in BACKENDS for side in (default, native, ours)]

    alternate(compiling, [one, two], folder, names)
    return {
        name: Speed(
            ours={backend: ours[backend].best[name] for backend in BACKENDS},
            upstream={backend: min(default[backend].best[name], native[backend].best[name]) for backend in BACKENDS},
            one_thread=one.best[name],
            two_threads=two.best[name],
        )
        for name in names
    }
