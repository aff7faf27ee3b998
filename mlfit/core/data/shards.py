"""One dataset whose rows are kept elsewhere, in blocks that only functions can visit."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array, grown
from mlfit.core.numerics.cached_property import lazy

T = TypeVar("T")

_ROWS_IN_GLIMPSE = 20_000


class Shards(ABC):
    """A `Block` has all of these too, so code that keeps to them runs on either."""

    @abstractmethod
    def mapped(self, work: Callable[[Block], Block]) -> Shards:
        """What `work` makes of each shard, which stays where that is."""

    @abstractmethod
    def reduced(self, work: Callable[[Block], T], combine: Any = operator.add) -> T:
        """`work` on each shard, combined in the order of the rows."""

    @lazy
    def n(self) -> Array:
        return self.reduced(lambda shard: shard.n)

    @lazy
    def segments(self) -> Segments:
        return Segments(self.reduced(lambda shard: shard.segments.counts))

    def __len__(self) -> int:
        return int(self.segments.counts[0])

    def dataset(self, index: int) -> Shards:
        return self

    def only(self, datasets: Array) -> AnyRows:
        if len(datasets):
            return self
        return self.reduced(lambda shard: shard.only(datasets), lambda first, later: first)

    def accumulate(self, terms: Callable[[Array, Array], Array], point: Array) -> Array:
        return self.reduced(lambda shard: shard.accumulate(terms, point))

    @lazy
    def sample(self) -> Block:
        """A seeded few of the rows, however many there are."""
        share = 1.0 if len(self) <= 2 * _ROWS_IN_GLIMPSE else _ROWS_IN_GLIMPSE / len(self)

        def some(shard: Block) -> Block:
            return shard.where(np.random.default_rng(len(shard)).random(len(shard)) < share)

        return self.reduced(some, joined)

    def __reduce__(self) -> tuple[Any, ...]:
        """Work that is sent to a shard may belong to an object that holds them all."""
        return type(None), ()


AnyRows: TypeAlias = Block | Shards


def at_hand(rows: AnyRows) -> Block:
    """Rows to take a start or a scale from, and never a result: of shards, only a sample."""
    return rows if isinstance(rows, Block) else rows.sample


def every_nth(rows: AnyRows, stride: int) -> Block:
    """Of one dataset."""
    return rows.reduced(lambda own: own.where(np.arange(len(own)) % stride == 0), joined)


def joined(*blocks: Block) -> Block:
    """Their rows, as one dataset."""
    columns = map(np.concatenate, zip(*(each.columns for each in blocks), strict=True))
    is_plain = all(each.weights is None for each in blocks)
    weights = None if is_plain else np.concatenate([each.row_weights for each in blocks])
    return blocks[0].with_columns(columns, Segments(np.array([sum(map(len, blocks))])), weights)


def added(first: Any, later: Any) -> Any:
    """For `reduced`, where the work gives several sums."""
    return tuple(map(operator.add, first, later))


def merged(first: Any, later: Any) -> Any:
    """For `reduced`, where the work gives a summary or None."""
    return first and first.merge(later)


def occurring(rows: AnyRows, place: int) -> Array:
    """The codes, rising, of the labels at a place among the columns."""

    def both(first: Array, later: Array) -> Array:
        size = max(len(first), len(later))
        return np.asarray(grown(first, size) + grown(later, size))

    return np.flatnonzero(rows.reduced(lambda block: np.bincount(block.columns[place]), both))
