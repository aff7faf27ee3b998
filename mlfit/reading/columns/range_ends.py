"""The ends of a column's range cells."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pyarrow as pa

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array
from mlfit.reading.cells.kinds import is_missing_number
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.cells.range_cells import split_range


def take_ranges(
    cells: Arrow, written: NumberFormat, na: Collection[str], whole: bool
) -> tuple[Arrow, Array, Array]:
    """The cells with their ranges emptied, the rows of those, and their (2, rows) ends.

    A range with an end that cannot be read leaves that end behind, to be found as a bad cell.
    """
    if cells.type == pa.float64():
        return cells, np.zeros(0, np.intp), np.zeros((2, 0))
    pc = arrow.compute()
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
