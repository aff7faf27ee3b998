"""Finding the header, and what stands above and below it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import pairwise

from mlfit.core.result import Notice
from mlfit.reading.cells import cell_kind, is_number
from mlfit.reading.columns import mentions
from mlfit.reading.dialect import Grid
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.records import Row

_UNIT = (
    r"(?:[kMGTcdhmnµμu]?(?:m|g|s|l|L|V|A|W|Wh|J|N|Pa|Hz|B|iB|b|bit|mol|M|eV|bar|Ω|K)"
    r"|min|h|hr|secs?|seconds?|minutes?|hours?|days?|years?|yr|ft|in|lbs?|oz|mi|mph|psi|rpm|ppm|ppb"
    r"|dB|deg ?[CF]?|°[CF]?|rad|%|‰|[$€£¥]|USD|EUR|GBP|bytes?|counts?|pcs|units?|ops|req|mmHg|cal|kcal)"
    r"(?:\^?-?[123²³])?"
)
_UNITS = rf"\(.*\)|\[.*\]|-+|(?:1/|/)?{_UNIT}(?:[/·* ]{_UNIT})*"
_YEAR = re.compile(r"(?:18|19|20|21)\d\d")


@dataclass(frozen=True)
class Top:
    """Where the table starts. `last_skipped` is the header or its units row."""

    first: Row
    is_header: bool
    last_skipped: Row | None
    notices: list[Notice]


def find_top(grid: Grid, options: ReadOptions, hints: Hints) -> Top:
    header = None if options.header is False else _evident_header(grid, options, hints)
    first = header or _first_row(grid, options)
    below = [row for row in grid.body if row.line > first.line]
    named = mentions(hints.columns, first.cells)
    if options.header is not None:
        is_header, guessed = options.header, False
    elif header or named:
        is_header, guessed = True, not named and _mixes_numbers_and_names(grid, first)
    elif grid.numeric:
        is_header, guessed = False, _might_be_names(grid, first, below)
    else:
        is_header, guessed = not _looks_like_the_rest(first, below, grid), True

    notices = []
    if guessed:
        reading = "the header" if is_header else "data, not as a header"
        message = f"line {first.line} was read as {reading}; --header or --no-header settles it"
        notices.append(Notice("header-guessed", message))
    above = [row for row in grid.rows if row.line < first.line and not row.text.startswith("#")]
    if above and (not is_header or any(is_number(row.cells[0]) for row in above)):
        message = (
            f"the lines above line {first.line} were passed over as titles; --skip-rows settles it"
        )
        notices.append(Notice("title-guessed", message))
    if is_header and len(below) > 1 and _is_units_row(grid, below[0]):
        notices.append(Notice("units-row", f"line {below[0].line} holds units, and was skipped"))
        return Top(first, True, below[0], notices)
    return Top(first, is_header, first if is_header else None, notices)


def _evident_header(grid: Grid, options: ReadOptions, hints: Hints) -> Row | None:
    """The row of words above the numbers. Of several, the earlier ones may be titles."""
    usual_fill = sorted(row.filled for row in grid.body)[len(grid.body) // 2]
    candidates: list[Row] = []
    for row in grid.rows[: 1 if options.skip_rows is not None else None]:
        found = grid.over_numbers(row) if grid.spans_table(row) else None
        if found and found["words"]:
            if not (found["values"] and candidates and _is_complete(grid, candidates[-1])):
                candidates.append(row)
        elif found and (row.filled >= usual_fill or is_number(row.cells[0])):
            break
    if not grid.numeric:
        # With no numbers to go by, only a name that was asked for, under a gap, moves the header.
        starts = [b for a, b in pairwise(grid.rows[:20]) if b.line > a.line + 1 and a.filled == 1]
        return next((row for row in starts if mentions(hints.columns, row.cells)), None)
    for narrowing in (
        lambda row: mentions(hints.columns, row.cells),
        lambda row: not row.text.startswith("#") or row.cells[0] == "#",
        lambda row: _is_complete(grid, row),
    ):
        candidates = [row for row in candidates if narrowing(row)] or candidates
    if not candidates or (grid.width == 1 and candidates[0].text.startswith("#")):
        return None
    double_spaced = all(b.line > a.line + 1 for a, b in pairwise(grid.rows))
    if not double_spaced and not mentions(hints.columns, candidates[0].cells):
        starts = [b for a, b in pairwise(candidates) if b.line > a.line + 1]
        return starts[-1] if starts else candidates[0]
    return candidates[0]


def _is_complete(grid: Grid, row: Row) -> bool:
    """Whether the row reaches as far as the data does, which a title padded with separators does not."""
    reach = max(grid.numeric, default=0) + 1
    if grid.dialect.gap:
        return len(row.cells) == grid.width
    return row.used >= max(reach, sorted(each.used for each in grid.body)[len(grid.body) // 2])


def _first_row(grid: Grid, options: ReadOptions) -> Row:
    """The first row that is no title."""
    several_filled = sum(row.filled > 1 for row in grid.body) > len(grid.body) / 2

    def is_title(row: Row) -> bool:
        if row.text.startswith("#") and grid.width == 1:
            return bool(grid.numeric) and cell_kind(row.cells[0], grid.na) == "text"
        if options.skip_rows is not None or grid.counted_lines or is_number(row.cells[0]):
            return False
        following = next((each for each in grid.rows if each.line > row.line), row)
        set_apart = following.line > row.line + 1 or options.header or not grid.numeric
        return not grid.spans_table(row) or (several_filled and row.used == 1 and bool(set_apart))

    return next((row for row in grid.rows if not is_title(row)), grid.rows[0])


def _mixes_numbers_and_names(grid: Grid, row: Row) -> bool:
    return grid.over_numbers(row)["values"] > 0


def _might_be_names(grid: Grid, first: Row, below: list[Row]) -> bool:
    """Whether a first row with numbers could still be a header, as `country,2019,2020` is."""
    if not below or grid.counted_lines:
        return False
    numbers = [first.cells[place] for place in grid.numeric if place < len(first.cells)]
    if len(set(numbers)) < len(numbers):
        return False
    years = all(map(_YEAR.fullmatch, numbers)) and not all(
        _YEAR.fullmatch(cell)
        for place in grid.numeric
        for cell in below[0].cells[place : place + 1]
    )
    numbered = len(numbers) > 1 and first.cells == [str(at) for at in range(len(first.cells))]
    corner = first.cells[0]
    labelled = cell_kind(corner, grid.na) == "text" and all(row.cells[0] != corner for row in below)
    return years or numbered or labelled or not corner


def _looks_like_the_rest(first: Row, below: list[Row], grid: Grid) -> bool:
    """In a table of text: a header's cells do not come up again in their columns."""
    if any(cell_kind(cell, grid.na) == "date" for cell in first.cells):
        return True
    return any(a and a == b for row in below for a, b in zip(first.cells, row.cells, strict=False))


def _is_units_row(grid: Grid, row: Row) -> bool:
    found = grid.over_numbers(row)
    cells = [row.cells[place] for place in grid.numeric if place < len(row.cells)]
    return bool(found["words"]) and all(re.fullmatch(_UNITS, cell) for cell in cells if cell)
