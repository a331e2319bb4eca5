"""The functions that pickles of loaded programs name. Stored pickles need them, so none may ever change."""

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
    """A value, by the member that makes it."""
    return member(module, path)(*arguments)
