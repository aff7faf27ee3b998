"""The layout of a text table: decided once, from the start of the input, into one frozen value."""

from __future__ import annotations

import re
from dataclasses import replace

from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.cells.kinds import is_missing_number, is_number, normal_label
from mlfit.reading.cells.number_format import proves_decimal_comma
from mlfit.reading.cells.units import are_alike
from mlfit.reading.layout.delimiter import DELIMITERS, choose_grid
from mlfit.reading.layout.header import find_top
from mlfit.reading.layout.preamble import below_preamble, commented_header
from mlfit.reading.layout.sample import WORDS, Dialect, Grid, usual_width
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.lines import Span
from mlfit.reading.text.records import RULE, Row, stray_quote
from mlfit.records import dataclass

SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 18
_FEWEST_LINES = 8
_LONE_CELLS_JUDGED = 1_000


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: tuple[str, ...]
    first_line: int  # of the data
    numeric: frozenset[int] = frozenset()
    optional_last: bool = False  # the last column starts out empty, so rows may leave it off
    lone_line: bool = False  # the input is one line of numbers, to be read as a column
    sample: tuple[Row, ...] = ()  # the first rows of data
    notices: tuple[Notice, ...] = ()
    header: Row | None = None
    titles: tuple[Row, ...] = ()  # above the header
    subheads: tuple[Row, ...] = ()  # between the header and the data
    opens_with_values: bool = False  # whether the first column holds numbers or dates
    na: tuple[str, ...] = ()
    where: tuple[tuple[str, str, str], ...] = ()

    @lazy
    def has_decimal_commas(self) -> bool:
        rows = (row for row in self.sample if "," in row.text)
        return any(proves_decimal_comma(row.cell(at)) for row in rows for at in self.numeric)

    def wrong_width(self, line: int, text: str, cells: int) -> InputError:
        remedy = "--skip-bad counts such rows as missing"
        if line == self.first_line:
            remedy += "; -d names the delimiter"
        else:
            remedy += "; if a footer starts here, --skip-footer takes its number of lines"
        return InputError(
            f"line {line} has {cells} cell{'s' * (cells != 1)} where the table has "
            f"{len(self.names)}: {quoted(text)}. {remedy}"
        )


def detect_layout(head: Span, is_whole: bool, options: ReadOptions, hints: Hints) -> Layout:
    """`head` is the start of the input, and `is_whole` says whether it is also the end."""
    whole_head, (head, declared) = head, below_preamble(head, hints)
    delimiter = options.delimiter or declared or ("\t" if options.input_format == "tsv" else None)
    options = options.changed(delimiter=delimiter)
    if is_whole and options.skip_footer:
        head = head.split(head.line + head.lines - options.skip_footer)[0]
    if is_whole and (lone := _lone_line(head, options, hints)):
        return lone

    sample = _sample(head)
    grid = choose_grid(sample, options, hints)
    grid = replace(grid, ranges=True) if options.ranges else grid
    if not grid.rows:
        if sample.data.count(b'"') % 2:
            raise stray_quote(sample.line_at(sample.data.rindex(b'"')))
        if not is_whole:
            raise InputError(
                f"no table starts in the first {sample.line + sample.lines - 1:,} lines; "
                "remove the comments and empty rows above it"
            )
        raise InputError("there are no data rows")
    top = find_top(grid, options, hints)
    first_line = _below_rules(sample, top.first_line) if grid.width > 1 else top.first_line
    data = [row for row in grid.rows if row.line >= first_line]
    header, notices = top.header, [*grid.notices, *top.notices]
    if not (header or options.header is False or hints.highest_number):
        header = commented_header(whole_head.split(head.line)[0], grid)
    if not header and grid.dialect.gap and not options.delimiter:
        _refuse_mixed_units(grid, hints)
    if not header and options.skip_bad and not grid.dialect.gap:
        _refuse_second_kind(grid)
    names = (_aligned_names if grid.dialect.gap else _separated_names)(grid, header, data)
    if header and len(names) < _columns_used(grid, data):
        names = _with_row_names(grid, header, names, data, notices)
    header_line = header.line if header else first_line
    return Layout(
        grid.dialect,
        tuple(map(normal_label, names)),
        first_line,
        frozenset(grid.numeric),
        optional_last=len(names) > 1 and all(row.used < len(names) for row in data),
        sample=tuple(data),
        notices=tuple(notices),
        header=header,
        titles=tuple(row for row in grid.rows if row.line < header_line),
        subheads=tuple(row for row in grid.rows if header_line < row.line < first_line),
        opens_with_values=0 in grid.numeric or grid.is_by_time,
        na=options.na,
        where=hints.where,
    )


def _sample(head: Span) -> Span:
    enough = head.data.count(b"\n", 0, _SAMPLE_BYTES)
    return head.split(head.line + min(max(enough, _FEWEST_LINES), SAMPLE_LINES))[0]


def _lone_line(whole: Span, options: ReadOptions, hints: Hints) -> Layout | None:
    """One line of numbers is one column, unless the command needs several."""
    if options.header or hints.needs_several or b"\n" in whole.data.strip():
        return None
    text = whole.data.decode().replace('"', "").strip()
    unclaimed = [
        mark for mark in DELIMITERS + " " if mark not in (options.decimal, options.thousands)
    ]
    for mark in options.delimiter or unclaimed:
        dialect = Dialect(gap=WORDS) if mark == " " else Dialect(mark)
        cells = re.split(dialect.gap or re.escape(mark), text, maxsplit=_LONE_CELLS_JUDGED)
        if _are_numbers([cell.strip() for cell in cells[:_LONE_CELLS_JUDGED]], options.na):
            message = f"line {whole.line} is all there is, so it was read as one column"
            notices = (Notice("lone-line", message),)
            return Layout(dialect, ("",), whole.line, lone_line=True, notices=notices)
    return None


def _are_numbers(cells: list[str], na: tuple[str, ...]) -> bool:
    values = [cell for cell in cells if not is_missing_number(cell, na)]
    return len(values) > 1 and all(is_number(cell) and " " not in cell for cell in values)


def _below_rules(sample: Span, line: int) -> int:
    for text in sample.split(line)[1].data.decode().split("\n"):
        if not RULE.fullmatch(text):
            break
        line += 1
    return line


def _refuse_mixed_units(grid: Grid, hints: Hints) -> None:
    """Spaces would part `12 ms` and `2 s` from their units."""
    is_any = not (hints.columns and all(map(str.isdecimal, hints.columns)))
    for row in grid.body if not grid.dialect.counted_lines else ():
        for at in (at for at in grid.numeric if is_any or str(at + 1) in hints.columns):
            unit, usual = row.cell(at + 1), grid.body[0].cell(at + 1)
            if unit != usual and are_alike(unit, usual):
                raise InputError(
                    f"line {row.line} has {quoted(unit)} where line {grid.body[0].line} has "
                    f"{quoted(usual)}. If they are units, save the table with a delimiter and "
                    "give --unit; -d space reads them as a column"
                )


def _refuse_second_kind(grid: Grid) -> None:
    """With no header, nothing says which of two kinds of row is the table."""
    rows = [row for row in grid.rows if row.filled > 1 and any(map(is_number, row.cells))]
    others = [row for row in rows if len(row.cells) != grid.width]
    width = usual_width(others)
    alike = [row for row in others if len(row.cells) == width]
    if len(alike) > 2 and 3 * len(alike) >= len(rows):
        raise InputError(
            f"line {alike[0].line} is a second kind of row, of {width} cells and not "
            f"{grid.width}, and --skip-bad would drop them all. Pick one kind with grep"
        )


def _columns_used(grid: Grid, data: list[Row]) -> int:
    if grid.dialect.gap:
        return grid.width
    return max((row.used for row in data if len(row.cells) <= grid.width), default=0)


def _aligned_names(grid: Grid, header: Row | None, data: list[Row]) -> list[str]:
    if header is None:
        return [""] * grid.width
    if len(header.cells) < grid.width:
        return header.cells
    return [*header.cells[: grid.width - 1], " ".join(header.cells[grid.width - 1 :])]


def _with_row_names(
    grid: Grid, header: Row, names: list[str], data: list[Row], notices: list[Notice]
) -> list[str]:
    """R and pandas give the first column no name. Quotes or alignment may put that past doubt."""
    if len(names) + 1 == _columns_used(grid, data):
        if grid.dialect.gap and header.is_indented_past(data[:5]):
            return ["", *names]
        if not grid.dialect.gap and all(row.text.startswith('"') for row in (header, *data[:5])):
            return ["", *names]
        if _open_with_row_names(grid, data):
            message = (
                f"line {header.line} is one name short, so the first column was left unnamed; "
                "a name for it there settles that"
            )
            notices.append(Notice("header-short", message))
            return ["", *names]
    if not grid.dialect.gap:
        return names  # the first row that is too long will be refused
    raise InputError(
        f"line {header.line} has {len(names)} names for {grid.width} columns: "
        f"{quoted(header.text)}. --skip-rows {header.line} passes over it, and -d names the "
        "delimiter"
    )


def _open_with_row_names(grid: Grid, data: list[Row]) -> bool:
    """Labels, or an index that counts up, in rows that are all a cell longer than the header."""
    rows = [row for row in data if row.used > 1]
    if not rows or any(len(row.cells) < grid.width for row in rows):
        return False
    if 0 not in grid.numeric:
        return True
    starts = [row.cells[0] for row in rows]
    return any(starts == [str(at + base) for at in range(len(rows))] for base in (0, 1))


def _separated_names(grid: Grid, header: Row | None, data: list[Row]) -> list[str]:
    """A trailing separator adds no column."""
    reach = _columns_used(grid, data)
    return [""] * max(reach, 1) if header is None else header.cells[: max(header.used, reach)]
