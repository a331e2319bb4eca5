"""What may be given as an argument, and how it is simplified to the few forms that the extension module reads.

Each function gives `None` for an object of the wrong kind.
"""

import operator
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt


class SupportsDLPack(Protocol):
    """An array of any library that exports through DLPack."""

    def __dlpack__(self) -> object: ...


class DataFrame(Protocol):
    """A table whose columns are looked up by their labels."""

    @property
    def columns(self) -> Iterable[Any]: ...
    def __getitem__(self, label: Any, /) -> object: ...


IntLike: TypeAlias = SupportsIndex
FloatLike: TypeAlias = float | np.floating[Any] | np.integer[Any]
BoolLike: TypeAlias = bool | np.bool
ArrayLike: TypeAlias = npt.ArrayLike | SupportsDLPack
Fields: TypeAlias = Mapping[str, object]
Columns: TypeAlias = Mapping[str, object] | DataFrame | npt.NDArray[np.void]


def _changes_in_numpy(value: Any) -> bool:
    """Whether it is pandas data that NumPy would turn into floats: columns of several types, or a nullable one."""
    if not (hasattr(value, "dtypes") and hasattr(value, "astype")):
        return False
    dtypes = set(value.dtypes) if isinstance(value.dtypes, Iterable) else {value.dtypes}
    return len(dtypes) > 1 or not all(isinstance(dtype, np.dtype) for dtype in dtypes)


def as_ndarray(value: Any) -> npt.NDArray[Any]:
    """The value as NumPy reads it, with no copy if it can do without."""
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            raise ValueError("it has masked elements; give them values with `filled`")
    elif isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    elif _changes_in_numpy(value):
        value = value.astype(object)
    return np.asarray(value)


def _without_long_doubles(array: npt.NDArray[Any], may_round: bool) -> npt.NDArray[Any]:
    if array.dtype.type is not np.longdouble:
        return array
    with np.errstate(all="ignore"):
        narrowed = array.astype(np.float64)
    lost = np.isinf(narrowed) & np.isfinite(array) if may_round else narrowed != array
    if lost.any():
        raise ValueError(f"{array[lost][0]!s} would lose its value")
    return narrowed


def as_number(value: object, may_round: bool) -> object:
    """A NumPy scalar, an array with no dimensions or a foreign integer, as a Python number."""
    if hasattr(value, "__array__") or hasattr(value, "__dlpack__"):
        array = as_ndarray(value)
        is_number = array.ndim == 0 and array.dtype.kind in "biuf"
        return _without_long_doubles(array, may_round).item() if is_number else None
    return operator.index(value) if isinstance(value, SupportsIndex) else None


def _has_buffer(value: Any) -> bool:
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def as_array(value: object, rank: int, may_round: bool) -> object:
    """An array of scalars, as a row-major NumPy array in the machine's byte order, or else as a list."""
    if isinstance(value, Sequence) and not _has_buffer(value):
        return None if isinstance(value, str) else list(value)
    array = as_ndarray(value)
    if array.ndim == 0 and not isinstance(value, np.ndarray):
        return None
    if array.ndim != rank:
        raise ValueError(f"expected an array of rank {rank}, not one of shape {array.shape}")
    if array.dtype.kind == "O":
        return array.tolist() if array.size else np.empty(array.shape)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Futhark has no arrays of {array.dtype}")
    array = _without_long_doubles(array, may_round)
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def as_rows(value: object) -> tuple[object, ...] | None:
    """The items along an array's first dimension."""
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Collection):
        return None
    return tuple(value)


def as_columns(value: Any) -> Mapping[Any, object] | None:
    """The columns of a table. In a data frame, `pos.x` is the column `x` of the column `pos`."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, np.ndarray):
        return {name: value[name] for name in value.dtype.names} if value.dtype.names else None
    if not hasattr(value, "columns"):
        return None
    table: dict[str, Any] = {}
    for label in value.columns:
        *records, name = str(label).split(".")
        inner = table
        for record in records:
            inner = inner.setdefault(record, {}) if isinstance(inner, dict) else inner
        if not isinstance(inner, dict) or name in inner:
            raise ValueError(f"the column {label!r} overlaps another")
        inner[name] = value[label]
    return table
