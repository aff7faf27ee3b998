"""The values in a workbook's sheets.

openpyxl reads them because python-calamine, though quicker, gives `#DIV/0!` and a formula with no
value as empty cells. `load_workbook` is not used: it cannot stream merged cells, or give a formula
with its value, and it warns about styles, which only a process-wide filter could silence.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.datetime import from_excel
from openpyxl.worksheet._reader import FORMULA_TAG, MERGE_TAG, ROW_TAG, WorkSheetParser
from openpyxl.xml.constants import ARC_STYLE
from openpyxl.xml.functions import fromstring, iterparse

from mlfit import limits
from mlfit.errors import InputError
from mlfit.records import dataclass

_RECALCULATES = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_LAST_ROW = 1 << 24  # well past Excel's own


@dataclass(frozen=True)
class Sheet:
    title: str
    is_visible: bool
    path: str


@dataclass(frozen=True)
class Grid:
    """Rows and columns count from 0. A row stops at its last value."""

    rows: list[list[Any]]
    uncomputed: list[tuple[int, int]]  # the row and column of each formula with no value
    merged: list[tuple[range, int]]  # the rows and first column of each merged range


class Workbook:
    def __init__(self, stream: IO[bytes]) -> None:
        self._reader = reader = ExcelReader(stream, read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_strings()
        reader.read_workbook()
        self.sheets = [
            Sheet(sheet.name, sheet.state == "visible", link.target)
            for sheet, link in reader.parser.find_sheets()
            if link.target in reader.valid_files and "chartsheet" not in link.Type
        ]
        self._dates, self._durations = set(), set()
        if ARC_STYLE in reader.valid_files:
            styles = Stylesheet.from_tree(fromstring(reader.archive.read(ARC_STYLE)))
            self._dates, self._durations = styles.date_formats, styles.timedelta_formats

    def is_filled(self, sheet: Sheet) -> bool:
        return any(value not in (None, "") for _, _, value, _ in self._cells(sheet, []))

    def grid(self, sheet: Sheet) -> Grid:
        rows: list[list[Any]] = []
        ranges: list[str] = []
        formulas = {}
        for row, column, value, is_formula in self._cells(sheet, ranges):
            if is_formula:
                formulas[row, column] = value
            if is_formula or value not in (None, ""):
                put(rows, row, column, value)
        # XlsxWriter stores 0 for every formula, and asks the spreadsheet to compute them.
        stand_ins = not any(formulas.values()) and _RECALCULATES.search(
            self._reader.archive.read(self._reader.parser.workbook_part_name)
        )
        uncomputed = [
            at for at, value in formulas.items() if value is None or (stand_ins and value == 0)
        ]
        for row, column in uncomputed:
            rows[row][column] = None
        for cells in rows:
            while cells and cells[-1] in (None, ""):
                cells.pop()
        bounds = map(range_boundaries, ranges)
        merged = [(range(top - 1, bottom), left - 1) for left, top, _, bottom in bounds]
        return Grid(rows, uncomputed, merged)

    def _cells(self, sheet: Sheet, merged: list[str]) -> Iterator[tuple[int, int, Any, bool]]:
        """Each cell's row, column and value, and whether it is a formula's. Fills `merged`."""
        reader = self._reader
        parser = WorkSheetParser(None, reader.shared_strings, data_only=True)
        with reader.archive.open(sheet.path) as xml:
            for _, element in iterparse(xml):
                if element.tag == MERGE_TAG:
                    merged += [each.get("ref") for each in element]
                elif element.tag == ROW_TAG:
                    row, cells = parser.parse_row(element)
                    for cell, stored in zip(cells, element, strict=True):
                        is_formula = stored.find(FORMULA_TAG) is not None
                        yield row - 1, cell["column"] - 1, self._value(cell), is_formula
                    element.clear()

    def _value(self, cell: dict[str, Any]) -> Any:
        value, style = cell["value"], cell["style_id"]
        if value is None:
            return "" if cell["data_type"] == "str" else None  # a formula may give empty text
        if cell["data_type"] != "n" or style not in self._dates:
            return value
        try:
            return from_excel(value, self._reader.wb.epoch, timedelta=style in self._durations)
        except (OverflowError, ValueError):
            return "#VALUE!"


def put(rows: list[list[Any]], row: int, column: int, value: Any) -> None:
    if not (0 <= row < _LAST_ROW and column < limits.COLUMNS):
        raise InputError(f"a cell at row {row + 1}, column {column + 1} is outside any sheet")
    while len(rows) <= row:
        rows.append([])
    cells = rows[row]
    cells += [None] * (column + 1 - len(cells))
    cells[column] = value
