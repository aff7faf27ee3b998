"""What is left of the gamma function and its derivatives once their leading terms are taken out.

Likelihoods with a large shape are differences of nearly equal numbers. Written in these
remainders, nothing cancels.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array

_SERIES_FROM = 15.0
_BERNOULLI = np.array([1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6])
_ORDERS = 2.0 * np.arange(1, len(_BERNOULLI) + 1)


def stirling_rest(a: Any) -> Array:
    """log Γ(a) − (a − ½) log a + a − ½ log 2π"""
    from scipy.special import gammaln

    return _either(
        a,
        lambda x: gammaln(x) - (x - 0.5) * np.log(x) + x - 0.5 * np.log(2 * np.pi),
        lambda x: x * _even_series(x, _BERNOULLI / (_ORDERS * (_ORDERS - 1))),
    )


def digamma_rest(a: Any) -> Array:
    """log a − ψ(a)"""
    from scipy.special import digamma

    return _either(
        a,
        lambda x: np.log(x) - digamma(x),
        lambda x: 0.5 / x + _even_series(x, _BERNOULLI / _ORDERS),
    )


def trigamma_rest(a: Any) -> Array:
    """a ψ′(a) − 1"""
    from scipy.special import zeta

    return _either(a, lambda x: x * zeta(2, x) - 1, lambda x: 0.5 / x + _even_series(x, _BERNOULLI))


def tetragamma_rest(a: Any) -> Array:
    """a ψ′(a) + a² ψ″(a)"""
    from scipy.special import zeta

    return _either(
        a,
        lambda x: x * zeta(2, x) - 2 * x * x * zeta(3, x),
        lambda x: -0.5 / x - _even_series(x, _BERNOULLI * _ORDERS),
    )


def beta_above(a: Any, b: Any, x: Any) -> Array:
    """The beta distribution's upper tail, even for an `x` so small that 1 − x loses its digits."""
    from scipy.special import betainc, gammaincc

    tail = betainc(b, a, 1 - x)
    if np.min(x, initial=1) > 1e-7:
        return np.asarray(tail)
    # Only a vast b leaves a small tail beyond such an x, and then the beta is a gamma.
    lower, limit = betainc(a, b, x), gammaincc(a, -(b + (a - 1) / 2) * np.log1p(-x))
    near_zero = np.where((lower > 0.5) & (b > 1e6), limit, 1 - lower)
    return np.asarray(np.where(x > 1e-7, tail, near_zero))


def log_ratio(x: Array, base: Any) -> Array:
    """log(x / base), whether the two are nearly equal or too far apart to divide."""
    ratio = x / base
    logs = np.where(ratio > 0.5, np.log1p((x - base) / base), np.log(ratio))
    extreme = (ratio < 1e-300) | (ratio > 1e300)
    return np.asarray(np.where(extreme, np.log(x) - np.log(base), logs) if extreme.any() else logs)


def log1p_rest(d: Array, log1p: Array) -> Array:
    """d − log(1 + d), given both."""
    rest = d - log1p
    small = np.abs(d) < 0.01
    rest[small] = d[small] ** 2 * _polynomial(-d[small], 1 / np.arange(2.0, 10.0))
    return np.asarray(rest)


def _either(a: Any, direct: Callable[[Array], Array], series: Callable[[Array], Array]) -> Array:
    values = np.asarray(a, float)
    large, result = values >= _SERIES_FROM, np.empty(values.shape)
    result[large], result[~large] = series(values[large]), direct(values[~large])
    return result


def _even_series(x: Array, coefficients: Array) -> Array:
    inverse_square = 1 / x / x
    return np.asarray(inverse_square * _polynomial(inverse_square, coefficients))


def _polynomial(x: Array, coefficients: Sequence[float] | Array) -> Array:
    total = np.zeros_like(x)
    for coefficient in coefficients[::-1]:
        total = total * x + coefficient
    return total
