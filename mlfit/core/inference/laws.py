"""What a solver knows of how an estimate varies over repeated datasets.

A solver only states a law's facts. `infer()` reads the standard error, the correction and the
interval off it. Arrays are over datasets, and under `Names` are (datasets, names).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any, cast

import numpy as np

from mlfit.core.distributions.family import POSITIVE, PROBABILITY, REALS, Support
from mlfit.core.inference.intervals import (
    Interval,
    stretched,
    variance_interval,
    wald_interval,
    wilson_interval,
)
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.critical_values import beta_quantile, chi_squared_bounds, t_critical
from mlfit.records import dataclass


class Law:
    value: Any  # the maximum-likelihood estimate
    error: Any = None
    unbiased: Any = None
    correction: Any = "not-needed"  # how `unbiased` came about, where it did
    domain: Any = REALS
    df: Any = np.inf  # of value / error, as Student's t
    counts: Any = None  # what a result shows beside it

    def interval(self, level: float) -> Interval | None:
        """Its own, where one is known that needs no likelihood."""
        return None

    def wald(self, error: Array, level: float, df: Any = None) -> Interval:
        return wald_interval(self.domain, self.centre, error, level, df)

    def stretched(self, interval: Interval, factors: Array) -> Interval:
        return stretched(interval, self.domain, self.centre, factors)

    def mapped(self, change: Callable[[Array], Any]) -> Law:
        """With each of its arrays changed, from the shape of the values."""
        own: Any = self
        arrays = {
            each.name: value for each in fields(own) if np.ndim(value := getattr(own, each.name))
        }
        changed = (change(np.broadcast_to(each, self.value.shape)) for each in arrays.values())
        return cast(Law, replace(own, **dict(zip(arrays, changed, strict=True))))

    @property
    def centre(self) -> Any:
        return self.unbiased if self.correction == "exact" else self.value


@dataclass(frozen=True)
class Known(Law):
    """Fixed, and so not estimated."""

    value: Array
    unbiased: Array | None = None


@dataclass(frozen=True)
class Asymptotic(Law):
    """Gaussian in the limit, with the `error` that the information gives."""

    value: Array
    error: Array
    domain: Support = REALS
    bias: Any = None  # to first order; a plain 0 says that there is none at all
    df: Any = np.inf  # finite where the error rests on a variance that was estimated
    by: str = "first-order"  # how the `bias` was found

    @lazy
    def unbiased(self) -> Array | None:
        """Unless that would leave nothing of a value that must be positive."""
        if self.correction == "not-needed":
            return None if self.bias is None else self.value
        return np.where(self.is_overcorrected, np.nan, self.value - self.bias)

    @lazy
    def correction(self) -> str:
        return self.by if np.ndim(self.bias) else "not-needed"

    @property
    def is_overcorrected(self) -> Any:
        is_checked = bool(np.ndim(self.bias)) and self.domain.low == 0 and self.by != "reml"
        return is_checked and self.value <= self.bias


@dataclass(frozen=True)
class Scanned(Asymptotic):
    """Of a step, with each dataset's whole profile: its edges, and twice the falls between them."""

    profiles: Sequence[tuple[Array, Array]] = ()

    def interval(self, level: float) -> Interval:
        """It takes in every place within Siegmund's cut-off, and the untried ones beside those."""
        ends = np.full((2, len(self.value)), np.nan)
        for at, (edges, falls) in enumerate(self.profiles):
            tried, cutoff = np.flatnonzero(~np.isnan(falls)), -2 * np.log1p(-np.sqrt(level))
            if len(inside := np.flatnonzero(falls[tried] <= cutoff)):
                outside = np.r_[-1, tried, len(falls)]
                ends[:, at] = edges[outside[inside[0]] + 1], edges[outside[inside[-1] + 2]]
        return Interval(ends[0], ends[1], "profile")


@dataclass(frozen=True)
class Mean(Law):
    """Of `n` Gaussian values, or a coefficient of theirs, whose variance is estimated on `df`."""

    value: Array
    n: Any
    error: Array
    df: Any

    @lazy
    def unbiased(self) -> Array:
        return self.value

    def interval(self, level: float) -> Interval:
        return wald_interval(REALS, self.value, self.error, level, self.df, "exact")


@dataclass(frozen=True)
class Variance(Law):
    """Of `n` Gaussian values, with `df` degrees of freedom left."""

    domain = POSITIVE

    value: Array
    n: Any
    unbiased: Array
    df: Any
    correction: str = "exact"

    @lazy
    def error(self) -> Array:
        size = self.value if self.correction == "first-order" else self.unbiased
        return np.asarray(size * np.sqrt(np.divide(2, self.df)))

    def interval(self, level: float) -> Interval:
        return variance_interval(self.unbiased, self.df, level)


@dataclass(frozen=True)
class Covariance(Law):
    """From sums of products, and the two sums of squares behind each. Some are variances."""

    correction = "exact"

    products: Array
    first: Array
    second: Array
    is_variance: Array
    n: Array
    df: Array

    @lazy
    def value(self) -> Array:
        return np.asarray(self.products / self.n)

    @lazy
    def unbiased(self) -> Array:
        return np.asarray(self.products / self.df)

    @lazy
    def error(self) -> Array:
        deviations = np.sqrt(self.first) * np.sqrt(self.second) / self.df
        return np.asarray(np.hypot(self.unbiased, deviations) / np.sqrt(self.df))

    def interval(self, level: float) -> Interval:
        """It is a variance times a slope, whose own intervals add in squares (Zou and Donner)."""
        own, df = self.unbiased, np.where(self.df > 1, self.df - 1, np.nan)
        exact, unit = (
            variance_interval(own, self.df, level),
            np.sqrt(self.first) * np.sqrt(self.second) / self.df,
        )
        reach = t_critical(df, level) * unit * np.sqrt(np.maximum(1 - (own / unit) ** 2, 0) / df)
        below, above = np.hypot(np.sort(exact[:2], axis=0) - own, reach)
        return exact.where(self.is_variance, Interval(own - below, own + above, "exact"))

    def stretched(self, interval: Interval, factors: Array) -> Interval:
        positive = stretched(interval, POSITIVE, self.centre, factors)
        return positive.where(self.is_variance, super().stretched(interval, factors))

    def wald(self, error: Array, level: float, df: Any = None) -> Interval:
        positive = wald_interval(POSITIVE, self.unbiased, error, level, df)
        return positive.where(self.is_variance, super().wald(error, level, df))


@dataclass(frozen=True)
class Share(Law):
    """So many `hits` in `n` rows."""

    domain = PROBABILITY

    hits: Array
    n: Array
    counts: Array | None = None
    is_unbiased: bool = True  # as it is where `n` is not itself random

    @lazy
    def value(self) -> Array:
        return np.asarray(self.hits / self.n)

    @lazy
    def unbiased(self) -> Array | None:
        return self.value if self.is_unbiased else None

    @lazy
    def error(self) -> Array:
        return np.asarray(np.sqrt(self.value * ((self.n - self.hits) / self.n) / self.n))

    def interval(self, level: float) -> Interval:
        return wilson_interval(self.hits, self.n, level)


class Successes(Share):
    """With Clopper and Pearson's interval, which never covers less than it says."""

    def interval(self, level: float) -> Interval:
        hits, misses, tail = self.hits, self.n - self.hits, (1 - level) / 2
        lower, upper = (
            beta_quantile(hits, misses + 1, tail),
            beta_quantile(hits + 1, misses, 1 - tail),
        )
        return Interval(np.where(hits > 0, lower, 0.0), np.where(misses > 0, upper, 1.0), "exact")


@dataclass(frozen=True)
class Events(Law):
    """A Poisson's rate, from so many `events` in `n` rows."""

    domain = POSITIVE

    events: Array
    n: Array

    @lazy
    def value(self) -> Array:
        return np.asarray(self.events / self.n)

    @lazy
    def unbiased(self) -> Array:
        return self.value

    @lazy
    def error(self) -> Array:
        return np.asarray(np.sqrt(self.value / self.n))

    def interval(self, level: float) -> Interval:
        lower = np.where(self.events > 0, chi_squared_bounds(2 * self.events, level)[0], 0.0)
        upper = chi_squared_bounds(2 * self.events + 2, level)[1]
        return Interval(lower / (2 * self.n), upper / (2 * self.n), "exact")


@dataclass(frozen=True)
class Rate(Law):
    """`n` over a sum of `waits` exponential values."""

    domain, correction = POSITIVE, "exact"

    value: Array
    n: Array
    waits: Array

    @lazy
    def unbiased(self) -> Array:
        return np.where(self.waits > 1, self.value * ((self.waits - 1) / self.n), np.nan)

    @lazy
    def error(self) -> Array:
        return np.asarray(self.unbiased / np.sqrt(self.waits - 2))

    def interval(self, level: float) -> Interval:
        small, large = chi_squared_bounds(2 * self.waits, level)
        return Interval(
            self.value * (small / (2 * self.n)), self.value * (large / (2 * self.n)), "exact"
        )


@dataclass(frozen=True)
class Extreme(Law):
    """The outermost value, which falls short of an edge by an exponential amount.

    That is about `reach` / `gaps`, outward, on the scale where the domain has no ends.
    """

    correction = "exact"

    value: Array
    reach: Array
    gaps: Array
    error: Array
    domain: Support = REALS

    @lazy
    def unbiased(self) -> Array:
        return np.asarray(self.value + self.domain.stretch(self.value) * self.reach / self.gaps)

    def interval(self, level: float) -> Interval:
        move = self.reach * np.expm1(-np.log1p(-level) / self.gaps)
        far = self.value * np.exp(move) if self.domain.is_bounded else self.value + move
        return Interval(np.minimum(self.value, far), np.maximum(self.value, far), "exact")
