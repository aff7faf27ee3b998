"""Tables whose columns are typed already: Parquet files, and data in memory."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError
from mlfit.reading.cells import arrow_numpy as arrow
from mlfit.reading.cells.arrow_numpy import Arrow
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.formats.table import Cells, Chunk, Table, Want
from mlfit.reading.options import ReadOptions

_CHUNK_ROWS = 1 << 16
_TICKS_IN_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NO_LINES = Notice("no-lines", "this is no text file, so no rows were skipped at either end")


class _ColumnarTable(Table):
    row_word = "row"

    def __init__(self, names: Iterable[str], options: ReadOptions) -> None:
        self._decimal = options.decimal or "."
        # pandas stores an unnamed index under this prefix.
        shown = ["" if name.startswith("__index_level_") else normal_label(name) for name in names]
        skips = bool(options.skip_rows or options.skip_footer)
        super().__init__(shown, [_NO_LINES] * skips, iter(()))

    def head(self, columns: Collection[int]) -> Chunk | None:
        return next(self.chunks(columns), None)

    def chunks(self, columns: Collection[int]) -> Iterator[Chunk]:
        row, indices = 1, list(columns)
        for batch in self._batches(indices):
            arrays = dict(zip(indices, batch.columns, strict=True))
            yield _TypedChunk(arrays, row, batch.num_rows, self._decimal)
            row += batch.num_rows

    def _batches(self, columns: list[int]) -> Iterable[Any]:
        raise NotImplementedError


class ParquetTable(_ColumnarTable):
    def __init__(self, stream: IO[bytes], options: ReadOptions) -> None:
        from pyarrow.parquet import ParquetFile

        self._file = ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
        self._stored = self._file.schema_arrow.names
        super().__init__(self._stored, options)

    def _batches(self, columns: list[int]) -> Iterator[Any]:
        names = [self._stored[index] for index in columns]
        if len(set(self._stored)) < len(self._stored):
            return (batch.select(columns) for batch in self._file.iter_batches(_CHUNK_ROWS))
        batches = self._file.iter_batches(_CHUNK_ROWS, columns=names, use_threads=False)
        return (batch.select(names) for batch in batches)


class MemoryTable(_ColumnarTable):
    def __init__(self, data: Any, options: ReadOptions) -> None:
        self._table = _as_arrow(data)
        super().__init__(self._table.column_names, options)

    def _batches(self, columns: list[int]) -> Iterable[Any]:
        batches: list[Any] = self._table.select(columns).to_batches(_CHUNK_ROWS)
        return batches


@dataclass(frozen=True)
class _TypedChunk:
    arrays: Mapping[int, Arrow]
    first_row: int
    rows: int
    decimal: str

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        columns = {index: self._as(self.arrays[index], want) for index, want in wants.items()}
        return Cells(columns, self.rows, lambda: self.first_row + np.arange(self.rows))

    def _as(self, column: Arrow, want: Want) -> Arrow:
        if pa.types.is_duration(column.type):
            ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
            column = arrow.compute().divide(ticks, _TICKS_IN_SECOND[column.type.unit])
        kind = column.type
        if want in ".," and (kind == pa.float64() or pa.types.is_integer(kind)):
            floats = column.cast(pa.float64(), safe=False)
            if not arrow.has_infinity(floats):
                return floats
        # Narrow floats and decimals go by way of text, so that 0.1 stays 0.1.
        try:
            text = arrow.filled(column.cast(pa.string()))
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            return arrow.from_strings(
                ["" if each is None else str(each) for each in column.to_pylist()]
            )
        if self.decimal != "." and (pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
            return arrow.compute().replace_substring(text, ".", self.decimal)
        return text


def _as_arrow(data: Any) -> Any:
    import pandas as pd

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
