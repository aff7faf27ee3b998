"""The answer of a command that gives rows, a block at a time, instead of results."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from mlfit.core.data.variables import Coded
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice
from mlfit.records import dataclass


@dataclass(frozen=True)
class Copied:
    """Cells of the input on their way through, in whatever form the reader holds them."""

    strings: Any


@dataclass(frozen=True)
class Gathered:
    """Values of any kind, as places in `parts` laid end to end; -1 is empty."""

    codes: Array
    parts: Sequence[Array]


StreamColumn: TypeAlias = Array | Coded | Copied | Gathered


@dataclass(frozen=True)
class Stream:
    names: Sequence[str]
    blocks: Iterator[Sequence[StreamColumn]]
    warnings: Sequence[Notice] = ()  # complete only once the blocks have run out
    seed: int | None = None
