"""The Weibull: P(X > x) = exp(−(x / scale)^shape)."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import mean_and_deviation, positive
from mlfit.core.distributions.family import POSITIVE, Family, Parameter, Random, Response, Values
from mlfit.core.distributions.ratios import log_quotient
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import log_complement, log_ratio, patched
from mlfit.records import dataclass


@dataclass(frozen=True)
class Weibull(Family):
    name = "weibull"
    support = POSITIVE
    parameters = (
        Parameter("shape", POSITIVE, 2.0, is_spread=True),
        Parameter("scale", POSITIVE, 1.0),
    )
    response = Response("scale", POSITIVE)

    def log_density(self, x: Array, at: Values) -> Array:
        power = np.asarray(at["shape"] * log_quotient(x, at["scale"]))
        power -= np.exp(power)
        power += np.log(at["shape"])
        power -= np.log(x)
        return power

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        power = at["shape"] * log_quotient(np.maximum(x, 0), at["scale"])
        upper = -np.exp(power)
        return patched(log_complement(upper), power < -40, np.asarray, power), upper

    def log_survival(self, x: Array, at: Values) -> Array:
        return np.asarray(-np.exp(at["shape"] * log_quotient(np.maximum(x, 0), at["scale"])))

    def quantile(self, share: Array, at: Values) -> Array:
        return np.asarray(at["scale"] * (-np.log1p(-share)) ** (1 / at["shape"]))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.asarray(at["scale"] * random.weibull(at["shape"], size))

    def start(self, rows: Block) -> Values:
        """From the moments of log x, which is a Gumbel."""
        largest = rows.segments.max(rows.x[0])
        logs = log_ratio(rows.x[0], rows.segments.spread(largest))
        mean, sd = mean_and_deviation(rows.with_values(logs))
        shape = positive(np.pi / np.sqrt(6) / sd)
        scale = np.exp(np.log(largest) + mean + np.euler_gamma / shape)
        return {"shape": shape, "scale": positive(scale)}

    def noise(self, at: Values) -> Any:
        return at["shape"] ** -2.0

    def mean(self, at: Values) -> Array:
        from scipy.special import gammaln

        return np.asarray(np.exp(np.log(at["scale"]) + gammaln(1 + 1 / at["shape"])))
