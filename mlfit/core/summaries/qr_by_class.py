"""A QR factor for each class in each dataset."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.recoding import Recoding
from mlfit.core.numerics.arrays import Array
from mlfit.core.summaries.label_counts import pack, unpack
from mlfit.core.summaries.qr_factor import Factor, require_few_terms
from mlfit.records import dataclass


@dataclass(frozen=True)
class ByClass:
    """The factor's batch runs over the sorted (dataset, class) `keys`."""

    size: int
    keys: Array
    factor: Factor

    @staticmethod
    def of(block: Block) -> ByClass:
        size, width = len(block.segments), int(block.y[0].max(initial=0)) + 1
        require_few_terms(width // max(size, 1), "classes")
        cells = block.segments.ids() * width + block.y[0]
        if size == 1:
            used = np.flatnonzero(np.bincount(cells))
            ids = np.searchsorted(used, np.arange(width))[cells]
        else:
            used, ids = np.unique(cells, return_inverse=True)
        inputs = Block(block.segments, block.x, (), block.weights).take(
            *Segments.sorting(ids, len(used))
        )
        return ByClass(
            size,
            pack(np.divmod(used, width)),
            Factor.of(inputs, [1] * len(block.x)),
        )

    def merge(self, later: ByClass) -> ByClass:
        keys = np.union1d(self.keys, later.keys)
        a, b = (
            each.factor.placed(np.searchsorted(keys, each.keys), len(keys))
            for each in (self, later)
        )
        return ByClass(max(self.size, later.size), keys, a.merge(b))

    def recoded(self, recoding: Recoding) -> ByClass:
        datasets, classes = unpack(self.keys, 2)
        keys = pack([recoding.datasets[datasets], recoding.labels[0][classes]])
        order = np.argsort(keys)
        return ByClass(recoding.size, keys[order], self.factor.only(order))

    def classes_of(self, dataset: int) -> tuple[Array, Factor]:
        """The codes of one dataset's classes, and their factors."""
        bounds = pack([np.array([dataset, dataset + 1]), np.zeros(2, int)])
        cells = np.arange(*np.searchsorted(self.keys, bounds))
        return unpack(self.keys[cells], 2)[1], self.factor.only(cells)
