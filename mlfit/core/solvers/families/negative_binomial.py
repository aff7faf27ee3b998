"""The negative binomial, with variance mean + mean²/size. An infinite size is the Poisson."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct
from mlfit.core.data.shards import AnyRows, joined
from mlfit.core.distributions.family import POSITIVE, Values
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.optimise import find_root
from mlfit.core.numerics.special_functions import digamma_rest, trigamma_rest
from mlfit.core.results.result import Notice
from mlfit.core.solvers.family_solver import FamilySolver, Theory, searched
from mlfit.core.summaries.log_gaps import LogGap
from mlfit.core.summaries.moments import Moments

_POISSON_LIMIT = Notice(
    "infinite-limit",
    "the counts vary no more than a Poisson's, so size is infinite and the fit is the Poisson",
)


class Solver(FamilySolver):
    def collapsed(self, rows: AnyRows) -> Block:
        """How often each count occurs is summary enough."""
        return rows.reduced(distinct, lambda first, later: distinct(joined(first, later)))

    def solve(self, rows: AnyRows) -> Solution:
        rows = self.collapsed(rows)
        moments, n, spread = Moments.of(rows), rows.n, rows.segments.spread
        mean = moments.mean
        excess = moments.variance(n)[0] - mean
        infinite = excess <= 1e-13 * mean

        def score(active: Array, log_size: Array) -> tuple[Array, Array]:
            size = np.exp(log_size)
            sums = rows.only(active).accumulate(_score_terms, np.column_stack([mean[active], size]))
            value, slope = sums.T / n[active]
            return digamma_rest(size) - value, slope - trigamma_rest(size)

        log_size = find_root(score, np.where(infinite, np.nan, np.log(mean * mean / excess)))
        size = np.where(infinite, np.inf, np.exp(log_size))
        information = -n * size * score(np.arange(len(n)), log_size)[1]
        parameters = {
            "mean": Asymptotic(mean, np.sqrt((mean + mean * mean / size) / n), POSITIVE, bias=0),
            "size": Asymptotic(size, size / np.sqrt(information), POSITIVE),
        }
        at = {"mean": spread(mean), "size": spread(size)}
        log_likelihood = rows.total(self.family.log_density(rows.x[0], at))
        found = searched(parameters, n, log_likelihood, np.zeros(len(n), bool))
        return replace(found, warnings=[(infinite, _POISSON_LIMIT)])

    def expected(self, true: Values, n: int) -> Theory:
        return {"mean": (true["mean"],) * 2}


def _score_terms(x: Array, point: Array) -> Array:
    """The parts of ψ(x+r) − ψ(r) − log(1 + mean/r), and of its slope in log r, that vary with x."""
    mean, size = point
    value = digamma_rest(x + size) + LogGap.between(x + size, mean + size)
    slope = size / (x + size) * (trigamma_rest(x + size) + ((x - mean) / (mean + size)) ** 2)
    return np.array([value, slope])
