"""Times both compilers' libraries on a GPU, each linked with `gpu_driver.c`.

The arguments are on the device before the clock starts, and it stops when the device is done. A time is the best call
of all rounds, which alternate between the compilers, and each round first warms up. The results of the first round
must agree, or no time counts.
"""

import contextlib
import os
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import signature
from gpu_device import Device, toolkit_flags
from gpu_workloads import Workload
from tools import CC, DEFAULT_FLAGS, ROUNDS, Compilers, Failure, run

HERE = Path(__file__).parent
# A kernel that hangs costs only its own program.
MOST_SECONDS = 120
# Each build ends by starting a context, which takes some of the device's memory.
MOST_BUILDS_AT_ONCE = 12
# Floats are from 0 to below 1, as those of the programs' test blocks are.
RANDOM_ELEMENTS = {
    "bool": "random_bits() & 1",
    "f32": "(random_bits() >> 40) * 0x1p-24f",
    "f64": "(random_bits() >> 11) * 0x1p-53",
}


@dataclass(frozen=True)
class Seconds:
    ours: float
    upstream: float


@dataclass(frozen=True)
class Driver:
    folder: Path
    device: Device
    outputs: list[signature.Value]

    def start(self, *arguments: str | Path) -> bytes:
        command = (self.folder / "driver", self.device.name, self.folder / "kernels", *arguments)
        return run(*command, most_seconds=MOST_SECONDS)


def functions(main: signature.Signature) -> str:
    """The part of `gpu_driver.c` that depends on the type of `main`."""

    def make(it: signature.Value) -> str:
        if not it.rank:
            return f"{it.name} = next_number();"
        element = RANDOM_ELEMENTS.get(it.element, "random_bits()")
        return f"MAKE_ARRAY({it.name}, {it.c_element}, {it.rank}, {element}, {it.operations['new']}, {it.sizes})"

    def write(index: int, it: signature.Value) -> str:
        if not it.rank:
            return f"write_result({index}, NULL, 0, &{it.name}, sizeof {it.name});"
        shape, values = it.operations["shape"], it.operations["values"]
        return f"WRITE_ARRAY({index}, {it.name}, {it.c_element}, {it.rank}, {shape}, {values})"

    def free(values: list[signature.Value]) -> list[str]:
        return [f"check(context, {it.operations['free']}(context, {it.name}));" for it in values if it.rank]

    bodies = {
        "make_arguments": [make(it) for it in main.inputs],
        "call": [f"check(context, {main.call});"],
        "write_results": [write(index, it) for index, it in enumerate(main.outputs)],
        "free_results": free(main.outputs),
        "free_arguments": free(main.inputs),
    }
    lines = [f"static {it.c_type} {it.name};" for it in (*main.inputs, *main.outputs)]
    for name, body in bodies.items():
        lines += [f"static void {name}(void) {{", *body, "}"]
    return "\n".join([*lines, ""])


def build(compiler: Path, program: Path, device: Device, folder: Path) -> Driver:
    folder.mkdir(parents=True)
    library = folder / "library"
    run(compiler, device.backend, "-w", "--library", program, "-o", library)
    main = signature.read(program, library)
    (folder / "call.h").write_text(functions(main))
    sources = (HERE / "gpu_driver.c", f"{library}.c")
    libraries = (*toolkit_flags(device.backend), "-lm", "-ldl", "-pthread")
    run(*CC, *DEFAULT_FLAGS, f"-I{folder}", *sources, "-o", folder / "driver", *libraries)
    driver = Driver(folder, device, main.outputs)
    # This only fills the cache of kernels. The device may have no room for so many contexts, and a real fault recurs.
    with contextlib.suppress(Failure):
        driver.start()
    return driver


def require_agreement(comparer: Path, ours: Driver, upstream: Driver, tolerance: float) -> None:
    for index, output in enumerate(ours.outputs):
        files = [driver.folder / f"result.{index}" for driver in (ours, upstream)]
        difference = run(comparer, *files, output.element, str(output.rank), str(tolerance)).decode().strip()
        for file in files:
            file.unlink()
        if difference:
            raise Failure(f"result {index} differs: {difference}")


def race(comparer: Path, ours: Driver, upstream: Driver, workload: Workload, scale: float) -> Seconds:
    def one_round(*, keeps_results: bool) -> list[float]:
        numbers = workload.numbers(scale)
        return [float(it.start(it.folder / "result" if keeps_results else "", *numbers)) for it in (ours, upstream)]

    rounds = [one_round(keeps_results=True)]
    require_agreement(comparer, ours, upstream, workload.tolerance)
    rounds += [one_round(keeps_results=False) for _ in range(ROUNDS - 1)]
    return Seconds(*map(min, zip(*rounds, strict=True)))


def measure(
    compilers: Compilers, device: Device, workloads: Sequence[Workload], scale: float, scratch: Path
) -> dict[str, Seconds]:
    """By name. A program that fails is reported and left out, and the others go on."""
    print("compiling", file=sys.stderr)
    comparer = scratch / "compare"
    run(*CC, *DEFAULT_FLAGS, HERE / "compare.c", "-o", comparer, "-lm")
    sides = {"ours": compilers.ours, "upstream": compilers.upstream}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_BUILDS_AT_ONCE)) as pool:
        builds = [
            [pool.submit(build, sides[side], it.program, device, scratch / it.name / side) for side in sides]
            for it in workloads
        ]
    times = {}
    for workload, (ours, upstream) in zip(workloads, builds, strict=True):
        try:
            best = times[workload.name] = race(comparer, ours.result(), upstream.result(), workload, scale)
            outcome = f"{best.ours * 1000:.3f} ms, and upstream's {best.upstream * 1000:.3f}"
        except Failure as failure:
            outcome = str(failure)
        print(f"{workload.name}: {outcome}", file=sys.stderr)
    return times
