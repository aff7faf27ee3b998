"""The gamma: a density in proportion to x^(shape − 1) exp(−x / scale)."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import mean_and_deviation, positive, relative_misfits
from mlfit.core.distributions.family import POSITIVE, Family, Parameter, Random, Response, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import gamma_kernel, log_gamma_tails
from mlfit.records import dataclass


def _scale_for(mean: Any, at: Values) -> Any:
    return mean / at["shape"]


@dataclass(frozen=True)
class Gamma(Family):
    name = "gamma"
    support = POSITIVE
    parameters = (
        Parameter("shape", POSITIVE, 2.0, is_spread=True),
        Parameter("scale", POSITIVE, 1.0),
    )
    response = Response("scale", POSITIVE, _scale_for)

    def log_density(self, x: Array, at: Values) -> Array:
        return np.asarray(gamma_kernel(at["shape"], x, at["scale"]) - np.log(x))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        return log_gamma_tails(at["shape"], np.maximum(x, 0), at["scale"])

    def quantile(self, share: Array, at: Values) -> Array:
        from scipy.special import gammaincinv

        return np.asarray(gammaincinv(at["shape"], share) * at["scale"])

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return random.gamma(at["shape"], at["scale"], size)

    def start(self, rows: Block) -> Values:
        mean, sd = mean_and_deviation(rows)
        return {"shape": positive((mean / sd) ** 2), "scale": positive(sd * (sd / mean))}

    def noise(self, at: Values) -> Any:
        return 1 / at["shape"]

    def misfits(self, x: Array, at: Values) -> tuple[Array, Array]:
        return relative_misfits(x / self.mean(at))

    def mean(self, at: Values) -> Array:
        return np.asarray(at["shape"] * at["scale"])
