"""The exponential: rate = n/Σx, which averages n/(n−1) of the truth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Values
from mlfit.core.inference.laws import Rate
from mlfit.core.inference.solution import Solution
from mlfit.core.results.notices import NO_VALUES
from mlfit.core.results.result import Notice
from mlfit.core.solvers.family_solver import QUICK_FROM_TEN, FamilySolver, Theory
from mlfit.core.solvers.objective import one_row_each
from mlfit.core.summaries.moments import Moments

_ALL_ZERO = Notice("no-spread", "the values are all 0, so the rate has no finite estimate")
_ONE_VALUE = Notice("one-value", "a single value gives no unbiased rate")


class Solver(FamilySolver):
    summaries = (Moments,)
    describes_values = True
    effort = QUICK_FROM_TEN

    @property
    def moment_names(self) -> Sequence[str | None]:
        return ["rate"]

    def solve(self, summary: Moments) -> Solution:
        n, rate = summary.n, 1 / summary.mean
        return Solution(
            {"rate": Rate(rate, n, n)},
            n,
            n * (np.log(rate) - 1),
            [(n == 0, NO_VALUES), (~np.isfinite(rate), _ALL_ZERO)],
            [(n <= 1, _ONE_VALUE)],
            {"lag1": summary.lag1},
        )

    def collapsed(self, summary: Moments) -> Block:
        return one_row_each(summary.n, summary.mean)

    def expected(self, true: Values, n: int) -> Theory:
        rate = true["rate"]
        return {"rate": (rate * n / (n - 1), rate)} if n > 1 else {}
