"""The binomial: p = successes / trials, over all the rows, which is unbiased already."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.drift.bounds import Bounds, share_bounds
from mlfit.core.inference.drift.p_values import Question, share_p_values
from mlfit.core.inference.estimates import (
    Estimate,
    Estimates,
    likelihood_statistics,
    proportion_estimate,
)
from mlfit.core.inference.intervals import Interval
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.models.likelihood_options import LikelihoodOptions
from mlfit.core.models.univariate import Univariate, one_row_each
from mlfit.core.numerics.arrays import Array, times_log
from mlfit.core.results.result import Fit, Notice, Result
from mlfit.core.summaries.base import Sums


@dataclass(frozen=True)
class BinomialFit(Univariate[Sums]):
    name = "binomial"
    ranked = False

    @classmethod
    def suits(cls, options: LikelihoodOptions) -> bool:
        is_plain = options.has_plain_rows and not (options.start or options.prior)
        return is_plain and {*options.fix, *options.let} <= {"trials"}

    def summarise(self, block: Block, schema: Schema) -> Sums:
        hits = block.x[0]
        trials = np.broadcast_to(
            self.specification.known(self.specification.seen(block))["trials"], len(block)
        )
        own = np.where(trials > 0, hits / trials, 0.5)
        ways = self.family.log_density(hits, {"p": own, "trials": trials}) - _kernel(
            hits, trials - hits, own
        )
        return Sums.of(block, hits, trials - hits, ways)

    def estimate(self, summary: Sums, schema: Schema) -> Estimates:
        n, (hits, misses, ways) = summary.n, summary.totals.T
        share = replace(proportion_estimate(hits, hits + misses), counts=None)

        def clopper_pearson(level: float) -> tuple[Array, Array]:
            from scipy.special import betainccinv, betaincinv

            tail = (1 - level) / 2
            lower, upper = betaincinv(hits, misses + 1, tail), betainccinv(hits + 1, misses, tail)
            return np.where(hits > 0, lower, 0.0), np.where(misses > 0, upper, 1.0)

        given = {
            name: Estimate(np.full(len(n), value)) for name, value in self.parameters.fixed.items()
        }
        return Estimates(
            {"p": replace(share, interval=Interval("exact", clopper_pearson)), **given},
            likelihood_statistics(ways + _kernel(hits, misses, share.value), 1, n),
            [(n == 0, NO_VALUES), (hits + misses == 0, Notice("no-values", "there are no trials"))],
        )

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Sums:
        return Sums.restore([fit.state if fit else None for fit in fits])

    def collapsed(self, summary: Sums) -> Block:
        return one_row_each(summary.n, *summary.totals.T[:2] / summary.n)

    def terms(self, rows: Block, at: Values) -> Array:
        return _kernel(rows.y[0], rows.y[1], at["p"])

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        is_true = truth.values["trials"] == self.parameters.fixed["trials"]
        return {"p": (truth.values["p"],) * 2} if is_true else {}

    def drift(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, question: Question
    ) -> list[dict[str, float]]:
        found = share_p_values([(_counted(a), _counted(b)) for a, b in pairs], question)
        return [{"p": each["p"]} for each in found]

    def change_bounds(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, level: float
    ) -> list[Bounds]:
        return share_bounds([(_counted(a), _counted(b)) for a, b in pairs], level)

    def extremes(self, fit: Fit) -> None:
        """A count beyond its trials is an error already."""


def _counted(result: Result) -> Result:
    hits, misses, _ = result.state["totals"]
    return replace(result, parameters={"p": {"count": hits}, "q": {"count": misses}})


def _kernel(hits: Array, misses: Array, p: Array) -> Array:
    return np.asarray(times_log(hits, p) + np.where(misses == 0, 0.0, misses * np.log1p(-p)))
