"""What a column holds, judged from the start of the input."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import chain

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.results.result import Notice
from mlfit.errors import quoted
from mlfit.reading.cells.kinds import MISSING_WORDS, Kind, column_kind, tally
from mlfit.reading.cells.number_format import NumberFormat, detect_format
from mlfit.reading.formats.table import Table
from mlfit.reading.options import ReadOptions

_CELLS_JUDGED = 1_000
# Cells are judged as Python strings, which is slow for thousands of columns.
_WIDE_TABLE, _CELLS_JUDGED_IF_WIDE = 1_000, 100
_TOP_ROWS = 128  # leaves room for some missing cells
_PLAIN = re.compile(r"(?:-?\d+(?:\.\d+)?\n)+", re.ASCII)
_HUNDREDS = re.compile(r"-?[1-9]\d\d")
_POINT_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Profile:
    kind: Kind
    format: NumberFormat
    sample: str  # `cells`, in one string, since thousands of columns cannot afford one for each

    @property
    def cells(self) -> list[str]:
        """The first ones that are not missing."""
        return self.sample.split("\0") if self.sample else []

    @property
    def numeric(self) -> bool:
        return self.kind in ("number", "units")


def profile_column(strings: Arrow, options: ReadOptions, table: Table) -> Profile:
    most = _CELLS_JUDGED_IF_WIDE if len(table.names) > _WIDE_TABLE else _CELLS_JUDGED
    cells, data = strings.slice(0, most).to_pylist(), arrow.text_bytes(strings)
    if not (plain := not options.na and _are_plain(cells)):
        cells = _first_values(strings, options, most)
        plain = _are_plain(cells)
    kind = "number" if plain else column_kind(tally(cells, options.na))
    evidence = cells
    if len(strings) > len(cells) and (b"," in data or (b"." in data and "." not in "".join(cells))):
        # Marks may first show further down, as in a sorted column.
        marked = strings.filter(arrow.compute().match_substring_regex(strings, "[.,]"))
        evidence = cells + _first_values(marked.unique(), options, 20 * _CELLS_JUDGED)
    if plain and evidence is cells and not (options.decimal or options.thousands):
        written = NumberFormat(marked=b"." in data)
    else:
        written = detect_format(
            evidence, options.decimal, options.thousands, table.spaces_group_digits
        )
    doubted = _with_doubt_about_points(written, evidence, "it stands beside whole hundreds")
    if doubted is not written and not options.decimal and any(map(_HUNDREDS.fullmatch, cells)):
        written = doubted
    profile = Profile(kind, written, "\0".join(cells))
    return (
        _beside_decimal_commas(profile)
        if table.has_decimal_commas and not options.decimal
        else profile
    )


def profiles_from_top(indices: list[int], options: ReadOptions, table: Table) -> dict[int, Profile]:
    """The columns of a wide table that its top rows settle, which spares parsing the rest twice.

    Rows further down matter only if they hold a comma, or the column's first point.
    """
    top = table.top(_TOP_ROWS) if len(table.names) > _WIDE_TABLE else None
    if top is None:
        return {}
    columns = top.cells(dict.fromkeys(indices, "text")).columns
    profiles = {
        index: profile_column(columns[index], options, table)
        for index in indices
        if b"." in (data := arrow.text_bytes(columns[index])) and b"," not in data
    }
    return {
        index: profile
        for index, profile in profiles.items()
        if "." in profile.sample and len(profile.cells) == _CELLS_JUDGED_IF_WIDE
    }


def _beside_decimal_commas(profile: Profile) -> Profile:
    """Let other columns' decimal commas cast doubt on this column's marks, or stand in for them."""
    own, cells = profile.format, profile.cells
    if own.doubt and not own.marked:
        own = NumberFormat(ambiguous=next((cell for cell in cells if "," in cell), "1,000"))
    elif not own.marked and not own.ambiguous:
        own = NumberFormat(",")
    else:
        own = _with_doubt_about_points(own, cells, "other columns have decimal commas")
    return replace(profile, format=own)


def _with_doubt_about_points(written: NumberFormat, cells: list[str], reason: str) -> NumberFormat:
    """A warning, if every point in the column could as well mark thousands."""
    points = (cell for cell in cells if "." in cell)
    first = next(points, "")
    if written.decimal != "." or not all(
        map(_POINT_OR_THOUSANDS.fullmatch, chain([first], points))
    ):
        return written
    message = (
        f"{quoted(first)} was read as a fraction, though {reason}; "
        "--decimal . confirms that, and --thousands . reads it as a whole number"
    )
    return replace(written, doubt=written.doubt or Notice("decimal-guessed", message))


def _are_plain(cells: list[str]) -> bool:
    return bool(_PLAIN.fullmatch("\n".join(cells) + "\n"))


def _first_values(strings: Arrow, options: ReadOptions, most: int) -> list[str]:
    missing = MISSING_WORDS | {each.lower() for each in options.na}
    values: list[str] = []
    for start in range(0, len(strings), most):
        cells = map(str.strip, strings.slice(start, most).to_pylist())
        values += [cell for cell in cells if cell.lower() not in missing]
        if len(values) >= most:
            break
    return values[:most]
