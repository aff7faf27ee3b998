"""Data in memory: pandas, polars and Arrow objects, and arrays."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from mlfit.arrow_numpy import Arrow
from mlfit.errors import UsageError
from mlfit.reading.formats.columnar import TYPED_NUMBERS, ColumnarTable
from mlfit.reading.formats.table import EmptySourceError, Table
from mlfit.reading.formats.typed_cells import are_typed_numbers, spelt
from mlfit.reading.options import ReadOptions


def memory_table(data: Any, options: ReadOptions) -> Table:
    stored = as_arrow(data, options)
    table = ColumnarTable(stored.schema, lambda at, _: stored.select(at).to_batches(), options)
    table.in_memory = True
    return table


def as_arrow(data: Any, options: ReadOptions) -> Any:
    """An Arrow table. A column that came with no name has the name ""."""
    if isinstance(data, pd.Series):
        data = data.to_frame("" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        return _from_pandas(data, list(map(str, data.columns)), options)
    for method in ("collect", "to_table"):  # a lazy frame of polars; a dataset of Arrow
        if hasattr(data, method):
            data = getattr(data, method)()
    if isinstance(data, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return pa.table(data)
    if isinstance(data, pa.Array):
        data = pa.chunked_array([data])
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Index):
        column = pa.chunked_array(data)
        if pa.types.is_struct(column.type):  # as a stream gives the rows of a table
            return pa.table(column.flatten(), names=[field.name for field in column.type])
        return pa.table([column], names=[getattr(data, "name", "")])
    try:
        frame = pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise UsageError(
            "the data must be a path, an open file, a table, a Series or an array, "
            f"and this {type(data).__name__} is none: {error}"
        ) from None
    numbered = isinstance(frame.columns, pd.RangeIndex)  # an array has no names of its own
    return _from_pandas(frame, ["" if numbered else str(name) for name in frame.columns], options)


def _from_pandas(frame: Any, names: list[str], options: ReadOptions) -> Any:
    if not names:
        raise EmptySourceError
    fields, arrays = [], []
    for name, (_, column) in zip(names, frame.items(), strict=True):
        array, typed = _of_one_type(column), False
        if array is None:  # mixed types, periods, intervals: the cell rules judge how each prints
            cells = column.astype(object)
            typed = are_typed_numbers(cells.dropna(), options)
            text = cells.map(partial(spelt, decimal=options.decimal or "."), na_action="ignore")
            array = pa.array(text.astype(object), pa.string(), from_pandas=True)
        fields.append(pa.field(name, array.type, metadata=TYPED_NUMBERS if typed else None))
        arrays.append(array)
    return pa.table(arrays, schema=pa.schema(fields))


def _of_one_type(column: Any) -> Arrow | None:
    with suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(column, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.BaseExtensionType):
            return array
    return None
