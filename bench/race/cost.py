"""Measures what a library costs: the time to compile it, and the memory to call it.

Both compilers write a library with `--library`, which the same C compiler then compiles with the default flags. The
time to C is the best of a few runs, and the time to an object file adds one run of the C compiler.

Both objects are linked with `driver.c` and given the same input, so that neither compiler's server or reader of data
is counted, and neither library's own accounting is trusted. Peak memory is the most that the process has resident
during any of a few calls of `main`, as Linux reports it. That includes the arguments, the results, the threads' stacks
and what is kept from an earlier call.
"""

import json
import os
import re
import shlex
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools import DEFAULT_FLAGS, ROUNDS, Failure, run

DRIVER = Path(__file__).with_name("driver.c")
SCALARS = {"bool": "bool", "f16": "uint16_t", "f32": "float", "f64": "double"} | {
    f"{letter}{bits}": f"{word}{bits}_t" for letter, word in (("i", "int"), ("u", "uint")) for bits in (8, 16, 32, 64)
}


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
    cc = [*shlex.split(os.environ.get("CC", "cc")), *DEFAULT_FLAGS, "-pthread"]
    library = scratch / "library"
    to_c = min(seconds(compiler, backend, "-w", "--library", program, "-o", library) for _ in range(ROUNDS))
    to_object = to_c + seconds(*cc, "-c", f"{library}.c", "-o", f"{library}.o")

    (scratch / "call.h").write_text(call(program, json.loads(library.with_suffix(".json").read_text())))
    run(*cc, "-I", scratch, DRIVER, f"{library}.o", "-lm", "-o", scratch / "driver")
    return Cost(to_c, to_object, int(run(scratch / "driver", data)) / 1024)


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def call(program: Path, manifest: dict[str, Any]) -> str:
    """The statements of `driver.c` that depend on the type of `main`."""
    entry = manifest["entry_points"]["main"]
    outputs = {f"out{index}": value["type"] for index, value in enumerate(entry["outputs"])}
    inputs = {f"in{index}": value["type"] for index, value in enumerate(entry["inputs"])}
    before, after = [], []
    for name, type_ in (inputs | outputs).items():
        if type_ in SCALARS:
            before.append(f"{SCALARS[type_]} {name};")
            if name in inputs:
                before.append(f"memcpy(&{name}, next_value(&input, shape, sizeof {name}), sizeof {name});")
            continue
        array = manifest["types"][type_]
        if array["kind"] != "array":
            raise Failure(f"{program}: `main` must take and return only scalars and arrays of them, not {type_}")
        before.append(f"{array['ctype']} {name};")
        after.append(f"{array['ops']['free']}(context, {name});")
        if name in inputs:
            sizes = ", ".join(f"shape[{axis}]" for axis in range(array["rank"]))
            before.append(f"elements = next_value(&input, shape, sizeof({SCALARS[array['elemtype']]}));")
            before.append(f"{name} = {array['ops']['new']}(context, elements, {sizes});")
    operands = ", ".join(["context", *(f"&{name}" for name in outputs), *inputs])
    return "\n".join([*before, f"MEASURE({entry['cfun']}({operands}));", *after, ""])
