"""Spans of whole lines, in UTF-8 with \\n line ends."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from itertools import chain, islice
from typing import IO

import numpy as np

from mlfit import limits
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.numerics.cached_property import lazy
from mlfit.errors import InputError
from mlfit.kernel import kernel
from mlfit.reading.options import ReadOptions
from mlfit.reading.text.decoding import NotTextError, in_utf8
from mlfit.records import dataclass

SPAN_BYTES = 4 << 20
TAIL_LINES = 64
_MOST_HELD_BYTES = 32 << 20
_START_LINES = 32
_MOST_START_SPANS = 16
NEWLINE = ord("\n")
_OFTEN_SOUGHT = b'"oOmMvV'  # a quote, and the letters by which totals are found


@dataclass(frozen=True)
class Span:
    """Whole lines, each with its line end. `line` is the number of the first."""

    data: bytes
    line: int
    lines: int
    absent: bytes = field(default=b"", compare=False)  # some bytes that it is known to lack

    @staticmethod
    def of(data: bytes, line: int) -> Span:
        if compiled := kernel():
            return Span(data, line, *compiled.survey(data, _OFTEN_SOUGHT))
        return Span(data, line, int(np.count_nonzero(np.frombuffer(data, np.uint8) == NEWLINE)))

    @staticmethod
    def joined(spans: list[Span]) -> Span:
        if len(spans) == 1:
            return spans[0]
        data = b"".join(span.data for span in spans)
        return Span(data, spans[0].line, sum(span.lines for span in spans))

    @property
    def codes(self) -> Array:
        return np.frombuffer(self.data, np.uint8)

    def holds(self, code: int) -> bool:
        return code not in self.absent and code in self.data

    @lazy
    def has_quotes(self) -> bool:
        return self.holds(ord('"'))

    def line_ends(self) -> Array:
        return np.flatnonzero(self.codes == NEWLINE)

    def line_bounds(self) -> Array:
        """Where each line starts, and then where the last one stops."""
        return appended(0, self.line_ends() + 1)

    def line_at(self, offset: int) -> int:
        return self.line + self.data.count(b"\n", 0, offset)

    def offset_of(self, lines: int) -> int:
        """Where so many lines end. It is mostly near one end, so the search starts from there."""
        at, is_early = 0, 2 * lines < self.lines
        for _ in range(lines if is_early else self.lines - lines):
            at = (
                self.data.index(b"\n", at) if is_early else self.data.rindex(b"\n", 0, at - 1)
            ) + 1
        return at if at or is_early else len(self.data)

    def split(self, line: int) -> tuple[Span, Span]:
        """The lines before `line`, and the rest."""
        if (before := line - self.line) <= 0:
            return Span(b"", self.line, 0), self
        if before >= self.lines:
            return self, Span(b"", self.line + self.lines, 0)
        cut = self.offset_of(before)
        return (
            Span(self.data[:cut], self.line, before),
            Span(self.data[cut:], line, self.lines - before),
        )

    def without_blank_end(self, mark: bytes) -> Span:
        """Lines of nothing but the delimiter `mark` count as blank."""
        content = len(self.data.rstrip(b" \t\n" + mark))
        end = self.data.index(b"\n", content) + 1 if content else 0
        return Span(self.data[:end], self.line, self.lines - self.data.count(b"\n", end))


def text_spans(stream: IO[bytes], options: ReadOptions) -> Iterator[Span]:
    """Reads are of a fixed size, so a file and a pipe are cut in the same places."""
    return line_spans(with_plain_line_ends(in_utf8(stream, SPAN_BYTES, options.encoding)), options)


def line_spans(pieces: Iterable[bytes], options: ReadOptions) -> Iterator[Span]:
    """Cut UTF-8 `pieces` at line ends, and drop the lines of --skip-rows."""
    for span in whole_lines(pieces):
        kept = span.split((options.skip_rows or 0) + 1)[1]
        if kept.lines:
            yield kept


def with_long_start(spans: Iterable[Span]) -> Iterator[Span]:
    """Columns are judged by the first span, so it needs several lines even if they are long."""
    rest, start = iter(spans), []
    for span in islice(rest, _MOST_START_SPANS):
        start.append(span)
        if sum(each.lines for each in start) >= _START_LINES:
            break
    return chain([Span.joined(start)] if start else [], rest)


def without_last_lines(spans: Iterable[Span], lines: int) -> Iterator[Span]:
    return with_trimmed_end(spans, lambda end: end.split(end.line + end.lines - lines)[0], lines)


def with_trimmed_end(
    spans: Iterable[Span], trim: Callable[[Span], Span], lines: int = 0, mark: bytes = b""
) -> Iterator[Span]:
    """`trim` is given the last `lines` lines and a tail above. Blank lines that then end it go."""
    held: list[Span] = []
    for span in spans:
        held.append(span)
        while _is_long_enough(held[1:], lines, b' \t\n"' + mark):
            yield held.pop(0)
    if held and (end := trim(Span.joined(held)).without_blank_end(mark)).lines:
        yield end


def _is_long_enough(end: list[Span], lines: int, filler: bytes) -> bool:
    if sum(span.lines for span in end) <= lines:
        return False
    solid = sum(span.lines for span in end if span.data[:65536].strip(filler))
    return solid > lines + TAIL_LINES or sum(len(span.data) for span in end) > _MOST_HELD_BYTES


def too_long(line: int, cause: str = "") -> InputError:
    return InputError(
        f"line {line}: the record is past the limit of {limits.RECORD_BYTES >> 20} MiB{cause}"
    )


def with_plain_line_ends(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """CR, CRLF and the CRCRLF of text written twice on Windows all become LF."""
    carried = b""
    for piece in pieces:
        data, carried = carried + piece, b""
        if b"\r" in data:
            if data.endswith(b"\r"):
                kept = len(data) - (2 if data.endswith(b"\r\r") else 1)
                data, carried = data[:kept], data[kept:]
            data = data.replace(b"\r\n", b"\n")
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield data
    yield b"\n" * len(carried)


def whole_lines(pieces: Iterable[bytes], line: int = 1) -> Iterator[Span]:
    partial = b""
    held: Span | None = None  # one behind, so that a last line with no end can join it
    try:
        for data in pieces:
            first_end = data.find(b"\n")
            if len(partial) + (len(data) if first_end < 0 else first_end) > limits.RECORD_BYTES:
                raise too_long(line)
            if first_end < 0:
                partial += data
                continue
            cut = data.rindex(b"\n") + 1
            is_whole = not partial and cut == len(data)  # which spares a copy
            span = Span.of(data if is_whole else b"".join([partial, memoryview(data)[:cut]]), line)
            line, partial = line + span.lines, data[cut:]
            if held:
                yield held
            held = span
    except NotTextError as fault:
        raise InputError(f"line {line}: {fault}. If it is text, name its --encoding") from None
    last = [held] if held else []
    if partial := partial.removesuffix(b"\x1a"):  # DOS's end-of-file mark
        last.append(Span(partial + b"\n", line, 1))
    if last:
        yield Span.joined(last)
