"""The values in a workbook's sheets.

openpyxl reads them because python-calamine, though quicker, gives `#DIV/0!` and a formula with no
value as empty cells. `load_workbook` is not used: it cannot stream merged cells, or give a formula
with its value, and it warns of or fails on styles that have no bearing on any value.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from datetime import time, timedelta
from typing import IO, Any
from zipfile import ZipFile

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import range_boundaries
from openpyxl.utils.datetime import from_excel, to_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, MERGE_TAG, ROW_TAG, WorkSheetParser
from openpyxl.xml.functions import iterparse

from mlfit import limits
from mlfit.errors import InputError
from mlfit.records import dataclass
from mlfit.regex import regex

_RECALCULATES = regex(rb'fullCalcOnLoad="(?:1|true)"')
_STRICT = regex(rb"purl\.oclc\.org/ooxml/(\w+)")
# The East Asian and Thai dates and times, which openpyxl does not list. Only their kind matters.
_LOCAL_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59), *range(71, 82)], "d") | {79: "[h]"}
_LAST_ROW = 1 << 24  # well past Excel's own


@dataclass(frozen=True)
class Sheet:
    title: str
    is_visible: bool
    path: str


@dataclass(frozen=True)
class Grid:
    """Rows and columns count from 0. A row stops at its last value or formula."""

    rows: list[list[Any]]
    uncomputed: set[tuple[int, int]]  # the row and column of each formula with no value
    merged: list[tuple[range, int]]  # the rows and first column of each merged range
    totals: list[tuple[int, range]]  # the row and columns of each table's totals


class Workbook:
    def __init__(self, stream: IO[bytes]) -> None:
        self._reader = reader = ExcelReader(_transitional(stream), read_only=True, keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        self.sheets = [
            Sheet(sheet.name, sheet.state == "visible", link.target)
            for sheet, link in reader.parser.find_sheets()
            if link.target in reader.valid_files and "chartsheet" not in link.Type
        ]
        book = reader.parser.workbook_part_name
        # XlsxWriter stores 0 for a formula, and asks the spreadsheet to compute them all.
        self._has_stand_ins = bool(_RECALCULATES.search(reader.archive.read(book)))
        self._strings = [  # openpyxl's own reading drops `x005F_`, and so makes escapes of text
            "".join(run.findtext("{*}t", "") for run in [each, *each.iterfind("{*}r")])
            for each in self._linked(book, "sharedStrings", "si")
        ]
        codes = BUILTIN_FORMATS | _LOCAL_FORMATS
        for own in self._linked(book, "styles", "numFmts"):
            codes |= {int(each.get("numFmtId")): each.get("formatCode", "") for each in own}
        styles = (style for each in self._linked(book, "styles", "cellXfs") for style in each)
        used = (codes.get(int(style.get("numFmtId") or 0), "").lower() for style in styles)
        self._is_duration = {  # for each style of dates or times
            at: is_timedelta_format(code) for at, code in enumerate(used) if is_date_format(code)
        }

    def is_filled(self, sheet: Sheet) -> bool:
        return any(value not in (None, "") for _, _, value, _ in self._cells(sheet, []))

    def grid(self, sheet: Sheet) -> Grid:
        rows: list[list[Any]] = []
        ranges: list[str] = []
        uncomputed = set()
        for row, column, value, is_formula in self._cells(sheet, ranges):
            if is_formula and value is None:
                uncomputed.add((row, column))
            if is_formula or value not in (None, ""):
                put(rows, row, column, value)
        merged = [(down, across[0]) for down, across in map(_spanned, ranges)]
        tables = self._linked(sheet.path, "table", "table")
        closed = (
            _spanned(each.get("ref")) for each in tables if int(each.get("totalsRowCount", 0))
        )
        return Grid(rows, uncomputed, merged, [(down[-1], across) for down, across in closed])

    def _linked(self, source: str, relation: str, tag: str) -> Iterator[Any]:
        """The elements with a tag, in the parts that `source` has this relation to."""
        archive, links = self._reader.archive, get_rels_path(source)
        for link in get_dependents(archive, links) if links in archive.namelist() else ():
            if link.Type.endswith(f"/{relation}") and link.target in archive.namelist():
                for _, element in iterparse(archive.open(link.target)):
                    if element.tag.endswith(f"}}{tag}"):
                        yield element
                        element.clear()

    def _cells(self, sheet: Sheet, merged: list[str]) -> Iterator[tuple[int, int, Any, bool]]:
        """Each cell's row, column and value, and whether it is a formula's. Fills `merged`."""
        parser = WorkSheetParser(None, self._strings, data_only=True)
        arrays: dict[int, range] = {}  # by column, the rows of the last formula to fill a range
        with self._reader.archive.open(sheet.path) as xml:
            for _, element in iterparse(xml):
                if element.tag == MERGE_TAG:
                    merged += [each.get("ref") for each in element]
                elif element.tag == ROW_TAG:
                    number, cells = parser.parse_row(element)
                    for cell, stored in zip(cells, element, strict=True):
                        row, column = number - 1, cell["column"] - 1
                        formula = stored.find(FORMULA_TAG)
                        if formula is not None and formula.get("t") == "array":
                            down, across = _spanned(formula.get("ref"))
                            arrays |= dict.fromkeys(across, down)
                        is_formula = formula is not None or row in arrays.get(column, ())
                        yield row, column, self._value(cell, is_formula), is_formula
                    element.clear()

    def _value(self, cell: dict[str, Any], is_formula: bool) -> Any:
        value, is_duration = cell["value"], self._is_duration.get(cell["style_id"])
        if value is None:
            return "" if cell["data_type"] == "str" else None  # a formula may give empty text
        if isinstance(value, str) and "_x" in value:  # past U+FFFF, two escapes make a character
            return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        is_number = cell["data_type"] == "n"
        if is_number and is_formula and self._has_stand_ins and value == 0:
            return None
        if isinstance(value, timedelta) or (is_duration and (is_number or isinstance(value, time))):
            return round(86_400 * (value if is_number else to_excel(value)), 6)
        if not is_number or is_duration is None:
            return value
        try:
            return from_excel(value, self._reader.wb.epoch)
        except (OverflowError, ValueError):
            return "#VALUE!"


def _transitional(stream: IO[bytes]) -> IO[bytes]:
    """A Strict workbook is copied with the usual namespaces, which alone openpyxl knows."""
    archive, copy = ZipFile(stream), io.BytesIO()
    if not any(_STRICT.search(archive.read(n)) for n in archive.namelist() if n.endswith(".rels")):
        return stream
    with ZipFile(copy, "w") as usual:
        for name in archive.namelist():
            usual.writestr(
                name, _STRICT.sub(rb"schemas.openxmlformats.org/\1/2006", archive.read(name))
            )
    return copy


def _spanned(reference: str) -> tuple[range, range]:
    left, top, right, bottom = range_boundaries(reference)
    return range(top - 1, bottom), range(left - 1, right)


def put(rows: list[list[Any]], row: int, column: int, value: Any) -> None:
    if not (0 <= row < _LAST_ROW and column < limits.COLUMNS):
        raise InputError(f"a cell at row {row + 1}, column {column + 1} is outside any sheet")
    while len(rows) <= row:
        rows.append([])
    cells = rows[row]
    cells += [None] * (column + 1 - len(cells))
    cells[column] = value
