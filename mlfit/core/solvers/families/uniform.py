"""The uniform: its ends are estimated by the extremes, which are biased inwards."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Values
from mlfit.core.inference.correlations import of_last_pair
from mlfit.core.inference.laws import Extreme, Known, Law
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.notices import NO_SPREAD, NO_VALUES, TOO_LARGE
from mlfit.core.solvers.family_solver import QUICK, FamilySolver, Theory
from mlfit.core.solvers.objective import one_row_each
from mlfit.core.summaries.moments import Moments


class Solver(FamilySolver):
    summaries = (Moments,)
    effort = QUICK
    describes_values = True
    fixable = ("low", "high")

    def solve(self, summary: Moments) -> Solution:
        n, free = summary.n, 2 - len(self.fix)
        low, high = (
            np.zeros(len(n)) + self.fix.get(name, own)
            for name, own in (("low", summary.low), ("high", summary.high))
        )
        # The gaps that the values leave between the two ends; each end lacks one more of them.
        width, gaps = high - low, n + 1 - free
        error = width / gaps * np.sqrt((n + 1) * n / (gaps * (n + 2)))

        def end(name: str, value: Array, reach: Array) -> Law:
            return Known(value) if name in self.fix else Extreme(value, reach, gaps, error)

        return Solution(
            {"low": end("low", low, -width), "high": end("high", high, width)},
            n,
            -n * np.log(width),
            [(n == 0, NO_VALUES), (width <= 0, NO_SPREAD), (np.isinf(width), TOO_LARGE)],
            statistics={"lag1": summary.lag1},
            correlation=of_last_pair(-1 / n),
        )

    def collapsed(self, summary: Moments) -> Block:
        return one_row_each(summary.n, summary.low, summary.high)

    def terms(self, rows: Block, at: Values) -> Array:
        return np.asarray(np.minimum(*(self.family.log_density(each, at) for each in rows.y)))

    def expected(self, true: Values, n: int) -> Theory:
        low, high = true["low"], true["high"]
        gap = (high - low) / (n + 1)
        ends = {"low": (low + gap, low), "high": (high - gap, high)}
        is_true = all(true[name] == value for name, value in self.fix.items())
        return {name: each for name, each in ends.items() if is_true and name not in self.fix}
