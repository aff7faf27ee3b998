"""A mixture of k Gaussians, numbered by rising mean.

Its likelihood is unbounded wherever a component shrinks onto one value, so the estimate is the
highest proper peak that the search finds.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mlfit.core.data.order_statistics import distinct
from mlfit.core.data.variables import Schema
from mlfit.core.inference.estimates import (
    LOG_ROOT_TWO_PI,
    OUT_OF_RANGE,
    Estimate,
    Estimates,
    likelihood_statistics,
    positive_estimate,
    representable,
)
from mlfit.core.inference.intervals import share_interval, wald_interval
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.estimator import NO_VALUES, require_option
from mlfit.core.models.mixture.search import best_mixture, components
from mlfit.core.models.univariate import NO_SPREAD, HeldFamily, Values
from mlfit.core.numerics.arrays import Array, log_sum_exp
from mlfit.core.numerics.optimise import bisected_quantile
from mlfit.core.results.result import Notice
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.moments import Moments

_STEMS = ("weight", "mean", "variance")
_COLLAPSED = Notice(
    "collapsed",
    "from every start a component collapsed onto one value, faded away or did not settle; try a"
    " smaller -k or another --seed",
)


@dataclass(frozen=True)
class Mixture(HeldFamily):
    name = "mixture"
    ranked = False
    checkable = False
    unbounded = ("mean",)

    components: int = 2
    seed: int = 0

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
        errors, weights = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)), np.exp(log_weights)
        slopes = weights[:, :, None] * (np.eye(k) - weights[:, None, :])[:, :, 1:]
        weight_errors = np.sqrt(
            np.einsum("bij,bjk,bik->bi", slopes, covariance[:, 2 * k :, 2 * k :], slopes)
        )
        deviations = unit * np.exp(log_deviations)
        unordered = (
            weights,
            weight_errors,
            centre + unit * means,
            unit * errors[:, :k],
            representable(deviations**2, deviations),
            2 * errors[:, k : 2 * k],
        )
        weight, weight_error, mean, mean_error, variance, relative_error = (
            np.take_along_axis(each, np.argsort(means, axis=1), axis=1) for each in unordered
        )
        estimates = (
            Estimate(weight, std_error=weight_error, interval=share_interval(weight, weight_error)),
            Estimate(mean, std_error=mean_error, interval=wald_interval(mean, mean_error)),
            positive_estimate(variance, variance * relative_error),
        )
        parameters: dict[str, Estimate] = {}
        for stem, estimate in zip(_STEMS, estimates, strict=True):
            parameters |= estimate.split(self._names(stem))
        return Estimates(
            parameters,
            likelihood_statistics(n * (peak.value - np.log(unit[:, 0])), 3 * k - 1, n),
            [(n == 0, NO_VALUES), (moments.constant, NO_SPREAD), (~found, _COLLAPSED)],
            [(np.isnan(variance).any(axis=1), OUT_OF_RANGE)],
        )

    def log_density(self, x: Array, at: Values) -> Array:
        weights, means, deviations = self._arrays(at)
        z = (x[:, None] - means) / deviations
        return log_sum_exp(np.log(weights / deviations) - 0.5 * z * z) - LOG_ROOT_TWO_PI

    def tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        from scipy.special import ndtr

        weights, means, deviations = self._arrays(at)
        z = (x[:, None] - means) / deviations
        return ndtr(z) @ weights, ndtr(-z) @ weights

    def quantile(self, share: Array, at: Values) -> Array:
        _, means, deviations = self._arrays(at)
        low, high = (means - 40 * deviations).min(), (means + 40 * deviations).max()
        return bisected_quantile(lambda x: self.tails(x, at)[0], share, low, high, whole=False)

    def draw(self, random: np.random.Generator, size: int, at: Values) -> Array:
        weights, means, deviations = self._arrays(at)
        chosen = random.choice(len(weights), size, p=weights / weights.sum())
        return random.normal(means[chosen], deviations[chosen])

    def defaults(self) -> Values:
        """Equal parts, four deviations apart."""
        k = int(self.components)
        values = ([1 / k] * k, [4.0 * place for place in range(k)], [1.0] * k)
        return {
            name: float(value)
            for stem, each in zip(_STEMS, values, strict=True)
            for name, value in zip(self._names(stem), each, strict=True)
        }

    def truth(self, given: Mapping[str, float]) -> Truth:
        truth = super().truth(given)
        weights, means, _ = self._arrays(truth.values)
        require_option(
            abs(weights.sum() - 1) < 1e-9,
            f"the true weights must add up to 1, not {weights.sum():.10g}",
        )
        require_option(
            bool((np.diff(means) >= 0).all()), "the true means must rise from mean[1] on"
        )
        return truth

    def _names(self, stem: str) -> list[str]:
        return [f"{stem}[{place}]" for place in range(1, int(self.components) + 1)]

    def _arrays(self, at: Values) -> tuple[Array, Array, Array]:
        weights, means, variances = (
            np.array([at[name] for name in self._names(stem)]) for stem in _STEMS
        )
        return weights, means, np.sqrt(variances)
