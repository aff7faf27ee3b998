"""Applying the cell rules and the row filter to one source's chunks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.cells.kinds import is_missing_number, is_unit
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.cells.parsed import Parsed, Texts, Want, as_coded, cells_at, for_each, kept
from mlfit.reading.cells.range_cells import INFINITE, is_range
from mlfit.reading.column_names import find_column
from mlfit.reading.columns.bad_cells import diagnosis, is_in_another_unit
from mlfit.reading.columns.column_types import Profile, profile_column, profiles_from_top
from mlfit.reading.columns.equality import Equality
from mlfit.reading.columns.label_codes import TYPED, LocalLabels
from mlfit.reading.columns.lost_digits import has_inexact_wholes
from mlfit.reading.columns.row_filter import ORDERINGS, Condition
from mlfit.reading.formats.table import Cells, Lines, Table
from mlfit.reading.options import ReadOptions
from mlfit.records import dataclass


@dataclass(frozen=True)
class Skipped:
    """Cells that --skip-bad counted as missing."""

    column: str
    count: int
    first_place: str
    first_text: str
    has_ranges: bool
    place: int  # of the column
    rows: Array  # in the chunk


@dataclass(frozen=True)
class Place:
    """Words a row's place in its source, such as "line 7"."""

    word: str
    lines: Lines
    kept: Array | None = None  # which of the chunk's rows passed the filter

    def __call__(self, row: int) -> str:
        return f"{self.word} {self.line(row)}"

    def line(self, row: int) -> int:
        return int(self.lines[row if self.kept is None else int(np.flatnonzero(self.kept)[row])])


class Text(NamedTuple):
    """A chunk's column as it was written, with what a message says of it."""

    cells: Parsed
    name: str
    key: int
    place: Place
    profile: Profile


@dataclass(frozen=True)
class Decoded:
    """The rows of a chunk that pass the filter, by their columns' places in the plan."""

    cells: Cells
    rows: int
    numbers: Mapping[int, Array]
    labels: Mapping[int, LocalLabels]
    place: Place
    skipped: Sequence[Skipped]
    long_wholes: Mapping[str, Array]  # the `numbers` that a double may have rounded, by name


class Decoder:
    def __init__(self, table: Table, options: ReadOptions, where: Sequence[Condition]) -> None:
        self.table, self.options = table, options
        self._filters = [(self.find(condition.column), condition) for condition in where]
        self.profiles: dict[int, Profile] = {}
        self.equalities: dict[Condition, Equality] = {}
        self.inferred_units: dict[int, str] = {}  # of the columns that are read as numbers
        self.met: set[Condition] = set()  # the equalities that a cell has met
        self._is_first = True
        self.long_places: set[int] = set()  # of whole numbers that a double may round

    def find(self, name: str) -> int:
        try:
            return find_column(name, self.table.names)
        except InputError:
            if (place := self.table.adopt(name)) is None:
                raise
            return place

    def name(self, index: int) -> str:
        return self.table.names[index] or str(index + 1)

    def follow(self, first: Decoder, places: Mapping[int, int]) -> None:
        """Read a later source in the units of the first. `places` maps its columns to those."""
        self._is_first, self.met = False, first.met
        filtered = zip(self._filters, first._filters, strict=True)
        places = {**places, **{own: other for (own, _), (other, _) in filtered}}
        places = {own: other for own, other in places.items() if other in first.profiles}
        self.profile(places)
        for own, other in places.items():
            profile, lead = self.profiles[own], first.profiles[other].format
            # A first source of bare numbers leaves several values of --unit open.
            if len(lead.units) < 2 or profile.format.unit_inferred:
                written = replace(
                    profile.format, units=lead.units, unit_inferred=lead.unit_inferred
                )
                self.profiles[own] = replace(profile, format=written)

    def resume(self, judged: Decoder) -> None:
        """Read the first source as another machine has `judged` it."""
        for name in judged.table.names[len(self.table.names) :]:
            self.table.adopt(name)
        filtered = {index for index, _ in self._filters}  # judging those sets up the filters
        self.profiles = {at: each for at, each in judged.profiles.items() if at not in filtered}

    def note_met(self, other: Decoder) -> None:
        """Count the equalities that were met on another machine."""
        self.met |= other.met

    def profile(self, indices: Collection[int]) -> None:
        """Judge these columns by the first rows that pass the filter."""
        filtered = {index for index, _ in self._filters}
        unjudged = {index for index in (*indices, *filtered) if index not in self.profiles}
        if unjudged and not filtered:
            self.profiles |= profiles_from_top(sorted(unjudged), self.options, self.table)
        if not (unjudged := unjudged.difference(self.profiles)):
            return
        needed = sorted(unjudged | filtered)
        head = self.table.head(needed)
        empty = Cells(dict.fromkeys(needed, Texts(b"", 0)), 0, ())
        cells = head.cells(dict.fromkeys(needed, "text")) if head else empty

        def judged(index: int, keep: Array | None = None) -> Profile:
            strings = cells.columns[index]
            if keep is not None and keep.any():
                strings = kept(strings, keep)
            return profile_column(strings, self.options, self.table, index)

        self.profiles |= {index: judged(index) for index, _ in self._filters}
        self.equalities = {
            condition: Equality(condition, self.profiles[index], self.options.na, self.met)
            for index, condition in self._filters
            if condition.equates
        }
        keep = self.passing(cells, [], lenient=True)
        self.profiles |= {at: judged(at, keep) for at in needed if at not in self.profiles}

    def wants(
        self,
        numbers: Collection[int],
        labels: Collection[int],
        text: bool,
        searched: Collection[int] = (),
    ) -> dict[int, Want]:
        """How to ask for each column. Raises if a needed column's numbers have two readings."""
        numbers = {*numbers, *(index for index, each in self._filters if each.orders)}
        equated = {each: index for index, each in self._filters if each.equates}
        exact = {index for index, each in self._filters if each.needs_digits}
        labels = {*labels, *equated.values()}
        searched = {*searched, *(index for index, each in self._filters if each.reads_text)}
        self.profile({*numbers, *labels, *searched})
        wants: dict[int, Want] = {at: self.text_want(at) for at in searched}
        wants |= dict.fromkeys(labels, "labels")
        labels |= searched
        wants |= {at: "text" for each, at in equated.items() if self.equalities[each].by_numbers}
        for index in numbers:
            written = self.profiles[index].format
            if written.ambiguous:
                raise InputError(
                    f"column {quoted(self.name(index))}: {quoted(written.ambiguous)} may be a "
                    "fraction or a number of thousands. Say which with --decimal , or --thousands ,"
                )
            sample = self.profiles[index].sample
            if written.unit_inferred:
                self.inferred_units[index] = written.units[0]
            if has_inexact_wholes(sample):
                self.long_places.add(index)
            grouped = any(mark in sample for mark in written.thousands)
            as_text = grouped or written.unit_inferred or index in labels or index in exact
            wants[index] = "text" if as_text else written.point or "."
        if text:
            return dict.fromkeys(range(len(self.table.names)), "text")
        return dict(sorted(wants.items()))

    def notices(self, numbers: Collection[int]) -> Iterator[Notice]:
        for equality in self.equalities.values():
            yield from equality.notices()
        for condition, equality in self.equalities.items() if self._is_first else ():
            if condition not in self.met:
                yield from equality.unmet()
        for index in sorted(numbers):
            if doubt := self.profiles[index].format.doubt:
                yield replace(doubt, message=f"column {quoted(self.name(index))}: {doubt.message}")
            if self._is_first and (unit := self.inferred_units.get(index)) and not is_unit(unit):
                message = f"column {quoted(self.name(index))} was read in units of {quoted(unit)}"
                yield Notice("unit-inferred", message, is_note=True)

    def passing(self, cells: Cells, skipped: list[Skipped], lenient: bool = False) -> Array | None:
        keep = None
        # Orderings go last: the others may drop the rows whose cells they could not read.
        for index, condition in sorted(self._filters, key=lambda e: e[1].operator in ORDERINGS):
            judged = np.zeros(cells.rows, bool) if lenient else keep
            if condition.reads_text:
                holds = self.on_text(condition, self.text(cells, index), judged, skipped) == 1
            elif condition.orders:
                values = self.numbers(self.text(cells, index), judged, skipped)
                holds = condition.on_numbers(
                    values, cells.columns[index], self.profiles[index].format
                )
            else:
                holds = self.equalities[condition].holds_in(cells.columns[index])
            keep = holds if keep is None else keep & holds
        return keep

    def numbers(
        self, text: Text, keep: Array | None, skipped: list[Skipped], inf: bool = False
    ) -> Array:
        column, written, na = text.cells, text.profile.format, self.options.na
        values, bad = written.read(column, na)
        bad = bad if keep is None else bad[keep[bad]]
        if inf and len(bad):  # a bound may be infinite
            coded = cells_at(column, bad)
            ends = np.array([INFINITE.get(each.strip().lower(), np.nan) for each in coded.texts])
            values[bad], bad = ends[coded.indices], bad[np.isnan(ends)[coded.indices]]
        if len(bad):
            skipped.append(self._skipped(text, bad))
        for each in na:
            if sentinel := written.value(each) or NumberFormat().value(each):
                values = np.where(values == float(sentinel), np.nan, values)
        return values

    def _skipped(self, column: Text, bad: Array) -> Skipped:
        """Raises, unless --skip-bad covers them. It does not cover cells that --unit would read."""
        cells, name, index, where, profile = column
        coded = cells_at(cells, bad)
        distinct, firsts = coded.texts, np.sort(np.unique(coded.indices, return_index=True)[1])
        texts = {int(bad[at]): distinct[coded.indices[at]].strip() for at in firsts}
        ranges = [row for row, text in texts.items() if is_range(text)]
        # A range is named first, since the advice for another cell would drop it too.
        faults = [] if self.options.skip_bad else [*ranges, *texts]
        if not faults and profile.format.unit_inferred:
            faults = [row for row in texts if is_in_another_unit(texts[row], profile.format)]
        row = faults[0] if faults else int(bad[0])
        place, text = where(row), texts[row]
        if faults:
            fault = diagnosis(text, profile, name, self.options.ranges)
            raise InputError(f"{place}, column {quoted(name)}: {quoted(text)} {fault}")
        return Skipped(name, len(bad), place, text, bool(ranges), index, bad)

    def text_want(self, index: int) -> Want:
        """Cells that often repeat are looked at once each."""
        return "text" if self.profiles[index].is_varied else "labels"

    def text(self, cells: Cells, index: int) -> Text:
        place = Place(self.table.row_word, cells.lines)
        return Text(cells.columns[index], self.name(index), index, place, self.profiles[index])

    def on_text(
        self, condition: Condition, text: Text, keep: Array | None, skipped: list[Skipped]
    ) -> Array:
        """True or 1 where it holds, and NaN for a missing date."""
        if condition.operator not in ORDERINGS:
            return for_each(text.cells, condition.pattern.matches) ^ (condition.operator == "!~")
        times = self.moments(text, keep, skipped)
        holds = ORDERINGS[condition.operator](times, condition.moment)
        return np.where(np.isnat(times.view("M8[us]")), np.nan, holds)

    def moments(self, text: Text, keep: Array | None, skipped: list[Skipped]) -> Array:
        """In microseconds, or else NaT. Raises for a cell that is no time, unless --skip-bad."""
        from mlfit.reading.cells.moments import NONE, fault, moments

        if stamp := text.profile.bare_stamp:
            raise InputError(
                f"column {quoted(text.name)}: {quoted(stamp)} could be read two ways, as a date"
                " and hour or as an epoch time; write 2024-12-31T23:59"
            )
        first = text.profile.first_part
        times = for_each(text.cells, lambda each: moments(each, first))
        bad = np.flatnonzero(times == NONE if keep is None else (times == NONE) & keep)
        coded = cells_at(text.cells, bad)
        cells = [each.strip() for each in coded.texts]
        is_bad = np.array([not is_missing_number(each, self.options.na) for each in cells], bool)
        if len(places := np.flatnonzero(is_bad[coded.indices])):
            bad, cell = bad[places], cells[coded.indices[places[0]]]
            place, cause = text.place(int(bad[0])), fault(cell, first)
            if not self.options.skip_bad or "two ways" in cause:
                raise InputError(f"{place}, column {quoted(text.name)}: {quoted(cell)} {cause}")
            if all(each.place != text.key for each in skipped):  # by another use of the column
                skipped.append(Skipped(text.name, len(bad), place, cell, False, text.key, bad))
        return times

    def labels(self, cells: Cells, index: int) -> LocalLabels:
        coded, table = as_coded(cells.columns[index]), self.table
        typed = TYPED if self.profiles[index].format.typed else ""
        return LocalLabels(coded.texts, coded.indices, typed + table.row_word + table.stored_types)
