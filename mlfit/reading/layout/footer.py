"""The end of a text table: footers, notes and totals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.reading.cells.kinds import cell_kind, is_number
from mlfit.reading.layout.detect import Layout
from mlfit.reading.layout.sample import is_time
from mlfit.reading.layout.totals import AVERAGE, TOTAL, TOTAL_OF, Totals, is_filtered
from mlfit.reading.layout.window import Window
from mlfit.reading.text.lines import TAIL_LINES, Span, with_trimmed_end
from mlfit.reading.text.records import Records, Row
from mlfit.regex import regex

_TAIL_CELLS = 20_000
_STATISTIC = regex(r"(?:median|std ?dev|sd|min|max|count)\.?:?", re.I)
_NOTE = regex(
    r"[#*†©].*[^\W\d].*|\(\d+ rows?(?: affected)?\)|\d+ (?:rows?|records?)\b.*"
    r"|(?:sources?|notes?|quelle|copyright|generated|exported|created|printed|end of)\b.*[ :].*",
    re.I | re.S,
)


def without_footer(spans: Iterable[Span], layout: Layout, notices: list[Notice]) -> Iterator[Span]:
    """Drop the closing rows that are no data, and say so in `notices`."""
    mark = layout.dialect.delimiter.encode()
    return with_trimmed_end(spans, lambda end: _above_footer(end, layout, notices), mark=mark)


def _above_footer(span: Span, layout: Layout, notices: list[Notice]) -> Span:
    stop = span.line + span.lines
    span = span.without_blank_end(layout.dialect.delimiter.encode())
    rows = _tail(span, layout)
    end = _footer_start(rows, layout)
    if not all(row.is_rule for row in rows[end:]):
        message = (
            f"a footer from line {rows[end].line} on was skipped; "
            f"--skip-footer {stop - rows[end].line} confirms that"
        )
        notices.append(Notice("footer", message))

    notices += _mixed_periods([*layout.sample, *rows[:end]], layout)
    summaries = _summary_rows(rows[:end], layout)
    is_skipped = any(_is_total(label, span, layout) for _, label in summaries) or (
        bool(summaries) and _averages_rows_above(summaries[0][0], span, layout)
    )
    for row, label in summaries:
        start = f"line {row.line} is labelled {quoted(label)}"
        if is_skipped:
            message = f"{start}, and was skipped; --skip-footer 0 keeps it"
            notices.append(Notice("total-row", message))
        elif AVERAGE.fullmatch(label):
            message = f"{start}, but was read as data; --skip-footer {stop - row.line} drops it"
            notices.append(Notice("summary-row", message))
    if is_skipped:
        end -= len(summaries)
        end -= rows[end - 1].is_rule
    return span.split(rows[end].line)[0] if end < len(rows) else span


def _mixed_periods(rows: list[Row], layout: Layout) -> Iterator[Notice]:
    """Among the first rows and the last, where a yearly figure would count as one more month."""
    rows = [row for row in rows if row.filled > 1 and layout.opens_with_values]
    timed = {row.line: row for row in rows if is_time(row.cells[0]) and ":" not in row.cells[0]}
    kinds = [next(run) for _, run in groupby(timed.values(), lambda row: len(row.cells[0]) == 4)]
    if len(kinds) > 1 and 10 * len(timed) >= 9 * len({row.line for row in rows}):
        which = " and ".join(f"line {row.line} is for {quoted(row.cells[0])}" for row in kinds[:2])
        if len(kinds) == 2 and not layout.where:
            raise InputError(f"{which}, as in another table; --skip-footer 0 joins them")
        yield Notice("mixed-periods", f"years stand among shorter periods: {which}")


def _tail(span: Span, layout: Layout) -> list[Row]:
    """The last rows that hold something."""
    dialect, stop = layout.dialect, span.line + span.lines
    start = stop - min(TAIL_LINES, max(4, _TAIL_CELLS // len(layout.names)))
    if not dialect.gap and span.has_quotes:  # start where a record does
        lines = Records(span, dialect.delimiter).lines
        above = max(int(lines.searchsorted(start, "right")) - 1, 0)
        start = int(lines[above]) if len(lines) else stop
    return dialect.rows(span.split(start)[1])


def _footer_start(rows: list[Row], layout: Layout) -> int:
    """Among the closing rows that cannot be data, the place of the first that opens a footer."""
    start = len(rows)
    while start > 1 and not _could_be_data(rows[start - 1], layout):
        start -= 1
    places = range(start, len(rows))
    return next((at for at in places if _opens_footer(rows[at], rows[at - 1], layout)), len(rows))


def _could_be_data(row: Row, layout: Layout) -> bool:
    width = len(layout.names)
    if row.is_rule and (width > 1 or row.text.startswith("`")):
        return False
    if width == 1:
        return not layout.numeric or cell_kind(row.cells[0], ()) != "text"
    if layout.dialect.gap:
        return not layout.numeric or any(is_number(row.cell(at)) for at in layout.numeric)
    if row.filled == 1 and not is_number("".join(row.cells)):
        is_sparse = 2 * sum(each.filled == 1 for each in layout.sample) > len(layout.sample)
        return is_sparse and len(row.cells) >= width
    return row.used >= width - 1 or is_number(row.cells[0]) or row.filled > 2


def _opens_footer(row: Row, above: Row, layout: Layout) -> bool:
    """A rule, a note such as `Source: ...`, or something unlike a row after a blank line."""
    text = row.text.strip() if layout.dialect.gap else next(filter(None, row.cells))
    if row.is_rule or _NOTE.fullmatch(text):
        return True
    if row.adjoins(above):
        return False
    labels = (each.cells[0] for each in layout.sample if each.line < row.line)
    is_odd_sentence = _is_sentence(text) and not any(map(_is_sentence, labels))
    return is_odd_sentence or len(row.cells) < len(layout.names)


def _is_sentence(text: str) -> bool:
    return len(text.split(maxsplit=2)) > 2


def _summary_rows(rows: list[Row], layout: Layout) -> list[tuple[Row, str]]:
    """The closing rows labelled Total, Mean and the like, if there are others above them."""
    summaries: list[tuple[Row, str]] = []
    for row in reversed(rows):
        label = _summary_label(row, [*layout.sample, *rows], layout)
        if label is None:
            return summaries
        summaries.insert(0, (row, label))
    return []


def _summary_label(row: Row, others: list[Row], layout: Layout) -> str | None:
    """Such a word among numbers, unless the column uses it as an ordinary label."""
    if len(layout.names) == 1 or not (row.filled == 1 or any(map(is_number, row.cells))):
        return None
    for place, cell in enumerate(row.cells[: len(layout.names)]):
        above = (each.cell(place) for each in others if each.line < row.line)
        if any(words.fullmatch(cell) for words in (TOTAL, AVERAGE, _STATISTIC)):
            return None if cell in above or is_filtered(layout, place, cell) else cell
        if place == 0 and TOTAL_OF.fullmatch(cell):
            is_ordinary = any(map(TOTAL_OF.fullmatch, above))
            return None if is_ordinary or is_filtered(layout, place, cell) else cell
    return None


def _is_total(label: str, span: Span, layout: Layout) -> bool:
    if not (TOTAL.fullmatch(label) or TOTAL_OF.fullmatch(label)):
        return False
    if not layout.dialect.counted_lines:
        return True
    # `wc -l` prints like `uniq -c`, but only its total is the sum of the counts above.
    counts = [int(count) for count in re.findall(rb"^ *(\d{1,18})", span.data, re.M)]
    return sum(counts[:-1]) == counts[-1]


def _averages_rows_above(first: Row, span: Span, layout: Layout) -> bool:
    """Whether the numbers bear out a label from `first` on, or the rows are too many to tell."""
    if layout.dialect.counted_lines or not layout.numeric:
        return False
    window = Window(*span.split(first.line), Span(b"", 0, 0), layout)
    return any(Totals(window, layout).verdicts())
