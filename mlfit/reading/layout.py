"""The layout of a text table: decided once, from the start of the input, into one frozen value."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from mlfit.core.result import Notice
from mlfit.errors import InputError
from mlfit.reading.cells import is_number, normal_label
from mlfit.reading.columns import highest_number, mentions
from mlfit.reading.dialect import RULE, Dialect, Grid, choose_grid
from mlfit.reading.header import Top, find_top
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.records import Row
from mlfit.reading.text import Span

SAMPLE_LINES = 200
_SAMPLE_BYTES = 1 << 18
_FEWEST_LINES = 8
_COMMENT = rb'[ \t]*#(?:[ #!][^\n]*)?\n|"# [^\n]*\n'
_PREAMBLE = re.compile(rb'(?:[ \t]*\n|%s|"?sep=(.)"?[,;\t]*\n)' % _COMMENT, re.I)


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    names: tuple[str, ...]
    first_line: int  # of the data
    has_header: bool
    numeric: frozenset[int] = frozenset()
    optional_last: bool = False  # the last column starts out empty, so rows may leave it off
    counted_lines: bool = False  # from `uniq -c`, where the count of blank lines has no label
    lone_line: bool = False  # the input is one line of numbers, to be read as a column
    sample: tuple[Row, ...] = ()
    notices: tuple[Notice, ...] = ()


def detect_layout(head: Span, is_whole: bool, options: ReadOptions, hints: Hints) -> Layout:
    """`head` is the start of the input, and `is_whole` says whether it is also the end."""
    head, declared = _below_preamble(head, hints)
    delimiter = options.delimiter or declared or ("\t" if options.input_format == "tsv" else None)
    options = replace(options, delimiter=delimiter)
    if is_whole and options.skip_footer:
        head = head.split(head.line + head.lines - options.skip_footer)[0]
    sample = _sample(head)
    grid = choose_grid(sample, options, hints)
    if not grid.rows:
        if b'"' in sample.data and sample.data.count(b'"') % 2:
            line = sample.line_at(sample.data.rindex(b'"'))
            raise InputError(f'line {line}: a cell opens with " and is not closed')
        raise InputError("there are no data rows")
    if is_whole and _is_lone_line(grid, head, options, hints):
        line = grid.rows[0].line
        notice = Notice("lone-line", f"line {line} is all there is, so it was read as one column")
        return Layout(grid.dialect, ("",), line, False, lone_line=True, notices=(notice,))

    top = find_top(grid, options, hints)
    first_line = _first_data_line(sample, top)
    data = [row for row in grid.rows if row.line >= first_line]
    names = _names(grid, top, data)
    return Layout(
        grid.dialect,
        names,
        first_line,
        top.is_header,
        frozenset(grid.numeric),
        optional_last=len(names) > 1 and all(row.used < len(names) for row in data),
        counted_lines=grid.counted_lines,
        sample=tuple(data),
        notices=(*grid.notices, *top.notices),
    )


def _below_preamble(head: Span, hints: Hints) -> tuple[Span, str | None]:
    """Pass over blank lines, comments and Excel's `sep=;`, whose delimiter is returned."""
    offset, declared = 0, None
    while found := _PREAMBLE.match(head.data, offset):
        text = found[0].decode()
        if text.startswith("#") and mentions(hints.columns, re.split(r"[,;|\t]", text)[:1]):
            break  # a column's name that happens to start with #
        offset, declared = found.end(), found[1].decode() if found[1] else declared
    return head.split(head.line_at(offset))[1], declared


def _sample(head: Span) -> Span:
    enough = head.data.count(b"\n", 0, _SAMPLE_BYTES)
    return head.split(head.line + min(max(enough, _FEWEST_LINES), SAMPLE_LINES))[0]


def _is_lone_line(grid: Grid, head: Span, options: ReadOptions, hints: Hints) -> bool:
    if options.header or hints.several or highest_number(hints.columns) > 1:
        return False
    row = grid.rows[0]
    alone = b"\n" not in head.data.strip()
    return alone and row.filled > 1 and all(is_number(cell) for cell in row.cells[:1000] if cell)


def _first_data_line(sample: Span, top: Top) -> int:
    if top.last_skipped is None:
        return top.first.line
    line = top.last_skipped.line + top.last_skipped.text.count("\n") + 1
    for text in sample.split(line)[1].data.splitlines(keepends=True):
        is_comment = re.fullmatch(_COMMENT, text) and not re.search(
            rb"[,;|\t]\s*[-+.\d]+\s*([,;|\t]|$)", text
        )
        is_rule = RULE.fullmatch(text.decode().rstrip("\n")) and (
            len(top.first.cells) > 1 or b"----" in text
        )
        if not (is_comment or is_rule):
            break
        line += 1
    return line


def _names(grid: Grid, top: Top, data: list[Row]) -> tuple[str, ...]:
    """One for each column, "" where there is none. A trailing separator adds no column."""
    first = top.first
    if grid.dialect.gap:
        if not top.is_header:
            return ("",) * grid.width
        last = " ".join(first.cells[grid.width - 1 :])
        return tuple(map(normal_label, [*first.cells[: grid.width - 1], last]))
    reach = max((row.used for row in data if len(row.cells) <= grid.width), default=0)
    if not top.is_header:
        return ("",) * max(reach, 1)
    names = first.cells[: max(first.used, reach)]
    if reach == len(names) + 1 and all(row.text.startswith('"') for row in (first, *data[:5])):
        names = ["", *names]  # R's write.table gives its row names no header cell
    return tuple(map(normal_label, names))
