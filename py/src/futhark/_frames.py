"""Arrays of records for pandas and Arrow. These are functions, so that they take no name from a column."""

from typing import TYPE_CHECKING, Any

from . import _arrow
from ._handles import RecordArray
from ._tables import Table

if TYPE_CHECKING:
    import pandas as _pandas  # type: ignore[import-not-found, import-untyped, unused-ignore]
    import pyarrow as _pyarrow  # type: ignore[import-not-found, import-untyped, unused-ignore]


def to_pandas(records: RecordArray[Any, Any, Any]) -> "_pandas.DataFrame":
    """Copy an array of records to a data frame, in which the field `x` of the field `pos` is the column `pos.x`."""
    frame: _pandas.DataFrame = Table.of(records).to_pandas()
    return frame


def to_arrow(records: RecordArray[Any, Any, Any]) -> "_pyarrow.Table":
    """View an array of records as an Arrow table, with structs for records and lists of a fixed size for arrays."""
    table: _pyarrow.Table = _arrow.write(Table.of(records))
    return table
