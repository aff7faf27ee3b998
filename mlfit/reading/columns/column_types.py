"""What a column holds, judged from the start of the input."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from mlfit.core.results.result import Notice
from mlfit.errors import quoted
from mlfit.reading.cells import arrow_numpy as arrow
from mlfit.reading.cells.arrow_numpy import Arrow
from mlfit.reading.cells.kinds import MISSING_WORDS, Kind, column_kind, tally
from mlfit.reading.cells.number_format import NumberFormat, detect_format
from mlfit.reading.formats.table import Table
from mlfit.reading.options import ReadOptions

_CELLS_JUDGED = 1_000
# Judged cells are kept as Python strings, which thousands of columns cannot afford.
_WIDE_TABLE, _CELLS_JUDGED_IF_WIDE = 1_000, 100
_PLAIN = re.compile(r"(?:-?\d+(?:\.\d+)?\n)+", re.ASCII)
_HUNDREDS = re.compile(r"-?[1-9]\d\d")
_POINT_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Profile:
    kind: Kind
    format: NumberFormat
    cells: list[str]  # the first ones that are not missing

    @property
    def numeric(self) -> bool:
        return self.kind in ("number", "units")


def profile_column(strings: Arrow, options: ReadOptions, table: Table) -> Profile:
    is_wide = len(table.names) > _WIDE_TABLE
    cells = _first_values(strings, options, _CELLS_JUDGED_IF_WIDE if is_wide else _CELLS_JUDGED)
    data = arrow.text_bytes(strings)
    plain = _PLAIN.fullmatch("\n".join(cells) + "\n")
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
    if not options.decimal and any(map(_HUNDREDS.fullmatch, cells)):
        written = _with_doubt_about_points(written, evidence, "it stands beside whole hundreds")
    return Profile(kind, written, cells)


def beside_decimal_commas(profile: Profile) -> Profile:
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
    points = [cell for cell in cells if "." in cell]
    if written.decimal != "." or not points or not all(map(_POINT_OR_THOUSANDS.fullmatch, points)):
        return written
    message = (
        f"{quoted(points[0])} was read as a fraction, though {reason}; "
        "--decimal . confirms that, and --thousands . reads it as a whole number"
    )
    return replace(written, doubt=written.doubt or Notice("decimal-guessed", message))


def _first_values(strings: Arrow, options: ReadOptions, most: int) -> list[str]:
    missing = MISSING_WORDS | {each.lower() for each in options.na}
    values: list[str] = []
    for start in range(0, len(strings), most):
        cells = map(str.strip, strings.slice(start, most).to_pylist())
        values += [cell for cell in cells if cell.lower() not in missing]
        if len(values) >= most:
            break
    return values[:most]
