"""Pickling what no `import` can find: a loaded module, and its classes, functions and values."""

import copyreg
from collections.abc import Iterable
from dataclasses import dataclass, fields
from types import ModuleType
from typing import Any, NoReturn, SupportsIndex

from . import pickles
from .futhark._context import BaseContext
from .futhark._handles import Handle

_Reduction = tuple[Any, ...]


class LoadedClass(type):
    """The type of a loaded module's classes. Pickle looks up any other class by its name."""


@dataclass(frozen=True)
class _Origin:
    """The module of a class."""

    module: ModuleType

    def __reduce__(self) -> NoReturn:
        # cloudpickle copies a class that it can't import, whatever its type says, and entries would refuse the copy.
        name = self.module.__name__
        raise TypeError(f"cloudpickle can't send a loaded class by itself; have the function write `{name}.TheClass`")


def reduce_module(recipe: str, build: str) -> _Reduction:
    return pickles.module, (recipe, build)


def reduce_member(module: ModuleType, path: str) -> _Reduction:
    return pickles.member, (module, path)


def _reduce_function(function: Any) -> _Reduction:
    return reduce_member(function.__loaded__, function.__qualname__)


def _reduce_class(cls: type) -> _Reduction | str:
    # A user's subclass has none of its own.
    origin = vars(cls).get("__loaded__")
    return cls.__qualname__ if origin is None else reduce_member(origin.module, cls.__qualname__)


def _reduce_value(value: Any, protocol: SupportsIndex) -> _Reduction | str:
    cls = type(value)
    if (origin := vars(cls).get("__loaded__")) is None:
        return object.__reduce_ex__(value, protocol)
    # The class goes by its path, for cloudpickle's sake.
    if isinstance(value, Handle):
        return pickles.call, (origin.module, f"{cls.__qualname__}.from_bytes", value.to_bytes())
    return pickles.call, (origin.module, cls.__qualname__, *(getattr(value, field.name) for field in fields(cls)))


copyreg.pickle(LoadedClass, _reduce_class)


def enrol(module: ModuleType, members: Iterable[Any]) -> None:
    """Makes the module's own classes and functions pickle, and with them their variants, methods and values."""
    for member in members:
        if isinstance(member, LoadedClass) and "__loaded__" not in vars(member):
            cls: Any = member
            cls.__loaded__ = _Origin(module)
            enrol(module, list(vars(cls).values()))
            if not issubclass(cls, BaseContext):
                cls.__reduce_ex__ = _reduce_value
        elif (type(member).__module__, type(member).__name__) == ("futhark", "Function"):
            member.__loaded__ = module
            copyreg.pickle(type(member), _reduce_function)
