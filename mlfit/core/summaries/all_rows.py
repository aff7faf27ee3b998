"""The rows themselves, for what no fixed-size summary can answer."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.shards import AnyRows, Shards
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import numbers
from mlfit.records import dataclass


@dataclass(frozen=True)
class Held:
    size: int
    pieces: tuple[tuple[Array, Block], ...]  # each block with the datasets that it holds

    @staticmethod
    def of(block: Block) -> Held:
        # Keeping only the datasets that have rows stops a piece from growing with the batch.
        filled = block.segments.filled
        compact = Block(Segments(block.segments.counts[filled]), block.x, block.y, block.weights)
        return Held(len(block.segments), ((filled, compact),))

    def merge(self, later: Held) -> Held:
        return Held(max(self.size, later.size), self.pieces + later.pieces)

    @property
    def counts(self) -> Array:
        """Of each dataset's rows."""
        counts = np.zeros(self.size, np.int64)
        for filled, block in self.pieces:
            counts[filled] += block.segments.counts
        return counts

    def state(self, index: int) -> dict[str, object]:
        """Only the range of the values: a model file never holds rows."""
        return dict(zip(("low", "high"), self._extremes[index], strict=True))

    @lazy
    def _extremes(self) -> list[list[float | None]]:
        return numbers(self._reach() * [-1, 1])

    def _reach(self) -> Array:
        """(datasets, 2): how far the values go down, and up."""
        low, high = np.full(self.size, np.inf), np.full(self.size, -np.inf)
        for filled, block in self.pieces:
            values = (block.y or block.x)[0]  # of a range, its lower end, which may be open
            least = block.segments.min(np.where(values > -np.inf, values, np.inf))
            low[filled] = np.minimum(low[filled], least)
            high[filled] = np.maximum(high[filled], block.segments.max(values))
        return np.column_stack([-low, high])

    def in_place(self) -> AnyRows:
        """`gather`, for code that can leave the rows in shards."""
        return self.gather()

    def gather(self) -> Block:
        """All the rows in one block, each dataset's in the order they came."""
        blocks = [block for _, block in self.pieces]
        weighted = any(block.weights is not None for block in blocks)
        joined = Block.single(
            tuple(map(np.concatenate, zip(*(block.x for block in blocks), strict=True))),
            tuple(map(np.concatenate, zip(*(block.y for block in blocks), strict=True))),
            np.concatenate([block.row_weights for block in blocks]) if weighted else None,
        )
        if self.size == 1:
            return joined
        ids = [np.repeat(filled, block.segments.counts) for filled, block in self.pieces]
        return joined.take(*Segments.sorting(np.concatenate(ids), self.size))


@dataclass(frozen=True)
class HeldElsewhere(Held):
    shards: Shards

    @staticmethod
    def at(shards: Shards) -> HeldElsewhere:
        return HeldElsewhere(1, (), shards)

    def _reach(self) -> Array:
        return self.shards.reduced(lambda shard: Held.of(shard)._reach(), np.maximum)

    def in_place(self) -> Shards:
        return self.shards

    def gather(self) -> Block:
        raise AssertionError("rows in shards are never gathered")
