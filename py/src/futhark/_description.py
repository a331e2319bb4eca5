"""The parts of a library's description that its classes and functions are made from."""

from typing import NotRequired, TypedDict


class Param(TypedDict):
    name: str


class Field(TypedDict):
    name: str
    futhark: str


class Variant(TypedDict):
    name: str
    futhark: str
    payload: list[int]


class Elements(TypedDict):
    columns: list[Field]


class Kind(TypedDict, total=False):
    """It has one key, which may be none of these."""

    record: list[Field]
    sum: list[Variant]
    array: Elements


class Type(TypedDict):
    futhark: str
    plain: bool
    kind: Kind
    aliases: NotRequired[list[str]]
    doc: NotRequired[str]


class Entry(TypedDict):
    name: str
    doc: str
    signature: str
    params: list[Param]
    tuning_params: NotRequired[list[str]]


class Description(TypedDict):
    backend: str
    types: list[Type]
    entries: list[Entry]
    registered: NotRequired[list[str]]


def docstring(doc: str, code: str) -> str:
    """A doc comment, followed by the Futhark that it is about."""
    return f"{doc}\n\nFuthark: {code}".lstrip()
