"""Text tables: the layout, then the data in chunks of whole records."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from mlfit import arrow_numpy as arrow
from mlfit.core.results.result import Notice
from mlfit.errors import InputError
from mlfit.reading.cells.parsed import Parsed, Want
from mlfit.reading.formats.screening import ScreenedChunk
from mlfit.reading.formats.table import Cells, Chunk, Table
from mlfit.reading.layout.detect import SAMPLE_LINES, Layout, detect_layout
from mlfit.reading.layout.footer import without_footer
from mlfit.reading.layout.sample import WORDS
from mlfit.reading.options import Hints, ReadOptions
from mlfit.reading.text.lines import Span, with_long_start, without_last_lines
from mlfit.reading.text.records import whole_records
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.reading.text.byte_ranges import ByteRange

_HEAD_BYTES = 16 << 20
# Each column costs a fixed time in each chunk, so a wide table needs larger chunks.
_BYTES_PER_COLUMN = 16 << 10
_LARGEST_CHUNK = 64 << 20
_WIDE_CHUNK = 3 << 20
_AFTER_BYTES = 4096
_NOTHING = Span(b"", 0, 0)


class DelimitedTable(Table):
    def __init__(self, spans: Iterator[Span], options: ReadOptions, hints: Hints) -> None:
        head, is_whole = _head(spans)
        start = head[0] if not is_whole and head[0].lines > 10 * SAMPLE_LINES else Span.joined(head)
        layout = detect_layout(start, is_whole, options, hints)
        self.has_decimal_commas = layout.has_decimal_commas
        self.spaces_group_digits = layout.dialect.gap != WORDS
        self._layout, self._options, notices = layout, options, list(layout.notices)
        super().__init__(
            list(layout.names), notices, _chunks(chain(head, spans), layout, options, notices)
        )

    def narrow(self, part: ByteRange) -> bool:
        layout, dialect = self._layout, self._layout.dialect
        if layout.lone_line or not part.cuts_lines():
            return False
        spans = part.spans(layout.first_line, None if dialect.gap else dialect.delimiter)
        self._first, self._rest = [], _chunks(spans, layout, self._options, self.notices, part)
        return True

    def top(self, columns: Collection[int], rows: int) -> Mapping[int, Parsed]:
        head = self.head(())
        if (
            not isinstance(head, ScreenedChunk)
            or head.layout.dialect.gap
            or head.span.lines <= rows
        ):
            return {}
        data, end = head.span.data, head.span.offset_of(rows)
        hiding = [b'"'] if head.layout.dialect.delimiter == "," else [b'"', b","]
        if any(data.find(mark, end) >= 0 for mark in hiding):
            return {}
        top, rest = Span(data[:end], head.span.line, rows), head.span.line + rows
        chunk = replace(head, span=top, after=_start_of(data[end : end + _AFTER_BYTES], rest))
        found = chunk.cells(dict.fromkeys(columns, "text")).columns
        return {at: found[at] for at in columns}


@dataclass(frozen=True)
class _LoneLine:
    """One line of numbers, turned on its side."""

    span: Span
    layout: Layout

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        dialect = self.layout.dialect
        text = self.span.data.decode().replace('"', "").strip().removesuffix(dialect.delimiter)
        values = re.split(dialect.gap or re.escape(dialect.delimiter), text)
        return Cells({0: arrow.from_strings(values)}, len(values), [self.span.line] * len(values))


def _head(spans: Iterator[Span]) -> tuple[list[Span], bool]:
    """Enough of the start to judge the layout, and whether that is all there is."""
    head: list[Span] = []
    for span in spans:
        head.append(span)
        has_lines = sum(each.lines for each in head) > SAMPLE_LINES
        size = sum(len(each.data) for each in head)
        if len(head) > 1 and (has_lines or size > _HEAD_BYTES):
            return head, False
    if not head:
        raise InputError("there are no data rows")
    return head, True


def _chunks(
    spans: Iterable[Span],
    layout: Layout,
    options: ReadOptions,
    notices: list[Notice],
    part: ByteRange | None = None,
) -> Iterator[Chunk]:
    dialect = layout.dialect
    below = (span.split(layout.first_line)[1] for span in spans)
    data: Iterable[Span] = (dialect.tightened(span) for span in below if span.lines)
    if options.skip_footer:  # first, as a footer need not quote properly
        data = without_last_lines(data, options.skip_footer)
    if dialect.gap is None:
        data = whole_records(data, dialect.delimiter)
    if options.skip_footer is None and not layout.lone_line:
        data = without_footer(data, layout, notices)
    elif not options.skip_footer:
        data = without_last_lines(data, 0)
    least_bytes = min(len(layout.names) * _BYTES_PER_COLUMN, _LARGEST_CHUNK)
    whole = with_long_start(_gathered(part.own(data) if part else data, least_bytes))
    if layout.lone_line:
        return (_LoneLine(span, layout) for span in whole)
    if least_bytes > _WIDE_CHUNK:  # its neighbours would take too much memory
        return (ScreenedChunk(_NOTHING, span, _NOTHING, layout, options) for span in whole)
    return (ScreenedChunk(*spans, layout, options) for spans in _with_neighbours(whole, part))


def _with_neighbours(
    spans: Iterable[Span], part: ByteRange | None
) -> Iterator[tuple[Span, Span, Span]]:
    """Each span, between the one before it and the first lines of the next."""
    before = _NOTHING
    for span, following in pairwise(chain(spans, [_NOTHING])):
        if part:
            before = before if before.lines else part.before
            following = following if following.lines else part.after
        yield before, span, _start_of(following.data[:_AFTER_BYTES], following.line)
        before = span


def _start_of(data: bytes, line: int) -> Span:
    return Span.of(data[: data.rfind(b"\n") + 1], line)


def _gathered(spans: Iterable[Span], least_bytes: int) -> Iterator[Span]:
    waiting: list[Span] = []
    for span in spans:
        waiting.append(span)
        if sum(len(each.data) for each in waiting) >= least_bytes:
            span, waiting = Span.joined(waiting), []  # the pieces are freed before it is parsed
            yield span
    if waiting:
        yield Span.joined(waiting)
