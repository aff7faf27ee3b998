"""How a column writes its numbers, and reading them that way."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from math import log10

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.errors import quoted
from mlfit.reading.cells.kinds import (
    BOOLEANS,
    COMMA_NUMBER,
    PLAIN_GROUPING,
    POINT_NUMBER,
    is_missing_number,
    number_pattern,
)
from mlfit.reading.cells.parsed import Parsed, Want, as_arrow, as_numbers
from mlfit.reading.cells.units import ratio, scaled, split_unit
from mlfit.records import dataclass
from mlfit.regex import regex

PLAIN_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_CELLS_SEEN = 200
_OTHER_MARK = {".": ",", ",": "."}
_SHORT_WHOLE = regex(r"[-+−]?\d{1,3}")
_SPACED = regex(r"\d \d")


@dataclass(frozen=True)
class NumberFormat:
    decimal: str = "."
    thousands: str = ""
    marked: bool = False  # whether any cell, or an option, showed the decimal mark
    doubt: Notice | None = None  # a warning, for a reading that is likely but unproven
    ambiguous: str | None = None  # a cell that has two readings, where nothing decides
    typed: bool = False  # whether plain cells have a decimal point, whatever the marks of the rest
    brackets: bool = False  # whether (5) is -5
    units: tuple[str, ...] = ()  # a cell is converted to the one that measures what its own does
    unit_inferred: bool = False  # then every cell must carry that very unit
    booleans: bool = False  # whether TRUE and FALSE are 1 and 0

    @property
    def point(self) -> Want | None:
        """The decimal mark with which a parser reads a plain cell rightly, if there is one."""
        if self.unit_inferred or (self.typed and self.decimal == ","):
            return None
        return "," if self.decimal == "," else "."

    def read(self, column: Parsed, na: Collection[str]) -> tuple[Array, Array]:
        """The values, NaN where missing or bad, and the rows of the bad cells."""
        numbers = as_numbers(column, self.point)
        if numbers is None:
            values = self._of_strings(as_arrow(column), na)
            bad = np.flatnonzero(np.isinf(values))
        elif len(numbers.odd_rows):
            odd = self._of_odd(numbers.odd.texts, na)[numbers.odd.indices]
            values, bad = numbers.values.copy(), numbers.odd_rows[np.isinf(odd)]
            values[numbers.odd_rows] = odd
        else:
            return numbers.values, numbers.odd_rows
        if len(bad):
            values[bad] = np.nan
        return values, bad

    def _of_odd(self, cells: list[str], na: Collection[str]) -> Array:
        if any(map(str.isdigit, "".join(cells))):
            return self._of_strings(arrow.from_strings(cells), na)
        return self._of_each(map(str.strip, cells), na)  # which spares importing pyarrow

    def _of_each(self, cells: Iterable[str], na: Collection[str]) -> Array:
        read = (np.nan if is_missing_number(cell, na) else self.quantity(cell) for cell in cells)
        return np.fromiter(read, float)

    def _of_strings(self, strings: Arrow, na: Collection[str]) -> Array:
        """NaN stands for a missing cell, and infinity for a bad one."""
        if self.point == "." and (floats := _plainly_floats(strings)) is not None:
            return floats
        pc = arrow.compute()
        text = pc.utf8_trim_whitespace(strings)
        amounts, eligible = self._amounts(text, na)
        values = np.full(len(text), np.nan)
        for decimal, grouping in self._readings:
            pattern = number_pattern(decimal, grouping) if grouping else PLAIN_NUMBER
            valid = arrow.to_mask(pc.match_substring_regex(amounts, f"^{pattern}$"))
            valid = valid & eligible & np.isnan(values)
            digits = amounts.filter(arrow.from_mask(valid))
            present = arrow.text_bytes(digits)
            for mark, plain in _marks(grouping).items():
                if mark.encode() in present:
                    digits = pc.replace_substring(digits, mark, plain)
            values[valid] = arrow.to_floats(digits.cast("float64"))

        # Each distinct cell that is left is read by itself.
        rest = np.isnan(values)
        others = text.filter(arrow.from_mask(rest)).dictionary_encode()
        read = self._of_each(others.dictionary.to_pylist(), na)
        values[rest] = read[arrow.view(others.indices, np.int32)]
        return values

    def value(self, cell: str) -> str | None:
        """One cell in Python's spelling, or None if it is no number."""
        for decimal, grouping in self._readings:
            if re.fullmatch(number_pattern(decimal, grouping) if grouping else PLAIN_NUMBER, cell):
                return cell.translate(_translation(grouping))
        return None

    def quantity(self, cell: str) -> float:
        """A cell in any dress that the column allows, or else infinity."""
        if self.booleans and cell.lower() in BOOLEANS:
            return BOOLEANS[cell.lower()]
        amount, unit = split_unit(cell)
        number = self.value(with_leading_minus(amount, self.brackets))
        if number is None:
            return np.inf
        if not unit:
            return np.inf if self.unit_inferred and float(number) else float(number)
        for target in self.units:
            if (factor := ratio(unit, target)) and (factor == 1 or not self.unit_inferred):
                return scaled(number, factor)
        return np.inf

    @property
    def _readings(self) -> list[tuple[str, str]]:
        return [(".", "")] * self.typed + [(self.decimal, self.thousands + PLAIN_GROUPING)]

    def _amounts(self, text: Arrow, na: Collection[str]) -> tuple[Arrow, Array]:
        """The cells without their usual units, and which of them may be read all at once."""
        if len(self.units) != 1 or any(split_unit(each)[1] for each in na):
            return text, np.full(len(text), not self.unit_inferred)
        pc, (own,), amounts = arrow.compute(), self.units, text
        if split_unit(f"{own}1")[1]:
            amounts = pc.replace_substring_regex(amounts, rf"^\Q{own}\E ?", "")
        seen = [] if self.unit_inferred else text.slice(0, _CELLS_SEEN).to_pylist()
        for unit in {own, *(split_unit(cell)[1] for cell in seen)}:
            # A power of ten becomes an exponent, so that the parser rounds once.
            if (factor := ratio(unit, own)) and factor == Fraction(10) ** (
                power := round(log10(factor))
            ):
                ending = rf"\1e{power}" if power else r"\1"
                amounts = pc.replace_substring_regex(amounts, rf"([0-9]) ?\Q{unit}\E$", ending)
        return amounts, arrow.to_mask(pc.not_equal(amounts, text)) | (not self.unit_inferred)


def _plainly_floats(strings: Arrow) -> Array | None:
    try:
        strings.slice(0, _CELLS_SEEN).cast("float64")  # each cell that fails is slow
        values = arrow.to_floats(strings.cast("float64"))
    except arrow.library().ArrowInvalid:
        return None
    return values if np.isfinite(values).all() else None


def _marks(grouping: str) -> dict[str, str]:
    """What Python writes for each mark that a number may hold."""
    removed = dict.fromkeys(grouping, "")  # first, or a point that stands for a comma would go too
    return removed | {",": ".", "−": "-", "+": "", "D": "e", "d": "e"} | removed


@lru_cache
def _translation(grouping: str) -> dict[int, str]:
    return str.maketrans(_marks(grouping))


def with_leading_minus(amount: str, brackets: bool) -> str:
    """Ledgers write -5 as `5-` or `(5)`."""
    if brackets and amount[:1] == "(" and amount[-1:] == ")":
        return f"-{amount[1:-1]}"
    return f"-{amount[:-1]}" if amount[-1:] == "-" else amount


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
