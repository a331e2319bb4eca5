"""What may be given as an argument, and how it is simplified to the few forms that the extension module reads.

Each function gives `None` for an object of the wrong kind.
"""

import operator
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import Any, Protocol, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from ._arrow import Column, is_arrow

DLPACK_CPU, DLPACK_CUDA = 1, 2
LEGACY_DEFAULT_STREAM = 1


class SupportsDLPack(Protocol):
    """An array of any library that exports through DLPack."""

    def __dlpack__(self) -> object: ...


class DataFrame(Protocol):
    """A table whose columns are looked up by their labels."""

    @property
    def columns(self) -> Iterable[Any]: ...
    def __getitem__(self, label: Any, /) -> object: ...


class SupportsArrowArray(Protocol):
    """An array or a batch of records of any library that exports through Arrow's C interface."""

    def __arrow_c_array__(self) -> object: ...


class SupportsArrowStream(Protocol):
    """A table or a chunked array of any library that exports through Arrow's C interface."""

    def __arrow_c_stream__(self) -> object: ...


IntLike: TypeAlias = SupportsIndex
FloatLike: TypeAlias = float | np.floating[Any] | np.integer[Any]
BoolLike: TypeAlias = bool | np.bool
ArrayLike: TypeAlias = npt.ArrayLike | SupportsDLPack | SupportsArrowArray | SupportsArrowStream
Fields: TypeAlias = Mapping[str, object] | np.void
Columns: TypeAlias = Mapping[str, object] | DataFrame | npt.NDArray[np.void] | SupportsArrowArray | SupportsArrowStream


def _from_pandas(value: Any) -> npt.NDArray[Any]:
    """Left to itself, NumPy would turn a null into NaN, and columns of several types into floats."""
    dtypes = list(value.dtypes) if value.ndim == 2 else [value.dtype]
    # In a column of one of NumPy's own types, pandas takes NaN for a null.
    nullable = [not isinstance(dtype, np.dtype) for dtype in dtypes]
    if any(nullable) and (nulls := np.argwhere(np.asarray(value.isna()) & nullable)).size:
        raise ValueError(f"there is a null in row {nulls[0, 0]}")
    is_mixed = value.ndim == 2 and (any(nullable) or len(set(dtypes)) > 1)
    return np.asarray(value.astype(object) if is_mixed else value)


def _from_tensor(value: Any) -> npt.NDArray[Any]:
    """An array of a library that speaks DLPack, copied to the host if it is on a device."""

    def device() -> int:
        return int(value.__dlpack_device__()[0]) if hasattr(value, "__dlpack_device__") else DLPACK_CPU

    if hasattr(value, "__array__"):
        try:
            return np.asarray(value)
        except TypeError:
            # This is how PyTorch and CuPy decline to copy from a device unasked.
            if device() == DLPACK_CPU:
                raise
    if device() == DLPACK_CPU:
        return np.from_dlpack(value)
    try:
        return np.from_dlpack(value, device="cpu")
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise BufferError(f"the tensor is on a device and gave no copy ({error}); move it to the CPU") from error


def as_cuda_capsule(value: Any) -> object:
    """The capsule of a tensor on a CUDA device, ready on the legacy default stream, which every context's waits for."""
    try:
        # pyarrow may raise, and not say where an array is, if DLPack can't hold it.
        if is_arrow(value) or value.__dlpack_device__()[0] != DLPACK_CUDA:
            return None
        try:
            return value.__dlpack__(stream=LEGACY_DEFAULT_STREAM, max_version=(1, 0))
        except TypeError:
            # It is from before DLPack 1.0.
            return value.__dlpack__(stream=LEGACY_DEFAULT_STREAM)
    except BufferError:
        # It may still have a way to the host, as an array that JAX has spread over several devices does.
        return None


def as_ndarray(value: Any) -> npt.NDArray[Any]:
    """The value as a NumPy array, with no copy if it can do without."""
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            raise ValueError(f"it has masked elements{_first_masked(value)}; give them values with `filled`")
    elif isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    elif is_arrow(value):
        return Column.of(value).to_numpy()
    elif hasattr(value, "isna"):
        return _from_pandas(value)
    elif hasattr(value, "__dlpack__"):
        return _from_tensor(value)
    return np.asarray(value)


def _first_masked(array: npt.NDArray[Any]) -> str:
    return f", the first in row {np.ma.getmaskarray(array).nonzero()[0][0]}" if array.ndim else ""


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
    # Objects may be arrays themselves, as in a column of a data frame.
    if array.dtype.kind == "O" and 0 < array.ndim <= rank:
        return array.tolist() if array.size else np.empty(array.shape + (0,) * (rank - array.ndim))
    if array.ndim != rank:
        raise ValueError(f"expected an array of rank {rank}, not one of shape {array.shape}")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Futhark has no arrays of {array.dtype}")
    array = _without_long_doubles(array, may_round)
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def as_rows(value: object) -> tuple[object, ...] | None:
    """The items along an array's first dimension."""
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Collection):
        return None
    return tuple(value)


def as_fields(value: Any) -> dict[Any, object] | None:
    """The fields of a mapping, or of a structured array or one of its elements."""
    if isinstance(value, np.ndarray | np.void):
        return {name: value[name] for name in value.dtype.names} if value.dtype.names else None
    return dict(value) if isinstance(value, Mapping) else None


def as_columns(value: Any) -> dict[Any, object] | None:
    """The columns of a table."""
    if isinstance(value, Mapping | np.ndarray):
        return as_fields(value)
    if is_arrow(value):
        return _nested(Column.of(value).fields())
    if hasattr(value, "columns") and not hasattr(value, "__binding__"):
        return _nested((label, value[label]) for label in value.columns)
    return None


def _nested(columns: Iterable[tuple[object, object]]) -> dict[Any, object]:
    """The column `pos.x` is the column `x` of the column `pos`."""
    table: dict[str, Any] = {}
    for label, column in columns:
        *records, name = str(label).split(".")
        inner = table
        for record in records:
            inner = inner.setdefault(record, {}) if isinstance(inner, dict) else inner
        if not isinstance(inner, dict) or name in inner:
            raise ValueError(f"the column {label!r} overlaps another")
        inner[name] = column
    return table
