"""Setting a page as GitHub-flavoured Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable

from mlfit.report.pages.parts import Facts, Grid, Heading, Note, Part, paragraphs
from mlfit.report.text import shown

# An underscore inside a word, and brackets that no link follows, are already plain text.
_MARKUP = re.compile(
    r"[\\`*|<>&~$@#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|:(?=//|\w+:)|(?<=www)\."
)


def render(parts: Iterable[Part]) -> str:
    return paragraphs(map(_part, parts))


def _part(part: Part) -> str:
    match part:
        case Heading(title, detail):
            return f"**{_plain(title)}**" + (f" · {_plain(detail)}" if detail else "")
        case Note(text):
            return _plain(text)
        case Facts(pairs):
            return _part(Grid(["statistic", "value"], pairs))
        case Grid(header, rows, keys):
            rule = ["---" if at < keys else "---:" for at in range(len(header))]
            titles = [_plain(each.replace("\n", " ")) for each in header]
            body = ([*map(_plain, row[:keys]), *row[keys:]] for row in rows)
            return (
                "\n".join(f"| {' | '.join(row)} |" for row in (titles, rule, *body)) if rows else ""
            )


def _plain(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], shown(text))
