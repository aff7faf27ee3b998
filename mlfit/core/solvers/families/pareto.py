"""The Pareto: minimum = the least value, and shape = n / Σ log(x / minimum)."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import POSITIVE, Values
from mlfit.core.inference.laws import Extreme, Known, Rate
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import log_ratio
from mlfit.core.results.notices import NO_SPREAD, NO_VALUES
from mlfit.core.solvers.family_solver import QUICK_FROM_TEN, FamilySolver, Theory
from mlfit.core.solvers.objective import one_row_each
from mlfit.core.summaries.log_gaps import LogGap
from mlfit.core.summaries.moments import Moments
from mlfit.core.summaries.pair import Pair


class Solver(FamilySolver):
    summaries = Moments, LogGap
    fixable = ("minimum",)
    effort = QUICK_FROM_TEN

    def summarise(self, block: Block) -> Pair[Moments, LogGap]:
        return Pair(Moments.of(block, brief=True), LogGap.of(block))

    def solve(self, summary: Pair[Moments, LogGap]) -> Solution:
        rows = self.collapsed(summary)
        n, (least, above) = rows.n, rows.y
        minimum = np.zeros(len(n)) + self.fix.get("minimum", least)
        shape, df = 1 / (above + log_ratio(least, minimum)), n - (not self.fix)
        error = minimum / np.sqrt(shape * df * (n * shape - 2))
        edge = Known(minimum) if self.fix else Extreme(minimum, -1 / shape, df, error, POSITIVE)
        log_likelihood = n * (np.log(shape) - np.log(minimum) - 1 - 1 / shape)
        errors = [(n == 0, NO_VALUES), (~np.isfinite(shape), NO_SPREAD)]
        return Solution({"minimum": edge, "shape": Rate(shape, n, df)}, n, log_likelihood, errors)

    def collapsed(self, summary: Pair[Moments, LogGap]) -> Block:
        """The least value, and the mean of the logarithms over it."""
        least, logs = summary.first.low, summary.second
        return one_row_each(logs.n, least, log_ratio(logs.mean, least) - logs.total / logs.n)

    def terms(self, rows: Block, at: Values) -> Array:
        return np.asarray(self.family.log_density(rows.y[0], at) - at["shape"] * rows.y[1])

    def expected(self, true: Values, n: int) -> Theory:
        minimum, shape = true["minimum"], true["shape"]
        df = n - (not self.fix)
        is_true = self.fix.get("minimum", minimum) == minimum
        known = {"shape": (shape * n / (df - 1), shape)} if df > 1 and is_true else {}
        if not self.fix and n > 1 and n * shape > 1:
            known["minimum"] = minimum / (1 - 1 / (n * shape)), minimum
        return known
