"""Arrow data, in and out. pyarrow is imported only when there is some."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from ._tables import Table, optional_module


def is_arrow(value: Any) -> bool:
    """Whether a value keeps its data in Arrow's format. pandas and our own arrays of records merely convert to it."""
    if hasattr(value, "isna"):
        return value.ndim == 1 and hasattr(value.dtype, "pyarrow_dtype")
    exports = hasattr(value, "__arrow_c_stream__") or hasattr(value, "__arrow_c_array__")
    return isinstance(value, Column) or (exports and not hasattr(value, "__binding__"))


@dataclass(frozen=True)
class Column:
    """The elements of an array of this shape, in row-major order in one Arrow array."""

    elements: Any
    shape: tuple[int, ...]

    @staticmethod
    def of(value: Any) -> "Column":
        """Reads anything that `is_arrow`, with no copy if it is one chunk. A table is an array of structs."""
        if isinstance(value, Column):
            return value
        pa = optional_module("pyarrow")
        array = pa.array(value) if hasattr(value, "isna") or hasattr(value, "__arrow_c_array__") else value
        if not isinstance(array, pa.Array):
            chunked = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array(array)
            # pyarrow can't join an empty slice that has come through the C interface.
            chunks = [chunk for chunk in chunked.chunks if len(chunk)] or [pa.nulls(0, chunked.type)]
            array = chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)
        return Column(array, (len(array),))

    def _row_of_first(self, faults: npt.NDArray[np.bool]) -> int:
        return int(faults.argmax()) // math.prod(self.shape[1:])

    def _innermost(self) -> "Column":
        """The same array, with a dimension for each level of lists. It refuses nulls, and lists of unequal lengths."""
        pa, elements = optional_module("pyarrow"), self.elements
        if pa.types.is_dictionary(elements.type):
            elements = elements.dictionary_decode()
        if elements.null_count:
            nulls = elements.is_null().to_numpy(zero_copy_only=False)
            raise ValueError(f"there is a null in row {self._row_of_first(nulls)}")
        if isinstance(elements, pa.FixedSizeListArray):
            size = elements.type.list_size
        elif isinstance(elements, pa.ListArray | pa.LargeListArray | pa.ListViewArray | pa.LargeListViewArray):
            sizes = elements.value_lengths().to_numpy()
            size = int(sizes[0]) if len(sizes) else 0
            if (ragged := sizes != size).any():
                row, other = self._row_of_first(ragged), sizes[ragged][0]
                raise ValueError(f"row {row} has a list of length {other}, but the first has length {size}")
        else:
            return Column(elements, self.shape)
        return Column(elements.flatten(), (*self.shape, size))._innermost()

    def to_numpy(self) -> npt.NDArray[Any]:
        """An array of scalars."""
        types, inner = optional_module("pyarrow").types, self._innermost()
        ty = inner.elements.type
        if not (types.is_integer(ty) or types.is_floating(ty) or types.is_boolean(ty) or types.is_null(ty)):
            raise TypeError(f"expected numbers or bools, not Arrow's {ty}")
        flat: npt.NDArray[Any] = inner.elements.to_numpy(zero_copy_only=False)
        return flat.reshape(inner.shape)

    def fields(self) -> list[tuple[str, object]]:
        """The columns of an array of structs."""
        types, inner = optional_module("pyarrow").types, self._innermost()
        if not types.is_struct(inner.elements.type):
            raise TypeError(f"expected a table or structs, not Arrow's {inner.elements.type}")
        columns = [(field.name, inner.elements.field(at)) for at, field in enumerate(inner.elements.type)]
        # An empty column that was given no type may stand for one of any.
        return [
            (name, [] if types.is_null(it.type) and not len(it) else Column(it, inner.shape)) for name, it in columns
        ]


def _array(pa: Any, name: str, column: "Table | npt.NDArray[Any]", rank: int) -> Any:
    """One item for each index into the first `rank` dimensions. Further dimensions become lists of a fixed size."""
    if isinstance(column, Table):
        fields = [_array(pa, f"{name}.{field}", it, len(column.shape)) for field, it in column.columns.items()]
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
