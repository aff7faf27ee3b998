"""The Poisson: P(x) = rateˣ exp(−rate) / x!"""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import (
    count_quantile,
    count_tails,
    mean_and_deviation,
    positive,
)
from mlfit.core.distributions.family import (
    COUNTS,
    POSITIVE,
    Family,
    Parameter,
    Random,
    Response,
    Values,
)
from mlfit.core.distributions.ratios import log_quotient
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import count_gap, log_gamma_tails, patched, stirling_rest
from mlfit.records import dataclass

LARGEST_DRAWN = 1e18  # numpy draws 64-bit integers
_LARGE_COUNT = 1e4  # from here, a count's log density near its rate needs a series


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    support = COUNTS
    parameters = (Parameter("rate", POSITIVE, 1.0, limit=0.0),)
    response = Response("rate", POSITIVE)

    def log_density(self, x: Array, at: Values) -> Array:
        logs = shortfall(x, at["rate"])
        return np.subtract(at_own_rate(x), logs, out=logs)

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        return count_tails(x, lambda above: log_gamma_tails(above, at["rate"])[::-1])

    def quantile(self, share: Array, at: Values) -> Array:
        top = np.ceil(2 * at["rate"]) + 200
        return count_quantile(self, share, at, top)

    def draw(self, random: Random, size: int, at: Values) -> Array:
        """Beyond the largest rate, the Poisson's spread is nearly below a double's rounding."""
        rates = np.broadcast_to(at["rate"], size)
        huge = rates > LARGEST_DRAWN
        counts = random.poisson(np.where(huge, 0, rates)).astype(float)
        counts[huge] = np.rint(random.normal(rates[huge], np.sqrt(rates[huge])))
        return counts

    def start(self, rows: Block) -> Values:
        return {"rate": positive(mean_and_deviation(rows)[0])}

    def noise(self, at: Values) -> Any:
        return np.divide(1, at["rate"])

    def misfits(self, x: Array, at: Values) -> tuple[Array, Array]:
        return 2 * shortfall(x, at["rate"]), (x - at["rate"]) ** 2 / at["rate"]

    def mean(self, at: Values) -> Array:
        return np.asarray(at["rate"])


def at_own_rate(x: Array) -> Array:
    """log P(x) under the rate x."""
    return np.where(x > 0, -0.5 * np.log(2 * np.pi * x) - stirling_rest(x), 0.0)


def shortfall(x: Array, rate: Any) -> Array:
    """How far log P(x) is below `at_own_rate`: `count_gap`, which is kept for the hard entries."""
    gap = log_quotient(rate, np.where(x > 0, x, 1.0))
    gap *= -x
    gap += rate - x
    is_hard = ~np.isfinite(gap)
    if np.any(x > _LARGE_COUNT):
        is_hard |= gap < np.where(x > _LARGE_COUNT, 5e-5 * x, -np.inf)  # within 1% of the rate
    return patched(gap, is_hard, count_gap, x, rate)
