"""New minus old, with its interval and p-value: of typical values, and of quantiles."""

from __future__ import annotations

from dataclasses import fields

import numpy as np

from mlfit.core.inference.change.samples import Samples
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

# Autocorrelation measured on a few rows can leave one degree of freedom, and an absurd interval.
_LEAST_DF = 3
_LARGEST_Z, _HALVINGS = 38.0, 40


@dataclass(frozen=True)
class Difference:
    """The interval reaches `below` and `above` the estimate: infinite if open, NaN if untested."""

    old: Array
    new: Array
    estimate: Array
    below: Array
    above: Array
    p_value: Array

    def replaced(self, where: Array, other: Difference) -> Difference:
        names = (each.name for each in fields(self))
        return Difference(*(np.where(where, getattr(other, n), getattr(self, n)) for n in names))


def typical_difference(
    old: Samples, new: Samples, paired: Array, in_series: Array, alpha: float
) -> Difference:
    """Yuen's t: on the pairs' differences, or else in Welch's form.

    Values `in_series` may be autocorrelated. A lone value is predicted from the other side.
    """
    from scipy.special import stdtr, stdtrit

    (old_part, old_df), (new_part, new_df) = _error(old, in_series), _error(new, in_series)
    estimate, variance = new.typical - old.typical, old_part + new_part
    df = 1 / ((old_part / variance) ** 2 / old_df + (new_part / variance) ** 2 / new_df)
    for lone, other, part in (old, new, new_part), (new, old, old_part):
        if (borrows := lone.n == 1).any():
            variance = np.where(borrows, other.variance + part, variance)
            df = np.where(borrows, other.n - 1, df)
    if paired.any():
        earlier, later = (side.values[paired.repeat(side.n)] for side in (old, new))
        gaps = np.zeros(len(old.values))
        gaps[paired.repeat(old.n)] = later - earlier
        pairs = Samples(gaps, old.segments)
        estimate = np.where(paired, pairs.typical, estimate)
        variance = np.where(paired, pairs.error_variance, variance)
        df = np.where(paired, pairs.kept - 1, df)
    error = np.sqrt(variance)
    reach = np.where(error == 0, 0.0, -stdtrit(df, alpha / 2) * error)
    p_value = np.where(error == 0, estimate == 0, 2 * stdtr(df, -np.abs(estimate) / error))
    return Difference(old.typical, new.typical, estimate, reach, reach, p_value)


def _error(side: Samples, in_series: Array) -> tuple[Array, Array]:
    """The variance of the typical value, and its degrees of freedom."""
    inflation = np.where(in_series, side.inflation(side.winsorised), 1.0)
    df = side.kept - 1.0
    return side.error_variance * inflation, np.maximum(df / inflation, np.minimum(df, _LEAST_DF))


def quantile_difference(
    old: Samples, new: Samples, share: float, in_series: Array, alpha: float
) -> Difference:
    """Each quantile has an interval between order statistics, and their reaches add in squares."""
    from scipy.special import ndtr, ndtri

    before, after = (_Quantile.of(side, share, in_series) for side in (old, new))
    estimate = after.value - before.value

    def reach(z: Array | float, sign: Array | int) -> Array:
        return np.asarray(np.hypot(after.reach(z, sign), before.reach(z, -sign)))

    # The p-value is the level at which the interval just meets 0.
    low, high = np.zeros(len(estimate)), np.full(len(estimate), _LARGEST_Z)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        clear = reach(middle, np.where(estimate > 0, -1, 1)) < np.abs(estimate)
        low, high = np.where(clear, middle, low), np.where(clear, high, middle)
    z, untested = -ndtri(alpha / 2), (old.n == 1) & (new.n == 1)
    tested = np.where(untested, np.nan, [reach(z, -1), reach(z, 1), 2 * ndtr(-low)])
    return Difference(before.value, after.value, estimate, *tested)


@dataclass(frozen=True)
class _Quantile:
    side: Samples
    value: Array
    expected: Array  # how many values lie below the true quantile
    deviation: Array  # of that count

    @staticmethod
    def of(side: Samples, share: float, in_series: Array) -> _Quantile:
        value = side.quantile(share)
        beyond = (side.values > side.segments.spread(value)).astype(float)
        # Slow rows may come in bursts, or all rows may drift together.
        inflation = np.maximum(side.inflation(beyond), side.inflation(side.winsorised))
        variance = side.n * share * (1 - share) * np.where(in_series, inflation, 1.0)
        return _Quantile(side, value, side.n * share, np.sqrt(variance))

    def reach(self, z: Array | float, sign: Array | int) -> Array:
        """How far the interval runs upward, for a `sign` of 1, or downward."""
        ranks = self.expected - 0.5 + sign * (0.5 + z * self.deviation)
        return np.asarray(np.abs(self.side.ranked(ranks) - self.value))
