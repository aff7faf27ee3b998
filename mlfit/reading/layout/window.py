"""A chunk's records with some on either side, which is all that a rule about a row may look at."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.core.numerics.arrays import Array, appended
from mlfit.reading.layout.detect import Layout
from mlfit.reading.text.lines import Span
from mlfit.reading.text.records import Records, Row


class Window:
    """Records go by their place in the window, and are split into cells only on demand."""

    def __init__(self, before: Span, own: Span, after: Span, layout: Layout) -> None:
        self.span = Span.joined([each for each in (before, own, after) if each.lines] or [own])
        self.is_top = self.span.line <= layout.first_line
        self._dialect, self._own = layout.dialect, own
        self._records = None if layout.dialect.gap else Records(self.span, layout.dialect.delimiter)
        ends = self._records.ends if self._records else self.span.line_ends()
        self._bounds = appended(0, ends + 1)
        self._lines = (
            self._records.lines if self._records else self.span.line + np.arange(len(ends))
        )
        self.own = range(*self._lines.searchsorted([own.line, own.line + own.lines]).tolist())
        self._rows: dict[int, Row] = {}

    def __len__(self) -> int:
        return len(self._lines)

    def row(self, at: int) -> Row:
        if at not in self._rows:
            self._rows[at] = (
                self._records.row(at)
                if self._records
                else self._dialect.aligned_row(int(self._lines[at]), self._text(at)[:-1].decode())
            )
        return self._rows[at]

    def at_offsets(self, offsets: Array) -> list[int]:
        marked = np.zeros(len(self) + 2, bool)  # with a place for what lies beyond either end
        marked[self._bounds.searchsorted(offsets, "right")] = True
        return list(np.flatnonzero(marked[1:-1]).tolist())

    def matches(self, pattern: str) -> Array:
        """Which records, each with its line end, hold this RE2 pattern."""
        texts = arrow.from_bytes(self.span.data, self._bounds)
        return arrow.to_mask(arrow.compute().match_substring_regex(texts, pattern))

    def among(self, places: list[int], pattern: str) -> list[int]:
        return list(np.compress(self.matches(pattern)[places], places).tolist())

    def holding(self, places: list[int], text: str) -> Iterator[int]:
        wanted = text.replace('"', '""').encode()
        return (at for at in places if wanted in self._text(at))

    def lacking(self, places: list[int], texts: Collection[str]) -> list[int]:
        return list(np.compress(~self.matches(_any_of(texts))[places], places).tolist())

    def blanked(self, places: Collection[int]) -> Span:
        """The chunk with these records emptied, so that the others keep their line numbers."""
        data, pieces, start = self.span.data, [], self._bounds[self.own.start]
        for at in sorted(places):
            pieces += [data[start : self._bounds[at]], b"\n" * self._text(at).count(b"\n")]
            start = self._bounds[at + 1]
        pieces.append(data[start : self._bounds[self.own.stop]])
        return Span(b"".join(pieces), self._own.line, self._own.lines)

    def _text(self, at: int) -> bytes:
        return self.span.data[self._bounds[at] : self._bounds[at + 1]]


def _any_of(texts: Collection[str]) -> str:
    return "|".join(map(literal, texts))


def literal(text: str) -> str:
    """An RE2 pattern for the text of a cell, whose quotes may be doubled."""
    return re.sub(r"[^\w\"]", lambda found: f"\\x{{{ord(found[0]):x}}}", text).replace('"', '"+')
