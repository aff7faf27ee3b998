"""The parts of a page for people, which the terminal and Markdown each set in their own way."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from mlfit.records import dataclass


@dataclass(frozen=True)
class Heading:
    title: str
    detail: str = ""
    tone: Literal["plain", "good", "bad"] = "plain"


@dataclass(frozen=True)
class Grid:
    """The first `keys` columns name the row, and the rest are numbers. Titles may hold newlines."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    keys: int = 1
    whole: bool = False  # whether long keys give way, so that a row's numbers stay together
    fold: tuple[int, str] | None = None  # the row from which Markdown folds it, and under what
    pairs: int = 0  # how many pairs of columns at its end must each stay together
    tighter: Callable[[], Grid] | None = None  # the same in less room

    def without_empty_columns(self) -> Grid:
        kept = [at for at in range(len(self.header)) if any(row[at] for row in self.rows)]
        rows = [[row[at] for at in kept] for row in self.rows]
        header, keys = [self.header[at] for at in kept], sum(at < self.keys for at in kept)
        return replace(self, header=header, rows=rows, keys=keys)


@dataclass(frozen=True)
class Facts:
    """Named values, set as many to a line as fit."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Note:
    text: str


Part: TypeAlias = Heading | Grid | Facts | Note


def paragraphs(texts: Iterable[str]) -> str:
    return "\n".join(text + "\n" for text in texts if text)
