"""Remainders of the gamma function and the logarithm, and the gamma's and beta's tails in logs.

Likelihoods with a large shape are differences of nearly equal numbers. Written in what is left
once the leading terms are taken out, nothing cancels. Every function broadcasts.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array

LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))
LOG_FAR = -400.0  # scipy's tails lose digits some way before they underflow

_FRACTION_DEPTH = 24  # enough from four standard deviations out
_SERIES_FROM = 15.0
_BERNOULLI = np.array([1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6])
_ORDERS = 2.0 * np.arange(1, len(_BERNOULLI) + 1)


def stirling_rest(a: Any) -> Array:
    """log Γ(a) − (a − ½) log a + a − ½ log 2π"""
    from scipy.special import gammaln

    return _either(
        a,
        lambda x: gammaln(x) - (x - 0.5) * np.log(x) + x - LOG_ROOT_TWO_PI,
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


def log_ratio(x: Array, base: Any) -> Array:
    """log(x / base), whether the two are nearly equal or too far apart to divide."""
    ratio = np.divide(x, base)
    logs = np.where(ratio > 0.5, np.log1p((x - base) / base), np.log(ratio))
    extreme = (ratio < 1e-300) | (ratio > 1e300)
    return np.asarray(np.where(extreme, np.log(x) - np.log(base), logs) if extreme.any() else logs)


def log_gap(x: Any, mean: Any) -> Array:
    """d − log(1 + d), where x is (1 + d) times the mean."""
    d = np.divide(x - mean, mean)
    return patched(d - log_ratio(x, mean), np.abs(d) < 0.01, _log_gap_series, d)


def count_gap(x: Any, mean: Any) -> Array:
    """x log(x / mean) − x + mean"""
    return np.asarray(np.where(x > 0, x * log_gap(mean, x), mean))


def gamma_constant(a: Any) -> Array:
    """a log a − a − log Γ(a)"""
    return np.asarray(0.5 * np.log(a) - LOG_ROOT_TWO_PI - stirling_rest(a))


def beta_constant(a: Any, b: Any) -> Array:
    """a log(a/(a+b)) + b log(b/(a+b)) − log B(a, b)"""
    rests = stirling_rest(a + b) - stirling_rest(a) - stirling_rest(b)
    return np.asarray(0.5 * np.log(a * (b / (a + b))) - LOG_ROOT_TWO_PI + rests)


def gamma_kernel(a: Any, x: Any, scale: Any) -> Array:
    """log(zᵃ exp(−z) / Γ(a)), where z = x / scale."""
    return np.asarray(gamma_constant(a) - a * log_gap(x, a * scale))


def beta_kernel(a: Any, b: Any, x: Any, y: Any) -> Array:
    """log(xᵃ yᵇ / B(a, b)), where y = 1 − x."""
    gaps = a * log_gap(x, a / (a + b)) + b * log_gap(y, b / (a + b))
    return np.asarray(beta_constant(a, b) - gaps)


def log_gamma_tails(a: Any, x: Any, scale: Any = 1.0) -> tuple[Array, Array]:
    """The regularised incomplete gamma functions of x / scale, lower and upper."""
    return split_tails(x < a * scale, _gamma_below, _gamma_above, a, x, scale)


def log_beta_tails(a: Any, b: Any, x: Any, y: Any) -> tuple[Array, Array]:
    """The regularised incomplete beta function and its complement. `y` keeps 1 − x's digits."""
    return split_tails(
        b * x < a * y, _beta_below, lambda a, b, x, y: _beta_below(b, a, y, x), a, b, x, y
    )


def log_beta_fraction(a: Any, b: Any, x: Any, y: Any) -> Array:
    """`beta_kernel` less the log of the lower tail, far out: DiDonato and Morris's fraction."""

    def terms(m: int) -> tuple[Array, Array]:
        width = np.add(a, 2 * m - 1)
        step = m * ((b - m) * x / width) if m else 0.0
        own = m + step + (a + m) / (width + 2) * (a * y - b * x + 1 + m * (1 + y))
        return step * ((a + (m - 1)) / width) * ((a + b + (m - 1)) * x), own

    return _log_fraction(terms)


def log_complement(log_p: Any) -> Array:
    """log(1 − p)"""
    return patched(np.log1p(-np.exp(log_p)), log_p > -0.1, lambda x: np.log(-np.expm1(x)), log_p)


def both_tails(is_low: Array, log_tail: Array) -> tuple[Array, Array]:
    """The lower and upper tails in logs, given the lower where `is_low` and else the upper."""
    other = log_complement(log_tail)
    return np.where(is_low, log_tail, other), np.where(is_low, other, log_tail)


def split_tails(
    is_low: Array, lower: Callable[..., Array], upper: Callable[..., Array], *arguments: Any
) -> tuple[Array, Array]:
    """Both tails in logs, computing only the smaller. `is_low` guesses where that is the lower."""
    small = np.zeros(np.broadcast_shapes(*map(np.shape, arguments)))
    due = np.ones(small.shape, bool)
    for _ in range(2):  # a very skewed distribution belies the guess
        patched(small, due & is_low, lower, *arguments)
        patched(small, due & np.logical_not(is_low), upper, *arguments)
        used, due = is_low, small > -0.1
        is_low = is_low ^ due
    return both_tails(used, small)


def patched(values: Any, where: Any, function: Callable[..., Any], *arguments: Any) -> Array:
    """Overwrite `values` with `function(*arguments)`, computed only `where` it is wanted."""
    result = np.asarray(values)
    if np.any(where):
        where = np.broadcast_to(where, result.shape)
        result[where] = function(
            *(np.broadcast_to(a, result.shape)[where] if np.ndim(a) else a for a in arguments)
        )
    return result


def _gamma_below(a: Any, x: Any, scale: Any) -> Array:
    from scipy.special import gammainc

    def far(a: Any, x: Any, scale: Any) -> Array:
        z = x / scale

        def terms(m: int) -> tuple[Array, Array]:
            width = np.add(a, 2 * m - 1)
            step = m * (z / width) if m else 0.0
            own = m + step + (a + m) / (width + 2) * (a - z + 1 + 2 * m)
            return step * ((a + (m - 1)) / width) * z, own

        return np.asarray(gamma_kernel(a, x, scale) - _log_fraction(terms))

    logs = np.log(gammainc(a, x / scale))
    return patched(logs, _is_far(logs, a) | (x / scale < 1e-300), far, a, x, scale)


def _gamma_above(a: Any, x: Any, scale: Any) -> Array:
    from scipy.special import gammaincc

    def far(a: Any, x: Any, scale: Any) -> Array:
        fraction = _log_fraction(lambda m: (m * (a - m), x / scale - a + 1 + 2 * m))
        return np.where(x / scale == np.inf, -np.inf, gamma_kernel(a, x, scale) - fraction)

    logs = np.log(gammaincc(a, x / scale))
    logs = patched(logs, _is_far(logs, a), far, a, x, scale)
    return patched(
        logs, x / scale < 1e-300, lambda *at: log_complement(_gamma_below(*at)), a, x, scale
    )


def _beta_below(a: Any, b: Any, x: Any, y: Any) -> Array:
    from scipy.special import betainc, betaincc

    # betaincc is the slower, so it serves only where x has lost the digits of y.
    tail = patched(np.empty(np.broadcast(a, b, x, y).shape), y >= 0.01, betainc, a, b, x)
    logs = np.log(patched(tail, np.logical_not(y >= 0.01), betaincc, b, a, y))
    return patched(
        logs, logs < LOG_FAR, lambda *at: beta_kernel(*at) - log_beta_fraction(*at), a, b, x, y
    )


def _is_far(log_tail: Array, shape: Any) -> Array:
    """With a large shape, scipy cuts its series short from 4.5 standard deviations out."""
    return np.asarray(log_tail < np.where(shape > 100, -11.0, LOG_FAR))


def _log_fraction(terms: Callable[[int], tuple[Array, Array]]) -> Array:
    """log(b₀ + a₁/(b₁ + a₂/…)), given aₘ and bₘ. A fixed depth keeps it smooth."""
    rest: Any = 0.0
    for m in range(_FRACTION_DEPTH, 0, -1):
        above, own = terms(m)
        rest = above / (own + rest)
    return np.asarray(np.log(terms(0)[1] + rest))


def _log_gap_series(d: Array) -> Array:
    return np.asarray(d**2 * _polynomial(-d, 1 / np.arange(2.0, 10.0)))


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
