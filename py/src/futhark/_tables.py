"""An array of records as NumPy's columns, and those as a structured array or a data frame."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from . import _native

_Handle = TypeVar("_Handle", bound=_native.Handle)


def optional_module(name: str) -> Any:
    """Imports a library that a package does not depend on."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ModuleNotFoundError(f"this conversion needs {name}: pip install {name}", name=name) from None


def opened(handle: _Handle) -> _Handle:
    """The handle, or for a node of a pytree a handle to its value, which each use of the node would build again."""
    value: _Handle = _native.share(handle) if _native.is_node(handle) else handle
    return value


def _column(handle: _native.Handle) -> "Table | npt.NDArray[Any]":
    if isinstance(handle, _native.Array):
        return _native.view(handle)
    if hasattr(handle, "__columns__"):
        return Table.of(handle)
    shape = _native.shape_of(handle)
    return np.fromiter((_native.element_of(handle, index) for index in np.ndindex(shape)), object).reshape(shape)


@dataclass(frozen=True)
class Table:
    """Columns by their names in Futhark. The shape of each starts with `shape`. One of sums holds Python objects."""

    shape: tuple[int, ...]
    columns: "dict[str, Table | npt.NDArray[Any]]"

    @staticmethod
    def of(records: Any) -> "Table":
        """Read-only views of the columns of an array of records."""
        if not hasattr(records, "__columns__"):
            raise TypeError(f"expected an array of records or tuples, not {type(records).__qualname__}")
        records = opened(records)
        columns = {name: _column(_native.part_of(records, at)) for at, name in enumerate(records.__columns__)}
        return Table(_native.shape_of(records), columns)

    def flat(self) -> "Table":
        """Itself, if it has one dimension."""
        if len(self.shape) != 1:
            raise ValueError(f"a table has one dimension, but the array has shape {self.shape}; use `np.asarray`")
        return self

    @property
    def dtype(self) -> np.dtype[np.void]:
        return np.dtype([(name, it.dtype, it.shape[len(self.shape) :]) for name, it in self.columns.items()])

    def _leaves(self) -> Iterator[tuple[list[str], npt.NDArray[Any]]]:
        for name, column in self.columns.items():
            if isinstance(column, Table):
                yield from (([name, *path], leaf) for path, leaf in column._leaves())
            else:
                yield [name], column

    def to_numpy(self) -> npt.NDArray[np.void]:
        """A copy, as a structured array."""
        records = np.empty(self.shape, self.dtype)
        for path, leaf in self._leaves():
            target = records
            for name in path:
                target = target[name]
            target[...] = leaf
        return records

    def to_pandas(self) -> Any:
        """A copy, as a data frame. A field that is an array has a NumPy array in each row."""
        pandas, copies = optional_module("pandas"), {".".join(path): it.copy() for path, it in self.flat()._leaves()}
        columns = {label: it if it.ndim == 1 else np.fromiter(it, object, len(it)) for label, it in copies.items()}
        return pandas.DataFrame(columns, copy=False)
