"""The ends of a column's range cells."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.core.numerics.arrays import Array
from mlfit.reading.cells.kinds import is_missing_number
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.cells.parsed import Numbers, Parsed, as_arrow, as_coded, as_numbers
from mlfit.reading.cells.range_cells import split_range


def take_ranges(
    column: Parsed, written: NumberFormat, na: Collection[str], whole: bool
) -> tuple[Parsed, Array, Array]:
    """The cells with their ranges emptied, the rows of those, and their (2, rows) ends.

    A range with an end that cannot be read leaves that end behind, to be found as a bad cell.
    """
    if (numbers := as_numbers(column)) is not None:
        odd = numbers.odd
        if not len(odd):
            return numbers, numbers.odd_rows, np.zeros((2, 0))
        texts = as_arrow(odd.distinct).take(arrow.from_numbers(odd.indices))
        rest, rows, ends = take_ranges(texts, written, na, whole)
        return (
            Numbers(numbers.values, numbers.odd_rows, as_coded(rest)),
            numbers.odd_rows[rows],
            ends,
        )
    pc, cells = arrow.compute(), as_arrow(column)
    marked = pc.match_substring_regex(cells, r"[<>≤≥]|\.\.")
    coded = cells.filter(marked).dictionary_encode()
    left = [cell.strip() for cell in coded.dictionary.to_pylist()]
    ranges = [None if is_missing_number(cell, na) else split_range(cell) for cell in left]
    is_read = np.array([each is not None for each in ranges], bool)
    left = ["" if each else cell for cell, each in zip(left, ranges, strict=True)]
    ends = np.empty((2, len(ranges)))
    for side, unbounded in enumerate((-np.inf, np.inf)):
        texts = [(each.high if side else each.low) if each else "" for each in ranges]
        values, bad = written.read(arrow.from_strings(texts), ())
        ends[side] = np.where(np.isnan(values), unbounded, values)
        for at in bad.tolist():
            left[at], is_read[at] = texts[at], False
    if whole:
        strict = np.array([bool(each and each.strict) for each in ranges], bool)
        ends = np.where(strict, [np.floor(ends[0]) + 1, np.ceil(ends[1]) - 1], ends)
    rest = pc.replace_with_mask(cells, marked, arrow.from_strings(left).take(coded.indices))
    codes = arrow.view(coded.indices, np.int32)
    rows = np.flatnonzero(arrow.to_mask(marked))
    return rest, rows[is_read[codes]], ends[:, codes[is_read[codes]]]
