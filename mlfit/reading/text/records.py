"""Where records and cells begin and end, under RFC 4180 quoting.

A quote opens a quoted cell only at the start of a cell, so `5" nail` is ordinary text.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from mlfit import limits
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.numerics.cached_property import lazy
from mlfit.errors import InputError
from mlfit.kernel import kernel
from mlfit.reading.text.lines import NEWLINE, Span, too_long
from mlfit.records import dataclass
from mlfit.regex import regex

QUOTE = ord('"')
MOST_CUTS = limits.COLUMNS + 100  # enough to see that a row is past the limit
# A line of a drawn table's frame, or the fence around a table pasted from Markdown.
RULE = regex(r"(?=[-=+|: \t]+$).*?[-=]{3}.*|```")


@dataclass(frozen=True)
class Row:
    """A record near the start or end of the input, which layout rules look at."""

    line: int
    cells: list[str]  # trimmed and unquoted
    text: str

    @lazy
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @lazy
    def used(self) -> int:
        """The number of cells, less any empty ones at the end."""
        return next((at + 1 for at in reversed(range(len(self.cells))) if self.cells[at]), 0)

    @lazy
    def next_line(self) -> int:
        return self.line + self.text.count("\n") + 1

    @property
    def is_comment(self) -> bool:
        return self.text.startswith("#")

    @property
    def is_rule(self) -> bool:
        return bool(RULE.fullmatch(self.text))

    def cell(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""

    def adjoins(self, above: Row) -> bool:
        """Whether no blank line stands between the two."""
        return self.line == above.next_line

    def is_indented_past(self, rows: Iterable[Row]) -> bool:
        """Whether blanks stand above these rows' first cells, as `free`, pandas and R print it."""
        indent = len(self.text) - len(self.text.lstrip())
        return all(row.text.index(row.cells[0]) + len(row.cells[0]) <= indent for row in rows)


class Records:
    """The records of a span, found without a Python loop."""

    def __init__(self, span: Span, delimiter: str) -> None:
        self.span, self._delimiter = span, ord(delimiter)
        self._edges = quote_edges(span, delimiter)
        line_ends = span.line_ends()
        closing = np.flatnonzero(self.is_outside_quotes(line_ends))
        self.ends = line_ends[closing]
        self.starts = appended(0, self.ends + 1)[:-1]
        self.lines = span.line + appended(0, closing + 1)[:-1]

    @lazy
    def separators(self) -> Array:
        found = np.flatnonzero(self.span.codes == self._delimiter)
        return found[self.is_outside_quotes(found)]

    @lazy
    def first_separator(self) -> Array:
        """Each record's first place in `separators`."""
        return np.searchsorted(self.separators, self.starts)

    @lazy
    def widths(self) -> Array:
        return np.searchsorted(self.separators, self.ends) - self.first_separator + 1

    def is_outside_quotes(self, offsets: Array) -> Array:
        outside: Array = np.searchsorted(self._edges, offsets) & 1 == 0
        return outside

    def row(self, index: int) -> Row:
        data, start, end = self.span.data, int(self.starts[index]), int(self.ends[index])
        text = data[start:end].decode()
        if '"' in text:
            first = self.first_separator[index]
            cuts = self.separators[first : first + min(self.widths[index] - 1, MOST_CUTS)].tolist()
            bounds = zip([start - 1, *cuts], [*cuts, end], strict=True)
            cells = [_unquoted(data[a + 1 : b]) for a, b in bounds]
        else:
            cells = list(map(str.strip, text.split(chr(self._delimiter), MOST_CUTS)))
        return Row(int(self.lines[index]), cells, text)


def quote_edges(span: Span, delimiter: str) -> Array:
    """The offsets where quoted cells open and close, alternately.

    Only runs of an odd number of quotes matter. One at the start of a cell toggles the state,
    and any other leaves it outside, whether it closed a cell or was an inch mark.
    """
    if not span.has_quotes:
        return np.zeros(0, np.intp)
    codes = span.codes
    starts = ends = np.flatnonzero(codes == QUOTE)
    if not (apart := np.diff(starts, prepend=-2) > 1).all():
        runs = np.flatnonzero(apart)
        lengths = np.diff(runs, append=len(starts))
        odd = lengths & 1 == 1
        starts = starts[runs[odd]]
        ends = starts + lengths[odd] - 1
    before = codes[starts - 1]  # at offset 0 this wraps to the span's final line end
    toggling = (before == ord(delimiter)) | (before == NEWLINE)
    if toggling[::2].all():
        return np.where(np.arange(len(starts)) & 1, ends, starts)
    toggles = np.cumsum(toggling)
    inside = (toggles - np.maximum.accumulate(np.where(toggling, 0, toggles))) & 1
    edges: Array = np.where(inside, starts, ends)[np.diff(inside, prepend=0) != 0]
    return edges


def whole_records(spans: Iterable[Span], delimiter: str) -> Iterator[Span]:
    """Move the cuts between spans so that none falls inside a quoted cell."""
    carried: Span | None = None
    for span in spans:
        if carried:
            span, carried = Span.joined([carried, span]), None
        compiled = kernel() if span.has_quotes else None
        is_plain = compiled and compiled.has_plain_quotes(span.data, delimiter.encode())
        edges = np.zeros(0, np.intp) if is_plain else quote_edges(span, delimiter)
        _refuse_stray_quotes(span, edges, ord(delimiter))
        _refuse_ditto_marks(span, edges, ord(delimiter))
        if len(edges) % 2 or len(span.data) > limits.RECORD_BYTES:
            records = Records(span, delimiter)
            lengths = np.diff(records.ends, prepend=-1, append=len(span.data) - 1) - 1
            whole = int(records.ends[-1]) + 1 if len(records.ends) else 0
            lines = appended(records.lines, span.line_at(whole))
            if lengths.max() > limits.RECORD_BYTES:
                raise too_long(lines[lengths.argmax()], ". Is a quote left open?")
            span, rest = span.split(int(lines[-1]))
            carried = rest if rest.lines else None
        if span.lines:
            yield span
    if carried:
        raise stray_quote(carried.line_at(int(quote_edges(carried, delimiter)[-1])))


def _refuse_stray_quotes(span: Span, edges: Array, delimiter: int) -> None:
    """A cell that runs over lines and ends in mid-text has swallowed the rows between."""
    after = span.codes[edges[1::2] + 1]
    for cell in np.flatnonzero((after != delimiter) & (after != NEWLINE)).tolist():
        opens, closes = int(edges[2 * cell]), int(edges[2 * cell + 1])
        following = span.data[closes + 1 : closes + 200].lstrip(b" ")[:1]
        ends_cell = following in (bytes([delimiter]), b"\n", b"")
        if not ends_cell and span.data.find(b"\n", opens, closes) >= 0:
            raise stray_quote(span.line_at(opens))


def _refuse_ditto_marks(span: Span, edges: Array, delimiter: int) -> None:
    """Two quotes that each fill a cell, in lines that split alike, swallow the rows between."""
    opens, closes = edges[: len(edges) - 1 : 2], edges[1::2]
    following = span.codes[opens + 1]
    for cell in np.flatnonzero((following == delimiter) | (following == NEWLINE)).tolist():
        first, last, data = int(opens[cell]), int(closes[cell]), span.data
        if data[last - 1] not in (delimiter, NEWLINE) or data.find(b"\n", first, last) < 0:
            continue
        lines = data[data.rfind(b"\n", 0, first) + 1 : data.index(b"\n", last)].split(b"\n")
        if len({line.count(delimiter) for line in lines}) == 1:
            raise InputError(
                f'line {span.line_at(first)}: a lone " may be a ditto mark, or open a cell that '
                f"runs to line {span.line_at(last)}. Write out the value that it stands for"
            )


def stray_quote(line: int) -> InputError:
    return InputError(
        f'line {line}: a cell opens with " and is not closed. '
        'Close it, or quote the whole cell and write the mark as ""'
    )


def _unquoted(cell: bytes) -> str:
    text = cell.decode().strip()
    if text.startswith('"') and (close := text.rfind('"')) > 0:
        return (text[1:close].replace('""', '"') + text[close + 1 :]).strip()
    return text
