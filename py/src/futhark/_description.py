"""The parts of a library's description that its classes and functions are made from."""

from typing import Any, NotRequired, TypedDict


class Param(TypedDict):
    name: str
    ty: int


class Field(TypedDict):
    name: str
    futhark: str
    ty: int


class Variant(TypedDict):
    name: str
    futhark: str
    payload: list[int]


class Elements(TypedDict):
    element: int
    rank: int
    columns: list[Field]


class Kind(TypedDict, total=False):
    """It has one key, which may be none of these."""

    scalar: str
    tuple: list[int]
    record: list[Field]
    sum: list[Variant]
    array: Elements


class Type(TypedDict):
    futhark: str
    plain: bool
    kind: Kind
    aliases: NotRequired[list[str]]
    doc: NotRequired[str]


class Shapes(TypedDict):
    inputs: list[list[Any]]
    outputs: list[list[Any]]


class Derived(TypedDict):
    of: str
    steps: str


class Entry(TypedDict):
    name: str
    futhark: str
    doc: str
    signature: str
    shapes: NotRequired[Shapes]
    derived: NotRequired[Derived]
    params: list[Param]
    result: int
    tuning_params: NotRequired[list[str]]


class Description(TypedDict):
    backend: str
    fingerprint: str
    types: list[Type]
    entries: list[Entry]
    registered: NotRequired[list[str]]


def docstring(doc: str, code: str) -> str:
    """A doc comment, followed by the Futhark that it is about."""
    return f"{doc}\n\nFuthark: {code}".lstrip()
