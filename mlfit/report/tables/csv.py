"""CSV and TSV, a whole column at a time. A text cell never becomes a spreadsheet formula."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from mlfit import arrow_numpy as arrow
from mlfit.arrow_numpy import Arrow
from mlfit.core.data.variables import Coded
from mlfit.core.numerics.arrays import Array, objects
from mlfit.core.numerics.threads import in_order
from mlfit.core.results.result import Notice, nulled
from mlfit.core.results.row_stream import Copied, Gathered, Stream, StreamColumn
from mlfit.report.text import exact, shown

# A signed number is no formula, however its marks are written.
_FORMULA = r"(?s)^[\s\v\x1c-\x1f\x85\pZ]*[-+=@]."
_SIGNED_NUMBER = r"^\s*[-+]([0-9][0-9.,]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*$"
_GUARDED = Notice(
    "formula-guard",
    "text that starts with =, +, - or @ was given a leading ', so that no spreadsheet "
    "runs it; --raw writes it as it is",
)


class DelimitedWriter:
    def __init__(self, delimiter: str, raw: bool, on_terminal: bool) -> None:
        self._delimiter, self._raw, self._on_terminal = delimiter, raw, on_terminal
        self.notices: list[Notice] = []

    def pieces(self, stream: Stream, threads: int = 1) -> Iterator[bytes]:
        blocks = in_order(self._block, stream.blocks, threads)
        first = list(islice(blocks, 1))  # so that input which is bad from the start has no header
        names = self._texts(arrow.from_strings(stream.names)).to_pylist()
        return chain([(self._delimiter.join(names) + "\n").encode()], first, blocks)

    def _block(self, columns: Sequence[StreamColumn]) -> bytes:
        join = arrow.compute().binary_join_element_wise
        delimiter, newline, nothing = arrow.from_strings([self._delimiter, "\n", ""])
        *cells, last = map(self._cells, columns)
        return arrow.text_bytes(join(*cells, join(last, nothing, newline), delimiter))

    def _cells(self, column: StreamColumn) -> Arrow:
        if isinstance(column, Copied):
            return self._texts(column.strings)
        if isinstance(column, Coded):
            used, places = np.unique(column.codes, return_inverse=True)
            labels = objects(None if code < 0 else column.names[code] for code in used.tolist())
            column = Gathered(places, [labels])
        if isinstance(column, Gathered):
            values = pa.concat_arrays([arrow.blanks(1), *map(self._values, column.parts)])
            return values.take(arrow.from_numbers(column.codes + 1))
        return _numbers(column, ~np.isnan(column))

    def _values(self, values: Array) -> Arrow:
        """Numbers are spelt as `exact` spells them, and so as `--get` and JSON do."""
        if values.dtype == object:
            is_text = np.array([isinstance(each, str) for each in values], bool)
            spelt = arrow.from_strings([exact(each, "") for each in nulled(values)])
            return _patched(spelt, is_text, self._texts)
        finite, size = np.isfinite(values), np.abs(values)
        unlike = finite & (size > 0) & ((size < 1e-4) | (size >= 1e10))  # Arrow's exponents
        spelt = arrow.from_strings(list(map(exact, values[unlike].tolist())))
        return _patched(_numbers(values, finite), unlike, lambda _: spelt)

    def _texts(self, strings: Arrow) -> Arrow:
        pc, present = arrow.compute(), arrow.text_bytes(strings)
        if not self._raw and any(mark in present for mark in b"=+-@"):
            formulas = ~arrow.to_mask(pc.match_substring_regex(strings, _SIGNED_NUMBER))
            if formulas.any():
                formulas &= arrow.to_mask(pc.match_substring_regex(strings, _FORMULA))
            if formulas.any():
                self.notices = [_GUARDED]
                strings = _patched(strings, formulas, _each(lambda text: "'" + text))
        if self._on_terminal:
            strings = _each(shown)(strings)
        if any(mark in present for mark in b'"\r\n' + self._delimiter.encode()):
            special = arrow.to_mask(pc.match_substring_regex(strings, f'["\r\n{self._delimiter}]'))
            strings = _patched(strings, special, _each(lambda x: '"' + x.replace('"', '""') + '"'))
        return strings


def _numbers(values: Array, valid: Array) -> Arrow:
    return arrow.filled(arrow.from_numbers(values + 0, valid).cast(pa.string()))


def _each(change: Callable[[str], str]) -> Callable[[Arrow], Arrow]:
    return lambda strings: arrow.from_strings(list(map(change, strings.to_pylist())))


def _patched(strings: Arrow, some: Array, change: Callable[[Arrow], Arrow]) -> Arrow:
    """Only the few cells that need it go through Python."""
    if not some.any():
        return strings
    mask = arrow.from_mask(some)
    return arrow.compute().replace_with_mask(strings, mask, change(strings.filter(mask)))
