"""The generalised Pareto: P(X > x) = (1 + shape z)^(−1 / shape), from its location up.

z is (x − location) / scale. A shape above 0 is a heavy tail, and 0 is the exponential.
"""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.distributions.common import mean_and_deviation, spread_or_size, standardised
from mlfit.core.distributions.exponential import Exponential
from mlfit.core.distributions.family import (
    POSITIVE,
    REALS,
    Family,
    Parameter,
    Random,
    Response,
    Values,
)
from mlfit.core.distributions.tail_shape import TAIL_SHAPES, bent, end_of, straightened
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

_EXPONENTIAL = Exponential()


@dataclass(frozen=True)
class Gpd(Family):
    name = "gpd"
    parameters = (
        Parameter("location", REALS, 0.0, kind="given"),
        Parameter("scale", POSITIVE, 1.0),
        Parameter("shape", TAIL_SHAPES, 0.1, is_spread=True, regular_from=0.0),
    )
    response = Response("scale", POSITIVE)

    def log_density(self, x: Array, at: Values) -> Array:
        y = straightened(standardised(x, at), at["shape"])
        inside = -(1 + at["shape"]) * y - np.log(at["scale"])
        return np.where((x < at["location"]) | (y == np.inf), -np.inf, inside)

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        y = straightened(standardised(x, at), at["shape"])
        return _EXPONENTIAL.log_tails(y, {"rate": 1.0})

    def quantile(self, share: Array, at: Values) -> Array:
        return np.asarray(at["location"] + at["scale"] * bent(-np.log1p(-share), at["shape"]))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        z = bent(random.standard_exponential(size), at["shape"])
        return np.asarray(at["location"] + at["scale"] * z)

    def start(self, rows: Block) -> Values:
        """From the quartiles' distance, whatever the location. A heavy tail has no upper end."""
        low, high = np.nan_to_num(quantiles_of(distinct(rows), [0.25, 0.75]).T)
        spread = np.where(high > low, (high - low) / 1.2, mean_and_deviation(rows)[1])
        return {
            "location": np.zeros(len(low)),
            "scale": spread_or_size(spread, high),
            "shape": np.full(len(low), 0.1),
        }

    def mean(self, at: Values) -> Array:
        excess = np.divide(at["scale"], 1 - at["shape"])
        return np.where(at["shape"] < 1, at["location"] + excess, np.nan)

    def ends(self, known: Values) -> tuple[Any, Any]:
        return known.get("location", -np.inf), end_of(known, 1)
