"""The exponential: rate = n/Σx, which averages n/(n−1) of the truth."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.inference.drift.bounds import Bounds, named, ratio_bounds
from mlfit.core.inference.drift.p_values import Question, ratio_p_value
from mlfit.core.inference.estimates import Estimate, Estimates, likelihood_statistics
from mlfit.core.inference.intervals import Interval, chi_squared_bounds
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.models.univariate import SEARCH_SIZES, Univariate, one_row_each
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Fit, Notice, Result
from mlfit.core.summaries.moments import Moments

_ALL_ZERO = Notice("no-spread", "the values are all 0, so the rate has no finite estimate")
_ONE_VALUE = Notice("one-value", "a single value gives no unbiased rate")


@dataclass(frozen=True)
class ExponentialFit(Univariate[Moments]):
    name = "exponential"
    describes_values = True
    default_sizes = SEARCH_SIZES

    def summarise(self, block: Block, schema: Schema) -> Moments:
        return Moments.of(block)

    def estimate(self, summary: Moments, schema: Schema) -> Estimates:
        n, rate = summary.n, 1 / summary.mean
        unbiased = np.where(n > 1, rate * ((n - 1) / n), np.nan)

        def bounds(level: float) -> tuple[Array, Array]:
            small, large = chi_squared_bounds(2 * n, level)
            return rate * (small / (2 * n)), rate * (large / (2 * n))

        return Estimates(
            {
                "rate": Estimate(
                    rate, unbiased, "exact", unbiased / np.sqrt(n - 2), Interval("exact", bounds)
                )
            },
            likelihood_statistics(n * (np.log(rate) - 1), 1, n) | {"lag1": summary.lag1},
            [(n == 0, NO_VALUES), (~np.isfinite(rate), _ALL_ZERO)],
            [(n <= 1, _ONE_VALUE)],
        )

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Moments:
        return Moments.restore([fit.state if fit else None for fit in fits])

    def collapsed(self, summary: Moments) -> Block:
        return one_row_each(summary.n, summary.mean)

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        rate = truth.values["rate"]
        return {"rate": (rate * n / (n - 1), rate)} if n > 1 else {}

    def drift(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, question: Question
    ) -> list[dict[str, float]]:
        """The ratio of two exponential means follows F exactly."""
        before, after = (self.restore(side, schema) for side in zip(*pairs, strict=True))
        p_values = ratio_p_value(before.mean / after.mean, 2 * before.n, 2 * after.n, question)
        return [{"rate": each} for each in p_values.tolist()]

    def change_bounds(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, level: float
    ) -> list[Bounds]:
        before, after = (self.restore(side, schema) for side in zip(*pairs, strict=True))
        return named(rate=ratio_bounds(before.mean / after.mean, 2 * before.n, 2 * after.n, level))
