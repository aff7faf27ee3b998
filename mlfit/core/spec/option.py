"""How an option is declared: once, as an attribute of the value that holds it.

The command line, the Python API and the model file all read these declarations. No numpy is
imported here, as `--help` reads them too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T", bound="Options")


class Kind(NamedTuple):
    """What an option takes. `parser` names the function in `pipeline/parsers.py` that checks it."""

    parser: str
    default: Any = None
    repeats: bool = False
    limits: tuple[Any, ...] = ()


FLAG, AMOUNT, SHARE = Kind("switch", False), Kind("amount", 0.0), Kind("share")
TEXT, ONE, ANYTHING = Kind("text"), Kind("one"), Kind("anything")
TEXTS, WORDS = Kind("several", (), True), Kind("words", (), True)
NUMBERS, FORMULAS = Kind("assignments", {}, True), Kind("formulas", {}, True)


def whole(least: int, most: float = float("inf"), default: int | None = None) -> Kind:
    return Kind("whole", default, limits=(least, most))


def one_of(*known: str, default: str | None = None) -> Kind:
    return Kind("choice", default, limits=known)


class Option(NamedTuple):
    kind: Kind
    spelling: str  # any short flag, and then what stands for its value
    helps: Mapping[str, str]  # by the commands that take it
    models: Sequence[str]  # those that take it; none stands for all
    section: str

    def __get__(self, holder: Any, owner: Any = None) -> Any:
        """Where it is not set."""
        return self.kind.default

    def flags(self, name: str) -> list[str]:
        own = [word for word in self.spelling.split() if word.startswith("-")]
        return own if own == [f"-{name}"] or "/" in self.spelling else [*own, flag(name)]


class Options:
    """The values of those of its options that are set. A dataclass would slow `--help` down."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def changed(self: T, **values: Any) -> T:
        return type(self)(**{**vars(self), **values})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            getattr(self, name) == getattr(other, name) for name in {*vars(self), *vars(other)}
        )


class Section(str):
    """A title in the help, which declares the options that stand under it."""

    def __call__(self, kind: Kind, spelling: str, takers: str, help: str, **others: str) -> Any:
        """`takers` is commands and, after any colon, models. `others` have a help of their own."""
        commands, _, models = takers.partition(":")
        helps = dict.fromkeys(commands.split(), help) | others
        return Option(kind, spelling, helps, models.split(), str(self))


usual, fitting, parameter = Section("Most used"), Section("Model"), Section("Parameters")
uncertainty, seeing = Section("Intervals"), Section("Censored and truncated rows")
row, writing, other = Section("Rows"), Section("Output"), Section("Other")
layout = Section("Input layout (detected unless given)")
SECTIONS = usual, fitting, parameter, uncertainty, seeing, row, writing, layout, other


def flag(name: str) -> str:
    return "--" + name.strip("_").replace("_", "-")


@cache
def declared(*holders: Any) -> dict[str, Option]:
    """The options of some values' classes, by their names in Python and in a model file."""
    every = (each for holder in holders for each in vars(holder).items())
    return {name: each for name, each in every if isinstance(each, Option)}
