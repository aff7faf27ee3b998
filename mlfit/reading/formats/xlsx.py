"""Excel workbooks. A sheet becomes separated text, so that one set of layout rules serves both.

openpyxl reads it because python-calamine, though quicker, gives `#DIV/0!` as an empty cell.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import IO, Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, listed, quoted
from mlfit.reading.column_names import find_column
from mlfit.reading.formats.table import Table
from mlfit.reading.formats.text_table import DelimitedTable
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.lines import line_spans

_CELLS_IN_PIECE = 200_000


def workbook_table(stream: IO[bytes], options: ReadOptions, hints: Hints) -> Table:
    rows, notices = _read_sheet(stream, options)
    width = max(cells for _, cells in rows)
    # Rows are padded to the widest, so cells beyond the header form unnamed columns.
    lines = (text + "\t" * (width - max(cells, 1)) + "\n" for text, cells in rows)
    rows_in_piece = max(_CELLS_IN_PIECE // width, 1)
    pieces = iter(lambda: "".join(islice(lines, rows_in_piece)).encode(), b"")
    options = replace(options, delimiter="\t")
    table = DelimitedTable(line_spans(pieces, options), options, replace(hints, several=True))
    table.row_word = "row"
    table.notices[:0] = notices
    return table


def _read_sheet(
    stream: IO[bytes], options: ReadOptions
) -> tuple[list[tuple[str, int]], list[Notice]]:
    """Each row's text and its number of cells."""
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not data
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheet, notices = _choose_sheet(book.worksheets, options.sheet)
            mark = options.decimal or "."
            return [
                ("\t".join(_text(cell, mark) for cell in row), len(row)) for row in _rows(sheet)
            ], notices
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"this is not a whole .xlsx workbook ({error})") from None


def _choose_sheet(sheets: list[Any], wanted: str | None) -> tuple[Any, list[Notice]]:
    if wanted is not None:
        sheets = [sheets[find_column(wanted, [sheet.title for sheet in sheets], "sheet")]]
    filled = [sheet for sheet in sheets if any(_rows(sheet))]
    filled = [sheet for sheet in filled if sheet.sheet_state == "visible"] or filled
    if not filled:
        raise InputError("there are no data rows")
    if len(filled) == 1:
        return filled[0], []
    others = listed([sheet.title for sheet in filled[1:]])
    message = f"the sheet {quoted(filled[0].title)} was read, and not {others}; --sheet chooses"
    return filled[0], [Notice("sheet-guessed", message)]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # the stored size is often wrong
    for row in map(list, sheet.iter_rows(values_only=True)):
        while row and row[-1] in (None, ""):
            row.pop()
        yield row


def _text(cell: Any, decimal: str) -> str:
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    # A break inside a cell becomes CR, so that lines are counted as the sheet's rows.
    text = str(cell).replace("\r\n", "\r").replace("\n", "\r")
    return '"' + text.replace('"', '""') + '"' if any(each in text for each in '"\t\r') else text
