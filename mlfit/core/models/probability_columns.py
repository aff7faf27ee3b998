"""The rule for columns that must be probabilities."""

from collections.abc import Iterator, Sequence

import numpy as np

from mlfit.core.data.variables import Rejection
from mlfit.core.numerics.arrays import Array

_ROUNDING = 0.005  # each may have been written to two decimals
_MOST_ROUNDING = 0.05


def improper(columns: Sequence[Array], first: int) -> Iterator[Rejection]:
    """The rows where `columns`, the first of which has this place, are no distribution."""
    for place, column in enumerate(columns, first):
        yield Rejection((column < 0) | (column > 1), place, "is not a probability from 0 to 1")
    if len(columns) > 1:
        slack = min(_ROUNDING * len(columns), _MOST_ROUNDING) + 1e-12
        off = np.abs(np.sum(columns, axis=0) - 1) > slack
        yield Rejection(off, first, "and the row's other probabilities do not add up to 1")
