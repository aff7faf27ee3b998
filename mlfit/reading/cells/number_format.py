"""How a column writes its numbers, and reading them that way."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.errors import quoted
from mlfit.reading.cells.kinds import (
    COMMA_NUMBER,
    PLAIN_GROUPING,
    POINT_NUMBER,
    is_missing_number,
    number_pattern,
)

_OTHER_MARK = {".": ",", ",": "."}
_SHORT_WHOLE = re.compile(r"[-+−]?\d{1,3}")
_SPACED = re.compile(r"\d \d")


@dataclass(frozen=True)
class NumberFormat:
    decimal: str = "."
    thousands: str = ""
    marked: bool = False  # whether any cell, or an option, showed the decimal mark
    doubt: Notice | None = None  # a warning, for a reading that is likely but unproven
    ambiguous: str | None = None  # a cell that has two readings, where nothing decides

    def read(self, strings: Arrow, na: Collection[str]) -> tuple[Array, Array]:
        """The values, NaN where missing or bad, and the rows of the bad cells."""
        pc, grouping = arrow.compute(), self.thousands + PLAIN_GROUPING
        text = pc.utf8_trim_whitespace(strings)
        valid = pc.match_substring_regex(text, f"^{number_pattern(self.decimal, grouping)}$")
        digits, numeric = text.filter(valid), arrow.to_mask(valid)
        present = arrow.text_bytes(digits)
        for mark, plain in [*((each, "") for each in grouping), (",", "."), ("−", "-"), ("+", "")]:
            if mark.encode() in present:
                digits = pc.replace_substring(digits, mark, plain)
        values = np.full(len(text), np.nan)
        values[numeric] = arrow.to_floats(digits.cast(pa.float64()))

        bad = np.isinf(values)
        others = text.filter(pc.invert(valid)).dictionary_encode()
        unknown = [not is_missing_number(cell, na) for cell in others.dictionary.to_pylist()]
        bad[~numeric] = np.array(unknown, bool)[arrow.view(others.indices, np.int32)]
        values[bad] = np.nan
        return values, np.flatnonzero(bad)

    def value(self, cell: str) -> str | None:
        """One cell in Python's spelling, or None if it is no number."""
        grouping = self.thousands + PLAIN_GROUPING
        if not re.fullmatch(number_pattern(self.decimal, grouping), cell):
            return None
        return cell.translate({ord(","): ".", ord("−"): "-"} | dict.fromkeys(map(ord, grouping)))


def proves_decimal_comma(cell: str) -> bool:
    return "," in cell and bool(COMMA_NUMBER.fullmatch(cell)) and not POINT_NUMBER.fullmatch(cell)


def detect_format(
    cells: Sequence[str], decimal: str | None, thousands: str | None, spaces_group: bool
) -> NumberFormat:
    """Unless marks are given, a point is decimal until the trimmed `cells` prove otherwise."""
    marked = [cell for cell in cells if "," in cell or "." in cell or " " in cell]
    with_point = {cell for cell in marked if POINT_NUMBER.fullmatch(cell)}
    with_comma = {cell for cell in marked if COMMA_NUMBER.fullmatch(cell)}
    spaced = spaces_group and any(map(_SPACED.search, with_point | with_comma))
    space = thousands or (" " if spaced else "")
    if decimal:
        other = _OTHER_MARK[decimal]
        return NumberFormat(decimal, thousands or other + space, marked=True)

    proofs = {".": with_point - with_comma, ",": with_comma - with_point}
    decimal = "," if len(proofs[","]) > len(proofs["."]) else "."
    other = _OTHER_MARK[decimal]
    either = [cell for cell in marked if cell in with_point and cell in with_comma]
    example = next((cell for cell in either if other in cell), None)
    if space:  # a column that groups one way does not also group another
        decimal = "," if example and not proofs["."] else decimal
        return NumberFormat(decimal, space, marked=True)
    if any(other in cell for cell in proofs[decimal]):
        return NumberFormat(decimal, other, marked=True)
    if example is None:
        return NumberFormat(decimal, marked=bool(with_point | with_comma))
    has_small = any(map(_SHORT_WHOLE.fullmatch, cells)) and not any("." in cell for cell in either)
    if not (proofs[decimal] or has_small):
        return NumberFormat(ambiguous=example)
    message = (
        f"{quoted(example)} was read as {example.replace(other, '')}; "
        f"--thousands '{other}' confirms that, and --decimal '{other}' reads it as a fraction"
    )
    return NumberFormat(
        decimal, other, bool(proofs[decimal]), Notice("thousands-guessed", message), None
    )
