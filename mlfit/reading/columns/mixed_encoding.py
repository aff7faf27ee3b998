"""Text that is only partly UTF-8 is refused where it touches a column in use."""

from __future__ import annotations

from mlfit.errors import InputError
from mlfit.reading.cells.parsed import spelt_cells, spelt_out
from mlfit.reading.formats.table import Cells, Table
from mlfit.reading.text.decoding import STRAY, mixed_encoding

_STRAY_BYTES = STRAY.encode()


def refuse_mixed_encoding(table: Table, cells: Cells) -> None:
    for place, column in cells.columns.items():
        if place < len(table.names) and STRAY in table.names[place]:
            raise InputError(mixed_encoding(f"line {table.header_line}", table.names[place]))
        data = spelt_out(column)
        if _STRAY_BYTES[0] in data and _STRAY_BYTES in data:
            rows, coded = spelt_cells(column)
            texts = coded.texts
            for row, code in zip(rows.tolist(), coded.indices.tolist(), strict=True):
                if STRAY in texts[code]:
                    line = f"{table.row_word} {cells.lines[row]}"
                    raise InputError(mixed_encoding(line, texts[code]))
