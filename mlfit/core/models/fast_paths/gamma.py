"""The gamma: the shape solves log α − ψ(α) = log(mean) − mean(log), and scale = mean/α."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.inference.estimates import LOG_ROOT_TWO_PI, Estimates, positive_estimate
from mlfit.core.models.univariate import (
    POSITIVE,
    SEARCH_SIZES,
    SEARCH_TRIALS,
    Family,
    Values,
    searched,
    split_tails,
)
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.optimise import find_root
from mlfit.core.numerics.special_functions import (
    digamma_rest,
    stirling_rest,
    tetragamma_rest,
    trigamma_rest,
)
from mlfit.core.results.result import Fit
from mlfit.core.summaries.log_gaps import LogGap


@dataclass(frozen=True)
class Gamma(Family[LogGap]):
    name = "gamma"
    support = POSITIVE
    standard: ClassVar[Values] = {"shape": 2.0, "scale": 1.0}
    default_sizes, default_trials = SEARCH_SIZES, SEARCH_TRIALS

    def summarise(self, block: Block, schema: Schema) -> LogGap:
        return LogGap.of(block)

    def estimate(self, summary: LogGap, schema: Schema) -> Estimates:
        n, gap = summary.n, summary.total / summary.n

        def score(active: Array, log_shape: Array) -> tuple[Array, Array]:
            return digamma_rest(np.exp(log_shape)) - gap[active], -trigamma_rest(np.exp(log_shape))

        close_guess = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)  # Minka, 2002
        shape = np.exp(find_root(score, np.log(close_guess)))
        scale = summary.mean / shape
        t, q = trigamma_rest(shape), tetragamma_rest(shape)
        parameters = {
            "shape": positive_estimate(
                shape, np.sqrt(shape / (n * t)), (2 * t - q) / (2 * n * t * t)
            ),
            "scale": positive_estimate(
                scale,
                scale * np.sqrt((t + 1) / (shape * n * t)),
                scale * (q / (2 * n * shape * t * t)),
            ),
        }
        log_likelihood = n * (_log_constant(shape) - np.log(summary.mean) - (shape - 1) * gap)
        return searched(parameters, log_likelihood, n, summary.total == 0)

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> LogGap:
        return LogGap.restore([fit.state if fit else None for fit in fits])

    def log_density(self, x: Array, at: Values) -> Array:
        shape = at["shape"]
        gap = LogGap.between(x, np.array(shape * at["scale"]))
        return np.asarray(_log_constant(shape) - np.log(x) - shape * gap)

    def tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        from scipy.special import gammainc, gammaincc

        shape = at["shape"]
        return split_tails(
            x / at["scale"], shape, lambda z: gammainc(shape, z), lambda z: gammaincc(shape, z)
        )

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        lower, upper = super().log_tails(x, at)
        far = np.minimum(lower, upper) < -700
        # So far out, the first two terms of each tail's continued fraction are all that counts.
        a, z = at["shape"], x[far] / at["scale"]
        leading = self.log_density(x[far], at) + np.log(x[far])
        below = leading - np.log(a - z + z / (a + 1 - z))
        above = leading - np.log(z + 1 - a + (a - 1) / (z + 3 - a))
        lower[far], upper[far] = np.where(z < a, below, 0.0), np.where(z < a, 0.0, above)
        return lower, upper

    def quantile(self, share: Array, at: Values) -> Array:
        from scipy.special import gammaincinv

        return np.asarray(gammaincinv(at["shape"], share) * at["scale"])

    def draw(self, random: np.random.Generator, size: int, at: Values) -> Array:
        return random.gamma(at["shape"], at["scale"], size)


def _log_constant(shape: Any) -> Array:
    """α log α − α − log Γ(α)"""
    return np.asarray(0.5 * np.log(shape) - LOG_ROOT_TWO_PI - stirling_rest(shape))
