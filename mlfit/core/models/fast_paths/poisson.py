"""The Poisson: rate = Σx/n, which is unbiased already."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.distributions.poisson import at_own_rate
from mlfit.core.inference.drift.bounds import Bounds, named, rate_bounds
from mlfit.core.inference.drift.p_values import Question
from mlfit.core.inference.estimates import Estimate, Estimates, likelihood_statistics
from mlfit.core.inference.intervals import Interval, chi_squared_bounds
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.models.univariate import Univariate, one_row_each
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import count_gap
from mlfit.core.results.result import Fit, Result
from mlfit.core.summaries.base import Sums
from mlfit.core.summaries.log_gaps import CountGap
from mlfit.core.summaries.pair import Pair


@dataclass(frozen=True)
class PoissonFit(Univariate[Pair[CountGap, Sums]]):
    name = "poisson"

    def summarise(self, block: Block, schema: Schema) -> Pair[CountGap, Sums]:
        x = block.x[0]
        return Pair(CountGap.of(block), Sums.of(block, x, at_own_rate(x)))

    def estimate(self, summary: Pair[CountGap, Sums], schema: Schema) -> Estimates:
        n, (events, saturated) = summary.first.n, summary.second.totals.T
        rate = events / n

        def bounds(level: float) -> tuple[Array, Array]:
            lower, upper = (
                chi_squared_bounds(2 * events, level)[0],
                chi_squared_bounds(2 * events + 2, level)[1],
            )
            return np.where(events > 0, lower, 0.0) / (2 * n), upper / (2 * n)

        return Estimates(
            {
                "rate": Estimate(
                    rate, rate, "not-needed", np.sqrt(rate / n), Interval("exact", bounds)
                )
            },
            likelihood_statistics(saturated - summary.first.total, 1, n),
            [(n == 0, NO_VALUES)],
        )

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Pair[CountGap, Sums]:
        return Pair.restore(CountGap, Sums, fits)

    def collapsed(self, summary: Pair[CountGap, Sums]) -> Block:
        return one_row_each(summary.first.n, summary.first.mean)

    def terms(self, rows: Block, at: Values) -> Array:
        return -count_gap(rows.y[0], at["rate"])

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        return {"rate": (truth.values["rate"],) * 2}

    def drift(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, question: Question
    ) -> list[dict[str, float]]:
        """Given the total of events, the new data's part of them is binomial."""
        from scipy.special import betainc

        before, after = (self.restore(side, schema).second for side in zip(*pairs, strict=True))
        old, new = before.totals[:, 0], after.totals[:, 0]
        up, down = (after.n * factor / (before.n + after.n * factor) for factor in question.factors)
        p_values = question.p_value(
            np.where(new > 0, betainc(new, old + 1, up), 1.0),
            np.where(old > 0, betainc(old, new + 1, 1 - down), 1.0),
        )
        return [{"rate": each} for each in p_values.tolist()]

    def change_bounds(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, level: float
    ) -> list[Bounds]:
        old, new = (self.restore(side, schema).second for side in zip(*pairs, strict=True))
        return named(rate=rate_bounds(old.totals[:, 0], old.n, new.totals[:, 0], new.n, level))
