"""Finding the header, and what stands above and below it."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise, takewhile

from mlfit.core.results.result import Notice
from mlfit.reading.cells.kinds import cell_kind, is_number, is_unit
from mlfit.reading.cells.range_cells import is_range
from mlfit.reading.layout.sample import Grid
from mlfit.reading.layout.subheads import subheads
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.records import Row
from mlfit.records import dataclass
from mlfit.regex import regex

_YEAR = regex(r"(?:18|19|20|21)\d\d")
_LS_TOTAL = regex(r"total [\d.,]+[KMGT]?")  # the first line of `ls -l`


@dataclass(frozen=True)
class Top:
    header: Row | None
    first_line: int  # of the data
    notices: list[Notice]


def find_top(grid: Grid, options: ReadOptions, hints: Hints) -> Top:
    first = _first_row(grid, options, hints)
    notices = []
    named = options.header is not False and hints.names_one_of(first.cells)
    if options.header is None and not named:
        is_header, is_guess = _judge(grid, first)
        if is_guess:
            reading = "the header" if is_header else "data, not as a header"
            message = f"line {first.line} was read as {reading}; --header or --no-header settles it"
            notices.append(Notice("header-guessed", message))
    else:
        is_header = bool(options.header or named)

    titles = [row for row in grid.rows if row.line < first.line and not row.is_comment]
    if any(_may_belong_to_table(grid, row, is_header, named) for row in titles):
        message = (
            f"the lines above line {first.line} were taken for titles; "
            f"--skip-rows {first.line - 1} confirms that"
        )
        notices.append(Notice("title-guessed", message))
    if not is_header:
        return Top(None, first.line, notices)

    below = [row for row in grid.rows if row.line > first.line]
    last = [first, *takewhile(lambda row: _is_remark(grid, row), below)][-1]
    below = [row for row in below if row.line > last.line]
    described, remarks = subheads(grid, first, below, options, hints)
    return Top(first, [last, *described][-1].next_line, notices + remarks)


def _first_row(grid: Grid, options: ReadOptions, hints: Hints) -> Row:
    """The row that the table starts with, be it the header or data."""
    rows = [row for row in grid.rows if not _is_remark(grid, row)] or grid.rows
    if options.skip_rows is not None or grid.dialect.counted_lines:
        return rows[0]
    if options.header is False and not grid.numeric:
        return next((row for row in rows if grid.spans_table(row)), rows[0])
    untitled = next((row for row in rows if not _is_title(grid, row)), rows[0])
    if options.header is False:
        return untitled
    return _named_row(grid, hints) or _words_above_numbers(grid, rows) or untitled


def _named_row(grid: Grid, hints: Hints) -> Row | None:
    """The first row to hold a name that was asked for, unless it stands in the midst of data."""
    above_data = _above_data(grid, grid.rows) if grid.numeric else []
    after_break = [
        row
        for above, row in pairwise(grid.rows)
        if not row.adjoins(above) or above.is_comment or above.used < grid.reach
    ]
    rows = sorted([grid.rows[0], *above_data, *after_break], key=lambda row: row.line)
    named = [row for row in rows if hints.names_one_of(row.cells)]
    complete = [row for row in named if row.used >= grid.reach - 1 and grid.spans_table(row)]
    return next(iter(complete or named), None)


def _above_data(grid: Grid, rows: list[Row]) -> list[Row]:
    return list(takewhile(lambda row: not _is_data(grid, row), rows))


def _is_data(grid: Grid, row: Row) -> bool:
    values, words = grid.over_numbers(row)
    looks_whole = row.used >= grid.reach or is_number(row.cells[0])
    return bool(values) and not words and looks_whole and not _is_caption(grid, row)


def _is_caption(grid: Grid, row: Row) -> bool:
    """A first line such as `Week 2`, which splits like a row but is not aligned as they are."""
    if not grid.dialect.gap or row is not grid.rows[0] or len(grid.rows) < 3:
        return False
    values, words = grid.over_numbers(grid.rows[1])
    is_prose = "  " not in row.text.strip() and not is_number(row.cells[0])
    is_above_header = bool(words) and not values and "  " in grid.rows[1].text.strip()
    return is_prose and is_above_header and any(map(is_number, row.cells))


def _words_above_numbers(grid: Grid, rows: list[Row]) -> Row | None:
    """The likeliest header among the rows that have words in numeric columns."""
    found = [
        row
        for row in _above_data(grid, rows)
        if grid.over_numbers(row)[1] and not _is_title(grid, row)
    ]
    if not found:
        return None
    preferences: list[Callable[[Row], bool]] = [
        lambda row: not row.is_comment or row.cells[0] == "#",
        lambda row: _is_complete(grid, row),
        lambda row: row is found[0] or not grid.over_numbers(row)[0],
    ]
    for prefer in preferences:
        found = [row for row in found if prefer(row)] or found
    found = found[len(found) > 1 and _is_prose_over_names(*found[:2]) :]
    if any(row.adjoins(above) for above, row in pairwise(grid.rows)):
        # A blank line sets titles apart, unless every line is followed by one.
        return [found[0], *(b for a, b in pairwise(found) if not b.adjoins(a))][-1]
    return found[0]


def _is_prose_over_names(row: Row, below: Row) -> bool:
    """A title such as `Table 3 yields` may by chance split as the header does."""
    has_values = any(cell_kind(cell, ()) in ("number", "date") for cell in row.cells)
    are_names = len(set(below.cells)) == below.filled and not any(map(is_unit, below.cells))
    is_spaced = ", " in row.text and ", " not in below.text and '"' not in row.text
    return are_names and (has_values or is_spaced)


def _is_complete(grid: Grid, row: Row) -> bool:
    if grid.dialect.gap:
        return len(row.cells) == grid.width
    return row.used >= max(grid.reach, max(grid.numeric, default=0) + 1)


def _is_remark(grid: Grid, row: Row) -> bool:
    """A drawn rule or a `#` line, unless it could be a row like `#1,Ann` or `#fff`."""
    if grid.width == 1:
        is_long_rule = row.is_rule and len(row.text) > 3
        is_comment = row.is_comment and cell_kind(row.cells[0], grid.na) == "text"
        return is_long_rule or (is_comment and bool(grid.numeric))
    if grid.dialect.gap and row.is_comment:
        return row.cells[0] == "#" or not (len(row.cells) == grid.width or _is_data(grid, row))
    return row.is_comment and len(row.cells) != grid.width


def _is_title(grid: Grid, row: Row) -> bool:
    """Too few cells, or one that a spreadsheet has padded with separators."""
    if is_number(row.cells[0]):
        return False
    if not grid.spans_table(row) or _is_caption(grid, row):
        return True
    if row.used > 1 or grid.reach == 1:
        return False
    if not grid.numeric:
        return True
    under = [below for below in grid.rows if below.adjoins(row)]
    return not under or bool(grid.over_numbers(under[0])[1])


def _may_belong_to_table(grid: Grid, title: Row, has_header: bool, is_named: bool) -> bool:
    """Whether a line that was passed over could have been data, or the real header."""
    if _LS_TOTAL.fullmatch(title.text):
        return False
    if not has_header or is_number(title.cells[0]) or _is_data(grid, title):
        return True
    is_sentence = grid.width == 1 and " " in title.text
    has_values = any(cell_kind(cell, grid.na) in ("number", "date") for cell in title.cells)
    lacks_last_name = 1 < title.used == grid.reach - 1 and grid.has_row_under(title)
    is_wide = lacks_last_name or _is_complete(grid, title)
    return is_wide and not (is_named or is_sentence or has_values)


def _judge(grid: Grid, first: Row) -> tuple[bool, bool]:
    """Whether the first row is a header, and whether that is a guess."""
    below = [row for row in grid.body if row.line > first.line]
    if grid.dialect.counted_lines:
        return False, False
    if not grid.numeric:
        return not _looks_like_the_rest(first, below), True
    values, words = grid.over_numbers(first)
    if not words:
        return False, bool(below) and _numbers_may_be_names(grid, first, below)
    word_kinds = {cell_kind(word, grid.na) for word in words}
    if len(values) > len(words) and not all(map(_YEAR.fullmatch, values)):
        return False, word_kinds != {"date"}  # `ls -l` has times and years in one column
    may_be_values = word_kinds == {"units"} or all(map(is_range, words))
    return True, may_be_values or bool(values) or any(map(is_number, first.cells))


def _looks_like_the_rest(first: Row, below: list[Row]) -> bool:
    """In a table of text: a header holds no dates, and its cells do not come up again."""
    if any(cell_kind(cell, ()) == "date" for cell in first.cells):
        return True
    return any(_recurs(first, place, below) for place, cell in enumerate(first.cells) if cell)


def _recurs(first: Row, place: int, below: list[Row]) -> bool:
    return any(row.cell(place) == first.cells[place] for row in below)


def _numbers_may_be_names(grid: Grid, first: Row, below: list[Row]) -> bool:
    """As in `country,2019,2020`, `dose,10,20` or the `0,1,2` and `,0` that pandas writes."""
    values, _ = grid.over_numbers(first)
    if values in ([], first.cells[:1]) or len(set(values)) < len(values):
        return False
    if all(map(_YEAR.fullmatch, values)):
        under = next(filter(None, (grid.over_numbers(row)[0] for row in below)), [])
        return not all(map(_YEAR.fullmatch, under))
    if not first.cells[0]:
        return True
    if len(values) < 2 or not all(value.replace(".", "", 1).isdecimal() for value in values):
        return False
    if 0 in grid.numeric:
        return values == [str(place) for place in range(len(values))]
    return values == sorted(values, key=float) and not _recurs(first, 0, below)
