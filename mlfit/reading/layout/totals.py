"""Rows that total or average the rows above them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from typing import Literal

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.kernel import kernel
from mlfit.reading.cells.kinds import COMMA_NUMBER, POINT_NUMBER, cell_kind
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.column_names import folded
from mlfit.reading.layout.detect import Layout
from mlfit.reading.layout.window import Window, literal
from mlfit.reading.text.lines import Span
from mlfit.reading.text.records import Row
from mlfit.regex import regex

Verdict = Literal["summary", "data", "unknown"]

TOTAL = regex(
    r"(?:(?:grand|sub|overall)[- ]?)?"
    r"(?:totals?|totaal|totale|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt)"
    r"(?: (?:général|general|result|\(.*\)))?:?",
    re.I,
)
TOTAL_OF = regex(r"(?:sub-?)?totals?[ ,:].*|.* (?:sub-?)?totals?:?", re.I)
AVERAGE = regex(r"(?:mean|average|avg)\.?:?", re.I)
_AVERAGE_OF = regex(r"(?:mean|average|avg)[ ,:].*|.* (?:mean|average|avg):?", re.I)
_LABELS = (TOTAL, TOTAL_OF, AVERAGE, _AVERAGE_OF)
# Each such label holds one of these stems, which is found by its rarest letter.
_STEMS = {"o": ("tota",), "m": ("sum", "summe", "mean", "samt"), "v": ("avera", "avg")}
_WHOLE_WORDS = ("sum", "summe", "mean")  # unlike "summer" and "meant"
_DRESS = regex(r"^[$€£¥₹] ?| ?[^\d.,]+$")
_READINGS = NumberFormat(".", ", "), NumberFormat(",", ". ")
_ROWS_JUDGED = 12  # of one label, which share their verdict
_ROWS_SAMPLED = 200
_NEAR_ROWS = 1_000
_COLUMNS_JUDGED = 12


def stem_offsets(span: Span) -> Array:
    """Where a label of a total or average may be. A letter that is absent costs one `memchr`."""
    codes, found = span.codes, [np.zeros(0, np.intp)]
    compiled = kernel()
    may_hold = cache(lambda stem: not compiled or compiled.holds_word(span.data, stem.encode()))
    for letter, stems in _STEMS.items():
        for code in (ord(letter), ord(letter.upper())):
            if not span.holds(code) or not any(may_hold(each.removesuffix("me")) for each in stems):
                continue
            hits = np.flatnonzero(codes == code)
            for stem in stems:
                starts = hits - stem.index(letter)
                for place, each in enumerate(stem):
                    if each != letter:
                        starts = starts[codes.take(starts + place, mode="clip") | 32 == ord(each)]
                if stem in _WHOLE_WORDS:
                    after = codes.take(starts + len(stem), mode="clip") | 32
                    starts = starts[(after < ord("a")) | (after > ord("z"))]
                found.append(starts)
    return np.concatenate(found)


def is_filtered(layout: Layout, place: int, label: str) -> bool:
    """Whether --where asks for rows with this label, or leaves them out."""
    names = (folded(layout.names[place]), str(place + 1))
    return any(
        folded(column) in names and (operator == "=" or (operator == "!=" and value == label))
        for column, operator, value in layout.where
    )


class Totals:
    """Judges the labelled rows of a window. `headers` are the rows there that open a report."""

    def __init__(self, window: Window, layout: Layout, headers: Collection[int] = ()) -> None:
        self._window, self._layout, self._headers = window, layout, headers
        self._places = sorted(layout.numeric)[:_COLUMNS_JUDGED]
        self._values: dict[int, list[float]] = {}

    def verdicts(self) -> Iterator[tuple[int, str, Verdict]]:
        """The window's own rows that are not plainly data, with their labels."""
        own = self._window.own
        suspects = [at for at in self._suspects if at in own]
        judged: dict[tuple[int, str], Verdict] = {}

        def verdict(at: int) -> Verdict:
            if (label := self._label(at)) is None:
                return "data"
            if label not in judged:
                judged[label] = self._judge(*label)
            return judged[label]

        # A label that fills a column is ordinary, and splitting all its rows would be slow.
        sampled = suspects[:: len(suspects) // _ROWS_SAMPLED + 1]
        if len(sampled) < len(suspects) and all(verdict(at) == "data" for at in sampled):
            ordinary = {label[1] for at in sampled if (label := self._label(at))}
            suspects = self._window.lacking(suspects, ordinary) if ordinary else suspects
        for at in suspects:
            if (found := verdict(at)) != "data" and (label := self._label(at)):
                yield at, label[1], found

    @lazy
    def _suspects(self) -> list[int]:
        window, dialect = self._window, self._layout.dialect
        places = window.at_offsets(stem_offsets(window.span))
        sampled = [window.row(at) for at in places[:: len(places) // _ROWS_SAMPLED + 1]]
        if len(places) <= _ROWS_SAMPLED or all(map(self._label_of, sampled)):
            return places
        edge = r" \t" if dialect.gap else literal(dialect.delimiter)
        labels = "|".join(each.pattern for each in _LABELS)
        return window.among(places, rf'(?i)(?:^|[{edge}])[ "]*(?:{labels})[ "]*[{edge}\n]')

    @lazy
    def _suspect_set(self) -> set[int]:
        return set(self._suspects)

    def _label(self, at: int) -> tuple[int, str] | None:
        if at not in self._suspect_set or at in self._headers:
            return None
        return self._label_of(self._window.row(at))

    def _label_of(self, row: Row) -> tuple[int, str] | None:
        for place, cell in enumerate(row.cells[: len(self._layout.names)]):
            if any(each.fullmatch(cell) for each in _LABELS):
                return place, cell
        return None

    def _judge(self, place: int, label: str) -> Verdict:
        if is_filtered(self._layout, place, label):
            return "data"
        rows: list[int] = []
        for at in self._window.holding(self._suspects, label):
            if self._label(at) == (place, label) and not np.isnan(self._numbers(at)).all():
                rows.append(at)
            if len(rows) == _ROWS_JUDGED:
                break
        if not rows:
            return "data"
        if self._is_out_of_place(place, label):
            return "summary"
        is_total = bool(TOTAL.fullmatch(label) or TOTAL_OF.fullmatch(label))
        is_far_total = TOTAL.fullmatch(label) and len(rows) == 1 and rows[0] > _NEAR_ROWS
        if is_far_total and self._beyond_sight(rows[0], True, rows[0] - _NEAR_ROWS) == "summary":
            return "summary"  # it outweighs all the near rows, so the rest need no splitting
        if len(rows) > 2 and not self._window.is_top:
            rows = rows[1:]  # what the first one sums may be out of sight
        agreeing = sum(self._sums_rows_above(at, place, is_total) for at in rows)
        if agreeing >= (0.5 if is_total else 0.75) * len(rows):
            return "summary"
        if self._window.is_top or len(rows) > 1 or not self._may_reach_far(rows[0]):
            return "data"
        verdict = self._beyond_sight(rows[0], is_total)
        return verdict if verdict == "summary" or _is_bare(label) else "data"

    def _may_reach_far(self, at: int) -> bool:
        """Whether the row may sum more than the rows near it. Splitting the rest is slow."""
        label = (self._label(at) or (0, ""))[1]
        near = [self._numbers(each) for each in range(max(at - _NEAR_ROWS, 0), at)]
        if AVERAGE.fullmatch(label) or not near:
            return True
        rows = np.array(near)
        is_larger = np.abs(self._numbers(at)) > np.nansum(np.abs(rows), 0) / 2
        return bool(is_larger.any() or (_is_bare(label) and (rows < 0).any()))

    def _is_out_of_place(self, place: int, label: str) -> bool:
        """Whether the word stands in a column of dates or times, where it can be no datum."""
        cells = (row.cell(place) for row in self._layout.sample)
        kinds = [cell_kind(cell, ()) for cell in cells if cell not in ("", label)]
        return bool(kinds) and kinds.count("date") >= 0.9 * len(kinds)

    def _sums_rows_above(self, at: int, place: int, is_total: bool) -> bool:
        row, numbers = self._window.row(at), self._numbers(at)
        steps = np.array([_last_digit(self._digits(row, each)) for each in self._places])
        return any(
            _agree(numbers, steps, np.array([self._numbers(each) for each in block]), is_total)
            for block in self._blocks(at, place)
            if len(block) >= (1 if is_total else 2)
        )

    def _blocks(self, at: int, place: int) -> Iterator[list[int]]:
        """The sets of rows that this one may sum: back to each break, or those that share a key."""
        window, label = self._window, self._label(at)
        block: list[int] = []
        tried = breaks = 0
        for above in reversed(range(at)):
            other = self._label(above)
            if other or above in self._headers or not window.row(above).filled:
                if len(block) > tried and (breaks < 3 or other == label):
                    yield block
                    tried, breaks = len(block), breaks + 1
                if other == label and block:
                    return
            else:
                block.append(above)
                if len(block) == _NEAR_ROWS and not self._may_reach_far(at):
                    break
        yield block
        for key, cell in enumerate(window.row(at).cells[:_COLUMNS_JUDGED]):
            if cell and key != place:
                yield [each for each in block if window.row(each).cell(key) == cell]
        # "North total" sums the rows of North, and a bare "Total" may sum the last group's.
        groups = defaultdict(list)
        for each in block:
            groups[window.row(each).cell(place)].append(each)
        words = label[1] if label else ""
        for place_in_order, (name, rows) in enumerate(groups.items()):
            if len(rows) > 1 and name and (name in words or not place_in_order):
                yield rows

    def _beyond_sight(self, at: int, is_total: bool, start: int = 0) -> Verdict:
        """For a lone label far down a file, which may sum more rows than the window holds."""
        numbers = self._numbers(at)
        above = np.array(
            [self._numbers(each) for each in range(start, at) if not self._label(each)]
        )
        if len(above) < 2:
            return "unknown"
        verdict: Verdict = "data"
        for number, column in zip(numbers, above.T, strict=True):
            seen = column[~np.isnan(column)]
            if np.isnan(number) or len(seen) < 2:
                continue
            if is_total and abs(number) > np.abs(seen).sum():
                return "summary"
            if not is_total or seen.min() < 0:
                verdict = "unknown"
        return verdict

    def _numbers(self, at: int) -> list[float]:
        if at not in self._values:
            row = self._window.row(at)
            self._values[at] = [float(self._digits(row, each) or "nan") for each in self._places]
        return self._values[at]

    @lazy
    def _with_decimal_commas(self) -> set[int]:
        """A column's own cells decide, and failing them the other columns'."""
        places = set()
        for place in self._places:
            cells = [_DRESS.sub("", row.cell(place)) for row in self._layout.sample]
            lead = sum(
                bool(COMMA_NUMBER.fullmatch(cell)) - bool(POINT_NUMBER.fullmatch(cell))
                for cell in cells
            )
            has_hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)  # beside 1.500
            groups_by_points = has_hundreds and not any("," in cell for cell in cells)
            if lead > 0 or (lead == 0 and (self._layout.has_decimal_commas or groups_by_points)):
                places.add(place)
        return places

    def _digits(self, row: Row, place: int) -> str:
        """A cell's number in Python's spelling, or "" if it has none."""
        cell = _DRESS.sub("", row.cell(place))
        first, second = _READINGS[:: -1 if place in self._with_decimal_commas else 1]
        return first.value(cell) or second.value(cell) or ""


def _is_bare(label: str) -> bool:
    return bool(TOTAL.fullmatch(label) or AVERAGE.fullmatch(label))


def _last_digit(digits: str) -> float:
    mantissa, _, exponent = digits.lower().partition("e")
    return float(f"1e{int(exponent[:9] or 0) - len(mantissa.partition('.')[2])}")


def _agree(numbers: list[float], steps: Array, block: Array, is_total: bool) -> bool:
    """Whether enough numbers are their columns' sums or means, to the digits that are printed."""
    row, counts = np.array(numbers), (~np.isnan(block)).sum(0)
    present = ~np.isnan(row) & (counts > 0)
    with np.errstate(all="ignore"):
        sums = np.nansum(block, 0)
        slack = steps / 2 + 1e-9 * np.abs(row)
        # Fractions may have been rounded after they were added up.
        is_sum = np.abs(sums - row) <= slack * np.where(steps < 1, 1 + np.sqrt(counts), 1)
        is_mean = np.abs(sums / counts - row) <= slack
    # A column that holds one value throughout, such as a year, shows nothing.
    telling = present & ((block != row) & ~np.isnan(block)).any(0)
    if not telling.any():
        return bool(present.any() and (is_sum if is_total else is_mean)[present].all())
    if is_total:
        return bool((is_sum & telling).any())
    return bool(2 * (is_mean & telling).sum() >= telling.sum())
