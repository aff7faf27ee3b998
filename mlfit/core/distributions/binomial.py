"""The binomial: how many of the trials succeed, each with probability p."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import count_quantile, count_tails
from mlfit.core.distributions.family import (
    COUNTS,
    PROBABILITY,
    Family,
    Parameter,
    Random,
    Response,
    Values,
)
from mlfit.core.distributions.poisson import LARGEST_DRAWN, at_own_rate, shortfall
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import log_beta_tails, patched
from mlfit.records import dataclass

_FEW_TRIALS = 100  # up to here, the plain formula's terms are too small to cancel digits


@dataclass(frozen=True)
class Binomial(Family):
    name = "binomial"
    support = COUNTS
    parameters = (Parameter("p", PROBABILITY, 0.5), Parameter("trials", COUNTS, 1.0, kind="given"))
    response = Response("p", PROBABILITY)

    def log_density(self, x: Array, at: Values) -> Array:
        from scipy.special import gammaln

        p, trials = at["p"], at["trials"]
        if np.any(trials > _FEW_TRIALS):
            return _saddle_point(x, p, trials)
        failures = trials - x
        ways = gammaln(trials + 1) - gammaln(x + 1) - gammaln(failures + 1)  # −∞ past the trials
        logs = x * np.log(p) + failures * np.log1p(-p) + ways
        return patched(logs, np.isnan(logs), _saddle_point, x, p, trials)  # where p is 0 or 1

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        p, trials = at["p"], at["trials"]
        return count_tails(
            np.where(x >= trials, np.inf, x),
            lambda above: log_beta_tails(above, np.maximum(trials - above + 1, 1), p, 1 - p)[::-1],
        )

    def quantile(self, share: Array, at: Values) -> Array:
        top = at["trials"] * (at["p"] > 0)
        return np.asarray(np.minimum(count_quantile(self, share, at, top), top))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        p, trials = np.broadcast_to(at["p"], size), np.broadcast_to(at["trials"], size)
        huge = trials > LARGEST_DRAWN
        counts = random.binomial(np.where(huge, 0, trials).astype(np.int64), p).astype(float)
        if huge.any():
            counts[huge] = self.quantile(
                random.random(huge.sum()), {"p": p[huge], "trials": trials[huge]}
            )
        return counts

    def start(self, rows: Block) -> Values:
        return {"p": np.full(len(rows.segments), 0.5), "trials": np.ones(len(rows.segments))}

    def noise(self, at: Values) -> Any:
        return 1 / (self.mean(at) * (1 - at["p"]))

    def misfits(self, x: Array, at: Values) -> tuple[Array, Array]:
        hits, misses = self.mean(at), at["trials"] * (1 - at["p"])
        lost = shortfall(x, hits) + shortfall(at["trials"] - x, misses)
        return 2 * lost, np.where(x == hits, 0, (x - hits) ** 2 * self.noise(at))

    def mean(self, at: Values) -> Array:
        return np.asarray(at["trials"] * at["p"])

    def ends(self, known: Values) -> tuple[Any, Any]:
        return 0.0, known.get("trials", np.inf)


def _saddle_point(x: Array, p: Any, trials: Any) -> Array:
    """As two Poisson counts given their total, in which nothing cancels."""
    failures = np.maximum(trials - x, 0)
    peak = at_own_rate(x) + at_own_rate(failures) - at_own_rate(trials)
    lost = shortfall(x, trials * p)
    lost += shortfall(failures, trials * (1 - p))
    return np.asarray(np.where(x > trials, -np.inf, peak) - lost)
