"""The beta: a density in proportion to x^(alpha − 1) (1 − x)^(beta − 1)."""

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import mean_and_deviation, positive
from mlfit.core.distributions.family import (
    POSITIVE,
    UNIT_INTERVAL,
    Family,
    Parameter,
    Random,
    Values,
)
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import beta_kernel, log_beta_tails
from mlfit.records import dataclass


@dataclass(frozen=True)
class Beta(Family):
    name = "beta"
    support = UNIT_INTERVAL
    parameters = (
        Parameter("alpha", POSITIVE, 2.0, is_spread=True),
        Parameter("beta", POSITIVE, 5.0, is_spread=True),
    )

    def log_density(self, x: Array, at: Values) -> Array:
        return np.asarray(beta_kernel(at["alpha"], at["beta"], x, 1 - x) - np.log(x) - np.log1p(-x))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        x = np.clip(x, 0, 1)
        return log_beta_tails(at["alpha"], at["beta"], x, 1 - x)

    def quantile(self, share: Array, at: Values) -> Array:
        from scipy.special import betaincinv

        return np.asarray(betaincinv(at["alpha"], at["beta"], share))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return random.beta(at["alpha"], at["beta"], size)

    def start(self, rows: Block) -> Values:
        x, (mean, sd) = rows.x[0], mean_and_deviation(rows)
        total = rows.total(x * (1 - x)) / rows.n / sd / sd
        return {"alpha": positive(mean * total), "beta": positive((1 - mean) * total)}
