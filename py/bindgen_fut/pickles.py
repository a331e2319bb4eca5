"""The functions that pickles of loaded programs name. Stored pickles need them, so what each takes may never change."""

import dataclasses
from operator import attrgetter
from typing import Any

__all__ = ["call", "member", "module"]


def module(recipe: str, build: str) -> Any:
    """The module of a program. It is compiled only if this process has none."""
    # The modules in the registry refer to this file.
    from ._registry import find_or_load

    return find_or_load(recipe, build)


def member(module: Any, path: str) -> Any:
    """A class or a function, by its qualified name."""
    return attrgetter(path)(module)


def call(module: Any, path: str, /, *arguments: object) -> Any:
    """A value, by the member that makes it. A record's fields are in the order of its class's."""
    make = member(module, path)
    if isinstance(make, type) and dataclasses.is_dataclass(make):
        return make(**{field.name: it for field, it in zip(dataclasses.fields(make), arguments, strict=True)})
    return make(*arguments)
