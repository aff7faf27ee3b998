"""The Poisson: P(x) = rateˣ exp(−rate) / x!"""

from dataclasses import dataclass

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import (
    count_quantile,
    count_tails,
    mean_and_deviation,
    positive,
)
from mlfit.core.distributions.family import COUNTS, POSITIVE, Family, Parameter, Random, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import count_gap, log_gamma_tails, stirling_rest

_LARGEST_DRAWN = 1e18  # numpy draws 64-bit integers


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    support = COUNTS
    parameters = (Parameter("rate", POSITIVE, 1.0, limit=0.0),)

    def log_density(self, x: Array, at: Values) -> Array:
        return np.asarray(at_own_rate(x) - count_gap(x, at["rate"]))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        return count_tails(x, lambda above: log_gamma_tails(above, at["rate"])[::-1])

    def quantile(self, share: Array, at: Values) -> Array:
        top = np.ceil(2 * at["rate"]) + 200
        return count_quantile(self, share, at, top)

    def draw(self, random: Random, size: int, at: Values) -> Array:
        """Beyond the largest rate, the Poisson's spread is nearly below a double's rounding."""
        rates = np.broadcast_to(at["rate"], size)
        huge = rates > _LARGEST_DRAWN
        counts = random.poisson(np.where(huge, 0, rates)).astype(float)
        counts[huge] = np.rint(random.normal(rates[huge], np.sqrt(rates[huge])))
        return counts

    def start(self, rows: Block) -> Values:
        return {"rate": positive(mean_and_deviation(rows)[0])}


def at_own_rate(x: Array) -> Array:
    """log P(x) under the rate x."""
    return np.where(x > 0, -0.5 * np.log(2 * np.pi * x) - stirling_rest(x), 0.0)
