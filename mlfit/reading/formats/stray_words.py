"""Telling from its columns of numbers that a chunk holds no header, which spares a slow search."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.core.numerics.arrays import Array
from mlfit.reading.cells.kinds import is_missing_number, is_number
from mlfit.reading.cells.parsed import (
    Coded,
    Parsed,
    as_arrow,
    as_numbers,
    kept,
    spelt_cells,
    spelt_out,
)
from mlfit.reading.layout.detect import Layout
from mlfit.reading.layout.later_headers import may_be_header
from mlfit.reading.text.lines import Span

_ROWS_BELOW = 4  # that a header is judged by, which the next chunk may hold
_VALUE = r"^[ \t]*[-+$€£]?[.,]?[0-9]"  # whatever unit or exponent follows; for both `re` and RE2


def rules_out_headers(columns: Sequence[Parsed], span: Span, layout: Layout) -> bool:
    """A header puts a word in each of these columns. A word's first row speaks for the rest."""
    found = []
    for column in columns:
        found.append(_first_rows_of_words(column, layout))
        if not found[-1]:
            return True
    names = layout.header.cells if layout.header else []
    is_plain = len(columns[0]) == span.lines and not (layout.dialect.gap or layout.subheads)
    is_named = any(map(is_number, names)) or any(each.keys() & names for each in found)
    rows = [row for each in found for row in each.values()]
    if not is_plain or is_named or max(rows) >= span.lines - _ROWS_BELOW:
        return False
    bounds = span.line_bounds()
    lines = b"".join(span.data[bounds[row] : bounds[row + 1]] for row in rows)
    return not any(
        may_be_header(row, layout) for row in layout.dialect.rows(Span.of(lines, span.line))
    )


def is_word(cell: str) -> bool:
    return _has_letters(cell.encode()) and not re.match(_VALUE, cell)


def _has_letters(text: bytes) -> bool:
    return bool(text) and int(np.frombuffer(text, np.uint8).max()) >= ord("A")


def _first_rows_of_words(column: Parsed, layout: Layout) -> dict[str, int]:
    if not _has_letters(spelt_out(column)):
        return {}
    rows, coded = _without_most_numbers(column)
    names, texts = layout.header.cells if layout.header else (), coded.texts
    codes, firsts = np.unique(coded.indices, return_index=True)
    return {
        cell: row
        for code, row in zip(codes.tolist(), rows[firsts].tolist(), strict=True)
        if is_word(cell := texts[code].strip())
        and (cell in names or not is_missing_number(cell, layout.na))
    }


def _without_most_numbers(column: Parsed) -> tuple[Array, Coded]:
    column = as_numbers(column, ".") or as_arrow(column)
    if isinstance(column, Coded) or as_numbers(column) or arrow.is_dictionary(column):
        return spelt_cells(column)
    others = ~arrow.to_mask(arrow.compute().match_substring_regex(column, _VALUE))
    return np.flatnonzero(others), spelt_cells(kept(column, others))[1]
