"""The negative binomial, with variance mean + mean²/size. An infinite size is the Poisson."""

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
from mlfit.core.distributions.poisson import Poisson
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import (
    log_beta_tails,
    log_gap,
    log_ratio,
    patched,
    stirling_rest,
)
from mlfit.records import dataclass

_POISSON = Poisson()


@dataclass(frozen=True)
class NegativeBinomial(Family):
    name = "negative-binomial"
    support = COUNTS
    parameters = (
        Parameter("mean", POSITIVE, 5.0, limit=0.0),
        Parameter("size", POSITIVE, 2.0, limit=np.inf, is_spread=True),
    )
    response = Response("mean", POSITIVE)

    def log_density(self, x: Array, at: Values) -> Array:
        """Loader's saddle-point form, in which nothing cancels however large x or the size."""
        mean, size = at["mean"], at["size"]
        shifted = x + size
        rests = stirling_rest(shifted) - stirling_rest(size) - 0.5 * log_ratio(shifted, size)
        counted = _poisson(x, mean * (shifted / (mean + size)))
        finite = counted - size * log_gap(shifted, mean + size) + rests
        return patched(finite, np.isinf(size), _poisson, x, mean)

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        limit = np.isinf(at["size"])
        mean, size = at["mean"], np.where(limit, np.nan, at["size"])
        shares = size / (size + mean), mean / (size + mean)
        lower, upper = count_tails(x, lambda above: log_beta_tails(size, above, *shares))
        if not limit.any():
            return lower, upper
        below, above = _POISSON.log_tails(x, {"rate": np.where(limit, mean, np.nan)})
        return np.where(limit, below, lower), np.where(limit, above, upper)

    def quantile(self, share: Array, at: Values) -> Array:
        top = np.ceil(200 * (1 + at["mean"]) * (1 + 1 / at["size"]))
        return count_quantile(self, share, at, top)

    def draw(self, random: Random, size: int, at: Values) -> Array:
        mixed = np.broadcast_to(~np.isinf(at["size"]), size)
        spread = patched(
            np.ones(size), mixed, lambda a: random.gamma(a, 1 / a, mixed.sum()), at["size"]
        )
        return _POISSON.draw(random, size, {"rate": at["mean"] * spread})

    def start(self, rows: Block) -> Values:
        """Counts that vary no more than a Poisson's start near that limit."""
        mean, sd = mean_and_deviation(rows)
        excess = np.maximum(sd * (sd / mean) - 1, 0.01)
        return {"mean": positive(mean), "size": positive(mean / excess)}

    def noise(self, at: Values) -> Any:
        return np.divide(1, at["mean"]) + np.divide(1, at["size"])

    def misfits(self, x: Array, at: Values) -> tuple[Array, Array]:
        lost = self.log_density(x, {**at, "mean": x + 1e-300}) - self.log_density(x, at)
        return 2 * lost, (x / at["mean"] - 1) ** 2 / self.noise(at)

    def mean(self, at: Values) -> Array:
        return np.asarray(at["mean"])


def _poisson(x: Array, rate: Any) -> Array:
    return _POISSON.log_density(x, {"rate": rate})
