"""Tables whose columns are typed already: Parquet files, and data in memory."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.results.result import Notice
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.formats.table import Cells, Chunk, Table, Want
from mlfit.reading.options import ReadOptions

CHUNK_ROWS = 1 << 16
_TICKS_IN_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NO_LINES = Notice("no-lines", "this is no text file, so no rows were skipped at either end")


class ColumnarTable(Table):
    """`batches` gives the Arrow record batches of the columns at some places."""

    row_word = "row"

    def __init__(
        self,
        names: Iterable[str],
        batches: Callable[[list[int]], Iterable[Any]],
        options: ReadOptions,
    ) -> None:
        self._batches = batches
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


@dataclass(frozen=True)
class _TypedChunk:
    arrays: Mapping[int, Arrow]
    first_row: int
    rows: int
    decimal: str

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        columns = {index: self._as(self.arrays[index], want) for index, want in wants.items()}
        return Cells(columns, self.rows, range(self.first_row, self.first_row + self.rows))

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
