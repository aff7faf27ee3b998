"""The Gaussian: exp(−(x − mean)² / 2 variance) / √(2π variance)."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import mean_and_deviation, positive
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
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI, both_tails
from mlfit.records import dataclass


@dataclass(frozen=True)
class Gaussian(Family):
    name = "gaussian"
    parameters = (
        Parameter("mean", REALS, 0.0),
        Parameter("variance", POSITIVE, 1.0, is_spread=True),
    )
    response = Response("mean")
    is_gaussian = True

    def log_density(self, x: Array, at: Values) -> Array:
        sd = np.sqrt(at["variance"])
        return np.asarray(-0.5 * ((x - at["mean"]) / sd) ** 2 - (LOG_ROOT_TWO_PI + np.log(sd)))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        from scipy.special import log_ndtr

        z = (x - at["mean"]) / np.sqrt(at["variance"])
        return both_tails(z < 0, log_ndtr(-np.abs(z)))

    def quantile(self, share: Array, at: Values) -> Array:
        from scipy.special import ndtri

        return np.asarray(at["mean"] + np.sqrt(at["variance"]) * ndtri(share))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        values = random.standard_normal(size)
        values *= np.sqrt(at["variance"])
        values += at["mean"]
        return values

    def start(self, rows: Block) -> Values:
        mean, sd = mean_and_deviation(rows)
        return {"mean": mean, "variance": positive(sd * sd)}

    def noise(self, at: Values) -> Any:
        return at["variance"]

    def misfits(self, x: Array, at: Values) -> tuple[Array, Array]:
        squares = np.asarray((x - at["mean"]) ** 2)
        return squares, squares

    def mean(self, at: Values) -> Array:
        return np.asarray(at["mean"])
