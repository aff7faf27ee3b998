"""Setting a page as HTML, for notebooks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape

from mlfit.report.pages.parts import Facts, Grid, Heading, Note, Part
from mlfit.report.text import shown

_MOST_ROWS, _MOST_PARTS = 200, 120  # a browser chokes long before a terminal does
_REST = "<p>… and more, which .to_frame() has.</p>"


def render(parts: Iterable[Part]) -> str:
    every = [text for text in map(_part, parts) if text]
    body = "\n".join(every[:_MOST_PARTS] + [_REST] * (len(every) > _MOST_PARTS))
    # The classes keep MathJax from reading a label's $ as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _part(part: Part) -> str:
    match part:
        case Heading(title, detail):
            return f"<p><b>{_plain(title)}</b>{f' · {_plain(detail)}' if detail else ''}</p>"
        case Note(text):
            return f"<p>{_plain(text)}</p>"
        case Facts(pairs):
            return _part(Grid(["statistic", "value"], pairs))
        case Grid(header, rows, keys):
            head = _row(["<br>".join(map(_plain, each.split("\n"))) for each in header], "th", keys)
            body = "".join(_row(list(map(_plain, row)), "td", keys) for row in rows[:_MOST_ROWS])
            table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
            return table + _REST * (len(rows) > _MOST_ROWS) if rows else ""


def _row(cells: Sequence[str], tag: str, keys: int) -> str:
    aligned = (
        f'<{tag} style="text-align:{"left" if at < keys else "right"}">{each}</{tag}>'
        for at, each in enumerate(cells)
    )
    return f"<tr>{''.join(aligned)}</tr>"


def _plain(text: str) -> str:
    return escape(shown(text))
