"""Quantiles and tails of the sampling distributions.

scipy is imported inside the functions: it takes longer to load than a small fit takes to run.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array

_VAST_DF = 1e6  # from here, three terms of Fisher's series give t to a double's digits


def normal_critical(level: float) -> float:
    from statistics import NormalDist

    return -NormalDist().inv_cdf((1 - level) / 2)


def t_critical(df: Any, level: float) -> Array:
    def critical(each: Array) -> Array:
        z, small = normal_critical(level), 1 / np.maximum(each, _VAST_DF)
        found = z + small * ((z**3 + z) / 4 + small * (5 * z**5 + 16 * z**3 + 3 * z) / 96)
        if not (is_vast := each >= _VAST_DF).all():
            from scipy.special import stdtrit

            found[~is_vast] = -stdtrit(each[~is_vast], (1 - level) / 2)
        return np.asarray(found)

    return _once_per_value(critical, df)


def chi_squared_bounds(df: Any, level: float) -> tuple[Array, Array]:
    """The quantiles that enclose the central `level` of χ²."""
    from scipy.special import gammainccinv, gammaincinv

    tail = (1 - level) / 2
    return (
        _once_per_value(lambda each: 2 * gammaincinv(each / 2, tail), df),
        _once_per_value(lambda each: 2 * gammainccinv(each / 2, tail), df),
    )


def beta_quantile(a: Array, b: Array, share: float) -> Array:
    """Checked against the tail itself, as scipy's inverse goes astray for some vast `b`."""
    from scipy.special import betainc, betaincinv

    found = np.asarray(betaincinv(a, b, share))
    if (is_lost := np.abs(betainc(a, b, found) - share) > 1e-9 * min(share, 1 - share)).any():
        low, high = np.full(found.shape, -745.0), np.zeros(found.shape)
        for _ in range(64):
            is_past = betainc(a, b, np.exp(middle := (low + high) / 2)) > share
            low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
        return np.where(is_lost, np.exp(high), found)
    return found


def two_sided(t: Array, df: Any) -> Array:
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(df, -np.abs(t)))


def _once_per_value(function: Callable[[Array], Array], values: Any) -> Array:
    """A simulation's datasets share their size, so most quantiles in a batch are the same."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return function(distinct.astype(float))[inverse].reshape(np.shape(values))


def fall_of(t: Any, n: Any, df: Any) -> Array:
    """Twice the fall that gives Student's t. It is exact for a Gaussian's mean and coefficients."""
    return np.asarray(np.where(np.isinf(df), t * t, n * np.log1p(t * t / df)))


def t_of(fall: Any, n: Any, df: Any) -> Array:
    return np.asarray(np.sqrt(np.where(np.isinf(df), fall, df * np.expm1(fall / n))))
