"""Where a search begins: from a few guesses besides the user's."""

from __future__ import annotations

import numpy as np

from mlfit.core.numerics.arrays import Array

_OTHER_STARTS = 7


def other_starts(start: Array) -> list[Array]:
    """Seeded guesses at other sizes, a few with other signs, around (datasets, parameters)."""
    random = np.random.Generator(np.random.SFC64(0))
    shape = (_OTHER_STARTS, 1, start.shape[1])
    factors = np.exp(
        random.normal(size=shape) * np.linspace(0.3, 2.5, _OTHER_STARTS)[:, None, None]
    )
    factors[-2:] *= random.choice([-1, 1], factors[-2:].shape)
    return list(np.where(start == 0, random.normal(size=shape), start) * factors)
