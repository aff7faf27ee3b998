"""The Laplace: exp(−|x − location| / scale) / 2 scale."""

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.distributions.common import spread_or_size, standardised
from mlfit.core.distributions.family import (
    POSITIVE,
    REALS,
    Family,
    Parameter,
    Random,
    Response,
    Values,
)
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import both_tails
from mlfit.records import dataclass


@dataclass(frozen=True)
class Laplace(Family):
    name = "laplace"
    parameters = (
        Parameter("location", REALS, 0.0, kind="corner"),
        Parameter("scale", POSITIVE, 1.0, is_spread=True),
    )
    response = Response("location")

    def log_density(self, x: Array, at: Values) -> Array:
        return np.asarray(-np.abs(standardised(x, at)) - (np.log(at["scale"]) + np.log(2)))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        z = standardised(x, at)
        return both_tails(z < 0, -np.abs(z) - np.log(2))

    def quantile(self, share: Array, at: Values) -> Array:
        z = np.where(share < 0.5, np.log(2 * share), -np.log(2 * (1 - share)))
        return np.asarray(at["location"] + at["scale"] * z)

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.asarray(at["location"] + at["scale"] * random.laplace(size=size))

    def start(self, rows: Block) -> Values:
        median = np.nan_to_num(quantiles_of(distinct(rows), [0.5])[:, 0])
        distance = rows.total(np.abs(rows.x[0] - rows.segments.spread(median))) / rows.n
        return {"location": median, "scale": spread_or_size(distance, median)}

    def mean(self, at: Values) -> Array:
        return np.asarray(at["location"])
