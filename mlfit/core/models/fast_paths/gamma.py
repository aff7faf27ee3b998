"""The gamma: the shape solves log α − ψ(α) = log(mean) − mean(log), and scale = mean/α."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.estimates import Estimates, positive_estimate
from mlfit.core.models.univariate import (
    SEARCH_SIZES,
    SEARCH_TRIALS,
    Univariate,
    one_row_each,
    searched,
)
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.optimise import find_root
from mlfit.core.numerics.special_functions import (
    digamma_rest,
    gamma_constant,
    tetragamma_rest,
    trigamma_rest,
)
from mlfit.core.results.result import Fit
from mlfit.core.summaries.log_gaps import LogGap
from mlfit.records import dataclass


@dataclass(frozen=True)
class GammaFit(Univariate[LogGap]):
    name = "gamma"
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
        log_likelihood = n * (gamma_constant(shape) - np.log(summary.mean) - (shape - 1) * gap)
        return searched(parameters, log_likelihood, n, summary.total == 0, -1 / np.sqrt(1 + t))

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> LogGap:
        return LogGap.restore([fit.state if fit else None for fit in fits])

    def collapsed(self, summary: LogGap) -> Block:
        return one_row_each(summary.n, summary.mean, summary.total / summary.n)

    def terms(self, rows: Block, at: Values) -> Array:
        return np.asarray(self.family.log_density(rows.y[0], at) - (at["shape"] - 1) * rows.y[1])
