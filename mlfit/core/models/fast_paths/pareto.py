"""The Pareto: minimum = the least value, and shape = n / Σ log(x / minimum)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.estimates import Estimate, Estimates, likelihood_statistics
from mlfit.core.inference.intervals import Interval, chi_squared_bounds
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.models.univariate import NO_SPREAD, SEARCH_SIZES, Univariate, one_row_each
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import log_ratio
from mlfit.core.results.result import Fit
from mlfit.core.summaries.log_gaps import LogGap
from mlfit.core.summaries.moments import Moments
from mlfit.core.summaries.pair import Pair
from mlfit.records import dataclass


@dataclass(frozen=True)
class ParetoFit(Univariate[Pair[Moments, LogGap]]):
    name = "pareto"
    ranked = False
    fixable = ("minimum",)
    default_sizes = SEARCH_SIZES

    def summarise(self, block: Block, schema: Schema) -> Pair[Moments, LogGap]:
        return Pair(Moments.of(block, brief=True), LogGap.of(block))

    def estimate(self, summary: Pair[Moments, LogGap], schema: Schema) -> Estimates:
        rows = self.collapsed(summary)
        n, (least, above) = rows.n, rows.y
        minimum = np.zeros(len(n)) + self.fix.get("minimum", least)
        shape, df = 1 / (above + log_ratio(least, minimum)), n - (not self.fix)
        unbiased = np.where(df > 1, shape * (df - 1) / n, np.nan)

        def of_shape(level: float) -> tuple[Array, Array]:
            small, large = chi_squared_bounds(2 * df, level)
            return shape * small / (2 * n), shape * large / (2 * n)

        def of_minimum(level: float) -> tuple[Array, Array]:
            return minimum * np.exp(-np.expm1(-np.log1p(-level) / df) / shape), minimum

        error = minimum / np.sqrt(shape * df * (n * shape - 2))
        edge = Estimate(
            minimum, minimum * (1 - 1 / (df * shape)), "exact", error, Interval("exact", of_minimum)
        )
        parameters = {
            "minimum": Estimate(minimum) if self.fix else edge,
            "shape": Estimate(
                shape, unbiased, "exact", unbiased / np.sqrt(df - 2), Interval("exact", of_shape)
            ),
        }
        log_likelihood = n * (np.log(shape) - np.log(minimum) - 1 - 1 / shape)
        errors = [(n == 0, NO_VALUES), (~np.isfinite(shape), NO_SPREAD)]
        return Estimates(
            parameters, likelihood_statistics(log_likelihood, 2 - len(self.fix), n), errors
        )

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Pair[Moments, LogGap]:
        return Pair.restore(Moments, LogGap, fits)

    def collapsed(self, summary: Pair[Moments, LogGap]) -> Block:
        """The least value, and the mean of the logarithms over it."""
        least, logs = summary.first.low, summary.second
        return one_row_each(logs.n, least, log_ratio(logs.mean, least) - logs.total / logs.n)

    def terms(self, rows: Block, at: Values) -> Array:
        return np.asarray(self.family.log_density(rows.y[0], at) - at["shape"] * rows.y[1])

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        minimum, shape = truth.values["minimum"], truth.values["shape"]
        df = n - (not self.fix)
        is_true = self.fix.get("minimum", minimum) == minimum
        known = {"shape": (shape * n / (df - 1), shape)} if df > 1 and is_true else {}
        if not self.fix and n > 1 and n * shape > 1:
            known["minimum"] = minimum / (1 - 1 / (n * shape)), minimum
        return known
