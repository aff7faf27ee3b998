"""Taking the rows that are not data out of a chunk of text, before any filter can hide them.

A chunk decides alone, on the thread that parses it, from its own rows and its neighbours'.
"""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.cells.parsed import Want, kept
from mlfit.reading.formats.csv import SeparatedChunk
from mlfit.reading.formats.space_aligned import AlignedChunk
from mlfit.reading.formats.stray_words import is_word, rules_out_headers
from mlfit.reading.formats.table import Cells
from mlfit.reading.layout.detect import Layout
from mlfit.reading.layout.later_headers import repeated_headers
from mlfit.reading.layout.totals import Totals, stem_offsets
from mlfit.reading.layout.window import Window
from mlfit.reading.options import ReadOptions
from mlfit.reading.text.lines import Span
from mlfit.records import dataclass
from mlfit.regex import regex

# A lone cell under a blank line, as a title is.
_BELOW_BLANK = regex(rb'\n[,;|\t "]*\n[^\n\d,;|\t][^\n,;|\t]*[,;|\t "]*\n')


@dataclass(frozen=True)
class _Screened:
    span: Span
    emptied: list[int]  # lines
    remarks: tuple[Notice, ...]


@dataclass(frozen=True)
class ScreenedChunk:
    before: Span
    span: Span
    after: Span
    layout: Layout
    options: ReadOptions

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        cells = self._unscreened(wants)
        if cells is None or not self._holds_no_header(cells):
            screened = self._without_headers_or_totals
        elif self._may_hold_totals:
            screened = self._without_totals
        else:
            return cells
        if cells is None or screened.emptied:
            cells = self._parsed(screened.span, wants)
        if len(self.layout.names) == 1 and screened.emptied:  # where a blank line is a value
            lines = np.array([cells.lines[row] for row in range(cells.rows)])
            stays = ~np.isin(lines, screened.emptied)
            columns = {at: kept(each, stays) for at, each in cells.columns.items()}
            cells = replace(cells, columns=columns, rows=int(stays.sum()), lines=lines[stays])
        return replace(cells, remarks=screened.remarks)

    def _parsed(self, span: Span, wants: Mapping[int, Want]) -> Cells:
        parser = AlignedChunk if self.layout.dialect.gap else SeparatedChunk
        return parser(span, self.layout, self.options.skip_bad).cells(wants)

    def _unscreened(self, wants: Mapping[int, Want]) -> Cells | None:
        """With a numeric column even if none is wanted, since a header would show in it."""
        witnesses = self._witnesses
        if witnesses and witnesses.isdisjoint(wants):
            wants = {**wants, min(witnesses): "text"}
        try:
            return self._parsed(self.span, wants)
        except InputError:  # the row at fault may be a title or a header
            return None

    @lazy
    def _witnesses(self) -> frozenset[int]:
        """The numeric columns whose names could not pass for numbers."""
        names, numeric = self.layout.names, self.layout.numeric
        return frozenset(
            at
            for at, name in enumerate(names)
            if at in numeric and (not self.layout.header or is_word(name))
        )

    def _holds_no_header(self, cells: Cells) -> bool:
        header = self.layout.header
        name = max(header.cells, key=len).partition('"')[0].encode() if header else None
        if cells.broken or (name and name in self.after.data and self.layout.titles):
            return False
        if cells.rows < self.span.lines and _BELOW_BLANK.search(self.span.data):
            return False
        if header and self._may_hold_totals and f"\n{header.text}\n".encode() in self.before.data:
            return False  # that header bounds what a total sums
        if self._witnesses:
            columns = [each for at, each in cells.columns.items() if at in self._witnesses]
            return rules_out_headers(columns, self.span, self.layout)
        is_lone_label = len(self.layout.names) == 1 and not self.layout.numeric
        return name is None or is_lone_label or name not in self.span.data

    @lazy
    def _may_hold_totals(self) -> bool:
        layout = self.layout
        if self.options.skip_footer == 0 or layout.dialect.counted_lines:
            return False
        return len(layout.names) > 1 and bool(layout.numeric and len(stem_offsets(self.span)))

    @lazy
    def _without_totals(self) -> _Screened:
        return self._screened(seeks_headers=False)

    @lazy
    def _without_headers_or_totals(self) -> _Screened:
        return self._screened(seeks_headers=not self.layout.dialect.counted_lines)

    def _screened(self, seeks_headers: bool) -> _Screened:
        window = Window(self.before, self.span, self.after, self.layout)
        joins = self.options.skip_footer is not None
        repeats = repeated_headers(window, self.layout, joins) if seeks_headers else {}
        headers = {at for rows in repeats.values() for at in rows}
        dropped = {at for at in headers if at in window.own}
        remarks = [
            Notice("repeated-header", f"line {window.row(at).line} repeats the header: skipped")
            for at in repeats
            if at in window.own
        ]
        totals = Totals(window, self.layout, headers).verdicts() if self._may_hold_totals else ()
        for at, label, verdict in totals:
            start = f"line {window.row(at).line} is labelled {quoted(label)}"
            if verdict == "summary":
                dropped.add(at)
                message = f"{start}, and was skipped; --skip-footer 0 keeps it"
                remarks.append(Notice("total-row", message))
            else:
                place = window.row(at).cells.index(label)
                condition = shlex.quote(f"{self.layout.names[place] or place + 1}!={label}")
                message = f"{start}, but was read as data; --where {condition} drops it"
                remarks.append(Notice("summary-row", message))
        span = window.blanked(dropped) if dropped else self.span
        return _Screened(span, [window.row(at).line for at in dropped], tuple(remarks))
