"""Numbers as text, and users' text made harmless."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from mlfit.regex import regex

_CONTROL = regex(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_NULL = "NA"
_LEAST_CHANCE = 1e-300


def shown(text: str) -> str:
    """Control codes written out, so that a terminal shows them and does not obey them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def exact(value: Any, null: str = _NULL) -> str:
    """The shortest text that reads back as the same value."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return str(value).lower()
    return null if value is None else str(value)


def each_exact(values: list[Any]) -> Iterable[str]:
    if set(map(type, values)) != {float}:
        return map(exact, values)
    return f"{repr(values)[1:-1]}, ".replace(".0,", ",").split(", ")[:-1]


def rounded(value: Any, digits: int) -> str:
    """To `digits` significant digits, though whole digits stay. Counts and seeds are ints."""
    if not isinstance(value, float) or digits >= 17:
        return exact(value)
    text = f"{value:.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e15 else text


def chance(p_value: Any, digits: int) -> str:
    """A bound where a double has run out of digits."""
    is_lost = isinstance(p_value, float) and p_value < _LEAST_CHANCE
    return f"<{_LEAST_CHANCE:g}" if is_lost else rounded(p_value, digits)


def writer_of(path: str, digits: int) -> Callable[[Any], str]:
    """For the values at a path, in a table for people."""
    if path in ("n", "missing") or path.endswith(".count"):
        return exact
    is_chance = path.endswith("p_value") or path.startswith("term_p_value[")
    return partial(chance if is_chance else rounded, digits=digits)


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def clipped(text: str, most: int) -> str:
    """For where there is no room for all of a long text."""
    text = shown(text)
    return text if len(text) <= most else text[: most - 1] + "…"
