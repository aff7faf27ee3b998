"""New minus old, with its interval and p-value: of averages, and of quantiles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np

from mlfit.core.analyses.diff.samples import Samples, inflations
from mlfit.core.analyses.fieller import fieller_reaches
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.critical_values import two_sided
from mlfit.records import dataclass

# Autocorrelation measured on a few rows can leave one degree of freedom, and an absurd interval.
_LEAST_DF = 5
_LARGEST_Z, _HALVINGS = 38.0, 40
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Difference:
    """The interval reaches `below` and `above` the estimate: infinite if open, NaN if untested."""

    old: Array
    new: Array
    estimate: Array
    below: Array
    above: Array
    p_value: Array
    spread: Array  # the estimate's variance, were there one observation a side

    def replaced(self, where: Array, other: Difference) -> Difference:
        names = (each.name for each in fields(self))
        return Difference(*(np.where(where, getattr(other, n), getattr(self, n)) for n in names))


@dataclass(frozen=True)
class Grain:
    """How finely the rows were measured, which ties would hide. 0 if both sides are constant."""

    step: Array
    least_error: Array  # as though one row were a step away
    is_coarse: Array  # whether values repeat, so that the step is a real one


@dataclass(frozen=True)
class Observations:
    old: Samples
    new: Samples
    paired: Array
    in_series: Array  # where they may be autocorrelated
    grain: Callable[[], Grain]  # which takes a sort, and is seldom needed
    lone_noise: Array | float = 0.0  # a lone run's own error variance

    def deviations(self, samples: Samples) -> Array:
        return samples.deviations(lambda: self.grain().step)

    @lazy
    def gaps(self) -> Samples:
        """The pairs' differences, in the places of the old values. 0 where there are no pairs."""
        old, new = (self.paired.repeat(side.n) for side in (self.old, self.new))
        gaps = np.zeros(len(old))
        gaps[old] = self.new.values[new] - self.old.values[old]
        # One tick is not quite the same ratio from one pair to the next.
        blur = np.where(self.grain().is_coarse, self.grain().step / 2, 0.0)
        return replace(self.old, values=gaps, logged=False, blur=blur)

    @lazy
    def tied(self) -> Array:
        in_pairs = self.paired & self.gaps.tied if self.paired.any() else False
        return np.asarray(self.old.tied | self.new.tied | in_pairs)


@dataclass(frozen=True)
class _Errors:
    """The variances of the estimate and of the old average, and the covariance of the two."""

    estimate: Array
    variance: Array
    of_old: Array
    shared: Array
    df: Array
    spread: Array


def average_difference(sides: Observations, alpha: float) -> Difference:
    """Student's t, in Yuen's form where values are trimmed: on pairs, or else as Welch has it.

    A change in plain means is relative to an old mean that errs too, so its ends are Fieller's.
    """
    from scipy.special import stdtrit

    old, is_plain = sides.old.average, not sides.old.trims
    found = _apart(sides)
    if sides.paired.any():
        both = zip(vars(_in_pairs(sides)).values(), vars(found).values(), strict=True)
        found = _Errors(*(np.where(sides.paired, *each) for each in both))
    is_ratio = is_plain & (old != 0)
    change = np.where(is_ratio, found.estimate / old, 0.0)
    slope = change * found.of_old - found.shared
    residual = np.maximum(found.variance + change * (slope - found.shared), 0)
    seen, least = np.minimum(residual, found.variance), 0.0
    is_doubted = sides.paired | (seen <= _ROUNDING**2 * np.maximum(old**2, 1))
    if is_doubted.any():
        least = np.maximum(is_doubted * sides.grain().least_error ** 2 - seen, 0)
    error, critical = np.sqrt(found.variance + least), -stdtrit(found.df, alpha / 2)
    parts = np.array([residual + least, np.sign(old) * slope, found.of_old]) * (critical / old) ** 2
    reaches = np.where(is_ratio, np.abs(old) * fieller_reaches(*parts), critical * error)
    # Runs whose load differs widely leave the old mean in doubt, but not what changed in a pair.
    reaches = np.where(sides.paired & np.isinf(reaches).any(axis=0), critical * error, reaches)
    below, above = np.where(error > 0, reaches, error)
    p_value = np.where(error == 0, found.estimate == 0, two_sided(found.estimate / error, found.df))
    return Difference(old, sides.new.average, found.estimate, below, above, p_value, found.spread)


def _apart(sides: Observations) -> _Errors:
    old, new = both = sides.old, sides.new
    series = [(side.segments, sides.deviations(side)) for side in both]
    inflation = np.where(sides.in_series, inflations(series), 1.0)
    n, free = np.array([old.n, new.n]), np.array([old.kept, new.kept]) - 1.0
    parts = inflation * [
        side.covariance(each, each) for side, (_, each) in zip(both, series, strict=True)
    ]
    dfs = np.maximum(free / inflation, np.minimum(free, _LEAST_DF))
    df = 1 / ((parts / parts.sum(axis=0)) ** 2 / dfs).sum(axis=0)
    df = np.where(np.isnan(df), dfs.min(axis=0), df)
    if not old.trims:
        # A small side may by luck hold none of the rare large values that the other shows.
        pooled = (parts * n * free).sum(axis=0) / free.sum(axis=0) * (1 / n).sum(axis=0)
        excess = np.maximum(pooled - parts.sum(axis=0), 0)
        parts += np.where(n < n[::-1], excess, 0.0)
    for lone, other in (0, 1), (1, 0):
        if (is_predicted := n[lone] == 1).any():
            parts[lone, is_predicted] = (both[other].variance + sides.lone_noise)[is_predicted]
            df = np.where(is_predicted, n[other] - 1, df)
    spread = (parts * n).sum(axis=0)
    return _Errors(new.average - old.average, parts.sum(axis=0), parts[0], -parts[0], df, spread)


def _in_pairs(sides: Observations) -> _Errors:
    pairs = sides.gaps
    gaps, old = sides.deviations(pairs), sides.deviations(sides.old)
    own = [pairs.covariance(*each) for each in ((gaps, gaps), (old, old), (gaps, old))]
    return _Errors(pairs.average, own[0], own[1], own[2], pairs.kept - 1, own[0] * pairs.n)


def quantile_difference(sides: Observations, share: float, alpha: float) -> Difference:
    """Each quantile has an interval between order statistics, and their reaches add in squares."""
    from scipy.special import ndtr, ndtri

    old, new = sides.old, sides.new
    before, after = (_Quantile.of(side, share, sides.in_series) for side in (old, new))
    estimate, least = after.value - before.value, sides.grain().least_error

    def reach(z: Array | float, sign: Array | int) -> Array:
        found = np.hypot(after.reach(z, sign), before.reach(z, -sign))
        return np.asarray(np.maximum(found, z * least))

    # The p-value is the level at which the interval just meets 0.
    low, high = np.zeros(len(estimate)), np.full(len(estimate), _LARGEST_Z)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        clear = reach(middle, np.where(estimate > 0, -1, 1)) < np.abs(estimate)
        low, high = np.where(clear, middle, low), np.where(clear, high, middle)
    z, untested = -ndtri(alpha / 2), (old.n == 1) & (new.n == 1)
    below, above, p_value = np.where(untested, np.nan, [reach(z, -1), reach(z, 1), 2 * ndtr(-low)])
    spread = (np.maximum(below, above) / z) ** 2 * 2 / (1 / old.n + 1 / new.n)
    return Difference(before.value, after.value, estimate, below, above, p_value, spread)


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
        series = side.centred(beyond), side.centred(side.winsorised)
        inflation = np.maximum(*(inflations([(side.segments, each)])[0] for each in series))
        variance = side.n * share * (1 - share) * np.where(in_series, inflation, 1.0)
        return _Quantile(side, value, side.n * share, np.sqrt(variance))

    def reach(self, z: Array | float, sign: Array | int) -> Array:
        """How far the interval runs upward, for a `sign` of 1, or downward."""
        ranks = self.expected - 0.5 + sign * (0.5 + z * self.deviation)
        return np.asarray(np.abs(self.side.ranked(ranks) - self.value))
