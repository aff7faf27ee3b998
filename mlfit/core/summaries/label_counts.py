"""How often each label, or pair of labels, occurs in each dataset."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.variables import places
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.records import dataclass

_BITS = 21  # holds any label's code, and three such fields fit one 64-bit key


@dataclass(frozen=True)
class Counts:
    """Sparse, since groups times labels can be vast: sorted `keys` of the cells that occur."""

    size: int
    depth: int  # labels in a key, after the dataset
    keys: Array
    counts: Array

    @staticmethod
    def of(block: Block) -> Counts:
        """Count the combinations of the one or two label columns in `block.x`."""
        size, depth = len(block.segments), len(block.x)
        width = max(int(column.max(initial=0)) for column in block.x) + 1
        shape = (size, *[width] * depth)
        if size * width**depth > 4 * len(block):
            return Counts.from_cells(size, [block.segments.ids(), *block.x], block.row_weights)
        cells = block.x[0]
        if len(shape) > 2 or size > 1:
            cells = np.ravel_multi_index((block.segments.ids(), *block.x), shape)
        dense = np.bincount(cells, block.weights)
        occupied = np.flatnonzero(dense)
        keys = pack(np.unravel_index(occupied, shape))
        return Counts(size, depth, keys, dense[occupied].astype(float))

    @staticmethod
    def from_cells(size: int, fields: Sequence[Array], counts: Array) -> Counts:
        """From (dataset, label, ...) cells in any order, which may repeat or be zero."""
        occupied = counts > 0
        return _collected(size, len(fields) - 1, pack(fields)[occupied], counts[occupied])

    def merge(self, later: Counts) -> Counts:
        return _collected(
            max(self.size, later.size),
            self.depth,
            np.concatenate([self.keys, later.keys]),
            np.concatenate([self.counts, later.counts]),
        )

    def recoded(self, recoding: Recoding) -> Counts:
        """Its labels are all of the first variable that has any."""
        datasets, *labels = unpack(self.keys, self.depth + 1)
        fields = [recoding.datasets[datasets], *(recoding.labels[0][each] for each in labels)]
        return Counts.from_cells(recoding.size, fields, self.counts)

    def table(self, codes: Array) -> Array:
        """(datasets, codes), where the labels are single and all among those."""
        table = np.zeros((self.size, len(codes)))
        table[self.field(0), places(codes, self.field(1))] = self.counts
        return table

    def field(self, place: int) -> Array:
        """Each cell's dataset (place 0) or label (1 and up)."""
        return unpack(self.keys, self.depth + 1)[place]

    @lazy
    def segments(self) -> Segments:
        """The cells of each dataset."""
        return Segments(np.bincount(self.field(0), minlength=self.size))


def pack(fields: Sequence[Array]) -> Array:
    keys = fields[0].astype(np.int64)
    for field in fields[1:]:
        keys = keys << _BITS | field
    return keys


def unpack(keys: Array, fields: int) -> list[Array]:
    return [keys >> (_BITS * place) & ((1 << _BITS) - 1) for place in reversed(range(fields))]


def _collected(size: int, depth: int, keys: Array, counts: Array) -> Counts:
    order = np.argsort(keys, kind="stable")  # linear time on two sorted runs
    keys = keys[order]
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return Counts(size, depth, keys[starts], np.add.reduceat(counts[order], starts))
