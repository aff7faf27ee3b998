"""Writing streams of rows as CSV or TSV, a whole column at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from mlfit.core.models.estimator import Coded
from mlfit.core.numerics.threads import in_order
from mlfit.core.results.row_stream import Copied, Stream, StreamColumn
from mlfit.reading.cells import arrow_numpy as arrow
from mlfit.reading.cells.arrow_numpy import Arrow
from mlfit.report.tables.csv import FORMULA, SIGNED_NUMBER, DelimitedWriter


def stream_bytes(stream: Stream, writer: DelimitedWriter, threads: int) -> Iterator[bytes]:
    blocks = in_order(lambda block: _block_bytes(block, writer), stream.blocks, threads)
    first = list(islice(blocks, 1))  # so that input which is bad from the start prints no header
    return chain([writer.line(stream.names)], first, blocks)


def _block_bytes(columns: Sequence[StreamColumn], writer: DelimitedWriter) -> bytes:
    join = arrow.compute().binary_join_element_wise
    delimiter, newline, nothing = arrow.from_strings([writer.delimiter, "\n", ""])
    *cells, last = (_cells(column, writer) for column in columns)
    return arrow.text_bytes(join(*cells, join(last, nothing, newline), delimiter))


def _cells(column: StreamColumn, writer: DelimitedWriter) -> Arrow:
    if isinstance(column, Copied):
        return _copied(column.strings, writer)
    if isinstance(column, Coded):
        used, places = np.unique(column.codes, return_inverse=True)
        texts = ["" if code < 0 else writer.cell(column.names[code]) for code in used.tolist()]
        return arrow.from_strings(texts).take(arrow.from_numbers(places))
    return arrow.filled(arrow.from_numbers(column + 0, ~np.isnan(column)).cast(pa.string()))


def _copied(strings: Arrow, writer: DelimitedWriter) -> Arrow:
    """Only the cells that need quoting or guarding go through Python."""
    pc, present = arrow.compute(), arrow.text_bytes(strings)
    special = np.full(len(strings), writer.on_terminal)
    if any(mark in present for mark in b'"\r\n' + writer.delimiter.encode()):
        special |= arrow.to_mask(pc.match_substring_regex(strings, writer.needs_quotes))
    if not writer.raw and any(mark in present for mark in b"=+-@"):
        numbers = arrow.to_mask(pc.match_substring_regex(strings, SIGNED_NUMBER))
        if not numbers.all():
            special |= ~numbers & arrow.to_mask(pc.match_substring_regex(strings, FORMULA))
    if not special.any():
        return strings
    mask = arrow.from_mask(special)
    mended = [writer.cell(text) for text in strings.filter(mask).to_pylist()]
    return pc.replace_with_mask(strings, mask, arrow.from_strings(mended))
