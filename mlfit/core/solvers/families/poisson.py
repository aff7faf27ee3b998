"""The Poisson: rate = Σx/n, which is unbiased already."""

from __future__ import annotations

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Values
from mlfit.core.distributions.poisson import at_own_rate
from mlfit.core.inference.laws import Events
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import count_gap
from mlfit.core.results.notices import NO_VALUES
from mlfit.core.solvers.family_solver import QUICK, FamilySolver, Theory
from mlfit.core.solvers.objective import one_row_each
from mlfit.core.summaries.base import Sums
from mlfit.core.summaries.log_gaps import CountGap
from mlfit.core.summaries.pair import Pair


class Solver(FamilySolver):
    summaries = CountGap, Sums
    effort = QUICK

    def summarise(self, block: Block) -> Pair[CountGap, Sums]:
        x = block.x[0]
        return Pair(CountGap.of(block), Sums.of(block, x, at_own_rate(x)))

    def solve(self, summary: Pair[CountGap, Sums]) -> Solution:
        n, (events, saturated) = summary.first.n, summary.second.totals.T
        log_likelihood = saturated - summary.first.total
        return Solution({"rate": Events(events, n)}, n, log_likelihood, [(n == 0, NO_VALUES)])

    def collapsed(self, summary: Pair[CountGap, Sums]) -> Block:
        return one_row_each(summary.first.n, summary.first.mean)

    def terms(self, rows: Block, at: Values) -> Array:
        return -count_gap(rows.y[0], at["rate"])

    def expected(self, true: Values, n: int) -> Theory:
        return {"rate": (true["rate"],) * 2}
