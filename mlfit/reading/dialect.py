"""Choosing how lines split into cells, from a sample of the start."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from mlfit.core.lazy import lazy
from mlfit.core.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.cells import Kind, cell_kind, column_kind, is_number, tally
from mlfit.reading.columns import highest_number, mentions
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.records import Records, Row
from mlfit.reading.text import Span

ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
WORDS, GAPS = (
    r"[ \t]+",
    r"[ \t]{2,}|\t",
)  # how aligned text splits: at any space, or only at wide ones
_DELIMITERS = "\t;|,"  # the rarer inside cells, the earlier
_UNIQ_COUNT = re.compile(r"(?=[ \d]{4}(?: |$)|[ \d]{7}(?: |$)) +\d+(?: (?! )|$)")
_THOUSANDS_ONLY = re.compile(r"-?[1-9]\d{0,2},\d{3}")
RULE = re.compile(r"[-=+|: \t,;]*[-=]{3}[-=+|: \t,;]*")  # the line under a drawn table's header


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ONE_COLUMN
    gap: str | None = None  # for aligned text, the pattern between its cells
    padded_quotes: bool = False  # whether spaces may come before an opening quote

    def tightened(self, span: Span) -> Span:
        if not self.padded_quotes:
            return span
        padding = rb"(^|" + re.escape(self.delimiter.encode()) + rb') +"'
        return Span(re.sub(padding, rb'\1"', span.data, flags=re.M), span.line, span.lines)

    def rows(self, span: Span) -> list[Row]:
        if self.gap is None:
            records = Records(span, self.delimiter)
            return [records.row(index) for index in range(len(records.ends))]
        lines = enumerate(span.data.decode().split("\n")[:-1], span.line)
        return [Row(line, re.split(self.gap, text.strip()), text) for line, text in lines]


@dataclass(frozen=True)
class Grid:
    """A sample as one dialect splits it."""

    dialect: Dialect
    rows: list[Row]  # those that hold something
    width: int
    na: tuple[str, ...]
    notices: tuple[Notice, ...] = ()
    counted_lines: bool = False  # the output of `uniq -c`

    def spans_table(self, row: Row) -> bool:
        return len(row.cells) >= max(self.width - 1, min(self.width, 2))

    @lazy
    def body(self) -> list[Row]:
        """The rows of the table's own width, the header among them."""
        if self.dialect.gap:
            return [row for row in self.rows if len(row.cells) >= self.width]
        return [row for row in self.rows if len(row.cells) == self.width] or self.rows

    @lazy
    def numeric(self) -> dict[int, Kind]:
        """The places of the columns that hold numbers below the first row."""
        full = [row for row in self.body if row.filled > 1] or self.body
        below = full[1:] or full
        kinds = {}
        for place in range(self.width):
            cells = [row.cells[place] for row in below[-30:] if place < len(row.cells)]
            seen = tally(cells, self.na)
            if seen["number"] + seen["units"] >= max(seen["text"] + seen["date"], 1):
                kinds[place] = column_kind(Counter(number=seen["number"], units=seen["units"]))
        return kinds

    def over_numbers(self, row: Row) -> Counter[str]:
        """How many of the row's cells in numeric columns are `values`, and how many `words`."""
        found: Counter[str] = Counter()
        for place, column in self.numeric.items():
            kind = cell_kind(row.cells[place], self.na) if place < len(row.cells) else "missing"
            if kind != "missing":
                found["values" if kind in ("number", "junk", column) else "words"] += 1
        return found

    @lazy
    def table(self) -> list[Row]:
        return [row for row in self.rows if self.spans_table(row)]

    @property
    def is_plausible(self) -> bool:
        """Whether most rows split, from the first that does up to any footer."""
        if self.width < 2 or not self.table:
            return False
        first, last = self.table[0].line, self.table[-1].line
        above = sum(row.line < first for row in self.rows)
        inside = sum(first <= row.line <= last for row in self.rows)
        following = enumerate((row for row in self.rows if row.line > last), last + 1)
        adjoining = sum(1 for _ in takewhile(lambda each: each[0] == each[1].line, following))
        if above and (len(self.table) < 2 or (above >= len(self.table) and not self.numeric)):
            return False
        return 2 * len(self.table) >= inside + adjoining

    @property
    def strands_header(self) -> bool:
        """Whether data starts right under a line that this dialect cannot split."""
        first = self.table[0]
        above = [row for row in self.rows if row.line == first.line - 1]
        return bool(above) and not self.over_numbers(first)["words"]


def choose_grid(sample: Span, options: ReadOptions, hints: Hints) -> Grid:
    if options.delimiter == " ":
        return _aligned(sample, options, hints) or _split(sample, ONE_COLUMN, options)
    if options.delimiter:
        return _split(sample, options.delimiter, options)
    single = _split(sample, ONE_COLUMN, options)
    if single.rows and (settled := _numbers_with_marks(single, options, hints)):
        return settled
    tried = [_split(sample, each, options) for each in _DELIMITERS if each.encode() in sample.data]
    grids = [grid for grid in tried if grid.is_plausible]
    aligned = _aligned(sample, options, hints)
    if aligned and aligned.is_plausible:
        padded = any("  " in row.text or row.text.startswith(" ") for row in aligned.body)
        evident = aligned.numeric or all("  " in row.text.strip() for row in aligned.body)
        # "city" above "Route 66" is one column's name, not a title.
        named_column = (
            aligned.strands_header and not padded and len(aligned.numeric) < aligned.width
        )
        one_name = mentions(hints.columns, single.rows[0].cells if single.rows else [])
        rivalled = not padded and any(not grid.strands_header for grid in grids)
        if evident and not (named_column or one_name or rivalled):
            grids.append(aligned)
    if not grids:
        return single
    most = max(len(grid.table) for grid in grids)
    best = max(
        (grid for grid in grids if len(grid.table) >= 0.6 * most),
        key=lambda grid: (
            any(mentions(hints.columns, row.cells) for row in grid.table[:3]),
            not grid.strands_header,
            bool(grid.numeric),
        ),
    )
    return _with_comma_doubt(best, hints)


def _split(sample: Span, delimiter: str, options: ReadOptions) -> Grid:
    padding = rb"(?:^|" + re.escape(delimiter.encode()) + rb')( +)"'
    spaces = np.array([found.start(1) for found in re.finditer(padding, sample.data, re.M)], int)
    padded = delimiter != " " and bool(Records(sample, delimiter).is_outside_quotes(spaces).any())
    dialect = Dialect(delimiter, padded_quotes=padded)
    rows = _holding_something(dialect.rows(dialect.tightened(sample)))
    return Grid(dialect, rows, _usual_width(rows, delimiter != ONE_COLUMN), options.na)


def _holding_something(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.filled and not RULE.fullmatch(row.text)]


def _usual_width(rows: Sequence[Row], several: bool) -> int:
    """The commonest number of cells, the larger on a tie. Comments have a say only if all are."""
    voters = [row for row in rows if not row.text.startswith("#")] or rows
    widths = Counter(len(row.cells) for row in voters if len(row.cells) > several)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _aligned(sample: Span, options: ReadOptions, hints: Hints) -> Grid | None:
    if re.search(rb'(?:^| )"[^"\n]*"(?: |$)', sample.data, re.M) and b"  " not in sample.data:
        return _split(sample, " ", options)  # as R's write.table writes
    dialect = Dialect(gap=WORDS)
    rows = [row for row in _holding_something(dialect.rows(sample)) if not row.text.startswith("#")]
    usual = _usual_width(rows, several=True)
    if usual < 2:
        return None
    least = highest_number(hints.columns)
    counted = all(_UNIQ_COUNT.match(row.text) for row in rows) and least <= 2
    if counted and (usual == 2 or not all(is_number("".join(row.cells[1:2])) for row in rows)):
        return Grid(dialect, rows, 2, options.na, counted_lines=True)

    wide = Dialect(gap=GAPS)
    wide_rows = _holding_something(wide.rows(sample))
    widths = {len(row.cells) for row in wide_rows}
    joins_numbers = any(
        sum(map(is_number, cell.split())) > 1 for row in wide_rows[:50] for cell in row.cells
    )
    words = Grid(dialect, rows, usual, options.na)
    if len(widths) == 1 and min(widths) > 1 and len(wide_rows) > 1 and not joins_numbers:
        by_gaps = Grid(wide, wide_rows, min(widths), options.na)
        if {len(row.cells) for row in rows} == widths:
            return words
        if len(by_gaps.numeric) >= len(words.numeric):
            return by_gaps

    needed = max(words.numeric, default=-1) + 1
    data = [row for row in rows if words.over_numbers(row)["values"]] or rows
    fewest = min(
        len(row.cells)
        for row in data
        if len(row.cells) >= max(needed, 2) or len(row.cells) == usual
    )
    above = [len(row.cells) for row in rows if row.line < data[0].line][-1:]
    if above and above[0] >= max(needed, 2):
        return Grid(dialect, rows, min(above[0], max(fewest, needed)), options.na)
    return Grid(dialect, rows, min(max(needed + 1, least, 2), fewest), options.na)


def _numbers_with_marks(single: Grid, options: ReadOptions, hints: Hints) -> Grid | None:
    """One column whose numbers hold commas or spaces, where something shows that they are one."""
    cells = [
        row.cells[0] for row in single.rows if cell_kind(row.cells[0], options.na) != "missing"
    ]
    start = next((at for at, cell in enumerate(cells) if is_number(cell)), len(cells))
    values = cells[start:]
    marked = [cell for cell in values if "," in cell or " " in cell]
    if not marked or sum(map(is_number, values)) < 0.9 * len(values) or hints.several:
        return None
    if highest_number(hints.columns) > 1 or (start and re.search(r"[,;|\t]", cells[start - 1])):
        return None
    if "," in (options.decimal, options.thousands) or options.thousands == " ":
        return single
    if start and (len(marked) < len(values) or "," in marked[0] or " " not in cells[start - 1]):
        return None if re.fullmatch(r"\S+,\S+ \S+|.*\d,\d+,\d\d?", marked[0]) else single
    if len(marked) < len(values) and not any(" " in cell for cell in marked):
        message = f"{quoted(marked[0])} was read as one number; -d , reads it as two cells"
        return Grid(
            single.dialect, single.rows, 1, options.na, (Notice("delimiter-guessed", message),)
        )
    return None


def _with_comma_doubt(grid: Grid, hints: Hints) -> Grid:
    """Lines that are all like `1,5` may be two columns, or one with decimal commas."""
    settled = hints.several or highest_number(hints.columns) > 1 or len(grid.rows) == 1
    if settled or grid.dialect.delimiter != "," or grid.width != 2:
        return grid
    if not all(is_number(row.text.strip()) for row in grid.rows):
        return grid
    example = f"line {grid.rows[0].line}: {quoted(grid.rows[0].text)}"
    if all(_THOUSANDS_ONLY.fullmatch(row.text) for row in grid.rows):
        raise InputError(
            f"{example} may be one number or two cells. Give --decimal , or --thousands , or -d ,"
        )
    message = f"{example} was read as two cells; -d , confirms that, and --decimal , makes it one"
    return Grid(grid.dialect, grid.rows, 2, grid.na, (Notice("delimiter-guessed", message),))
