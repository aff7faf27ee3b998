"""The negative binomial, with variance mean + mean²/size. An infinite size is the Poisson."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mlfit.core.data.order_statistics import distinct
from mlfit.core.data.variables import Schema
from mlfit.core.inference.estimates import Estimates, positive_estimate
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.fast_paths.poisson import Poisson, draw_counts, poisson_log_density
from mlfit.core.models.univariate import COUNTS, HeldFamily, Values, searched
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.optimise import bisected_quantile, find_root
from mlfit.core.numerics.special_functions import (
    beta_above,
    digamma_rest,
    log_ratio,
    stirling_rest,
    trigamma_rest,
)
from mlfit.core.results.result import Notice
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.log_gaps import LogGap
from mlfit.core.summaries.moments import Moments

_POISSON_LIMIT = Notice(
    "infinite-limit",
    "the counts vary no more than a Poisson's, so size is infinite and the fit is the Poisson",
)


@dataclass(frozen=True)
class NegativeBinomial(HeldFamily):
    name = "negative-binomial"
    support = COUNTS
    standard: ClassVar[Values] = {"mean": 5.0, "size": 2.0}
    limiting = ("size",)

    def estimate(self, summary: Held, schema: Schema) -> Estimates:
        rows = distinct(summary.gather())
        moments, n, spread = Moments.of(rows), rows.n, rows.segments.spread
        mean = moments.mean
        excess = moments.variance(n)[0] - mean
        infinite = excess <= 1e-13 * mean

        def score(active: Array, log_size: Array) -> tuple[Array, Array]:
            size = np.exp(log_size)
            sums = rows.only(active).accumulate(_score_terms, np.column_stack([mean[active], size]))
            value, slope = sums.T / n[active]
            return digamma_rest(size) - value, slope - trigamma_rest(size)

        log_size = find_root(score, np.where(infinite, np.nan, np.log(mean * mean / excess)))
        size = np.where(infinite, np.inf, np.exp(log_size))
        information = -n * size * score(np.arange(len(n)), log_size)[1]
        mean_estimate = positive_estimate(mean, np.sqrt((mean + mean * mean / size) / n))
        parameters = {
            "mean": replace(mean_estimate, unbiased=mean, correction="not-needed"),
            "size": positive_estimate(size, size / np.sqrt(information)),
        }
        log_likelihood = rows.total(_log_density(rows.x[0], spread(mean), spread(size)))
        found = searched(parameters, log_likelihood, n, np.zeros(len(n), bool))
        return replace(found, warnings=[(infinite, _POISSON_LIMIT)])

    def log_density(self, x: Array, at: Values) -> Array:
        return _log_density(x, np.array(at["mean"]), np.array(at["size"]))

    def tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        from scipy.special import betainc

        mean, size = at["mean"], at["size"]
        if np.isinf(size):
            return Poisson().tails(x, {"rate": mean})
        # The smaller of the two shares is the one that a double holds exactly enough.
        if mean < size:
            share = mean / (size + mean)
            return beta_above(x + 1, size, share), betainc(x + 1, size, share)
        share = size / (size + mean)
        return betainc(size, x + 1, share), beta_above(size, x + 1, share)

    def quantile(self, share: Array, at: Values) -> Array:
        top = np.ceil(200 * (1 + at["mean"]) * (1 + 1 / at["size"]))
        return bisected_quantile(lambda x: self.tails(x, at)[0], share, -1, top, whole=True)

    def draw(self, random: np.random.Generator, size: int, at: Values) -> Array:
        shape = at["size"]
        spread = np.ones(size) if np.isinf(shape) else random.gamma(shape, 1 / shape, size)
        return draw_counts(random, at["mean"] * spread)

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        return {"mean": (truth.values["mean"],) * 2}


def _score_terms(x: Array, point: Array) -> Array:
    """The parts of ψ(x+r) − ψ(r) − log(1 + mean/r), and of its slope in log r, that vary with x."""
    mean, size = point
    value = digamma_rest(x + size) + LogGap.between(x + size, mean + size)
    slope = size / (x + size) * (trigamma_rest(x + size) + ((x - mean) / (mean + size)) ** 2)
    return np.array([value, slope])


def _log_density(x: Array, mean: Any, size: Any) -> Array:
    """Loader's saddle-point form, in which nothing cancels however large x or the size."""
    shifted = x + size
    rests = stirling_rest(shifted) - stirling_rest(size) - 0.5 * log_ratio(shifted, size)
    counted = poisson_log_density(x, mean * (shifted / (mean + size)))
    finite = counted - size * LogGap.between(shifted, mean + size) + rests
    return np.where(np.isinf(size), poisson_log_density(x, mean), finite)
