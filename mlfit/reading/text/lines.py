"""Bytes to spans of whole lines, in UTF-8 with \\n line ends."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

import numpy as np

from mlfit import limits
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.errors import InputError
from mlfit.reading.options import ReadOptions

SPAN_BYTES = 3 << 20
_READ_ON_BYTES = 256
_START_LINES = 32
_MOST_START_SPANS = 16
NEWLINE = ord("\n")
_DETECTED = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@dataclass(frozen=True)
class Span:
    """Whole lines, each with its line end. `line` is the number of the first."""

    data: bytes
    line: int
    lines: int

    @staticmethod
    def of(data: bytes, line: int) -> Span:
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

    @lazy
    def has_quotes(self) -> bool:
        return b'"' in self.data

    def line_ends(self) -> Array:
        return np.flatnonzero(self.codes == NEWLINE)

    def line_at(self, offset: int) -> int:
        return self.line + self.data.count(b"\n", 0, offset)

    def split(self, line: int) -> tuple[Span, Span]:
        """The lines before `line`, and the rest."""
        if line <= self.line:
            return Span(b"", self.line, 0), self
        before = min(line - self.line, self.lines)
        cut = self._offset_after(before)
        return (
            Span(self.data[:cut], self.line, before),
            Span(self.data[cut:], self.line + before, self.lines - before),
        )

    def _offset_after(self, lines: int) -> int:
        """Most cuts are near one end, where stepping is quicker than finding every line."""
        if min(lines, self.lines - lines) > 1000:
            return int(self.line_ends()[lines - 1]) + 1
        offset = 0 if lines <= 1000 else len(self.data)
        for _ in range(lines if lines <= 1000 else self.lines - lines):
            if lines <= 1000:
                offset = self.data.index(b"\n", offset) + 1
            else:
                offset = self.data.rindex(b"\n", 0, offset - 1) + 1
        return offset


def text_spans(stream: IO[bytes], options: ReadOptions) -> Iterator[Span]:
    """Reads are of a fixed size, so a file and a pipe are cut in the same places."""
    reads = iter(lambda: _read(stream), b"")
    return line_spans(_with_plain_line_ends(_in_utf8(reads, options.encoding)), options)


def _read(stream: IO[bytes]) -> bytes:
    """Half a character at the end, if it is the first one past ASCII, would mislead chardet."""
    data = stream.read(SPAN_BYTES)
    return data if data[-4:].isascii() else data + stream.read(_READ_ON_BYTES)


def line_spans(pieces: Iterable[bytes], options: ReadOptions) -> Iterator[Span]:
    """Cut UTF-8 `pieces` at line ends, and drop the lines of --skip-rows."""
    for span in _whole_lines(pieces):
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


def too_long(line: int, cause: str = "") -> InputError:
    return InputError(
        f"line {line}: the record is past the limit of {limits.RECORD_BYTES >> 20} MiB{cause}"
    )


class _Undecodable(Exception):
    """Raised after the text before the fault, so that the line counter can place it."""


def _in_utf8(reads: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    at_start = True
    for data in _then_empty(reads):
        if decoder is None and (not data.isascii() or b"\0" in data):
            import chardet

            found = chardet.detect(data, include_encodings=_DETECTED, max_bytes=len(data))
            encoding = found["encoding"] or "utf-8"
            decoder = codecs.getincrementaldecoder(encoding)()
        if decoder:
            try:
                text = decoder.decode(data, final=not data)
                data = (text.removeprefix("\ufeff") if at_start else text).encode()
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    yield error.object[: error.start].decode(error.encoding, "ignore").encode()
                raise _Undecodable(f"this is binary data, or text that is not {encoding}") from None
            if b"\0" in data:
                yield data[: data.index(b"\0")]
                raise _Undecodable("a NUL byte shows that this is binary data, not text")
        at_start = False
        yield data


def _then_empty(reads: Iterable[bytes]) -> Iterator[bytes]:
    yield from reads
    yield b""


def _with_plain_line_ends(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """CR, CRLF and the CRCRLF of text written twice on Windows all become LF."""
    carried = b""
    for piece in pieces:
        data, carried = carried + piece, b""
        if b"\r" in data:
            if piece and data.endswith(b"\r"):
                kept = len(data) - (2 if data.endswith(b"\r\r") else 1)
                data, carried = data[:kept], data[kept:]
            data = data.replace(b"\r\n", b"\n")
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield data
    yield b"\n" * len(carried)


def _whole_lines(pieces: Iterable[bytes]) -> Iterator[Span]:
    line, partial = 1, b""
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
            span = Span.of(b"".join([partial, memoryview(data)[:cut]]), line)
            line, partial = line + span.lines, data[cut:]
            if held:
                yield held
            held = span
    except _Undecodable as fault:
        raise InputError(f"line {line}: {fault}. If it is text, name its --encoding") from None
    last = [held] if held else []
    if partial := partial.removesuffix(b"\x1a"):  # DOS's end-of-file mark
        last.append(Span(partial + b"\n", line, 1))
    if last:
        yield Span.joined(last)
