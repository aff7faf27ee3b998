"""How an option is declared: once, as a field of the value that holds it.

The command line, the Python API and the model file all read these declarations. No numpy is
imported here, as `--help` reads them too.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import field, fields
from functools import cache
from typing import Any, NamedTuple

SECTIONS = (
    "Most used",
    "Model",
    "Parameters",
    "Intervals",
    "Censored and truncated rows",
    "Rows",
    "Output",
    "Input layout (detected unless given)",
    "Other",
)
MOST_USED, MODEL, PARAMETERS, INTERVALS, SEEN, ROWS, OUTPUT, LAYOUT, OTHER = SECTIONS


class Kind(NamedTuple):
    """What an option takes. `parser` names the function in `pipeline/parsers.py` that checks it."""

    parser: str
    limits: tuple[Any, ...] = ()
    repeats: bool = False


FLAG, TEXT, ONE, ANYTHING = Kind("switch"), Kind("text"), Kind("one"), Kind("anything")
AMOUNT, SHARE = Kind("amount"), Kind("share")
TEXTS, WORDS, NUMBERS, FORMULAS = (
    Kind(parser, repeats=True) for parser in ("several", "words", "assignments", "formulas")
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def whole(least: int, most: float = float("inf")) -> Kind:
    return Kind("whole", (least, most))


def one_of(*known: str) -> Kind:
    return Kind("choice", known)


class Option(NamedTuple):
    default: Any
    kind: Kind
    spelling: str  # its flags, and then what stands for its value
    uses: Mapping[str, str]  # the help, by the commands that take it, with spaces between
    section: str
    models: Collection[str]  # those that take it; none stands for all

    @property
    def flags(self) -> list[str]:
        return [word for word in self.spelling.split() if word.startswith("-")]

    def help(self, command: str) -> str | None:
        return next((text for names, text in self.uses.items() if command in names.split()), None)


def option(
    default: Any,
    kind: Kind,
    spelling: str,
    uses: Mapping[str, str],
    section: str = MODEL,
    models: Collection[str] = (),
) -> Any:
    declared = Option(default, kind, spelling, uses, section, models)
    return field(default_factory=lambda: default, metadata={"option": declared})


@cache
def declared(*holders: Any) -> dict[str, Option]:
    """The options of some values' classes, by their names in Python and in a model file."""
    every = (each for holder in holders for each in fields(holder))
    return {each.name: each.metadata["option"] for each in every if each.metadata}
