"""A mixture of k Gaussians, numbered by rising mean.

Its likelihood is unbounded wherever a component shrinks onto one value, so the estimate is the
highest proper peak that the search finds.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mlfit.core.data.order_statistics import distinct
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import UNIT_INTERVAL, Family
from mlfit.core.distributions.mixture import Mixture
from mlfit.core.inference.estimates import (
    OUT_OF_RANGE,
    Estimate,
    Estimates,
    likelihood_statistics,
    positive_estimate,
    representable,
)
from mlfit.core.inference.intervals import linked_interval, wald_interval
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.models.mixture.search import best_mixture, components
from mlfit.core.models.univariate import NO_SPREAD, Searched
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import diagonal
from mlfit.core.results.parameter_names import Names
from mlfit.core.results.result import Notice
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.moments import Moments
from mlfit.errors import require_option
from mlfit.records import dataclass

_COLLAPSED = Notice(
    "collapsed",
    "from every start a component collapsed onto one value, faded away or did not settle; try a"
    " smaller -k or another --seed",
)


@dataclass(frozen=True)
class MixtureFit(Searched):
    name = "mixture"
    has_many_peaks = True
    ranked = False
    checkable = False

    components: int = 2

    @property
    def family(self) -> Family:
        return Mixture(int(self.components))

    def estimate(self, summary: Held, schema: Schema) -> Estimates:
        rows, k = distinct(summary.gather()), int(self.components)
        moments, n, spread = Moments.of(rows), rows.n, rows.segments.spread
        centre, unit = moments.mean[:, None], moments.variance(n)[1][:, None]
        z = rows.with_values((rows.x[0] - spread(centre[:, 0])) / spread(unit[:, 0]))
        peak = best_mixture(z, k, int(self.seed))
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
        places = [str(place) for place in range(1, k + 1)]
        parameters = {
            Names.every("weight", places): Estimate(
                weight,
                std_error=weight_error,
                interval=linked_interval(UNIT_INTERVAL, weight, weight_error),
            ),
            Names.every("mean", places): Estimate(
                mean, std_error=unit * mean_error, interval=wald_interval(mean, unit * mean_error)
            ),
            Names.every("variance", places): positive_estimate(variance, variance * relative_error),
        }
        return Estimates(
            parameters,
            likelihood_statistics(n * (peak.value - np.log(unit[:, 0])), 3 * k - 1, n),
            [(n == 0, NO_VALUES), (moments.constant, NO_SPREAD), (~found, _COLLAPSED)],
            [(np.isnan(variance).any(axis=1), OUT_OF_RANGE)],
            lambda at: np.nan_to_num(covariance[at] / errors[at] / errors[at, :, None]),
        )

    def truth(self, given: Mapping[str, float]) -> Truth:
        truth = super().truth(given)
        weights, means, _ = np.reshape(list(truth.values.values()), (3, -1))
        require_option(
            abs(weights.sum() - 1) < 1e-9,
            f"the true weights must add up to 1, not {weights.sum():.10g}",
        )
        require_option(
            bool((np.diff(means) >= 0).all()), "the true means must rise from mean[1] on"
        )
        return truth
