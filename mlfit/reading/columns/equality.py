"""Which spellings of a value `=` and `!=` take as equal."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from decimal import Decimal, InvalidOperation

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Notice
from mlfit.errors import listed, quoted, suggestion
from mlfit.reading.cells.kinds import BOOLEANS, is_missing_number, is_number, normal_label
from mlfit.reading.cells.label_values import label_value
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.cells.parsed import Parsed, as_coded, cells_at
from mlfit.reading.columns.column_types import Profile
from mlfit.reading.columns.row_filter import Condition
from mlfit.regex import regex

_ZERO_PADDED = regex(r"0\d")
_VERSION = regex(r"\d+\.0*[1-9]\d*")


class Equality:
    """Applies `=` or `!=` to one source's chunks, starting with its first.

    In a numeric column 1 also finds 1.0, unless the first chunk has 1 itself: then they are two
    labels, as versions 1.1 and 1.10 are. A code such as 01 only ever equals itself. Booleans and
    timestamps are equal in any spelling, and FALSE and TRUE are 0 and 1.
    """

    def __init__(
        self, condition: Condition, profile: Profile, na: Collection[str], met: set[Condition]
    ) -> None:
        self._condition, self._profile, self._na = condition, profile, na
        self._met, self._by_value = met, bool(label_value(condition.value))
        self._wanted = self._spelling(condition.value, NumberFormat())
        self._value = self._meaning(self._wanted)
        self._as_typed: bool | None = False if self._by_value else None
        if profile.labelled and _VERSION.fullmatch(self._wanted):
            self._as_typed = True
        self._seen: set[str] = set()  # the spellings of the wanted value
        self._taken: set[str] = set()  # those that counted as equal

    @lazy
    def by_numbers(self) -> bool:
        """Whether the column has too many distinct cells to look at each, as measurements do."""
        written = self._profile.format
        return (
            self._profile.kind == "number"
            and isinstance(self._value, Decimal)
            and written.value(self._condition.value) in (None, self._wanted)
            and self._profile.is_varied
        )

    def holds_in(self, column: Parsed) -> Array:
        if not self.by_numbers:
            coded = as_coded(column)
            return self.holds(coded.texts).take(coded.indices)
        # A cell that is read as another number cannot be equal, in any spelling.
        values, _ = self._profile.format.read(column, self._na)
        rows = np.flatnonzero((values == float(self._value)) | np.isnan(values))
        coded = cells_at(column, rows)
        holds = np.full(len(values), self._condition.operator == "!=")
        holds[rows] = self.holds(coded.texts).take(coded.indices)
        return holds

    def holds(self, cells: list[str]) -> Array:
        typed, written = self._condition.value, self._profile.format
        spellings = [
            self._wanted if label == typed else self._spelling(label, written)
            for label in map(normal_label, cells)
        ]
        equal = {each for each in spellings if self._meaning(each) == self._value}
        self._seen |= equal
        if equal:
            self._met.add(self._condition)
        if self._as_typed is None:
            self._as_typed = self._wanted in equal
        taken = {self._wanted, *filter(label_value, equal)} & equal if self._as_typed else equal
        self._taken |= taken
        matches = np.array([each in taken for each in spellings], bool)
        return ~matches if self._condition.operator == "!=" else matches

    def absorb(self, later: Equality, same_source: bool) -> None:
        """Each source may spell a number its own way, but 1.1 and 1.10 may be two versions."""
        self._seen |= later._seen if same_source else self._versions(later._seen)
        self._taken |= later._taken & self._seen

    def values(self, cells: list[str]) -> dict[object, str]:
        """A spelling of each value, unless it is a missing cell that the condition looks for."""
        labels = (normal_label(each) for each in cells if self._wanted)
        present = (each for each in labels if not is_missing_number(each, self._na))
        return {self._meaning(self._spelling(each, self._profile.format)): each for each in present}

    def outcomes(self, cells: list[str]) -> Array:
        """1 or 0, and NaN for a missing cell, unless that is what the condition looks for."""
        written = self._profile.format
        known = [
            not self._wanted or bool(self._spelling(normal_label(each), written)) for each in cells
        ]
        return np.where(np.array(known, bool), self.holds(cells), np.nan)

    def notices(self) -> Iterator[Notice]:
        condition, versions = self._condition, self._versions(self._seen)
        others = versions & self._taken - {self._wanted}
        if len(self._seen) > 1 or (others and not self._is_padded()):
            numerals = {each for each in self._seen if not label_value(each)}
            remedy = "; <= and >= compare as numbers" * (not self._by_value)
            remedy += f", and label({condition.column}) as text" * bool(others)
            yield Notice(
                "where-spellings",
                f"{condition.option} {quoted(str(condition))}: of {listed(sorted(self._seen))}, it "
                f"took {listed(sorted(self._taken)) or 'none'} as equal{remedy}",
                is_note=not others and (len(numerals) < 2 or numerals == versions),
            )

    def unmet(self) -> Iterator[Notice]:
        """The remark for when no cell was equal."""
        condition = self._condition
        is_text = not (self._profile.numeric and is_number(condition.value))
        if condition.operator == "!=" and self._wanted and is_text:
            hint = suggestion(condition.value, dict.fromkeys(self._profile.cells))
            message = (
                f"--where {quoted(str(condition))} dropped nothing, as no cell is exactly "
                f"{quoted(condition.value)}.{hint}"
            )
            yield Notice("where-unmatched", message, is_note=True)

    def _versions(self, spellings: set[str]) -> set[str]:
        """Those that are the wanted fraction but for closing zeros."""
        stem = self._wanted.rstrip("0")
        return {each for each in spellings if each.rstrip("0") == stem and _VERSION.fullmatch(each)}

    def _is_padded(self) -> bool:
        """Whether every number has the same decimals, and more than were typed."""
        numbers = filter(None, map(self._profile.format.value, self._profile.cells))
        fewest, *more = {len(each.partition(".")[2]) for each in (*numbers, *self._seen)}
        return not more and fewest > len(self._wanted.partition(".")[2])

    def _spelling(self, label: str, written: NumberFormat) -> str:
        """The label without its file's own marks; "" if it is missing."""
        if not (self._profile.numeric or self._profile.format.booleans):
            return "" if label in self._na else label
        return "" if is_missing_number(label, self._na) else written.value(label) or label

    def _meaning(self, spelling: str) -> str | Decimal:
        if (flag := BOOLEANS.get(spelling.lower())) is not None:
            return Decimal(flag)
        if self._by_value and (moment := label_value(spelling)):
            return moment
        if spelling in ("0", "1") or (self._profile.numeric and not _ZERO_PADDED.match(spelling)):
            with suppress(InvalidOperation):
                return Decimal(spelling) if is_number(spelling) else spelling
        return spelling
