"""The end of a text table: footers, notes and totals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from mlfit.core.result import Notice
from mlfit.reading.cells import cell_kind, is_number
from mlfit.reading.dialect import RULE
from mlfit.reading.layout import Layout
from mlfit.reading.records import Records, Row
from mlfit.reading.text import Span

_TAIL_LINES = 64
_MOST_HELD_BYTES = 32 << 20
_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall)[- ]?)?(?:totals?|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt|totaal|totale)"
    r"(?: (?:général|general|result|\(.*\)))?:?",
    re.I,
)
_AVERAGE = re.compile(r"(?:mean|average|avg|median|std ?dev|min|max|count)\.?:?", re.I)
_NOTE = re.compile(
    r"[#*†©].*[^\W\d].*|\(\d+ rows?(?: affected)?\)|\d+ (?:rows?|records?)\b.*"
    r"|(?:sources?|notes?|quelle|copyright|generated|exported|created|printed|end of)\b.*[ :].*",
    re.I | re.S,
)


def without_footer(
    spans: Iterable[Span], layout: Layout | None, skip: int | None, notices: list[Notice]
) -> Iterator[Span]:
    """Drop `skip` lines or, if it is None, what the layout shows to be no data."""
    held: list[Span] = []
    for span in spans:
        held.append(span)
        while _is_clear_of_the_end(held[1:], skip or 0, layout):
            yield held.pop(0)
    if not held:
        return
    last = Span.joined(held)
    last = last.split(last.line + last.lines - (skip or 0))[0]
    if skip is None and layout and not layout.lone_line:
        last = _without_summaries(last, layout, notices)
    kept = last.data.rstrip(b"\n\r ")
    if kept:
        end = last.data.index(b"\n", len(kept)) + 1
        yield Span(last.data[:end], last.line, last.lines - last.data.count(b"\n", end))


def _is_clear_of_the_end(later: list[Span], skip: int, layout: Layout | None) -> bool:
    filler = b' \t\n"' + (layout.dialect.delimiter.encode() if layout else b"")
    if sum(span.lines for span in later) <= skip:
        return False
    solid = sum(span.lines for span in later if span.data[:65536].strip(filler))
    return solid > skip + _TAIL_LINES or sum(len(span.data) for span in later) > _MOST_HELD_BYTES


def _without_summaries(span: Span, layout: Layout, notices: list[Notice]) -> Span:
    rows = _tail(span, layout)
    end = _footer_start(rows, layout)
    if end < len(rows):
        message = f"a footer from line {rows[end].line} on was skipped; --skip-footer settles it"
        if not all(RULE.fullmatch(row.text) for row in rows[end:]):
            notices.append(Notice("footer", message))
    start = end
    while start > 1 and layout.numeric and _summary_label(rows[start - 1], rows[:end], layout):
        start -= 1
    labels = [_summary_label(row, rows[:end], layout) or "" for row in rows[start:end]]
    if any(map(_TOTAL.fullmatch, labels)):
        for row, label in zip(rows[start:end], labels, strict=True):
            message = (
                f"line {row.line} is labelled '{label}', and was skipped; --skip-footer 0 keeps it"
            )
            notices.append(Notice("total-row", message))
        end = start
    return span.split(rows[end].line)[0] if end < len(rows) else span


def _tail(span: Span, layout: Layout) -> list[Row]:
    """The last rows that hold something."""
    dialect = layout.dialect
    content = span.data.rstrip(b" \t\n" + dialect.delimiter.encode())
    stop = span.line + span.lines - span.data.count(b"\n", len(content)) + 1
    start = stop - min(_TAIL_LINES, max(4, 20_000 // len(layout.names)))
    if not dialect.gap and b'"' in span.data:
        lines = Records(span, dialect.delimiter).lines
        start = int(lines[max(lines.searchsorted(start, "right") - 1, 0)]) if len(lines) else stop
    return [row for row in dialect.rows(span.split(start)[1].split(stop)[0]) if row.filled]


def _footer_start(rows: list[Row], layout: Layout) -> int:
    """The place of the first closing row that is a note, or that a gap sets apart from the data."""
    width = len(layout.names)
    usual_fill = sorted(row.filled for row in layout.sample)[len(layout.sample) // 2 :][:1]

    def could_be_data(row: Row) -> bool:
        if RULE.fullmatch(row.text) and width > 1:
            return False
        if width == 1:
            return not layout.numeric or cell_kind(row.cells[0], ()) != "text"
        if layout.dialect.gap:
            return (
                any(is_number(cell) for at in layout.numeric for cell in row.cells[at : at + 1])
                or not layout.numeric
            )
        if row.filled == 1 and not is_number("".join(row.cells)):
            return usual_fill == [1] and len(row.cells) >= width
        return row.used >= width - 1 or is_number(row.cells[0]) or row.filled > 2

    start = len(rows)
    while start > 1 and not could_be_data(rows[start - 1]):
        start -= 1
    for place in range(start, len(rows)):
        row, above = rows[place], rows[place - 1]
        apart = row.line > above.line + above.text.count("\n") + 1
        text = next(filter(None, row.cells)) if not layout.dialect.gap else row.text.strip()
        wordy = len(text.split()) > 2 and not any(
            len(each.cells[0].split()) > 2 for each in layout.sample if each.line < row.line
        )
        unlike_a_row = len(row.cells) < width or wordy
        if _NOTE.fullmatch(text) or RULE.fullmatch(row.text) or (apart and unlike_a_row):
            return place
    return len(rows)


def _summary_label(row: Row, tail: list[Row], layout: Layout) -> str | None:
    """A word such as Total in a row of numbers, unless the column has it as an ordinary label."""
    if layout.counted_lines or not any(map(is_number, row.cells)):
        return None
    for place, cell in enumerate(row.cells):
        if _TOTAL.fullmatch(cell) or _AVERAGE.fullmatch(cell):
            others = [each for each in (*layout.sample, *tail) if each.line < row.line]
            return None if any(each.cells[place : place + 1] == [cell] for each in others) else cell
    return None
