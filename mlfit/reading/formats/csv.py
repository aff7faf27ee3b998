"""Parsing a chunk of comma-, tab- or otherwise separated records.

A chunk is first parsed straight into typed columns, by the kernel or else by pyarrow. Only one
that fails is tidied record by record, which is also how rows get their line numbers.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit import limits
from mlfit.arrow_numpy import Arrow
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.numerics.cached_property import lazy
from mlfit.errors import InputError
from mlfit.reading.cells.parsed import Parsed, Want, spelt_out, split
from mlfit.reading.formats.table import Cells
from mlfit.reading.layout.detect import Layout
from mlfit.reading.text.lines import Span
from mlfit.reading.text.records import Records
from mlfit.records import dataclass

_COMMON_MISSING = ("NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "nan", "NaN", "-nan")
# Holds any record. Larger blocks of a wide table cost more memory and time.
_BLOCK_BYTES = limits.RECORD_BYTES + (1 << 20)


@dataclass(frozen=True)
class SeparatedChunk:
    span: Span
    layout: Layout
    skip_bad: bool

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        return self._quickly(wants) or self._carefully(wants)

    def __getitem__(self, row: int) -> Any:
        """A row's line, so that the chunk can stand for `Lines` that are not yet worked out."""
        return self._tidy[1].lines[row]

    def _quickly(self, wants: Mapping[int, Want]) -> Cells | None:
        """For records that all have one width, perhaps with empty cells left off or added."""
        data, expected = self.span.data, len(self.layout.names)
        first = data[: data.index(b"\n") + 1]
        widths = (
            Records(Span(first, 0, 1), self._delimiter).widths.tolist()
            if b'"' in first
            else [first.count(self._delimiter.encode()) + 1]
        )
        width = widths[0] if widths and first != b"\n" else expected
        required = expected - self.layout.optional_last
        if not required <= width <= 2 * expected + 16:
            return None
        spare: dict[int, Want] = dict.fromkeys(range(required, width), "text")
        present = {index: want for index, want in wants.items() if index < width} | spare
        if not present:
            return None
        if found := self._split(data, self.span.lines, width, present):
            columns, has_bare_row = found
        elif columns := self._parse(data, width, present):
            has_bare_row = all(map(_has_empty, columns.values())) and self._has_bare_row()
        if not columns or any(spelt_out(columns[index]).strip(b"\n") for index in spare):
            return None
        if expected > 1 and has_bare_row:
            return None
        rows = len(next(iter(columns.values())))
        columns |= {index: arrow.blanks(rows) for index in wants if index >= width}
        short_line = self.span.line if width < expected else None
        lines = range(self.span.line, self.span.line + rows) if rows == self.span.lines else self
        return Cells(columns, rows, lines, short_line=short_line)

    def _carefully(self, wants: Mapping[int, Want]) -> Cells:
        (data, tidy), width = self._tidy, len(self.layout.names)
        if not tidy.rows:
            return replace(tidy, columns=dict.fromkeys(wants, arrow.blanks(0)))
        columns = {}
        if data is not self.span.data:
            found = self._split(data, tidy.rows, width, wants)
            columns = found[0] if found else self._parse(data, width, wants)
        if not columns:
            as_text: dict[int, Want] = {
                i: "labels" if w == "labels" else "text" for i, w in wants.items()
            }
            columns = self._parse(data, width, as_text)
        if (wants and not columns) or any(len(each) != tidy.rows for each in columns.values()):
            raise InputError(
                f"the rows from line {self.span.line} on do not split into {width} cells"
            )
        return replace(tidy, columns=columns)

    def _split(
        self, data: bytes, rows: int, width: int, wants: Mapping[int, Want]
    ) -> tuple[dict[int, Parsed], bool] | None:
        return split(data, rows, width, wants, self._delimiter, self.span.has_quotes)

    def _parse(self, data: bytes, width: int, wants: Mapping[int, Want]) -> dict[int, Parsed]:
        """Nothing if a row has another width, or a cell wanted as a number is not plainly one."""
        pa = arrow.library()
        from pyarrow import csv

        decimal = "," if "," in wants.values() else "."
        by_want = {decimal: pa.float64(), "labels": pa.dictionary(pa.int32(), pa.string())}
        types = {str(index): by_want.get(want, pa.string()) for index, want in wants.items()}
        header = self.layout.header.cells if self.layout.header else []  # a repeat must show
        has_quotes = self.span.has_quotes
        try:
            table = csv.read_csv(
                pa.py_buffer(data),
                csv.ReadOptions(
                    use_threads=False,
                    block_size=len(data) + 1 if has_quotes else min(len(data) + 1, _BLOCK_BYTES),
                    column_names=list(map(str, range(width))),
                ),
                csv.ParseOptions(
                    delimiter=self._delimiter,
                    quote_char='"' if has_quotes else False,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=len(self.layout.names) > 1,
                ),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=types,
                    include_columns=list(types),
                    null_values=["", *(each for each in _COMMON_MISSING if each not in header)],
                    decimal_point=decimal,
                ),
            )
        except pa.ArrowInvalid:
            return {}
        columns = dict(zip(wants, map(arrow.whole, table.columns), strict=True))
        is_clean = not any(arrow.has_infinity(each, or_nan=True) for each in columns.values())
        return columns if is_clean else {}

    @property
    def _delimiter(self) -> str:
        return self.layout.dialect.delimiter

    @lazy
    def _filler(self) -> bytes:
        """What a row of bare separators is made of."""
        return b' \t"\n' + self._delimiter.encode()

    def _is_filler(self, codes: Array) -> Array:
        table = np.zeros(256, bool)
        table[list(self._filler)] = True
        return table.take(codes)

    def _has_bare_row(self) -> bool:
        codes, bounds = self.span.codes, self.span.line_bounds()
        starts, ends = bounds[:-1], bounds[1:] - 1
        suspects = np.flatnonzero(self._is_filler(codes[starts]) & (ends > starts))
        suspects = suspects[self._is_filler(codes[starts[suspects] + 1])]
        rows = zip(starts[suspects].tolist(), ends[suspects].tolist(), strict=True)
        return any(not self.span.data[start:end].strip(self._filler) for start, end in rows)

    @lazy
    def _tidy(self) -> tuple[bytes, Cells]:
        """Every record with exactly the layout's number of cells, and all but their columns."""
        records, width = Records(self.span, self._delimiter), len(self.layout.names)
        starts, ends, widths, lines = records.starts, records.ends, records.widths, records.lines
        content = appended(0, np.cumsum(~self._is_filler(self.span.codes), dtype=np.int32))
        kept = (content[ends] > content[starts]) | (width == 1)

        def separator(place: int) -> Array:
            """The offset of each record's separator number `place`, or else of its end."""
            padded = appended(records.separators, 0)
            found = padded[np.minimum(records.first_separator + place, len(padded) - 1)]
            return np.where(widths > place + 1, found, ends)

        cuts = separator(width - 1)
        short = kept & (widths == width - 1) & self.layout.optional_last
        broken = kept & ~short & ((widths < width) | (content[ends] > content[cuts]))
        if broken.any() and not self.skip_bad:
            row = records.row(int(broken.argmax()))
            raise self.layout.wrong_width(
                row.line, row.text, max(row.used, min(len(row.cells), width))
            )
        full = kept & ~broken & self.layout.optional_last
        full &= content[cuts] > content[separator(max(width - 2, 0))]

        data, mark = self.span.data, self._delimiter.encode()
        if not (kept & (widths == width)).all():
            padding = np.where(broken, width - 1, short)
            stops = np.where(broken, starts, cuts)
            # A run of records that need nothing is copied as one.
            runs_on = kept & (widths == width) & appended(kept[1:] & ~broken[1:], False)
            opens, closes = kept & ~appended(False, runs_on[:-1]), kept & ~runs_on
            runs = zip(
                *(each.tolist() for each in (starts[opens], stops[closes], padding[closes])),
                strict=True,
            )
            data = b"".join(
                [data[start:stop] + mark * marks + b"\n" for start, stop, marks in runs]
            )
        first_short, first_full = (
            int(lines[m.argmax()]) if m.any() else None for m in (short, full)
        )
        skipped = tuple(lines[broken].tolist())
        return data, Cells({}, int(kept.sum()), lines[kept], skipped, first_short, first_full)


def _has_empty(column: Arrow) -> bool:
    if arrow.is_dictionary(column):
        column = column.dictionary
        return len(column) > 1000 or not all(map(str.strip, column.to_pylist()))
    return bool(column.null_count) or not arrow.is_float(column)
