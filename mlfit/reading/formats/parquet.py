"""Parquet files, of which only the columns in use are read."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate
from typing import IO, TYPE_CHECKING, Any

from pyarrow.parquet import ParquetFile

from mlfit.reading.formats.columnar import ColumnarTable
from mlfit.reading.options import ReadOptions

if TYPE_CHECKING:
    from mlfit.reading.text.byte_ranges import ByteRange


class ParquetTable(ColumnarTable):
    def __init__(self, stream: IO[bytes], options: ReadOptions) -> None:
        self._file = ParquetFile(
            stream,
            pre_buffer=False,
            buffer_size=1 << 20,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # nanoseconds wrap round, before 1677 and after 2262
        )
        self._groups = list(range(self._file.num_row_groups))
        super().__init__(self._file.schema_arrow, self._batches_of, options)

    def narrow(self, part: ByteRange) -> bool:
        """A row group goes to the range that is as far into the bytes as it is into the rows."""
        sizes = (self._file.metadata.row_group(at).num_rows for at in self._groups)
        starts = list(accumulate(sizes, initial=0))
        self._groups = [
            at for at in self._groups if starts[at] * part.size // (starts[-1] + 1) in part.offsets
        ]
        self.first_row = 1 + starts[min(self._groups, default=0)]
        return True

    def _row_count(self) -> int:
        return int(self._file.metadata.num_rows)

    def _batches_of(self, columns: list[int], rows: int) -> Iterator[Any]:
        file, stored = self._file, self._file.schema_arrow.names
        if not self._groups:
            return iter(())
        if len(set(stored)) < len(stored):  # a repeated name cannot be asked for
            return (batch.select(columns) for batch in file.iter_batches(rows, self._groups))
        names = [stored[index] for index in columns]
        return (batch.select(names) for batch in file.iter_batches(rows, self._groups, names))
