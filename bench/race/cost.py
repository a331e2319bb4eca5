"""Measures what a library costs: the time to compile it, and the memory to call it.

Both compilers write a library with `--library`, which the same C compiler then compiles with the default flags. The
time to C is the best of a few runs, and the time to an object file adds one run of the C compiler.

Both objects are linked with `driver.c` and given the same input, so that neither compiler's server or reader of data
is counted, and neither library's own accounting is trusted. Peak memory is the most that the process has resident
during any of a few calls of `main`, as Linux reports it. That includes the arguments, the results, the threads' stacks
and what is kept from an earlier call.
"""

import re
import time
from dataclasses import dataclass
from pathlib import Path

import signature
from tools import CC, DEFAULT_FLAGS, ROUNDS, Failure, run

DRIVER = Path(__file__).with_name("driver.c")


@dataclass(frozen=True)
class Cost:
    seconds_to_c: float
    seconds_to_object: float
    peak_mib: float


def arguments(upstream: Path, program: Path) -> bytes:
    """The input that a program's test block names, in Futhark's binary format."""
    blocks = re.findall(r"^--.*?(random )?\binput \{(.*?)\}", program.read_text(), re.MULTILINE)
    if len(blocks) != 1:
        raise Failure(f"{program} must have one `input {{ ... }}` or `random input {{ ... }}`, on one line")
    ((random, text),) = blocks
    if random:
        return run(upstream, "dataset", "--binary", *(f"--generate={type_}" for type_ in text.split()))
    return run(upstream, "dataset", "--binary", given=text.encode())


def measure(compiler: Path, backend: str, program: Path, data: Path, scratch: Path) -> Cost:
    cc = [*CC, *DEFAULT_FLAGS, "-pthread"]
    library = scratch / "library"
    to_c = min(seconds(compiler, backend, "-w", "--library", program, "-o", library) for _ in range(ROUNDS))
    to_object = to_c + seconds(*cc, "-c", f"{library}.c", "-o", f"{library}.o")

    (scratch / "call.h").write_text(call(signature.read(program, library)))
    run(*cc, "-I", scratch, DRIVER, f"{library}.o", "-lm", "-o", scratch / "driver")
    return Cost(to_c, to_object, int(run(scratch / "driver", data)) / 1024)


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def call(main: signature.Signature) -> str:
    """The statements of `driver.c` that depend on the type of `main`."""
    values = [*main.inputs, *main.outputs]
    lines = [f"{it.c_type} {it.name};" for it in values]
    for it in main.inputs:
        lines.append(f"elements = next_value(&input, shape, sizeof({it.c_element}));")
        if it.rank:
            lines.append(f"{it.name} = {it.operations['new']}(context, elements, {it.sizes});")
        else:
            lines.append(f"memcpy(&{it.name}, elements, sizeof {it.name});")
    frees = [f"{it.operations['free']}(context, {it.name});" for it in values if it.rank]
    return "\n".join([*lines, f"MEASURE({main.call});", *frees, ""])
