"""How many columns text has when spaces set them apart, as shell tools print it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from mlfit.reading.cells.kinds import cell_kind, is_number, is_unit
from mlfit.reading.layout.sample import GAPS, WORDS, Dialect, Grid, usual_width
from mlfit.reading.options import Hints
from mlfit.reading.text.lines import Span
from mlfit.reading.text.records import Row
from mlfit.regex import regex

# GNU `uniq -c` pads its counts to seven places, and BSD's to four.
_COUNT = regex(r"(?=(?:[ \d]{4}|[ \d]{7})(?: |$)) +\d+(?: |$)|\d{7,} (?=\D)", re.ASCII)
_WORDS_JUDGED = 100
_QUOTED_WORD = regex(rb'(?:^| )"[^"\n]*"(?: |$)', re.M)


def counted_grid(sample: Span, na: tuple[str, ...], hints: Hints) -> Grid | None:
    """The output of `uniq -c`: a count, and then a whole line as the label."""
    if hints.highest_number > 2 or not re.search(rb"^ +\d", sample.data, re.M):
        return None
    dialect = Dialect(gap=WORDS, counted_lines=True)
    rows = dialect.rows(sample)
    counts = [_COUNT.match(row.text) for row in rows]
    labels = [count.string[count.end() :] for count in counts if count]
    asks_for_counts = hints.several and hints.highest_number == 2  # as `-w 1 -c 2` does
    plain = sum(_is_one_label(label, asks_for_counts) for label in labels)
    if len(labels) < len(rows) or 2 * plain < len(rows):
        return None
    return Grid(dialect, rows, 2, na) if rows else None


def _is_one_label(text: str, asks_for_counts: bool) -> bool:
    """Whether what follows a count is a label, and not further columns."""
    words = text.split(maxsplit=_WORDS_JUDGED)
    if not words or words[0][0] in ",;|":
        return False
    if len(words) == 1:
        return True
    if asks_for_counts:
        return not all(map(is_number, words))
    return "  " not in text and not any(map(is_number, words))


def aligned_grid(sample: Span, na: tuple[str, ...], hints: Hints) -> Grid | None:
    if _QUOTED_WORD.search(sample.data) and b"  " not in sample.data:
        return Grid.split(sample, " ", na)  # as R's write.table writes
    words = _split(sample, WORDS, na)
    if words.width < 2:
        return None
    if _is_regular(words.rows) and not any(map(_has_both_gaps, words.rows)):
        return words
    by_gaps = _split(sample, GAPS, na)
    if _gaps_are_the_columns(by_gaps, words, hints):
        return by_gaps
    if _is_regular(words.rows):
        return words
    return replace(words, width=_width_under_header(words) or _width_of_data(words, hints))


def _split(sample: Span, gap: str, na: tuple[str, ...]) -> Grid:
    dialect = Dialect(gap=gap)
    rows = [row for row in dialect.rows(sample) if not row.is_rule]
    return Grid(dialect, rows, usual_width(rows), na)


def _is_regular(rows: Sequence[Row]) -> bool:
    return len({len(row.cells) for row in rows if not row.is_comment}) == 1


def _has_both_gaps(row: Row) -> bool:
    return bool(re.search(r"\S \S", row.text) and re.search(GAPS, row.text.strip()))


def _gaps_are_the_columns(by_gaps: Grid, words: Grid, hints: Hints) -> bool:
    """Whether wide gaps split rows alike, and no cell that they leave is plainly several."""
    rows = [row for row in by_gaps.rows if row.cells[1:] and not row.is_comment]
    if len(rows) > 1 and rows[0].is_indented_past(rows[1:2]):  # the first column has no name
        rows = [row for row in rows if row.cells != rows[0].cells]
    if by_gaps.width < 2 or not _is_regular(rows):
        return False
    cells = [cell for row in by_gaps.rows if row.cells[1:] for cell in row.cells if " " in cell]
    several = [cell for cell in cells if sum(map(is_number, cell.split(None, _WORDS_JUDGED))) > 1]
    is_regular = _is_regular(words.rows)
    if several:  # unless they are thousands, as in 1 234: of some rows, or beside a lone label
        widths = {len(row.cells) for row in words.rows if _has_number(row)}
        is_labelled = by_gaps.width == 2 and all(_has_number(row) for row in words.rows)
        is_labelled &= 0 not in words.numeric and hints.highest_number < 3
        return all(map(is_number, several)) and (len(widths) > 1 or is_labelled)
    if not is_regular and len(by_gaps.numeric) >= len(words.numeric):
        return True
    first = by_gaps.table[0]
    if _has_number(first) and any(first.adjoins(row) for row in by_gaps.rows):
        return False  # single spaces part the header's names
    if is_regular and (len(by_gaps.table) < len(by_gaps.rows) or _asks_for_word(by_gaps, hints)):
        return False
    values = (cell for row in rows if _has_number(row) or row is not first for cell in row.cells)
    return not any(map(_is_value_and_words, values))


def _asks_for_word(by_gaps: Grid, hints: Hints) -> bool:
    """Whether the command wants a column that only single spaces give, alike in every row."""
    shapes = {tuple(len(cell.split()) for cell in row.cells) for row in by_gaps.rows}
    words = (word for cell in by_gaps.rows[0].cells if " " in cell for word in cell.split())
    return len(shapes) == 1 and (hints.names_one_of(words) or hints.highest_number > by_gaps.width)


def _is_value_and_words(cell: str) -> bool:
    value, _, rest = cell.partition(" ")
    if not rest or is_unit(rest) or cell_kind(cell, ()) == "date":
        return False
    return cell_kind(value, ()) in ("number", "units", "date")


def _width_under_header(words: Grid) -> int | None:
    """The words of the header, less any that the rows lack, as in `Mounted on`."""
    rows = [row for row in words.rows if not row.is_comment]
    for place, (row, below) in enumerate(pairwise(rows[: len(rows) // 2 + 2])):
        if len(row.cells) > 1 and _has_number(below) and not _has_number(row):
            if row.is_indented_past([below]) and len(below.cells) == len(row.cells) + 1:
                return len(below.cells)
            width = min(len(row.cells), usual_width(rows[place + 1 :]))
            # Surplus words can join a text column, but not a numeric one.
            joins_numbers = width < words.width and width - 1 in words.numeric
            return None if joins_numbers or width < 2 else width
    return None


def _has_number(row: Row) -> bool:
    return any(map(is_number, row.cells))


def _width_of_data(words: Grid, hints: Hints) -> int:
    """Up to the last column of numbers or dates, and then one for whatever follows."""
    if _is_regular(words.table):
        return words.width
    firm = [at for at, seen in enumerate(words.kinds) if 2 * seen["text"] < seen.total()]
    return min(max(max(firm, default=0) + 2, hints.highest_number), words.width)
