"""From the numbering that some rows were read under to that of the whole input."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass


@dataclass(frozen=True)
class Recoding:
    datasets: Array  # the new place of each; no two are the same
    size: int
    # For each variable of a schema, None if it holds numbers. Each ends with the missing code.
    codes: Sequence[Array | None]

    @property
    def labels(self) -> list[Array]:
        """The `codes` of the variables that hold labels."""
        return [each for each in self.codes if each is not None]

    def placed(self, values: Array) -> Array:
        """Each dataset's entry in its new place, among zeros."""
        moved = np.zeros((self.size, *values.shape[1:]), values.dtype)
        moved[self.datasets[: len(values)]] = values
        return moved

    def labelled(self, block: Block) -> Block:
        """The same datasets, with new codes. Columns beyond the schema's stay."""
        columns = list(block.columns)
        for at, codes in enumerate(self.codes):
            if codes is not None:
                columns[at] = codes.astype(columns[at].dtype)[columns[at]]
        return block.with_columns(columns, block.segments, block.weights)

    def block(self, block: Block) -> Block:
        ids = self.datasets[block.segments.ids()]
        return self.labelled(block).take(*Segments.sorting(ids, self.size))
