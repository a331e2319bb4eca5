"""Arrow data, in and out. pyarrow is imported only when there is some."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ._tables import Table, optional_module


def is_arrow(value: Any) -> bool:
    """Whether a value keeps its data in Arrow's format. pandas and our own arrays merely convert to it."""
    if hasattr(value, "isna"):
        return value.ndim == 1 and hasattr(value.dtype, "pyarrow_dtype")
    exports = hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")
    return isinstance(value, Column) or (exports and not hasattr(value, "__binding__"))


def _joined(parts: list[npt.NDArray[Any]]) -> npt.NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


@dataclass(frozen=True)
class Column:
    """The elements of an array of this shape, in row-major order in one or more Arrow arrays.

    Only numbers are ever joined. Arrow can't join every pair of dictionaries, nor lists with too many items together.
    """

    chunks: list[Any]
    shape: tuple[int, ...]

    @staticmethod
    def of(value: Any) -> "Column":
        """Reads anything that `is_arrow`, with no copy. A table is an array of structs."""
        if isinstance(value, Column):
            return value
        pa = optional_module("pyarrow")
        array = pa.array(value) if hasattr(value, "isna") or hasattr(value, "__arrow_c_array__") else value
        if isinstance(array, pa.Array):
            return Column([array], (len(array),))
        chunked = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array(array)
        # An empty chunk would cost the only other one a copy.
        return Column([chunk for chunk in chunked.chunks if len(chunk)] or [pa.nulls(0, chunked.type)], (len(chunked),))

    def _row_of_first(self, faults: npt.NDArray[np.bool]) -> int:
        return int(faults.argmax()) // math.prod(self.shape[1:])

    def _innermost(self) -> "Column":
        """The same array, with a dimension for each level of lists. It refuses nulls, and lists of unequal lengths."""
        pa, chunks, ty = optional_module("pyarrow"), self.chunks, self.chunks[0].type
        if isinstance(ty, pa.DictionaryType):
            return Column([chunk.dictionary_decode() for chunk in chunks], self.shape)._innermost()
        if any(chunk.null_count for chunk in chunks):
            nulls = _joined([chunk.is_null().to_numpy(zero_copy_only=False) for chunk in chunks])
            raise ValueError(f"there is a null in row {self._row_of_first(nulls)}")
        if isinstance(ty, pa.FixedSizeListType):
            size = ty.list_size
        # Not `isinstance`, as a map is a kind of list to pyarrow.
        elif type(ty) in (pa.ListType, pa.LargeListType, pa.ListViewType, pa.LargeListViewType):
            sizes = _joined([chunk.value_lengths().to_numpy() for chunk in chunks])
            size = int(sizes[0]) if len(sizes) else 0
            if (ragged := sizes != size).any():
                row, other = self._row_of_first(ragged), sizes[ragged][0]
                raise ValueError(f"row {row} has a list of length {other}, but the first has length {size}")
        else:
            return self
        return Column([chunk.flatten() for chunk in chunks], (*self.shape, size))._innermost()

    def to_numpy(self) -> npt.NDArray[Any]:
        """An array of scalars."""
        types, inner = optional_module("pyarrow").types, self._innermost()
        ty = inner.chunks[0].type
        if not (types.is_integer(ty) or types.is_floating(ty) or types.is_boolean(ty) or types.is_null(ty)):
            raise TypeError(f"expected numbers or bools, not Arrow's {ty}")
        return _joined([chunk.to_numpy(zero_copy_only=False) for chunk in inner.chunks]).reshape(inner.shape)

    def fields(self) -> list[tuple[str, object]]:
        """The columns of an array of structs."""
        types, inner = optional_module("pyarrow").types, self._innermost()
        ty = inner.chunks[0].type
        if not types.is_struct(ty):
            raise TypeError(f"expected a table or structs, not Arrow's {ty}")

        def column(at: int) -> object:
            # An empty column that was given no type may stand for one of any.
            if 0 in inner.shape and types.is_null(ty[at].type):
                return np.empty(inner.shape, object)
            return Column([chunk.field(at) for chunk in inner.chunks], inner.shape)

        return [(field.name, column(at)) for at, field in enumerate(ty)]


def _array(pa: Any, name: str, column: "Table | npt.NDArray[Any]", rank: int) -> Any:
    """One item for each index into the first `rank` dimensions. Further dimensions become lists of a fixed size."""
    if isinstance(column, Table):
        fields = [
            _array(pa, f"{name}.{field}" if name else field, it, len(column.shape))
            for field, it in column.columns.items()
        ]
        array = pa.StructArray.from_arrays(fields, list(column.columns))
    elif column.dtype == object:
        raise TypeError(f"the column `{name}` is not of numbers, bools or records, so it has no form in Arrow")
    else:
        array = pa.array(column.reshape(-1))
    for depth in reversed(range(rank, len(column.shape))):
        # `FixedSizeListArray.from_arrays` can't count lists of size 0.
        ty, count = pa.list_(array.type, column.shape[depth]), math.prod(column.shape[:depth])
        array = pa.Array.from_buffers(ty, count, [None], children=[array])
    return array


def write(table: Table) -> Any:
    """A `pyarrow.Table` that shares the columns' memory."""
    pa = optional_module("pyarrow")
    return pa.table({name: _array(pa, name, column, 1) for name, column in table.flat().columns.items()})


def write_structs(table: Table) -> Any:
    """A `pyarrow.Array` of structs that shares the columns' memory."""
    return _array(optional_module("pyarrow"), "", table, 1)
