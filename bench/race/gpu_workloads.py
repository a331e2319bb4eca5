"""The programs of the race on a GPU, at sizes that fill a large one and fit in 8 GiB."""

import re
from dataclasses import dataclass
from pathlib import Path

from options import ROOT

# What the driver copies, and what each map, reduction and scan reads: far more than any cache holds.
STREAM_BYTES = 2**30
# `kmeans` starts from 24 of its points.
LEAST_SIZE = 32


@dataclass(frozen=True)
class Workload:
    program: Path
    # The shape of each array and the value of each scalar, in terms of `n`.
    arguments: str
    n: int
    # The work grows as this power of `n`.
    degree: int = 1
    is_parallel: bool = True

    @property
    def name(self) -> str:
        return self.program.stem

    @property
    def tolerance(self) -> float:
        """Sums are regrouped, and only upstream fuses multiplications with additions, so floats differ this much."""
        return 1e-3 if "f32" in self.program.read_text() else 1e-9

    def size(self, scale: float) -> int:
        return max(LEAST_SIZE, round(self.n * float(scale ** (1 / self.degree))))

    def scaled_arguments(self, scale: float) -> str:
        return self.arguments.replace("n", str(self.size(scale)))

    def numbers(self, scale: float) -> list[str]:
        return re.findall(r"\d+", self.scaled_arguments(scale))


@dataclass(frozen=True)
class Stream:
    """A workload whose limit is the memory's bandwidth."""

    workload: Workload
    # What must be read and written for each element, however much more really is.
    bytes_each: int


def program(name: str, arguments: str, n: int, degree: int = 1, *, is_parallel: bool = True) -> Workload:
    return Workload(ROOT / f"bench/programs/{name}.fut", arguments, n, degree, is_parallel)


PROGRAMS = [
    program("dot", "[n] [n]", 2**27),
    # One chain of steps, each of which may wait for the device, so no size fills one.
    program("edit", "[n] [n]", 128, degree=2, is_parallel=False),
    # Futhark 0.25.32 gives a wrong result if a row has both whole tiles and a part of one.
    program("gradient", "[n][128] [n] [128]", 2**20),
    program("heat", "[n][n]", 8192, degree=2),
    program("kmeans", "[n][16]", 2**21),
    program("life", "[n][n]", 16384, degree=2),
    program("mandelbrot", "n n 255", 8192, degree=2),
    program("matmul", "[n][n] [n][n]", 4096, degree=3),
    program("nbody", "[n] [n] [n] [n]", 2**17, degree=2),
    program("options", "[n] [n] [n]", 2**26),
    program("select", "[n] [n]", 2**26),
    program("softmax", "[n][1000]", 2**17),
    program("sort", "[n]", 2**25),
    program("spmv", "[n][24] [n][24]", 2**22),
]

STREAMS = [
    Stream(Workload(ROOT / f"bench/bandwidth/{operation}_{type_}.fut", "[n]", STREAM_BYTES // size), passes * size)
    for operation, passes in (("map", 2), ("reduce", 1), ("scan", 2))
    for type_, size in (("f32", 4), ("i64", 8))
]
