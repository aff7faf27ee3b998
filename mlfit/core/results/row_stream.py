"""The answer of a command that gives rows, a block at a time, instead of results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from mlfit.core.models.estimator import Coded
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Notice


@dataclass(frozen=True)
class Copied:
    """Cells of the input on their way through, in whatever form the reader holds them."""

    strings: Any


StreamColumn: TypeAlias = Array | Coded | Copied


@dataclass(frozen=True)
class Stream:
    names: Sequence[str]
    blocks: Iterator[Sequence[StreamColumn]]
    warnings: Sequence[Notice]  # complete only once the blocks have run out
    seed: int | None = None
