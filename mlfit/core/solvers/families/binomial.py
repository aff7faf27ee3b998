"""The binomial: p = successes / trials, over all the rows, which is unbiased already."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Values
from mlfit.core.inference.laws import Known, Successes
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array, times_log
from mlfit.core.results.notices import NO_VALUES
from mlfit.core.results.result import Notice
from mlfit.core.solvers.family_solver import QUICK, FamilySolver, Theory
from mlfit.core.solvers.objective import one_row_each
from mlfit.core.summaries.base import Sums


class Solver(FamilySolver):
    summaries = (Sums,)
    effort = QUICK

    def suits(self) -> bool:
        model = self.spec.model
        return self.spec.has_only("fix", "let") and {*model.fix, *model.let} <= {"trials"}

    def summarise(self, block: Block) -> Sums:
        hits = block.x[0]
        trials = np.broadcast_to(self.formulation.known(block)["trials"], len(block))
        own = np.where(trials > 0, hits / trials, 0.5)
        ways = self.family.log_density(hits, {"p": own, "trials": trials}) - _kernel(
            hits, trials - hits, own
        )
        return Sums.of(block, hits, trials - hits, ways)

    def solve(self, summary: Sums) -> Solution:
        n, (hits, misses, ways) = summary.n, summary.totals.T
        given = {name: Known(np.full(len(n), value)) for name, value in self.map.fixed.items()}
        return Solution(
            {"p": Successes(hits, hits + misses), **given},
            n,
            ways + _kernel(hits, misses, hits / (hits + misses)),
            [(n == 0, NO_VALUES), (hits + misses == 0, Notice("no-values", "there are no trials"))],
        )

    def collapsed(self, summary: Sums) -> Block:
        return one_row_each(summary.n, *summary.totals.T[:2] / summary.n)

    def terms(self, rows: Block, at: Values) -> Array:
        return _kernel(rows.y[0], rows.y[1], at["p"])

    def expected(self, true: Values, n: int) -> Theory:
        is_true = true.get("trials") == self.map.fixed.get("trials")
        return {"p": (true["p"],) * 2} if is_true else {}

    def extremes(self, state: Mapping[str, Any]) -> Sequence[float] | None:
        """A count beyond its trials is an error already."""
        return None if "totals" in state else super().extremes(state)


def _kernel(hits: Array, misses: Array, p: Array) -> Array:
    return np.asarray(times_log(hits, p) + np.where(misses == 0, 0.0, misses * np.log1p(-p)))
