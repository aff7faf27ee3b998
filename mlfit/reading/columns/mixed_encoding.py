"""Text that is only partly UTF-8 is refused where it touches a column in use."""

from __future__ import annotations

import pyarrow as pa

from mlfit import arrow_numpy as arrow
from mlfit.errors import InputError
from mlfit.reading.formats.table import Cells, Table
from mlfit.reading.text.decoding import STRAY, mixed_encoding

_STRAY_BYTES = STRAY.encode()


def refuse_mixed_encoding(table: Table, cells: Cells) -> None:
    for place, column in cells.columns.items():
        if place < len(table.names) and STRAY in table.names[place]:
            raise InputError(mixed_encoding(f"line {table.header_line}", table.names[place]))
        texts = column.dictionary if pa.types.is_dictionary(column.type) else column
        if not pa.types.is_string(texts.type):
            continue
        data = arrow.text_bytes(texts)
        if _STRAY_BYTES[0] in data and _STRAY_BYTES in data:
            for row, text in enumerate(column.to_pylist()):
                if text and STRAY in text:
                    raise InputError(mixed_encoding(f"{table.row_word} {cells.lines[row]}", text))
