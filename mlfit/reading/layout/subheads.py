"""Rows under the header that are unlike those below: units, codes, multipliers and widths."""

from __future__ import annotations

import re
from itertools import pairwise

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted, typed_as
from mlfit.reading.cells.kinds import cell_kind, is_unit
from mlfit.reading.cells.number_format import NumberFormat
from mlfit.reading.layout.sample import Grid
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.records import Row
from mlfit.regex import regex

_MOST_ROWS = 12
_FAR = 10  # times the range of the values below
# The first cell of such a row: one that is plain anywhere, and one that is plain above times.
_PLAIN = regex(r"(?:unit[ _])?multiplier:?|series[ _](?:id|code|number):?", re.I)
_TELLING = regex(r".*(?:\b(?:codes?|id|units?|widths?|scale|factor|decimals|multiplier)|:)", re.I)
_ROUND = regex(r"0\d+|1[0,.]*|0[.,]0*1|1[eE][-+]?\d+")
_WIDTH = regex(r"\d+[sdn]")


def subheads(
    grid: Grid, header: Row, below: list[Row], options: ReadOptions, hints: Hints
) -> tuple[list[Row], list[Notice]]:
    """The odd rows, as far as the last that plainly describes the columns or has no value."""
    odd = _odd_rows(grid, header, below, keeps_values=options.skip_footer is not None)
    rest = below[len(odd) :]
    plain = [row for row in odd if _describes_columns(grid, row, rest, options)]
    ends = [row.line for row in odd if plain and (row in plain or not grid.over_numbers(row)[0])]
    skipped, notices = [row for row in odd if row.line <= max(ends, default=0)], []
    if skipped:
        lines = f"line {odd[0].line}" + f" to line {skipped[-1].line}" * (len(skipped) > 1)
        has_values = any(grid.over_numbers(row)[0] for row in skipped)
        remedy = "; --skip-footer keeps rows with values" * has_values
        notices.append(Notice("units-row", f"skipped {lines}, as units or codes{remedy}"))
    filtered = {value for *_, value in hints.where}
    for row in odd[len(skipped) :]:
        if grid.over_numbers(row)[0] and row.cells[0] not in filtered:
            condition = typed_as(f"{header.cells[0] or 1}!={row.cells[0]}")
            fault = f"line {row.line} is unlike those below: {quoted(row.text)}"
            message = f"{fault}. --where {condition} drops it"
            if _is_far(grid, row, rest):
                raise InputError(
                    f"{message}, as does --skip-rows {row.line} with the header. To keep it, give "
                    "--skip-footer with the number of closing totals and notes, or 0"
                )
            if grid.has_odd_start(row):
                notices.append(Notice("odd-row", message, is_note=True))
    return skipped, notices


def _odd_rows(grid: Grid, header: Row, below: list[Row], keeps_values: bool) -> list[Row]:
    odd: list[Row] = []
    for row, _ in pairwise(below[: _MOST_ROWS + 1] if grid.numeric else []):
        (values, words), start = grid.over_numbers(row), row.cells[0]
        is_unnamed = start in ("", "-") and (row.filled > 1 or bool(values))
        is_telling = bool(is_unnamed or _PLAIN.fullmatch(start) or _TELLING.fullmatch(start))
        is_odd = (words and not values) or grid.has_odd_start(row)
        is_odd = is_odd or (
            is_telling and all(each.cells[0] != start for each in below[len(odd) + 1 :])
        )
        is_apart = sorted(row.cells) == sorted(header.cells) or (odd and not row.adjoins(odd[-1]))
        if not is_odd or is_apart or (values and keeps_values):
            break
        odd.append(row)
    return odd


def _describes_columns(grid: Grid, row: Row, rest: list[Row], options: ReadOptions) -> bool:
    """Or else it may be data, or a row of bad cells."""
    (values, words), start = grid.over_numbers(row), row.cells[0]
    is_over_times = grid.is_by_time and grid.has_odd_start(row)
    if values:
        is_plain = _PLAIN.fullmatch(start) and all(map(_ROUND.fullmatch, values))
        return bool(is_plain or (is_over_times and _TELLING.fullmatch(start)))
    are_widths = all(map(_WIDTH.fullmatch, row.cells)) and not options.unit
    are_names = len(set(words)) > 1 and {cell_kind(word, ()) for word in words} == {"text"}
    labels = set(row.cells) - {"", *words}
    return (
        2 * sum(map(is_unit, words)) >= max(len(words), 1)
        or (row.filled > 1 and (are_widths or set(row.cells) == {"-"}))
        or is_over_times
        or (are_names and all(labels.isdisjoint(other.cells) for other in rest))
    )


def _is_far(grid: Grid, row: Row, rest: list[Row]) -> bool:
    """Whether each of its values past the first cell is written or sized unlike the others."""

    def sizes(cells: list[str]) -> list[float]:
        read = (NumberFormat().value(each) or NumberFormat(",").value(each) for each in cells)
        return [float(each) for each in read if each]

    found = []
    for place in grid.numeric.keys() - {0}:
        others = [each.cell(place) for each in rest[:_MOST_ROWS]]
        if (own := sizes([row.cell(place)])) and len(usual := sizes(others)) > 1:
            reach = _FAR * (max(usual) - min(usual) or abs(usual[0]))
            is_padded = [bool(re.match(r"0\d", each)) for each in (row.cell(place), *others)]
            is_within = min(usual) - reach <= own[0] <= max(usual) + reach
            found.append(not is_within or (is_padded[0] and not any(is_padded[1:])))
    return bool(found) and all(found)
