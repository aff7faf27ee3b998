"""Data in memory: DataFrames, Series, Arrow tables and arrays."""

from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from mlfit.arrow_numpy import Arrow
from mlfit.errors import InputError, UsageError
from mlfit.reading.formats.columnar import CHUNK_ROWS, ColumnarTable
from mlfit.reading.formats.table import Table
from mlfit.reading.options import ReadOptions


def memory_table(data: Any, options: ReadOptions) -> Table:
    table = _as_arrow(data)
    return ColumnarTable(
        table.column_names, lambda columns: table.select(columns).to_batches(CHUNK_ROWS), options
    )


def _as_arrow(data: Any) -> Any:
    numbered = False
    if isinstance(data, pd.Series):
        data = data.to_frame("" if data.name is None else data.name)
    if not isinstance(data, pd.DataFrame):
        if isinstance(data, pa.Table) or (
            hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
        ):
            return pa.table(data)
        try:
            data = pd.DataFrame(data)
        except (TypeError, ValueError) as error:
            raise UsageError(
                f"the data must be a path, a DataFrame, a Series or an array: {error}"
            ) from None
        numbered = isinstance(data.columns, pd.RangeIndex)  # an array has no names of its own
    if not data.size:
        raise InputError("there are no data rows")
    names = ["" if numbered else str(name) for name in data.columns]

    def converted(column: Any) -> Arrow:
        with suppress(pa.ArrowException, OverflowError, TypeError):
            array = pa.array(column, from_pandas=True)
            if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
                return array
        # Mixed types, periods, intervals and the like: the cell rules judge how each one prints.
        text = column.astype(object).map(str, na_action="ignore")
        return pa.array(text.astype(object), pa.string(), from_pandas=True)

    return pa.table([converted(column) for _, column in data.items()], names=names)
