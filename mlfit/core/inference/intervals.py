"""Confidence intervals, each a function of the level so that it costs nothing until asked for.

scipy is imported inside the functions: it takes longer to load than a small fit takes to run.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from mlfit.core.numerics.arrays import Array

Interval: TypeAlias = Callable[[float], tuple[Array, Array]]


def normal_critical(level: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - level) / 2)


def t_critical(df: Any, level: float) -> Array:
    from scipy.special import stdtrit

    return _once_per_value(lambda each: -stdtrit(each, (1 - level) / 2), df)


def chi_squared_bounds(df: Any, level: float) -> tuple[Array, Array]:
    """The quantiles that enclose the central `level` of χ²."""
    from scipy.special import gammainccinv, gammaincinv

    tail = (1 - level) / 2
    return (
        _once_per_value(lambda each: 2 * gammaincinv(each / 2, tail), df),
        _once_per_value(lambda each: 2 * gammainccinv(each / 2, tail), df),
    )


def t_interval(centre: Array, std_error: Array, df: Any) -> Interval:
    def bounds(level: float) -> tuple[Array, Array]:
        reach = t_critical(df, level) * std_error
        return centre - reach, centre + reach

    return bounds


def variance_interval(unbiased: Array, df: Any) -> Interval:
    def bounds(level: float) -> tuple[Array, Array]:
        small, large = chi_squared_bounds(df, level)
        return unbiased * (df / large), unbiased * (df / small)

    return bounds


def wald_interval(centre: Array, std_error: Array) -> Interval:
    def bounds(level: float) -> tuple[Array, Array]:
        reach = normal_critical(level) * std_error
        return centre - reach, centre + reach

    return bounds


def positive_interval(centre: Array, std_error: Array) -> Interval:
    """Wald's interval for the logarithm, which keeps both ends above zero."""

    def bounds(level: float) -> tuple[Array, Array]:
        factor = np.exp(normal_critical(level) * (std_error / centre))
        return centre / factor, centre * factor

    return bounds


def share_interval(share: Array, std_error: Array) -> Interval:
    """Wald's interval for the log odds, which keeps both ends between 0 and 1."""
    odds = positive_interval(share / (1 - share), std_error / (1 - share) ** 2)

    def bounds(level: float) -> tuple[Array, Array]:
        lower, upper = odds(level)
        return 1 / (1 + 1 / lower), 1 / (1 + 1 / upper)

    return bounds


def wilson_interval(hits: Array, n: Array) -> Interval:
    def lowest(successes: Array, z: float) -> Array:
        # Written so that nothing cancels when there are few successes.
        reach = z * np.sqrt(successes * (n - successes) / n + z * z / 4)
        return np.asarray(np.divide(successes * (successes / n), successes + z * z / 2 + reach))

    def bounds(level: float) -> tuple[Array, Array]:
        z = normal_critical(level)
        reach = z * np.sqrt(hits * (n - hits) / n + z * z / 4)
        upper = np.where((hits == n) & (n > 0), 1.0, (hits + z * z / 2 + reach) / (n + z * z))
        return lowest(hits, z), upper

    return bounds


def _once_per_value(function: Callable[[Array], Array], values: Any) -> Array:
    """A simulation's datasets share their size, so most quantiles in a batch are the same."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return function(distinct.astype(float))[inverse].reshape(np.shape(values))
