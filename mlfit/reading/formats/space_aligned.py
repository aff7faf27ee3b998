"""Parsing a chunk of text whose columns are set apart by spaces, as shell tools print it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mlfit import arrow_numpy as arrow
from mlfit.reading.cells.parsed import Want
from mlfit.reading.formats.table import Cells
from mlfit.reading.layout.detect import Layout
from mlfit.reading.layout.sample import WORDS
from mlfit.reading.text.lines import Span
from mlfit.records import dataclass


@dataclass(frozen=True)
class AlignedChunk:
    span: Span
    layout: Layout
    skip_bad: bool

    def cells(self, wants: Mapping[int, Want]) -> Cells:
        pc, width, gap = arrow.compute(), len(self.layout.names), self.layout.dialect.gap
        every_line = arrow.from_bytes(self.span.data, self.span.line_bounds())
        texts = pc.ascii_trim_whitespace(every_line)
        kept = arrow.view(pc.binary_length(texts), np.int32) > 0
        texts, lines = texts.filter(arrow.from_mask(kept)), self.span.line + np.flatnonzero(kept)
        # Surplus words stay together in the last column.
        if gap == WORDS:
            split = pc.ascii_split_whitespace(texts, max_splits=width - 1)
        else:
            split = pc.split_pattern_regex(texts, gap, max_splits=width - 1)
        offsets = arrow.view(split.offsets, np.int32)
        widths = np.diff(offsets)
        broken = (widths < width) & (not self.layout.dialect.counted_lines)
        if broken.any() and not self.skip_bad:
            row = int(broken.argmax())
            raise self.layout.wrong_width(int(lines[row]), texts[row].as_py(), int(widths[row]))
        columns = {
            index: arrow.filled(
                split.values.take(
                    arrow.from_numbers(offsets[:-1] + index, ~broken & (widths > index))
                )
            )
            for index in wants
        }
        return Cells(columns, len(lines), lines, tuple(lines[broken].tolist()))
