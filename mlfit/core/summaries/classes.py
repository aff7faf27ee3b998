"""The classes of a classifier, and each row's part in them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import places
from mlfit.core.numerics.arrays import Array
from mlfit.core.summaries.qr_factor import require_few_terms
from mlfit.errors import FitError, quoted
from mlfit.records import dataclass

_CELLS_IN_PIECE = 1 << 17


@dataclass(frozen=True)
class Classes:
    """In sorted order. `codes` are their labels' or, for soft targets, their columns' places."""

    names: Sequence[str]
    codes: Array
    soft: bool = False

    def __post_init__(self) -> None:
        require_few_terms(len(self.names), "classes")
        if len(self.names) < 2:
            found = (
                f"every row is of class {quoted(self.names[0])}"
                if self.names
                else "there are no rows"
            )
            raise FitError("one-class", f"{found}, and a classifier needs two classes or more")

    def truth(self, block: Block) -> Array:
        """Each row's class, the likeliest for soft targets; -1 for one that the model never saw."""
        return self.targets(block).argmax(axis=0) if self.soft else places(self.codes, block.y[0])

    def targets(self, block: Block) -> Array:
        """(classes, rows)"""
        if self.soft:
            return np.array([block.y[place] for place in self.codes])
        return np.equal(block.y[0], self.codes[:, None]).astype(float)

    def shares(self, block: Block) -> Array:
        """The part of each row that counts for each class. Rounded targets still make one row."""
        targets = self.targets(block)
        return np.asarray(targets / targets.sum(axis=0))


def piece_rows(width: int) -> int:
    return max(_CELLS_IN_PIECE // width, 256)
