"""A sample of the start of the input, as one dialect splits it into cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import field

import numpy as np

from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Notice
from mlfit.reading.cells.kinds import Kind, cell_kind, is_number, tally
from mlfit.reading.cells.range_cells import split_range
from mlfit.reading.text.lines import Span
from mlfit.reading.text.records import MOST_CUTS, Records, Row
from mlfit.records import dataclass
from mlfit.regex import regex

ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
# Aligned text splits at every space, or only at wide gaps.
WORDS = r"[ \t]+"
GAPS = r"[ \t]{2,}|\t"
_CELLS_JUDGED = 30
_PERIOD = regex(r"(?:1[89]|20)\d\d(?:-?[01]\d(?:[0-3]\d)?|[- ]?[QMWST]\d\d?| [A-Z]{3})?")


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ONE_COLUMN
    gap: str | None = None  # for aligned text, the pattern between its cells
    padded_quotes: bool = False  # whether spaces may come before an opening quote
    counted_lines: bool = False  # from `uniq -c`, where the count of blank lines has no label

    def tightened(self, span: Span) -> Span:
        """The span without spaces before opening quotes, which RFC 4180 does not allow."""
        if not self.padded_quotes:
            return span
        data = _padded_quote(self.delimiter).sub(rb'\1"', span.data)
        return Span(data, span.line, span.lines)

    def rows(self, span: Span) -> list[Row]:
        """The rows that hold something."""
        if self.gap is None:
            records = Records(span, self.delimiter)
            rows = [records.row(index) for index in range(len(records.ends))]
        else:
            lines = enumerate(span.data.decode().split("\n")[:-1], span.line)
            rows = [self.aligned_row(line, text) for line, text in lines]
        return [row for row in rows if row.filled]

    def aligned_row(self, line: int, text: str) -> Row:
        return Row(line, re.split(self.gap or WORDS, text.strip(), maxsplit=MOST_CUTS), text)


@dataclass(frozen=True)
class Grid:
    dialect: Dialect
    rows: list[Row]  # without blank lines and drawn rules
    width: int
    na: tuple[str, ...]
    notices: tuple[Notice, ...] = ()
    ranges: bool = False  # whether a cell such as `<2` stands for a number
    _judged: dict[int, tuple[list[str], list[str]]] = field(default_factory=dict, init=False)

    @staticmethod
    def split(sample: Span, delimiter: str, na: tuple[str, ...]) -> Grid:
        dialect = Dialect(delimiter, padded_quotes=_has_padded_quotes(sample, delimiter))
        rows = dialect.rows(dialect.tightened(sample))
        if delimiter != ONE_COLUMN:
            rows = [row for row in rows if not row.is_rule]
        return Grid(dialect, rows, usual_width(rows), na)

    def spans_table(self, row: Row) -> bool:
        """Whether the row splits like the table's rows, give or take one cell left off."""
        return len(row.cells) >= max(self.width - 1, min(self.width, 2))

    def has_row_under(self, row: Row) -> bool:
        return any(below.adjoins(row) for below in self.rows)

    @lazy
    def table(self) -> list[Row]:
        return [row for row in self.rows if self.spans_table(row)]

    @lazy
    def body(self) -> list[Row]:
        """The rows of the table's own width, the header among them."""
        if self.dialect.gap:
            return [row for row in self.rows if len(row.cells) >= self.width]
        return [row for row in self.rows if len(row.cells) == self.width]

    @lazy
    def reach(self) -> int:
        """The number of columns that a typical row uses."""
        used = sorted(row.used for row in self.body or self.rows)
        return min(used[len(used) // 2], self.width)

    @lazy
    def kinds(self) -> list[Counter[Kind]]:
        """What each column holds, judged at the bottom, furthest from titles and the header."""
        rows = [row for row in self.body if row.filled > 1] or self.body
        columns = zip(*(row.cells[: self.width] for row in rows[1:] or rows), strict=True)
        judged = ([*filter(None, cells)][-_CELLS_JUDGED:] for cells in columns)
        return [tally(map(self._as_value, cells), self.na) for cells in judged]

    @lazy
    def numeric(self) -> dict[int, Kind]:
        """The places of the columns that hold numbers, bare or with units."""
        return {
            place: "units" if seen["units"] > seen["number"] else "number"
            for place, seen in enumerate(self.kinds)
            if seen["number"] + seen["units"] >= max(seen["text"] + seen["date"], 1)
        }

    @lazy
    def is_by_time(self) -> bool:
        """Whether the rows open with dates, years or periods such as 2020Q1."""
        return len(self._last_starts) > 1 and all(map(is_time, self._last_starts))

    def has_odd_start(self, row: Row) -> bool:
        """Whether it opens with a word above numbers, or with a word or a number above times."""
        start, below = row.cells[0], self._last_starts
        is_word = start[:1].isalpha() and cell_kind(start, self.na) == "text"
        if self.is_by_time:
            return is_word or (len(start) < 3 and start.isdecimal() and 0 not in self.numeric)
        return is_word and len(below) > 1 and all(map(is_number, below))

    @lazy
    def _last_starts(self) -> list[str]:
        """The first cells of the last rows that have values, but for a closing total."""
        rows = [
            row for row in self.body[1:][-2 * _CELLS_JUDGED :] if any(map(is_number, row.cells))
        ]
        starts = [row.cells[0] for row in rows[-max(len(rows) // 2, 2) :]]
        return starts[:-1] if len(starts) > 2 else starts or [""]

    def over_numbers(self, row: Row) -> tuple[list[str], list[str]]:
        """The row's cells in numeric columns: those that could be values, and the words."""
        if row.line in self._judged:  # many rules ask, and a row may have thousands of cells
            return self._judged[row.line]
        values, words = self._judged[row.line] = [], []
        for place, column_kind in self.numeric.items():
            kind = cell_kind(self._as_value(row.cell(place)), self.na)
            if kind in ("number", column_kind):
                values.append(row.cell(place))
            elif kind not in ("missing", "junk"):
                words.append(row.cell(place))
        return values, words

    def _as_value(self, cell: str) -> str:
        found = split_range(cell) if self.ranges else None
        return found.low or found.high if found else cell


def is_time(cell: str) -> bool:
    return bool(_PERIOD.fullmatch(cell)) or cell_kind(cell, ()) == "date"


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells in rows that split, the larger on a tie."""
    voters = [row for row in rows if not row.is_comment] or rows
    widths = Counter(len(row.cells) for row in voters if len(row.cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _padded_quote(delimiter: str) -> re.Pattern[bytes]:
    return re.compile(rb"(^|%s) +\"" % re.escape(delimiter.encode()), re.M)


def _has_padded_quotes(sample: Span, delimiter: str) -> bool:
    if delimiter == " " or b' "' not in sample.data:
        return False
    spaces = [found.end(1) for found in _padded_quote(delimiter).finditer(sample.data)]
    return bool(Records(sample, delimiter).is_outside_quotes(np.array(spaces, int)).any())
