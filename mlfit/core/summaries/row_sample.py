"""A bounded random sample of each dataset's rows, for pictures."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.summaries.all_rows import Held
from mlfit.records import dataclass

SAMPLE_SEED = 0
_KEY = " key"
_ROWS_IN_DATASET = 20_000
_ROWS_IN_ALL = 200_000


@dataclass(frozen=True)
class Reservoir:
    """Every row draws a random key, and those with the smallest stay."""

    keyed: Block

    @staticmethod
    def of(block: Block, stream: int) -> Reservoir:
        """`stream` must differ from one block to the next."""
        keys = np.random.default_rng([SAMPLE_SEED, stream]).random(len(block))
        return Reservoir(_thinned(replace(block, context={**block.context, _KEY: keys})))

    def merge(self, later: Reservoir) -> Reservoir:
        return Reservoir(_thinned(Held.of(self.keyed).merge(Held.of(later.keyed)).gather()))

    @property
    def rows(self) -> Block:
        """The sample, in the order of the input."""
        context = {role: each for role, each in self.keyed.context.items() if role != _KEY}
        return replace(self.keyed, context=context)


def _thinned(block: Block) -> Block:
    segments = block.segments
    room = min(_ROWS_IN_DATASET, max(_ROWS_IN_ALL // max(len(segments), 1), 10))
    if segments.counts.max(initial=0) <= room:
        return block
    by_key = np.argsort(segments.ids() + block.context[_KEY])
    keep = np.empty(len(block), bool)
    keep[by_key] = np.arange(len(block)) - segments.spread(segments.starts) < room
    return block.where(keep)
