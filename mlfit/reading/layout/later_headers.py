"""Headers among the rows: the table's own again, or another table's."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from mlfit.errors import InputError, quoted
from mlfit.reading.cells.kinds import cell_kind, is_number
from mlfit.reading.layout.detect import Layout
from mlfit.reading.layout.window import Window, literal
from mlfit.reading.text.records import Row
from mlfit.regex import regex

_MOST_TITLES = 8
_TITLED = "is the title of another table, unless --skip-footer 0 joins them"
# What a tool prints between the rounds or pages of one table.
_GOES_ON = regex(r"\d:\d\d|^\(|^==> |\bcont(?:inued|'?d|\.)|\bpage \d", re.I)


def repeated_headers(window: Window, layout: Layout, joins: bool) -> dict[int, list[int]]:
    """Each repeat of the header, with the rows that go with it. Another table is refused.

    So is one that only has another title, unless the user `joins` them.
    """
    repeats, suspects = {}, _suspects(window, layout)
    for at in suspects:
        row = window.row(at)
        if layout.header and _names(row) == _names(layout.header):
            repeats[at] = [*_titles(window, at, layout), at, *_subheads(window, at, layout)]
    known = {at for rows in repeats.values() for at in rows}
    titles = {at for header, rows in repeats.items() for at in rows if at < header}
    for at in sorted(at for at in {*suspects, *titles} if at in window.own):
        row = window.row(at)
        is_title = at in titles or (at not in known and _stands_as_title(window, at, layout))
        if is_title and not joins and _is_new_title(row, layout):
            raise _another_table(row, _TITLED)
        if at in known:
            continue
        if layout.header and sorted(_names(row)) == sorted(_names(layout.header)):
            raise _another_table(row, "has the header's names in another order")
        if _opens_table(window, at, layout):
            raise _another_table(row, "is the header of another table")
    return repeats


def may_be_header(row: Row, layout: Layout) -> bool:
    """From the row alone, where the rows below it are as wide as the table."""
    words = _distinct_words(row, layout)
    has_name = any(word in layout.names for word in words)
    return has_name or (bool(words) and not _is_like_rows_above(row, layout))


def _another_table(row: Row, fault: str) -> InputError:
    return InputError(
        f"line {row.line} {fault}: {quoted(row.text.strip())}. Give each table as a file of "
        f"its own; --skip-rows {row.line - 1} starts at this one"
    )


def _suspects(window: Window, layout: Layout) -> list[int]:
    """The records that hold a name from the header, or words and no number."""
    found = np.zeros(len(window), bool)
    if layout.numeric:
        mark = r" \t" if layout.dialect.gap else literal(layout.dialect.delimiter)
        number = rf'(?:^|[{mark}])[ "]*[-+−$€£(]*\.?\d[^:/{mark}-]*(?:[eE]-\d+)?[{mark}\n]'
        found |= ~window.matches(number) & window.matches(r"\pL")
    if layout.header:
        names = [name for name in _names(layout.header) if name][:4]
        found |= np.all([window.matches(literal(name)) for name in names], axis=0)
    return list(np.flatnonzero(found).tolist())


def _names(row: Row) -> list[str]:
    """A report may put the time in its header, and widen its columns."""
    cells = (cell for cell in row.cells[: row.used] if cell_kind(cell, ()) != "date")
    return [word for cell in cells if cell != "#" for word in cell.lstrip("#").split() or [""]]


def _shape(row: Row) -> list[str]:
    return re.sub(r"\d+", "0", " ".join(row.cells)).split()


def _is_new_title(row: Row, layout: Layout) -> bool:
    """A page of one report has the first's title, but for its numbers."""
    is_remark = row.is_comment or _GOES_ON.search(row.text) or cell_kind(row.text, ()) == "date"
    has_words = any(map(str.isalpha, row.text)) and not is_remark
    return has_words and _shape(row) not in map(_shape, layout.titles)


def _stands_as_title(window: Window, at: int, layout: Layout) -> bool:
    """Words alone between a blank line and values, in a table that has no such sections."""
    row = window.row(at)
    if not (
        layout.sample and layout.sample[0].filled > row.filled == 1 and 0 < at < len(window) - 1
    ):
        return False
    labels, below = (
        [each.cells[0] for each in layout.sample if each.line < row.line],
        window.row(at + 1),
    )
    is_phrase = " " in row.cells[0] and not any(" " in each for each in labels)
    starts_again = len(set(labels)) == len(labels) > 1 and below.cells[0] == labels[0]
    is_between = not window.row(at - 1).filled and any(map(is_number, below.cells))
    is_odd = is_phrase or starts_again or layout.opens_with_values
    return is_between and bool(row.cells[0]) and is_odd


def _titles(window: Window, header: int, layout: Layout) -> Iterator[int]:
    """The rows just above a repeat that are like the first header's titles, or unlike data."""
    shapes = [_shape(row) for row in layout.titles if any(map(str.isalpha, row.text))]
    allowed = len(layout.titles)
    for at in reversed(range(max(header - allowed - _MOST_TITLES, 0), header)):
        row = window.row(at)
        if not row.filled:
            yield at
            continue
        has_values = any(is_number(row.cell(place)) for place in layout.numeric)
        is_short = len(row.cells) < len(layout.names) - layout.optional_last
        is_remark = row.is_rule or (row.is_comment and not has_values)
        is_lone = (row.filled == 1 or bool(layout.dialect.gap)) and not has_values
        is_apart = at > 0 and not window.row(at - 1).filled
        is_odd = layout.opens_with_values and bool(layout.names[1:]) and row.text[:1].isalpha()
        is_title = is_lone and (is_short or allowed > 0 or is_apart or is_odd)
        if not (_shape(row) in shapes or is_remark or is_title):
            return
        allowed -= 1
        yield at


def _subheads(window: Window, header: int, layout: Layout) -> Iterator[int]:
    """The units and rules under a repeat."""
    for at in range(header + 1, len(window)):
        row = window.row(at)
        if not (row.is_rule or any(row.cells == each.cells for each in layout.subheads)):
            return
        yield at


def _opens_table(window: Window, at: int, layout: Layout) -> bool:
    """Distinct words above numbers, with something to tell them from a row of bad cells."""
    row = window.row(at)
    if not (words := _distinct_words(row, layout)):
        return False
    following = map(window.row, range(at + 1, min(at + 4, len(window))))
    below = next((each for each in following if any(map(is_number, each.cells))), None)
    if below is None:
        return False
    is_set_apart = at > 1 and window.row(at - 1).filled < 2 and below.adjoins(row)
    if not 0 <= len(below.cells) - len(row.cells) <= 1:  # aligned names may be of several words
        return is_set_apart and bool(layout.dialect.gap) and len(below.cells) > 1
    if len(below.cells) < len(layout.names) - layout.optional_last:
        return True
    if len(row.cells) > len(layout.names) and not layout.dialect.gap:
        return below.used > len(layout.names)
    over_numbers = [
        cell
        for cell, under in zip(row.cells, below.cells, strict=False)
        if is_number(under) and cell_kind(cell, layout.na) == "text"
    ]
    if not over_numbers:
        return False
    if any(word in layout.names for word in words):
        return True
    if _is_like_rows_above(row, layout):
        return False
    return is_set_apart or (len(over_numbers) > 1 and len(words) == len(row.cells) > 1)


def _distinct_words(row: Row, layout: Layout) -> list[str]:
    """The row's cells, dates aside, if they are two or more words that all differ."""
    words = [cell for cell in row.cells if cell and cell_kind(cell, ()) != "date"]
    if len(set(words)) < max(len(words), 2) or row.is_comment:
        return []
    return words if all(cell_kind(word, layout.na) in ("text", "units") for word in words) else []


def _is_like_rows_above(row: Row, layout: Layout) -> bool:
    return any(
        a == b != ""
        for each in layout.sample
        if each.line < row.line
        for a, b in zip(each.cells, row.cells, strict=False)
    )
