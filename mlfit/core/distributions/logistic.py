"""The logistic: P(X ≤ x) = 1 / (1 + exp(−(x − location) / scale))."""

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import mean_and_deviation, spread_or_size, standardised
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
from mlfit.records import dataclass


@dataclass(frozen=True)
class Logistic(Family):
    name = "logistic"
    parameters = (
        Parameter("location", REALS, 0.0),
        Parameter("scale", POSITIVE, 1.0, is_spread=True),
    )
    response = Response("location")

    def log_density(self, x: Array, at: Values) -> Array:
        inward = -np.abs(standardised(x, at))
        return np.asarray(inward - 2 * np.log1p(np.exp(inward)) - np.log(at["scale"]))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        z = standardised(x, at)
        shared = np.log1p(np.exp(-np.abs(z)))
        return np.minimum(z, 0) - shared, np.minimum(-z, 0) - shared

    def quantile(self, share: Array, at: Values) -> Array:
        from scipy.special import logit

        return np.asarray(at["location"] + at["scale"] * logit(share))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.asarray(at["location"] + at["scale"] * random.logistic(size=size))

    def start(self, rows: Block) -> Values:
        mean, sd = mean_and_deviation(rows)
        mean = np.nan_to_num(mean)
        return {"location": mean, "scale": spread_or_size(sd * (np.sqrt(3) / np.pi), mean)}

    def mean(self, at: Values) -> Array:
        return np.asarray(at["location"])
