"""The rows themselves, for what no fixed-size summary can answer."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.order_statistics import distinct
from mlfit.core.data.shards import joined
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass


@dataclass(frozen=True)
class Held:
    size: int
    pieces: tuple[tuple[Array, Block], ...]  # each block with the datasets that it holds
    summary: Any = None  # of the same rows, where the solver has one of a fixed size

    @staticmethod
    def of(block: Block, summary: Any = None) -> Held:
        # Keeping only the datasets that have rows stops a piece from growing with the batch.
        filled = block.segments.filled
        compact = replace(block, segments=Segments(block.segments.counts[filled]))
        return Held(len(block.segments), ((filled, compact),), summary)

    def merge(self, later: Held) -> Held:
        summary = self.summary and self.summary.merge(later.summary)
        return Held(max(self.size, later.size), self.pieces + later.pieces, summary)

    @property
    def counts(self) -> Array:
        """Of each dataset's rows."""
        counts = np.zeros(self.size, np.int64)
        for filled, block in self.pieces:
            counts[filled] += block.segments.counts
        return counts

    def gather(self) -> Block:
        """All the rows in one block, each dataset's in the order they came."""
        whole = joined(*(block for _, block in self.pieces))
        if self.size == 1:
            return whole
        ids = [np.repeat(filled, block.segments.counts) for filled, block in self.pieces]
        return whole.take(*Segments.sorting(np.concatenate(ids), self.size))

    def ordered(self) -> Block:
        """The first column alone, rising within each dataset. Plain rows take only one copy."""
        if any(block.weights is not None for _, block in self.pieces):
            rows = self.gather()
            return distinct(Block(rows.segments, rows.x[:1], (), rows.weights))
        segments = Segments(self.counts)
        values, free = np.empty(segments.ends[-1]), segments.starts.copy()
        for filled, block in self.pieces:
            own = block.segments
            values[np.arange(len(block)) + own.spread(free[filled] - own.starts)] = block.x[0]
            free[filled] += own.counts
        for start, end in zip(segments.starts.tolist(), segments.ends.tolist(), strict=True):
            values[start:end].sort()
        return Block(segments, (values,))
