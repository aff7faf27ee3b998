"""Feather, which is Arrow's own file format, and Arrow's streams."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

from pyarrow import ipc

from mlfit.reading.formats.columnar import ColumnarTable
from mlfit.reading.formats.table import Table
from mlfit.reading.options import ReadOptions


def feather_table(stream: IO[bytes], has_footer: bool, options: ReadOptions) -> Table:
    start = stream.tell()

    def reader(columns: list[int]) -> Any:
        stream.seek(start)
        chosen = ipc.IpcReadOptions(included_fields=columns, use_threads=False)
        return (ipc.open_file if has_footer else ipc.open_stream)(stream, options=chosen)

    def batches(columns: list[int], rows: int) -> Iterator[Any]:
        file = reader(columns)
        for batch in map(file.get_batch, range(file.num_record_batches)) if has_footer else file:
            batch.validate(full=True)  # Arrow trusts the offsets that a file gives
            yield batch

    return ColumnarTable(reader([]).schema, batches, options)
