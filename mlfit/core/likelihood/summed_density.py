"""A typed density of whole numbers.

Its places are the values themselves, halfway between whole ones. A panel of up to eight is
summed. A wider one is integrated, which is the same where the terms change slowly.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from mlfit.core.data.block import CEILING, FLOOR, Block
from mlfit.core.distributions.family import Support, Values
from mlfit.core.likelihood.typed_density import (
    CENTRE,
    NODES,
    Terms,
    TypedDensity,
    joined,
    stretched,
    unstretched,
)
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

_PANELS_SUMMED = 32  # from each end, and on each side of the centre


@dataclass(frozen=True)
class SummedDensity(TypedDensity):
    support = Support(-np.inf, np.inf, "whole numbers", discrete=True)

    def anchors(self, rows: Block, floor: Array, ceiling: Array) -> Values:
        return super().anchors(rows, np.ceil(floor) - 0.5, np.floor(ceiling) + 0.5)

    def quantile(self, share: Array, at: Values) -> Array:
        x = super().quantile(share, at)
        return np.where(share == 0, np.ceil(x), np.floor(x))

    def _place(self, x: Array, at: Values) -> Array:
        return np.asarray(
            np.clip(np.floor(np.clip(x, -1e300, 1e300)) + 0.5, at[FLOOR], at[CEILING])
        )

    def _place_of_stretched(self, v: Array, at: Values) -> Array:
        return self._place(unstretched(v, at)[0], at)

    def _edges(self, at: Values) -> Array:
        steps = len(NODES) * np.arange(_PANELS_SUMMED * self.fineness + 1.0)
        near = at[FLOOR] + steps, at[CEILING] - steps, at[CENTRE] + steps, at[CENTRE] - steps
        wide = unstretched(super()._edges(at), at)[0]
        return np.sort(self._place(joined(wide, *near), at), axis=-1)

    def _terms(self, low: Array, high: Array, at: Values) -> Terms:
        own: Any = {name: np.expand_dims(each, -1) for name, each in at.items()}
        wide = super()._terms(stretched(low, at), stretched(high, at), at)
        x, is_few = (
            low[..., None] + 0.5 + np.arange(len(NODES)),
            (high - low <= len(NODES))[..., None],
        )
        logs = np.where(x < high[..., None], self._log_formula(x, own), -np.inf)
        # Only a sum that goes on for ever can fail to converge.
        is_open = np.isinf(np.where(x < own[CENTRE], own[FLOOR], own[CEILING]))
        heights = np.where(is_few | ~is_open, -np.inf, wide.heights)
        return Terms(np.where(is_few, logs, wide.logs), heights, wide.usable)
