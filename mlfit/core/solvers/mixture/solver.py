"""A mixture of k Gaussians, numbered by rising mean.

Its likelihood is unbounded wherever a component shrinks onto one value, so the estimate is the
highest proper peak that the search finds.
"""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.order_statistics import distinct
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array, representable
from mlfit.core.numerics.linear_algebra import diagonal
from mlfit.core.results.notices import NO_SPREAD, NO_VALUES, OUT_OF_RANGE
from mlfit.core.results.result import Notice
from mlfit.core.solvers.family_solver import FamilySolver
from mlfit.core.solvers.mixture.search import best_mixture, components
from mlfit.core.summaries.moments import Moments

_COLLAPSED = Notice(
    "collapsed",
    "from every start a component collapsed onto one value, faded away or did not settle; try a"
    " smaller -k or another --seed",
)


class Solver(FamilySolver):
    has_many_peaks = True

    takes_shards = False

    def solve(self, rows: Block) -> Solution:
        rows, k = distinct(rows), len(self.family.parameters) // 3
        moments, n, spread = Moments.of(rows), rows.n, rows.segments.spread
        centre, unit = moments.mean[:, None], moments.variance(n)[1][:, None]
        z = rows.with_values((rows.x[0] - spread(centre[:, 0])) / spread(unit[:, 0]))
        peak = best_mixture(z, k, int(self.spec.asked.seed))
        found = np.isfinite(peak.value)
        means, log_deviations, log_weights = (each.T for each in components(peak.point.T))
        information = np.where(found[:, None, None], peak.information, np.eye(3 * k - 1))
        covariance = np.linalg.inv(information) / n[:, None, None]
        weights, order = np.exp(log_weights), np.argsort(means, axis=1)
        # How each weight, standardised mean and log variance moves with the search's point.
        slopes: Array = np.zeros((len(n), 3, k, 3 * k - 1))
        slopes[:, 0, :, 2 * k :] = weights[:, :, None] * (np.eye(k) - weights[:, None, :])[:, :, 1:]
        slopes[:, 1, :, :k], slopes[:, 2, :, k : 2 * k] = np.eye(k), 2 * np.eye(k)
        slopes = np.take_along_axis(slopes, order[:, None, :, None], 2).reshape(
            len(n), 3 * k, 3 * k - 1
        )
        covariance = slopes @ covariance @ slopes.swapaxes(1, 2)
        errors = np.sqrt(diagonal(covariance))
        weight_error, mean_error, relative_error = np.split(errors, 3, axis=1)
        deviations = unit * np.exp(log_deviations)
        weight, mean, variance = (
            np.take_along_axis(each, order, axis=1)
            for each in (weights, centre + unit * means, representable(deviations**2, deviations))
        )
        values = np.hstack([weight, mean, variance]).T
        spreads = np.hstack([weight_error, unit * mean_error, variance * relative_error]).T
        laws = zip(self.family.parameters, values, spreads, strict=True)
        return Solution(
            {each.name: Asymptotic(value, error, each.domain) for each, value, error in laws},
            n,
            n * (peak.value - np.log(unit[:, 0])),
            [(n == 0, NO_VALUES), (moments.constant, NO_SPREAD), (~found, _COLLAPSED)],
            [(np.isnan(variance).any(axis=1), OUT_OF_RANGE)],
            correlation=lambda at: np.nan_to_num(covariance[at] / errors[at] / errors[at, :, None]),
            free=3 * k - 1,
        )
