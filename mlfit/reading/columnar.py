"""Tables whose columns are typed already: Parquet files, and data in memory."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa

from mlfit.errors import InputError, UsageError
from mlfit.reading import arrow
from mlfit.reading.arrow import Arrow
from mlfit.reading.cells import normal_label
from mlfit.reading.options import ReadOptions
from mlfit.reading.table import Cells, Chunk, Table, Want

_CHUNK_ROWS = 1 << 16


class _ColumnarTable(Table):
    row_word = "row"

    def __init__(self, names: Iterable[str], options: ReadOptions) -> None:
        self._decimal = options.decimal or "."
        # pandas stores an unnamed index under this prefix.
        shown = ["" if name.startswith("__index_level_") else normal_label(name) for name in names]
        super().__init__(shown, [], iter(()))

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
    if not data.size:
        raise InputError("there are no data rows")
    numbered = list(data.columns) == list(range(data.shape[1]))
    names = ["" if numbered else str(name) for name in data.columns]

    def converted(column: Any) -> Arrow:
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # a mixture of types: the cell rules judge each
            return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)

    return pa.table([converted(column) for _, column in data.items()], names=names)
