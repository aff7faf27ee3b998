"""Intervals that several laws and methods share."""

from typing import Any, NamedTuple

import numpy as np

from mlfit.core.distributions.family import REALS, Support
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.critical_values import chi_squared_bounds, normal_critical, t_critical


class Interval(NamedTuple):
    """An end that does not exist is NaN or infinite."""

    lower: Array
    upper: Array
    method: Any  # its name, or an array of them

    def where(self, some: Any, other: "Interval") -> "Interval":
        """Itself for `some` cells, and the other for the rest."""
        method = np.where(some, np.asarray(self.method, object), np.asarray(other.method, object))
        return Interval(*np.where(some, self[:2], other[:2]), method)  # type: ignore[call-arg]


def wald_interval(
    domain: Support, centre: Array, error: Array, level: float, df: Any = None, method: str = "wald"
) -> Interval:
    """On the scale where the domain has no ends; with `df`, from Student's t."""
    critical = normal_critical(level) if df is None else t_critical(df, level)
    if domain.is_cut:
        return _clipped(wald_interval(REALS, centre, error, level, df, method), domain)
    middle, reach = domain.unbounded(centre), critical * (error / domain.stretch(centre))
    return Interval(domain.bounded(middle - reach), domain.bounded(middle + reach), method)


def stretched(interval: Interval, domain: Support, centre: Any, factors: Any) -> Interval:
    """So many times as wide, on the scale where the domain has no ends."""
    if domain.is_cut:
        return _clipped(stretched(interval, REALS, centre, factors), domain)
    middle = domain.unbounded(centre)
    lower, upper = (
        np.where(
            factors == 1, each, domain.bounded(middle + factors * (domain.unbounded(each) - middle))
        )
        for each in interval[:2]
    )
    return Interval(lower, upper, interval.method)


def _clipped(interval: Interval, domain: Support) -> Interval:
    lower, upper = np.clip(interval[:2], domain.low, domain.high)
    return Interval(lower, upper, interval.method)


def tolerance_limits(mean: Array, sd: Array, n: Array, share: float, level: float) -> Array:
    """Both ends of the interval for a Gaussian's quantile, from the noncentral t."""
    from scipy.special import nctdtrit, ndtri

    z, tails = ndtri(share), np.array([[1 - level], [1 + level]]) / 2
    # With many rows scipy's quantile fails, and the error of Gauss's form is far below an end's.
    many = z + ndtri(tails) * np.sqrt((1 + z * z / 2) / n)
    sizes, places = np.unique(np.where(n < 1e6, n, np.nan), return_inverse=True)
    exact = (nctdtrit(sizes - 1, z * np.sqrt(sizes), tails) / np.sqrt(sizes))[:, places]
    return np.asarray(mean + sd * np.where(np.isfinite(exact) | (n < 1e3), exact, many))


def variance_interval(unbiased: Array, df: Any, level: float) -> Interval:
    small, large = chi_squared_bounds(df, level)
    return Interval(unbiased * (df / large), unbiased * (df / small), "exact")


def wilson_interval(hits: Array, n: Array, level: float) -> Interval:
    z = normal_critical(level)
    outer = hits + z * z / 2 + z * np.sqrt(hits * (n - hits) / n + z * z / 4)
    # The lower end is written so that nothing cancels when there are few successes.
    upper = np.where((hits == n) & (n > 0), 1.0, outer / (n + z * z))
    return Interval(hits * (hits / n) / outer, upper, "exact")
