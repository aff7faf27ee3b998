"""The lines that any text format may have above its data: blanks, comments and `sep=;`."""

from __future__ import annotations

import re

from mlfit.reading.cells.kinds import cell_kind, is_unit
from mlfit.reading.layout.sample import Grid
from mlfit.reading.options import Hints
from mlfit.reading.text.lines import Span
from mlfit.reading.text.records import Row
from mlfit.regex import regex

# `#fff` and `#N/A` may be cells, so a comment needs a space, a second # or a ! after its #.
_LINE = regex(
    rb"""[ \t]*\n
    | [ \t]*(?P<comment>\#(?:[ \#!][^\n]*)?)\n
    | (?:"\#|//)[ ][^\n]*\n
    | (?P<mark>[*%!])[ ][A-Za-z][^\n\d]*\n (?:(?P=mark)[^\n]*\n)+ (?=[ \t]*[-+.\d])
    | ```\w*\n
    | "?sep=(?P<delimiter>[ -~\t])"?[,;\t]*\n""",
    re.I | re.X,
)
_LAST_COMMENT = regex(rb"^[ \t]*[#%/]+ *([^\s#%/][^\n]*)\n[\s#%=-]*\Z", re.M)
_PROSE = regex(r"^[A-Z][a-z]+(?: [a-z]+)+$|[:=,]|\.$|\b(?i:the|of|by|for|from|and|data|results)\b")
_SEARCHED_BYTES = 1 << 16


def below_preamble(head: Span, hints: Hints) -> tuple[Span, str | None]:
    """The rest of `head`, and the delimiter if Excel's `sep=` declares one."""
    offset, declared, comment = 0, None, None
    while found := _LINE.match(head.data, offset):
        if found["delimiter"] not in (None, b'"'):
            declared = found["delimiter"].decode()
        offset, comment = found.end(), found if found["comment"] else comment
    rest = head.split(head.line_at(offset))[1]
    if comment and not _has_asked_name(re.sub(rb"\n# .*", b"", rest.data[:_SEARCHED_BYTES]), hints):
        return _with_commented_header(head, comment, hints) or rest, declared
    return rest, declared


def commented_header(comments: Span, grid: Grid) -> Row | None:
    """The last comment, if it splits into a name for each column and is no sentence."""
    if grid.width < 2 or not (found := _LAST_COMMENT.search(comments.data[-_SEARCHED_BYTES:])):
        return None
    line = comments.line + comments.lines - found[0].count(b"\n")
    for row in grid.dialect.rows(Span(found[1] + b"\n", line, 1)):
        names = [cell for cell in row.cells if cell_kind(cell, ()) == "text"]
        names = [] if all(map(is_unit, names)) else names
        is_prose = _PROSE.search(row.text) if grid.dialect.gap else re.search("=|: ", row.text)
        if len(set(names)) == row.used >= grid.reach and row.used <= grid.width and not is_prose:
            return row
    return None


def _with_commented_header(head: Span, comment: re.Match[bytes], hints: Hints) -> Span | None:
    """The last comment is the header if it alone holds a name that was asked for."""
    from_comment = head.split(head.line_at(comment.start()))[1]
    first_cell = re.split(rb"[,;|\t]", comment["comment"])[0]
    if hints.names_one_of([first_cell.decode()]):
        return from_comment  # the # is part of the name
    if _has_asked_name(comment["comment"].lstrip(b"#"), hints):
        return Span(from_comment.data.lstrip(b" \t#"), from_comment.line, from_comment.lines)
    return None


def _has_asked_name(data: bytes, hints: Hints) -> bool:
    cells = re.split(r'[,;|\t\n"]', data.decode(errors="ignore")) if hints.columns else []
    parts = (part for cell in cells for part in (*cell.split(), *cell.split("  ")))
    return hints.names_one_of([*cells, *parts])
