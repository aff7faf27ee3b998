"""The terms of `--random`: `A`, `A:B` and `x|A`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mlfit.errors import quoted, require_option
from mlfit.regex import regex

_PIECE = regex(r'`[^`]*`|"[^"]*"|.', re.DOTALL)


class Term(NamedTuple):
    """Each combination of the `labels` has an intercept, and a slope on each of the `slopes`."""

    labels: tuple[str, ...]
    slopes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ":".join(self.labels)

    @property
    def size(self) -> int:
        return 1 + len(self.slopes)

    def renamed(self, own: Callable[[str], str]) -> Term:
        return Term(tuple(map(own, self.labels)), tuple(map(own, self.slopes)))


def parsed(texts: Iterable[str]) -> list[Term]:
    """Slopes on the same labels make one term. R's `(1 + x | A)` is understood too."""
    found: dict[frozenset[str], Term] = {}
    for text in (part for each in texts for part in outside(each, ",")):
        is_wrapped = text[:1] + text[-1:] == "()" and len(outside(text, "|")) == 1
        *slopes, right = outside(text[1:-1] if is_wrapped else text, "|")
        labels, slopes = outside(right, ":"), [re.sub(r"^1\s*\+\s*", "", each) for each in slopes]
        require_option(
            len(slopes) < 2 and all([*labels, *slopes]),
            f"--random takes terms like A, A:B or 'x|A', with commas between, not {quoted(text)}",
        )
        labels, slopes = (
            [each.strip("`") for each in own] for own in (labels, filter("1".__ne__, slopes))
        )
        term = found.get(frozenset(labels), Term(tuple(dict.fromkeys(labels))))
        found[frozenset(labels)] = term._replace(
            slopes=tuple(dict.fromkeys([*term.slopes, *slopes]))
        )
    return list(found.values())


def spelt(terms: Iterable[Term]) -> list[str]:
    """As a model file records them."""

    def plain(name: str) -> str:
        is_plain = len(outside(f"{name},", ",:|")) == 2 and not re.match(r"\(|1\s*(\+|$)", name)
        return name if is_plain else f"`{name}`"

    own = (each.renamed(plain) for each in terms)
    return [f"{slope}|{each.name}".lstrip("|") for each in own for slope in each.slopes or [""]]


def outside(text: str, marks: str) -> list[str]:
    """Split at the marks that no quotes or parentheses enclose."""
    parts, depth = [""], 0
    for piece in _PIECE.findall(text):
        depth += (piece == "(") - (piece == ")")
        if piece in marks and not depth:
            parts.append("")
        else:
            parts[-1] += piece
    return [each.strip() for each in parts]
