"""The Gumbel, for maxima: P(X ≤ x) = exp(−exp(−(x − location) / scale))."""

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
from mlfit.core.numerics.special_functions import log_complement
from mlfit.records import dataclass


@dataclass(frozen=True)
class Gumbel(Family):
    name = "gumbel"
    parameters = (
        Parameter("location", REALS, 0.0),
        Parameter("scale", POSITIVE, 1.0, is_spread=True),
    )
    response = Response("location")

    def log_density(self, x: Array, at: Values) -> Array:
        z = np.maximum(standardised(x, at), -1e300)  # or infinities would cancel
        return np.asarray(-z - np.exp(-z) - np.log(at["scale"]))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        z = standardised(x, at)
        lower = -np.exp(-z)
        return lower, np.where(z > 40, -z, log_complement(lower))

    def quantile(self, share: Array, at: Values) -> Array:
        return np.asarray(at["location"] - at["scale"] * np.log(-np.log(share)))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.asarray(at["location"] + at["scale"] * random.gumbel(size=size))

    def start(self, rows: Block) -> Values:
        """The best location for the moments' scale, so that no low value overflows."""
        least, spread = rows.segments.min(rows.x[0]), rows.segments.spread
        scale = spread_or_size(mean_and_deviation(rows)[1] * (np.sqrt(6) / np.pi), least)
        mass = rows.total(np.exp((spread(least) - rows.x[0]) / spread(scale))) / rows.n
        return {"location": np.nan_to_num(least - scale * np.log(mass)), "scale": scale}

    def mean(self, at: Values) -> Array:
        return np.asarray(at["location"] + np.euler_gamma * at["scale"])
