"""Choosing how lines split into cells, from a sample of the start."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise, takewhile

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.cells.kinds import COMMA_NUMBER, is_missing_number, is_number
from mlfit.reading.cells.units import are_alike
from mlfit.reading.layout.sample import GAPS, ONE_COLUMN, WORDS, Grid
from mlfit.reading.layout.space_aligned import aligned_grid, counted_grid
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.lines import Span
from mlfit.reading.text.records import Row
from mlfit.regex import regex

DELIMITERS = "\t;|,"  # the rarer inside cells, the earlier
_THOUSANDS_ONLY = regex(r"-?[1-9]\d{0,2},\d{3}")
_EVEN_GROUPS = regex(r"[1-9]\d\d(?: [1-9]\d\d)+")  # likelier columns than numbers all as long


def choose_grid(sample: Span, options: ReadOptions, hints: Hints) -> Grid:
    na = options.na
    if options.delimiter not in (None, " "):
        return Grid.split(sample, options.delimiter, na)
    single = Grid.split(sample, ONE_COLUMN, na)
    is_indexed = options.thousands != " " and _opens_with_index(single)
    counted = counted_grid(sample, na, hints)
    is_tally = counted and len({row.cell(1) for row in counted.rows}) == len(counted.rows)
    is_split = options.delimiter or hints.needs_several or is_indexed or is_tally
    if not is_split and _are_quantities(single):
        return _with_doubt_about_spaces(single, options)
    if counted:
        return counted
    if options.delimiter == " ":
        return aligned_grid(sample, na, hints) or single
    if not is_indexed and (numbers := _one_column_of_marked_numbers(single, options, hints)):
        return numbers

    grids = [Grid.split(sample, each, na) for each in DELIMITERS if each.encode() in sample.data]
    grids = [grid for grid in grids if _most_rows_split(grid)]
    if not any(map(_rules_out_spaces, grids)):
        aligned = aligned_grid(sample, na, hints)
        if aligned and _most_rows_split(aligned) and _spaces_set_columns_apart(aligned, hints):
            if _commas_are_in_numbers(aligned):
                grids = [grid for grid in grids if grid.dialect.delimiter != ","]
            grids.append(aligned)
    if not grids:
        return single
    most_rows = max(len(grid.table) for grid in grids)
    rivals = [grid for grid in grids if len(grid.table) >= 0.6 * most_rows]
    best = max(rivals, key=lambda grid: _merit(grid, hints))
    if _has_asked_name(single, hints) and not _has_asked_name(best, hints):
        return single
    if best.dialect.gap == GAPS:
        return _with_doubt_about_spaces(best, options)
    return _with_doubt_about_marks(best, hints)


def _merit(grid: Grid, hints: Hints) -> tuple[bool, ...]:
    """What speaks for a dialect, weightiest first."""
    numbers = sum(kind == "number" for kind in grid.numeric.values())
    filled = sum(seen.total() > seen["missing"] + seen["junk"] for seen in grid.kinds)
    return (
        _has_asked_name(grid, hints),
        not _strands_header(grid),
        0 < numbers == filled,
        grid.dialect.gap is None,
        numbers > 0,
    )


def _has_asked_name(grid: Grid, hints: Hints) -> bool:
    rows = [row for row in grid.table[:3] if hints.names_one_of(row.cells)]
    # `name` is a word of `id,first name`, but not one of its columns.
    return any(not (grid.dialect.gap and _has_delimiter(row.text.expandtabs())) for row in rows)


def _has_delimiter(text: str) -> bool:
    return not set(DELIMITERS).isdisjoint(re.sub('"[^"]*"', "", text))


def _strands_header(grid: Grid) -> bool:
    """Whether data starts right under a line that this dialect cannot split."""
    first = grid.table[0]
    _, words = grid.over_numbers(first)
    return not words and any(first.adjoins(row) and not row.is_comment for row in grid.rows)


def _most_rows_split(grid: Grid) -> bool:
    """Titles above and a footer set apart below do not count, if there is a table between."""
    if grid.width < 2 or not grid.table:
        return False
    first, last = grid.rows.index(grid.table[0]), grid.rows.index(grid.table[-1])
    titles = sum(not row.is_comment for row in grid.rows[:first])
    if titles and len(grid.table) <= (1 if grid.numeric else titles):
        return False
    adjoining = takewhile(lambda pair: pair[1].adjoins(pair[0]), pairwise(grid.rows[last:]))
    return 2 * len(grid.table) >= last - first + 1 + len(list(adjoining))


def _rules_out_spaces(grid: Grid) -> bool:
    """Splitting at spaces would lose empty cells. Only a comma may be part of a number instead."""
    filled_columns = sum(map(bool, grid.kinds))
    splits_most = 2 * len(grid.table) > len(grid.rows) and not _strands_header(grid)
    return grid.dialect.delimiter != "," and filled_columns > 1 and splits_most


def _spaces_set_columns_apart(grid: Grid, hints: Hints) -> bool:
    """Spaces also stand inside labels, so splitting at them needs a reason."""
    if _has_asked_name(grid, hints) or hints.needs_several:
        return True
    padded = ["  " in row.text.strip() for row in grid.body]
    if not grid.numeric:
        return all(padded)
    # "city" above "Route 66" is one column's name, not a title.
    return any(padded) or len(grid.numeric) == grid.width or not _strands_header(grid)


def _commas_are_in_numbers(aligned: Grid) -> bool:
    """As in `a   685,4`, but not `Run 1,5`: a wide gap or a second such number shows it."""
    marked = [(row, [cell for cell in row.cells if "," in cell]) for row in aligned.table]
    return bool(aligned.dialect.gap) and all(
        all(map(is_number, cells)) and (len(cells) != 1 or "  " in row.text.strip())
        for row, cells in marked
    )


def _opens_with_index(single: Grid) -> bool:
    """Lines such as `1 250` and `2 310`, whose first words count up too long to be thousands."""
    starts = [re.match(r"(\d{1,9}) +\d", row.cells[0]) for row in single.rows]
    counts = [int(each[1]) - at for at, each in enumerate(starts) if each]
    return len(counts) == len(starts) > 4 and len(set(counts)) == 1


def _are_quantities(single: Grid) -> bool:
    """Lines such as `12 ms`, all in one unit or in units of one kind."""
    words = [
        row.cells[0].rsplit(" ", 1) for row in single.rows if not _holds_no_value(row, single.na)
    ]
    return bool(words) and all(
        len(each) == 2 and is_number(each[0]) and are_alike(each[1], words[0][1]) for each in words
    )


def _with_doubt_about_spaces(grid: Grid, options: ReadOptions) -> Grid:
    """Rows that all end like `1 200` or `1 200 ms` may have two numbers there."""
    cells = [row.cells[-1] for row in grid.rows if not _holds_no_value(row, grid.na)]
    if (
        options.thousands == " "
        or not cells
        or not all(re.match(r"\d{1,3} [1-9]\d\d", each) for each in cells)
    ):
        return grid
    remedy = "--thousands space confirms that, and asking for a later column by number splits it"
    message = f"{quoted(cells[0])} was read as one number; {remedy}"
    return replace(grid, notices=(Notice("delimiter-guessed", message),))


def _one_column_of_marked_numbers(single: Grid, options: ReadOptions, hints: Hints) -> Grid | None:
    """Lines such as `1,5` or `1 500`, where something shows that each is one number."""
    above, values = _split_at_first_number(single)
    heading = above[-1] if above else None
    marked = [cell for cell in values if "," in cell or " " in cell]
    if hints.needs_several or not marked or not all(map(is_number, marked)):
        return None
    if any(_has_delimiter(row.text) for row in _last_paragraph(above)):
        return None
    marks = {mark for mark in ", " if any(mark in cell for cell in marked)}
    if marks & {options.decimal, options.thousands}:
        return single
    all_marked = len(marked) == len(values)
    if heading is None:
        if " " not in marks and all_marked:
            return None
        if " " in marks and (len(values) < 2 or all(map(_EVEN_GROUPS.fullmatch, values))):
            return None
        if " " in marks and (not all_marked or any(" 0" in cell for cell in marked)):
            return single
    elif " " in marks and " " in heading.text:
        if all_marked:
            return None
    elif not all_marked or hints.names_one_of(heading.cells) or single.has_row_under(heading):
        return single
    remedy = "-d ," if marks == {","} else "--thousands space confirms that, and -d space"
    message = f"{quoted(marked[0])} was read as one number; {remedy} splits it"
    return replace(single, notices=(Notice("delimiter-guessed", message),))


def _split_at_first_number(single: Grid) -> tuple[list[Row], list[str]]:
    """The rows above the first number, and the cells from that number down to any footer."""
    rows = [row for row in single.rows if not _holds_no_value(row, single.na)]
    start = next((at for at, row in enumerate(rows) if is_number(row.cells[0])), len(rows))
    values = [row.cells[0] for row in rows[start:]]
    while values and values[-1][0].isalpha():
        values.pop()
    return rows[:start], values


def _last_paragraph(rows: list[Row]) -> list[Row]:
    starts = [at for at in range(1, len(rows)) if not rows[at].adjoins(rows[at - 1])]
    return rows[max(starts, default=0) :]


def _holds_no_value(row: Row, na: tuple[str, ...]) -> bool:
    is_remark = row.is_comment and not re.match(f"#[^ {DELIMITERS}]*[{DELIMITERS}]", row.text)
    return is_remark or row.is_rule or is_missing_number(row.cells[0], na)


def _with_doubt_about_marks(grid: Grid, hints: Hints) -> Grid:
    """Lines that are all like `1,5` or `7,801,165` may be several columns, or one number each."""
    is_spaced = grid.dialect.gap == WORDS
    if hints.needs_several or not (is_spaced or grid.dialect.delimiter == ",") or grid.reach < 2:
        return grid
    texts = [row.text.strip() for row in grid.rows]
    if not all(map(is_number, texts)):
        return grid
    example = f"line {grid.table[0].line}: {quoted(grid.table[0].text)}"
    if all(map(_THOUSANDS_ONLY.fullmatch, texts)):
        raise InputError(
            f"{example} may be one number or two cells. Give --decimal , or --thousands , or -d ,"
        )
    option = "--decimal" if all(map(COMMA_NUMBER.fullmatch, texts)) else "--thousands"
    cells = "two" if grid.width == 2 else grid.width
    mark, option = ("space", "--thousands") if is_spaced else (",", option)
    message = (
        f"{example} was read as {cells} cells; -d {mark} confirms that, and {option} {mark} makes"
        " it one"
    )
    # Columns that are all three digits wide are more likely than numbers that all have nine.
    is_note = grid.width > 2 and all(len(cell) == 3 for row in grid.rows for cell in row.cells)
    return replace(grid, notices=(Notice("delimiter-guessed", message, is_note=is_note),))
