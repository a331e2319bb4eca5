"""The type of a library's `main`, from its manifest, in the terms that a C driver needs."""

import json
from dataclasses import dataclass
from pathlib import Path

from tools import Failure

SCALARS = {"bool": "bool", "f16": "uint16_t", "f32": "float", "f64": "double"} | {
    f"{letter}{bits}": f"{word}{bits}_t" for letter, word in (("i", "int"), ("u", "uint")) for bits in (8, 16, 32, 64)
}


@dataclass(frozen=True)
class Value:
    """An argument or a result. A scalar has rank 0 and no operations."""

    name: str
    c_type: str
    element: str
    rank: int
    operations: dict[str, str]

    @property
    def c_element(self) -> str:
        return SCALARS[self.element]

    @property
    def sizes(self) -> str:
        """Its sizes as operands, in a driver that has them in `shape`."""
        return ", ".join(f"shape[{axis}]" for axis in range(self.rank))


@dataclass(frozen=True)
class Signature:
    inputs: list[Value]
    outputs: list[Value]
    # The C expression that calls it on `context` and the values' names.
    call: str


def read(program: Path, library: Path) -> Signature:
    manifest = json.loads(library.with_suffix(".json").read_text())

    def value(name: str, type_: str) -> Value:
        if type_ in SCALARS:
            return Value(name, SCALARS[type_], type_, 0, {})
        array = manifest["types"][type_]
        if array["kind"] != "array":
            raise Failure(f"{program}: `main` must take and return only scalars and arrays of them, not {type_}")
        return Value(name, array["ctype"], array["elemtype"], array["rank"], array["ops"])

    entry = manifest["entry_points"]["main"]
    inputs = [value(f"in{index}", it["type"]) for index, it in enumerate(entry["inputs"])]
    outputs = [value(f"out{index}", it["type"]) for index, it in enumerate(entry["outputs"])]
    operands = ", ".join(["context", *(f"&{it.name}" for it in outputs), *(it.name for it in inputs)])
    return Signature(inputs, outputs, f"{entry['cfun']}({operands})")
