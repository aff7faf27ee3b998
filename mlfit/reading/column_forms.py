"""The text of a computed column: `a..b`, `a:b`, functions that give labels, and formulas."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from mlfit.errors import UsageError, quoted
from mlfit.regex import regex

if TYPE_CHECKING:
    from mlfit.core.numerics.formula import Formula

_SIGNS = regex(r"[-+*/^(<>=`:]|\.\.")
_LABELLING = regex(r"(label|minute|hour|day|week|month|match)\s*\((.+)\)", re.DOTALL)
_QUOTED = r"""`[^`]*`|'[^']*'|"[^"]*\""""


def may_be_computed(text: str) -> bool:
    return bool(_SIGNS.search(text))


def split_outside(text: str, mark: str) -> list[str]:
    """Split at each `mark` that is not inside parentheses, quotes or backticks."""
    parts, start, depth = [], 0, 0
    for found in re.finditer(rf"{_QUOTED}|[()]|{re.escape(mark)}", text):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if found[0] == mark and depth <= 0:
            parts.append(text[start : found.start()])
            start = found.end()
    return [*parts, text[start:]]


def joined_by(text: str) -> tuple[str, list[str]] | None:
    """The mark and the sides of `a..b` or `a:b:c`."""
    for mark in ("..", ":"):
        sides = [side.strip() for side in split_outside(text, mark)]
        if len(sides) > 1 and all(sides) and (mark == ":" or len(sides) == 2):
            return mark, sides
    return None


def labelled(text: str) -> tuple[str, str, str | None] | None:
    """The function, column and any pattern of `label(a)`, `hour(a)` or `match(a, "REGEX")`."""
    if not (found := _LABELLING.fullmatch(text)):
        return None
    inner, *rest = split_outside(found[2], ",") if found[1] == "match" else [found[2]]
    pattern = re.fullmatch(r"""\s*(["'])(.*)\1\s*""", ",".join(rest), re.DOTALL)
    return found[1], inner.strip(), pattern[2] if pattern else None


def backticked(text: str) -> str | None:
    found = re.fullmatch(r"`([^`]+)`", text)
    return found[1] if found else None


def parsed(text: str) -> Formula:
    from mlfit.core.numerics.formula import Formula

    return Formula.parse(text, f"the column {quoted(text)}")


def names_inside(text: str) -> list[str]:
    """The names that `text` reads, if it is a computed column. Any other is its own name."""
    text = text.strip()
    if not may_be_computed(text):
        return [text]
    if joined := joined_by(text):
        return [name for side in joined[1] for name in names_inside(side)]
    if inner := labelled(text):
        return names_inside(inner[1])
    try:
        formula = parsed(text)
    except UsageError:
        return [text]
    tests = formula.label_tests
    return [tests[name][0] if name in tests else name for name in formula.names] or [text]
