"""The uniform: the same density from low to high, both included."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import REALS, Family, Parameter, Random, Values
from mlfit.core.distributions.ratios import log_quotient
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import both_tails
from mlfit.records import dataclass


@dataclass(frozen=True)
class Uniform(Family):
    name = "uniform"
    parameters = (
        Parameter("low", REALS, 0.0, kind="edge", is_spread=True),
        Parameter("high", REALS, 1.0, kind="edge", is_spread=True),
    )

    def log_density(self, x: Array, at: Values) -> Array:
        outside = (x < at["low"]) | (x > at["high"])
        return np.asarray(np.where(outside, -np.inf, 0.0) - np.log(_width(at)))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        below, above = x - at["low"], at["high"] - x
        nearer = np.maximum(np.minimum(below, above), 0)
        return both_tails(below < above, log_quotient(nearer, _width(at)))

    def quantile(self, share: Array, at: Values) -> Array:
        """Measured from the nearer end, so that rounding cannot pass it."""
        width = _width(at)
        from_low, from_high = at["low"] + share * width, at["high"] - (1 - share) * width
        return np.asarray(np.where(share < 0.5, from_low, from_high))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return self.quantile(random.random(size), at)

    def start(self, rows: Block) -> Values:
        low, high = rows.segments.min(rows.x[0]), rows.segments.max(rows.x[0])
        return {"low": low, "high": np.maximum(high, np.nextafter(low, np.inf))}

    def ends(self, known: Values) -> tuple[Any, Any]:
        return known.get("low", -np.inf), known.get("high", np.inf)


def _width(at: Values) -> Array:
    return np.where(at["high"] > at["low"], at["high"] - at["low"], np.nan)
