"""The uniform: its ends are estimated by the extremes, which are biased inwards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.correlations import of_pair
from mlfit.core.inference.estimates import TOO_LARGE, Estimate, Estimates, likelihood_statistics
from mlfit.core.inference.intervals import Interval
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.models.univariate import NO_SPREAD, Univariate, one_row_each
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Fit
from mlfit.core.summaries.moments import Moments
from mlfit.records import dataclass


@dataclass(frozen=True)
class UniformFit(Univariate[Moments]):
    name = "uniform"
    describes_values = True
    ranked = False
    fixable = ("low", "high")

    def summarise(self, block: Block, schema: Schema) -> Moments:
        return Moments.of(block)

    def estimate(self, summary: Moments, schema: Schema) -> Estimates:
        n, free = summary.n, 2 - len(self.fix)
        low, high = (
            np.zeros(len(n)) + self.fix.get(name, own)
            for name, own in (("low", summary.low), ("high", summary.high))
        )
        # The gaps that the values leave between the two ends; each end lacks one more of them.
        width, gaps = high - low, n + 1 - free
        error = width / gaps * np.sqrt((n + 1) * n / (gaps * (n + 2)))

        def end(name: str, value: Array, outward: int) -> Estimate:
            def bounds(level: float) -> tuple[Array, Array]:
                far = value + outward * width * np.expm1(-np.log1p(-level) / gaps)
                return np.minimum(value, far), np.maximum(value, far)

            unbiased = value + outward * width / gaps
            exact = Estimate(value, unbiased, "exact", error, Interval("exact", bounds))
            return Estimate(value) if name in self.fix else exact

        return Estimates(
            {"low": end("low", low, -1), "high": end("high", high, 1)},
            likelihood_statistics(-n * np.log(width), free, n) | {"lag1": summary.lag1},
            [(n == 0, NO_VALUES), (width <= 0, NO_SPREAD), (np.isinf(width), TOO_LARGE)],
            correlation=lambda at: of_pair(-1 / n[at]),
        )

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Moments:
        return Moments.restore([fit.state if fit else None for fit in fits])

    def collapsed(self, summary: Moments) -> Block:
        return one_row_each(summary.n, summary.low, summary.high)

    def terms(self, rows: Block, at: Values) -> Array:
        return np.asarray(np.minimum(*(self.family.log_density(each, at) for each in rows.y)))

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        low, high = truth.values["low"], truth.values["high"]
        gap = (high - low) / (n + 1)
        ends = {"low": (low + gap, low), "high": (high - gap, high)}
        is_true = all(truth.values[name] == value for name, value in self.fix.items())
        return {name: each for name, each in ends.items() if is_true and name not in self.fix}
