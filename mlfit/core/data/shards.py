"""One dataset whose rows are kept elsewhere, in blocks that only functions can visit."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias, TypeVar

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy

T = TypeVar("T")


class Shards(ABC):
    """A `Block` has all of these too, so code that keeps to them runs on either."""

    segments: Segments

    @abstractmethod
    def mapped(self, work: Callable[[Block], Block]) -> Shards:
        """What `work` makes of each shard, which stays where that is."""

    @abstractmethod
    def reduced(self, work: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        """`work` on each shard, combined in the order of the rows."""

    @lazy
    def n(self) -> Array:
        return self.reduced(operator.attrgetter("n"))

    def __len__(self) -> int:
        return int(self.segments.counts[0])

    def __reduce__(self) -> NoReturn:
        raise TypeError("work that is sent to a shard cannot hold the shards themselves")


AnyRows: TypeAlias = Block | Shards


def added(first: tuple[Any, ...], later: tuple[Any, ...]) -> tuple[Any, ...]:
    """For `reduced`, where the work gives several sums."""
    return tuple(map(operator.add, first, later))
