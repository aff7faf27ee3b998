"""Parquet files, of which only the columns in use are read."""

from collections.abc import Iterator
from typing import IO, Any

from pyarrow.parquet import ParquetFile

from mlfit.reading.formats.columnar import CHUNK_ROWS, ColumnarTable
from mlfit.reading.formats.table import Table
from mlfit.reading.options import ReadOptions


def parquet_table(stream: IO[bytes], options: ReadOptions) -> Table:
    file = ParquetFile(
        stream, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
    )
    stored = file.schema_arrow.names

    def batches(columns: list[int]) -> Iterator[Any]:
        if len(set(stored)) < len(stored):  # a repeated name cannot be asked for
            return (batch.select(columns) for batch in file.iter_batches(CHUNK_ROWS))
        names = [stored[index] for index in columns]
        read = file.iter_batches(CHUNK_ROWS, columns=names, use_threads=False)
        return (batch.select(names) for batch in read)

    return ColumnarTable(file.schema_arrow, batches, options)
