"""Excel workbooks. A sheet becomes separated text, so that one set of layout rules serves both."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, counted, listed, quoted
from mlfit.reading.cells.parsed import Want
from mlfit.reading.column_names import find_column
from mlfit.reading.formats.table import Cells, Chunk, EmptySourceError, Table
from mlfit.reading.formats.text_table import DelimitedTable
from mlfit.reading.formats.typed_cells import are_typed_numbers, spelt
from mlfit.reading.formats.workbook import Grid, Sheet, Workbook, put
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.lines import line_spans
from mlfit.records import dataclass

_CELLS_IN_PIECE = 200_000


def workbook_table(stream: IO[bytes], options: ReadOptions, hints: Hints) -> Table:
    try:
        book = Workbook(stream)
        sheet, notices = _choose_sheet(book, options.sheet)
        grid = book.grid(sheet)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InputError(f"this is not a whole .xlsx workbook ({error})") from None
    notices += _empty_totals(grid, options.skip_footer)
    for cells in grid.rows:
        while cells and cells[-1] in (None, ""):
            cells.pop()
    _fill_merged(grid)
    if not options.skip_bad:
        # A row of nothing but such formulas must not pass for a blank one.
        for row, column in [at for at in grid.uncomputed if not grid.rows[at[0]]]:
            put(grid.rows, row, column, "#VALUE!")
    table = _SheetTable(grid, options, hints)
    table.notices[:0] = notices
    return table


class _SheetTable(DelimitedTable):
    row_word = "row"

    def __init__(self, grid: Grid, options: ReadOptions, hints: Hints) -> None:
        self._grid, self._read_options = grid, options
        self._uncomputed: dict[int, set[int]] = {}
        for row, column in grid.uncomputed:
            self._uncomputed.setdefault(column, set()).add(row + 1)
        width, mark = max(map(len, grid.rows)), options.decimal or "."
        # Rows are padded to the widest, so cells beyond the header form unnamed columns.
        lines = (
            "\t".join(_text(cell, mark) for cell in row) + "\t" * (width - max(len(row), 1)) + "\n"
            for row in grid.rows
        )
        rows_in_piece = max(_CELLS_IN_PIECE // max(width, 1), 1)
        pieces = iter(lambda: "".join(islice(lines, rows_in_piece)).encode(), b"")
        options = options.changed(delimiter="\t")
        super().__init__(line_spans(pieces, options), options, replace(hints, several=True))
        if grid.uncomputed and not options.skip_bad:
            checked = (_WithFormulas(c, self._uncomputed, self.names) for c in super().chunks(()))
            self._first, self._rest = list(islice(checked, 1)), checked

    def has_typed_numbers(self, column: int) -> bool:
        cells = [row[column] for row in self._grid.rows if column < len(row)]
        return are_typed_numbers(cells, self._read_options)

    def chunks(self, columns: Collection[int]) -> Iterator[Chunk]:
        rows = [row for column in columns for row in self._uncomputed.get(column, ())]
        if rows and self._read_options.skip_bad:
            message = (
                f"{counted(len(rows), 'formula')} with no computed value counted as missing, "
                f"starting at row {min(rows)}"
            )
            self.notices.append(Notice("skipped-cells", message))
        return super().chunks(columns)


@dataclass(frozen=True)
class _WithFormulas:
    """Refuses a formula with no value, but only in a data row of a column that is in use."""

    chunk: Chunk
    uncomputed: Mapping[int, Collection[int]]
    names: list[str]

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        cells = self.chunk.cells(wants)
        columns = sorted(wants.keys() & self.uncomputed.keys())
        for row in (cells.lines[at] for at in range(cells.rows if columns else 0)):
            for column in columns:
                if row in self.uncomputed[column]:
                    raise InputError(
                        f"row {row}, column {quoted(self.names[column] or str(column + 1))}: the "
                        "formula has no computed value. Recalculate and save the workbook in a "
                        "spreadsheet (Ctrl+Shift+F9 in LibreOffice); --skip-bad counts such cells "
                        "as missing"
                    )
        return cells


def _choose_sheet(book: Workbook, wanted: str | None) -> tuple[Sheet, list[Notice]]:
    sheets = book.sheets
    if wanted is not None:
        sheets = [sheets[find_column(wanted, [sheet.title for sheet in sheets], "sheet")]]
    filled = list(filter(book.is_filled, sheets))
    filled = [sheet for sheet in filled if sheet.is_visible] or filled
    if not filled:
        raise EmptySourceError
    if len(filled) == 1:
        return filled[0], []
    others = listed([sheet.title for sheet in filled[1:]])
    message = f"the sheet {quoted(filled[0].title)} was read, and not {others}; --sheet chooses"
    return filled[0], [Notice("sheet-guessed", message)]


def _empty_totals(grid: Grid, skip_footer: int | None) -> Iterator[Notice]:
    """Those that --skip-footer drops are left to it."""
    for row, columns in grid.totals:
        if skip_footer != 0 and row < len(grid.rows) - (skip_footer or 0):
            grid.rows[row] = [None if at in columns else c for at, c in enumerate(grid.rows[row])]
            grid.uncomputed.difference_update((row, column) for column in columns)
            message = f"row {row + 1} totals a table, and was skipped; --skip-footer 0 keeps it"
            yield Notice("total-row", message, is_note=True)


def _fill_merged(grid: Grid) -> None:
    """A merged cell's value goes down its rows. Titles and headers, above any number, stay."""
    rows = grid.rows
    typed = (at for at, row in enumerate(rows) if not all(isinstance(c, str | None) for c in row))
    filled = (at + 1 for at, row in enumerate(rows) if row)
    first_data_row, below_top = next(typed, None), next(filled, 0)
    for span, column in grid.merged:
        is_heading = span[0] < below_top if first_data_row is None else span[-1] < first_data_row
        if is_heading or span[0] >= len(rows):
            continue
        top = rows[span[0]]
        for row in range(span[0] + 1, min(span.stop, len(rows))):
            if (span[0], column) in grid.uncomputed:
                grid.uncomputed.add((row, column))
            elif column < len(top) and rows[row]:  # a row that is merged right across is one row
                put(rows, row, column, top[column])


def _text(cell: Any, decimal: str) -> str:
    if not isinstance(cell, str):
        return spelt(cell, decimal)
    # A break inside a cell becomes CR, so that lines are counted as the sheet's rows.
    text = cell.replace("\r\n", "\r").replace("\n", "\r")
    return '"' + text.replace('"', '""') + '"' if any(each in text for each in '"\t\r') else text
