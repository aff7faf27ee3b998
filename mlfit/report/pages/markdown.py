"""Setting a page as GitHub-flavoured Markdown."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from mlfit.errors import counted
from mlfit.records import dataclass
from mlfit.regex import regex
from mlfit.report.pages.parts import Facts, Grid, Heading, Note, Part, paragraphs
from mlfit.report.text import clipped

# An underscore inside a word, and brackets that no link follows, are already plain text.
_MARKUP = regex(r"[\\`*|<>&~$@#]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|:(?=//|\w+:)|(?<=www)\.")
_POSTABLE_BYTES = 59_000  # a comment on GitHub holds 65,536 characters
_ROW_CAPS = (1500, 1000, 700, 500, 350, 250, 170, 120, 80, 50, 30, 20, 10, 5, 2, 1, 0)


@dataclass(frozen=True)
class _Room:
    """The most notes and rows in view, rows under a fold, and characters in a text."""

    shown: int = sys.maxsize
    folded: int = sys.maxsize
    text: int = sys.maxsize


def render(parts: Iterable[Part]) -> str:
    return _page(list(parts), _Room())


def postable(parts: Iterable[Part]) -> str:
    """Short enough for a comment. What is folded gives way first."""
    every, most = list(parts), _ROW_CAPS[0]
    rooms = [_Room(most, most), *(_Room(most, cap, 4000) for cap in _ROW_CAPS)]
    rooms += (_Room(cap, 0, 200) for cap in _ROW_CAPS)
    pages = (_page(every, room) for room in rooms)
    return next(page for page in pages if len(page.encode()) <= _POSTABLE_BYTES)


def _page(parts: Sequence[Part], room: _Room) -> str:
    notes = [at for at, part in enumerate(parts) if isinstance(part, Note)]
    dropped = set(notes[room.shown :])
    texts = [_part(part, room) for at, part in enumerate(parts) if at not in dropped]
    return paragraphs([*texts, _rest(len(dropped), "note")])


def _part(part: Part, room: _Room) -> str:
    match part:
        case Heading(title, detail):
            return f"**{_plain(title, room)}**" + (f" · {_plain(detail, room)}" if detail else "")
        case Note(text):
            return _plain(text, room)
        case Facts(pairs):
            return _part(Grid(["statistic", "value"], pairs), room)
        case Grid(fold=fold):
            first, title = fold or (len(part.rows), "")
            text = _table(part, part.rows[:first], room.shown, room)
            if folded := _table(part, part.rows[first:], room.folded, room):
                text += f"\n\n<details><summary>{title}</summary>\n\n{folded}\n\n</details>"
            return text.lstrip()


def _table(grid: Grid, rows: Sequence[Sequence[str]], most: int, room: _Room) -> str:
    rule = ["---" if at < grid.keys else "---:" for at in range(len(grid.header))]
    titles = [_plain(each.replace("\n", " "), room) for each in grid.header]
    body = [
        [*(_plain(key, room) for key in row[: grid.keys]), *row[grid.keys :]] for row in rows[:most]
    ]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (titles, rule, *body)) if body else ""
    return f"{table}\n\n{_rest(len(rows) - len(body), 'row')}".strip()


def _rest(number: int, noun: str) -> str:
    return f"There is no room here for {counted(number, f'more {noun}')}." if number else ""


def _plain(text: str, room: _Room) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], clipped(text, room.text))
