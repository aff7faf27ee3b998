"""What a column holds, judged from the start of the input."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain

from mlfit import arrow_numpy as arrow
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Notice
from mlfit.errors import quoted
from mlfit.reading.cells.kinds import (
    BOOLEANS,
    MISSING_WORDS,
    POINT_OR_THOUSANDS,
    Kind,
    column_kind,
    tally,
)
from mlfit.reading.cells.lookalikes import are_addresses_or_versions
from mlfit.reading.cells.number_format import PLAIN_NUMBER, NumberFormat, detect_format
from mlfit.reading.cells.parsed import Parsed, as_arrow, spelt_out, strings
from mlfit.reading.cells.range_cells import with_ranges_as_ends
from mlfit.reading.columns.dress import dress_of, undressed
from mlfit.reading.formats.table import Table
from mlfit.reading.options import ReadOptions
from mlfit.records import dataclass
from mlfit.regex import regex

_CELLS_JUDGED = 1_000
# Cells are judged as Python strings, which is slow for thousands of columns.
_WIDE_TABLE, _CELLS_JUDGED_IF_WIDE = 1_000, 100
_FEW_CELLS = 64
_PLAIN = regex(r"(?:-?\d+(?:\.\d+)?\n)+", re.ASCII)
_HUNDREDS = regex(r"-?[1-9]\d\d")


@dataclass(frozen=True)
class Profile:
    kind: Kind
    format: NumberFormat
    sample: str  # `cells`, in one string, since thousands of columns cannot afford one for each
    dotted: bool = False  # addresses or versions, which are text that looks like numbers
    labelled: bool = False  # numbers that label() has made text

    @property
    def cells(self) -> list[str]:
        """The first ones that are not missing."""
        return self.sample.split("\0") if self.sample else []

    @lazy
    def is_varied(self) -> bool:
        """Whether it has too many distinct cells to look at each, as measurements do."""
        return len(set(self.cells)) > max(_FEW_CELLS, len(self.cells) // 2)

    @lazy
    def first_part(self) -> str | None:
        """Of its dates, if they end in their year."""
        from mlfit.reading.cells.moments import first_part

        return first_part(self.cells)

    @lazy
    def bare_stamp(self) -> str | None:
        """Its first cell, if each could as well be a date and hour as an epoch time."""
        from mlfit.reading.cells.moments import BARE_STAMP

        shown = self.cells
        return shown[0] if shown[1:] and all(re.fullmatch(BARE_STAMP, e) for e in shown) else None

    @property
    def numeric(self) -> bool:
        """Whether `NA` is missing, and labels compare as numbers where they are."""
        return self.kind in ("number", "units") or self.dotted or self.labelled


def profile_column(column: Parsed, options: ReadOptions, table: Table, index: int) -> Profile:
    most = _cells_judged(table)
    cells, data = strings(column, most), spelt_out(column)
    if not (plain := not options.na and _are_plain(cells)):
        cells = _first_values(column, options, most)
        plain = _are_plain(cells)
    kind: Kind = "number" if plain else column_kind(tally(cells, options.na))
    marks_given, sample = bool(options.decimal or options.thousands), "\0".join(cells)
    if kind == "text" and _are_flags(cells):
        return Profile(kind, NumberFormat(booleans=True), sample)
    may_be_dotted = kind == "units" or (kind == "number" and not (plain or marks_given))
    if may_be_dotted and are_addresses_or_versions(cells):
        return Profile("text", NumberFormat(), sample, dotted=True)
    evidence = cells
    if len(column) > len(cells) and (b"," in data or (b"." in data and "." not in "".join(cells))):
        # Marks may first show further down, as in a sorted column.
        every = as_arrow(column)
        marked = every.filter(arrow.compute().match_substring_regex(every, "[.,]"))
        evidence = cells + _first_values(marked.unique(), options, 20 * _CELLS_JUDGED)
    is_simple, typed = plain and evidence is cells, table.has_typed_numbers(index)
    name = table.names[index] or str(index + 1)
    kind, dress = dress_of([] if plain else cells, kind, name, options)
    if not is_simple and kind in ("number", "units"):
        evidence = list(map(undressed, evidence))
    if typed:  # only the cells that were stored as text have marks to judge
        evidence = [
            each for each in evidence if not ("." in each and re.fullmatch(PLAIN_NUMBER, each))
        ]
    if is_simple and not marks_given:
        written = NumberFormat(marked=b"." in data)
    else:
        written = detect_format(
            evidence, options.decimal, options.thousands, table.spaces_group_digits
        )
    if typed:
        written = replace(written, typed=True)
    elif not options.decimal:
        doubted = _with_doubt_about_points(written, evidence, "it stands beside whole hundreds")
        if doubted is not written and any(map(_HUNDREDS.fullmatch, evidence[: len(cells)])):
            written = doubted
        if table.has_decimal_commas:
            written = _beside_decimal_commas(written, evidence[: len(cells)])
    if dress.units:
        written = replace(written, units=dress.units, unit_inferred=dress.unit_inferred)
    if dress.brackets:
        written = replace(written, brackets=True, doubt=written.doubt or dress.doubt)
    return Profile(kind, written, sample)


def profiles_from_top(indices: list[int], options: ReadOptions, table: Table) -> dict[int, Profile]:
    """The columns that the top rows settle, which spares parsing the rest twice.

    Rows further down matter only if they hold a comma, or the column's first point.
    """
    most = _cells_judged(table)
    profiles = {
        index: profile_column(column, options, table, index)
        for index, column in table.top(indices, most + most // 4).items()  # some may be missing
        if b"." in (data := spelt_out(column)) and b"," not in data
    }
    return {
        at: each for at, each in profiles.items() if "." in each.sample and len(each.cells) == most
    }


def _cells_judged(table: Table) -> int:
    return _CELLS_JUDGED_IF_WIDE if len(table.names) > _WIDE_TABLE else _CELLS_JUDGED


def _beside_decimal_commas(own: NumberFormat, cells: list[str]) -> NumberFormat:
    """Let other columns' decimal commas cast doubt on this column's marks, or stand in for them."""
    if own.doubt and not own.marked:
        return NumberFormat(ambiguous=next((cell for cell in cells if "," in cell), "1,000"))
    if not own.marked and not own.ambiguous:
        return NumberFormat(",")
    return _with_doubt_about_points(own, cells, "other columns have decimal commas")


def _with_doubt_about_points(written: NumberFormat, cells: list[str], reason: str) -> NumberFormat:
    """A warning, if every point in the column could as well mark thousands."""
    points = (cell for cell in cells if "." in cell)
    first = next(points, "")
    if written.decimal != "." or not all(map(POINT_OR_THOUSANDS.fullmatch, chain([first], points))):
        return written
    message = (
        f"{quoted(first)} was read as a fraction, though {reason}; "
        "--decimal . confirms that, and --thousands . reads it as a whole number"
    )
    return replace(written, doubt=written.doubt or Notice("decimal-guessed", message))


def _are_flags(cells: list[str]) -> bool:
    """Mostly booleans. They are labels, unless numbers are needed."""
    return 2 * sum(cell.lower() in BOOLEANS for cell in cells) > len(cells)


def _are_plain(cells: list[str]) -> bool:
    return bool(_PLAIN.fullmatch("\n".join(cells) + "\n"))


def _first_values(column: Parsed, options: ReadOptions, most: int) -> list[str]:
    missing, rows = MISSING_WORDS | {each.lower() for each in options.na}, most + most // 4
    while True:
        cells = map(str.strip, strings(column, rows))
        values = [cell for cell in cells if cell.lower() not in missing]
        if len(values) >= most or rows >= len(column):
            return with_ranges_as_ends(values[:most]) if options.ranges else values[:most]
        rows *= 4
