"""Telling from its columns of numbers that a chunk holds no header, which spares a slow search."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import repeat
from operator import not_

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
from mlfit.reading.text.records import Records

_ROWS_BELOW = 4  # that a header is judged by, which the next chunk may hold
# For both `re` and RE2. Of a number's marks, only the exponent's is a letter.
_NUMBER = r"[ \t]*[-+]?[0-9.,]+(?:[eE][-+]?[0-9]+)?[ \t]*"


def rules_out_headers(columns: Sequence[Parsed], span: Span, layout: Layout) -> bool:
    """A header puts a word in each of these columns, on a line that has no number."""
    found = []
    for column in columns:
        found.append(_rows_with_words(column, layout))
        if not len(found[-1]):
            return True
    names = layout.header.cells if layout.header else []
    is_plain = len(columns[0]) == span.lines and not (layout.dialect.gap or layout.subheads)
    if not is_plain or any(map(is_number, names)):
        return False
    rows = np.concatenate(found)
    for numbers in filter(None, map(as_numbers, columns)):
        rows = rows[np.isnan(numbers.values[rows])]
    if not len(rows):
        return True
    bounds = np.append(0, span.line_ends() + 1)
    rows = _without_numbers(np.unique(rows), bounds, span, layout.dialect.delimiter)
    if not len(rows) or rows[-1] >= span.lines - _ROWS_BELOW:
        return not len(rows)
    lines = dict.fromkeys(span.data[bounds[row] : bounds[row + 1]] for row in rows.tolist())
    records = Records(Span.of(b"".join(lines), span.line), layout.dialect.delimiter)
    return not any(may_be_header(records.row(at), layout) for at in range(len(lines)))


def has_letters(text: bytes) -> bool:
    return bool(text) and int(np.frombuffer(text, np.uint8).max()) >= ord("A")


def _rows_with_words(column: Parsed, layout: Layout) -> Array:
    if not has_letters(spelt_out(column)):
        return np.zeros(0, np.intp)
    rows, coded = _without_most_numbers(column)
    names = set(layout.header.cells if layout.header else ())
    is_word = [
        has_letters(cell.encode())
        and not re.fullmatch(_NUMBER, cell)
        and (cell.strip() in names or not is_missing_number(cell.strip(), layout.na))
        for cell in coded.texts
    ]
    return rows.compress(np.array(is_word, bool)[coded.indices])


def _without_most_numbers(column: Parsed) -> tuple[Array, Coded]:
    column = as_numbers(column, ".") or as_arrow(column)
    if isinstance(column, Coded) or as_numbers(column) or arrow.is_dictionary(column):
        return spelt_cells(column)
    others = ~arrow.to_mask(arrow.compute().match_substring_regex(column, f"^{_NUMBER}$"))
    return np.flatnonzero(others), spelt_cells(kept(column, others))[1]


def _without_numbers(rows: Array, starts: Array, span: Span, delimiter: str) -> Array:
    mark = re.escape(delimiter)
    before = rf'(?:(?:[^"{mark}\n]*|"[^"\n]*"){mark})*?'
    plain = "-?[0-9]+(?:[.,][0-9]+)?"
    number = re.compile(rf'{before}(?:{plain}|"{plain}")[{mark}\n]'.encode())
    found = map(number.match, repeat(span.data), starts[rows].tolist())
    return rows.compress(np.fromiter(map(not_, found), bool, len(rows)))
