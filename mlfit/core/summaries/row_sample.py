"""A bounded random sample of each dataset's rows, for pictures."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.summaries.all_rows import Held
from mlfit.records import dataclass

SAMPLE_SEED = 0
_ROWS_IN_DATASET = 20_000
_ROWS_IN_ALL = 200_000


@dataclass(frozen=True)
class Reservoir:
    """Every row draws a random key, and those with the smallest stay. Keys ride as the last `y`."""

    keyed: Block

    @staticmethod
    def of(block: Block, stream: int) -> Reservoir:
        """`stream` must differ from one block to the next."""
        keys = np.random.default_rng([SAMPLE_SEED, stream]).random(len(block))
        return Reservoir(_thinned(replace(block, y=(*block.y, keys))))

    def merge(self, later: Reservoir) -> Reservoir:
        return Reservoir(_thinned(Held.of(self.keyed).merge(Held.of(later.keyed)).gather()))

    @property
    def rows(self) -> Block:
        """The sample, in the order of the input."""
        return replace(self.keyed, y=self.keyed.y[:-1])


def _thinned(block: Block) -> Block:
    segments = block.segments
    room = min(_ROWS_IN_DATASET, max(_ROWS_IN_ALL // max(len(segments), 1), 10))
    if segments.counts.max(initial=0) <= room:
        return block
    by_key = np.argsort(segments.ids() + block.y[-1])
    keep = np.empty(len(block), bool)
    keep[by_key] = np.arange(len(block)) - segments.spread(segments.starts) < room
    return block.where(keep)
