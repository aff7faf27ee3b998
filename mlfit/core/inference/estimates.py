"""Estimates as arrays over a batch, with their errors, intervals and covariance."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from mlfit import limits
from mlfit.core.inference.intervals import (
    Interval,
    positive_interval,
    t_interval,
    two_sided,
    variance_interval,
    wald_interval,
    wilson_interval,
)
from mlfit.core.numerics.arrays import Array, objects
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.fits import Entries, Fits, Flags
from mlfit.core.results.result import Notice, counts, numbers
from mlfit.records import dataclass

Correction = Literal["not-needed", "exact", "first-order"]

State = Callable[[int], Mapping[str, Any]]  # what a saved fit keeps of each dataset


OUT_OF_RANGE = Notice(
    "out-of-range", "a variance is beyond the range of a double, so it is null; rescale the data"
)
TOO_LARGE = Notice("out-of-range", "the values are too large to add up; rescale the data")

NOT_CONVERGED = Notice("not-converged", "the search for the maximum likelihood did not converge")


@dataclass(frozen=True)
class Estimate:
    """Maximum-likelihood values and what is known of their error. NaN is undefined."""

    value: Array
    unbiased: Array | None = None
    correction: Correction | None = None
    std_error: Array | None = None
    interval: Interval | None = None
    counts: Array | None = None
    tested_on: Any = None  # the degrees of freedom of its test against 0, infinite for z

    def fields(self, level: float | None) -> dict[str, Array]:
        """As a result has them. With no `level`, intervals are not computed."""
        null = np.broadcast_to(np.nan, self.value.shape)
        unbiased, std_error = (null if x is None else x for x in (self.unbiased, self.std_error))
        lower, upper = self.interval(level) if self.interval and level else (null, null)
        return {
            "estimate": self.value,
            "unbiased": unbiased,
            "correction": objects([None, self.correction])[1 * np.isfinite(unbiased)],
            "std_error": std_error,
            "lower": lower,
            "upper": upper,
            "interval": interval_names(self.interval, lower, upper),
            **({} if self.counts is None else {"count": counts(self.counts)}),
            **(
                {}
                if self.tested_on is None
                else {
                    "p_value": two_sided(self.value / std_error, self.tested_on) if level else null
                }
            ),
        }

    def penalised(self, applies: bool) -> Estimate:
        """A penalty voids the corrections and the intervals."""
        return (
            Estimate(self.value, counts=self.counts, tested_on=self.tested_on) if applies else self
        )

    def split(self, names: Iterable[str]) -> dict[str, Estimate]:
        """From (datasets, parameters) to an estimate for each parameter."""
        interval = self.interval and lru_cache(self.interval.bounds)

        def column(at: int) -> Estimate:
            def bounds(level: float) -> tuple[Array, Array]:
                assert interval
                return interval(level)[0][:, at], interval(level)[1][:, at]

            value, unbiased, std_error = (
                None if each is None else each[:, at]
                for each in (self.value, self.unbiased, self.std_error)
            )
            assert value is not None
            method = (
                self.interval and np.broadcast_to(self.interval.method, self.value.shape)[:, at]
            )
            return Estimate(
                value,
                unbiased,
                self.correction,
                std_error,
                interval and Interval(method, bounds),
                None,
                None
                if self.tested_on is None
                else np.broadcast_to(self.tested_on, self.value.shape)[:, at],
            )

        return {name: column(at) for at, name in enumerate(names)}

    def as_one(self) -> Estimate:
        """All its values as those of a single dataset."""
        value, unbiased, std_error = (
            None if each is None else each[None]
            for each in (self.value, self.unbiased, self.std_error)
        )
        assert value is not None
        return replace(self, value=value, unbiased=unbiased, std_error=std_error)


@dataclass(frozen=True)
class Estimates:
    """Everything fitted to a batch of datasets. Under `Names`, arrays are (datasets, names)."""

    parameters: Mapping[Any, Estimate]
    statistics: Mapping[Any, Any]
    errors: Flags = ()
    warnings: Flags = ()
    # Of one dataset's parameters, unless they are independent. Unlike a covariance, it cannot
    # overflow.
    correlation: Callable[[int], Array] | None = None
    intervals: Mapping[Any, Interval] = field(default_factory=dict)  # of statistics

    @property
    def size(self) -> int:
        return len(next(iter(self.parameters.values())).value)

    @lazy
    def by_name(self) -> dict[str, Estimate]:
        named: dict[str, Estimate] = {}
        for names, estimate in self.parameters.items():
            named |= {names: estimate} if isinstance(names, str) else estimate.split(names)
        return named

    def failed(self) -> Array:
        masks = [np.zeros(self.size, bool), *(mask for mask, _ in self.errors)]
        return np.asarray(np.any(masks, axis=0))

    def covariance(self, index: int) -> Array:
        """Of one dataset's parameters, with the squared standard errors on its diagonal."""
        errors = np.concatenate([each[index] for each in self._std_errors])
        correlation = self.correlation(index) if self.correlation else np.eye(len(errors))
        return representable(errors[:, None] * correlation * errors, correlation * errors)

    def fits(
        self,
        level: float | None,
        state: State,
        covariance: bool = True,
    ) -> Fits:
        """`covariance` is whether the state needs it, which it does not if the rest gives it."""
        count = sum(each.value[:1].size for each in self.parameters.values())
        has_errors = any(each.std_error is not None for each in self.parameters.values())

        def with_covariance(index: int) -> Mapping[str, Any]:
            if any(np.broadcast_to(mask, self.size)[index] for mask, _ in self.errors):
                return state(index)
            rows = numbers(self.covariance(index))
            return {**state(index), "covariance": [row[at:] for at, row in enumerate(rows)]}

        fits = Fits(
            np.full(self.size, None),
            [
                Entries.alike(names, self.size, each.fields(level))
                for names, each in self.parameters.items()
            ],
            state=with_covariance
            if covariance and has_errors and count <= limits.SAVED_COVARIANCE
            else state,
        )
        ends = {}
        for name, interval in self.intervals.items():
            lower, upper = interval(level) if level else np.full((2, self.size), np.nan)
            ends[name] = {
                "lower": lower,
                "upper": upper,
                "interval": interval_names(interval, lower, upper),
            }
        return fits.with_statistics(self.statistics, intervals=ends).flagged(
            self.errors, self.warnings
        )

    @lazy
    def _std_errors(self) -> list[Array]:
        """A parameter with none is fixed, and so does not vary."""
        return [
            (np.zeros(each.value.shape) if each.std_error is None else each.std_error).reshape(
                self.size, -1
            )
            for each in self.parameters.values()
        ]


def likelihood_statistics(log_likelihood: Any, free: Any, n: Any) -> dict[Any, Any]:
    """The likelihood with its AIC and BIC. A penalised fit passes NaN for `free`."""
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * free - 2 * log_likelihood,
        "bic": free * np.log(n) - 2 * log_likelihood,
    }


def representable(squares: Array, roots: Array) -> Array:
    """`squares`, or NaN where squaring `roots` left the range of a double."""
    return np.where(
        (roots != 0) & ((np.abs(squares) < np.finfo(float).tiny) | np.isinf(squares)),
        np.nan,
        squares,
    )


def mean_estimate(mean: Array, std_error: Array, df: Any) -> Estimate:
    """Something that is unbiased already, with a t interval."""
    return Estimate(mean, mean, "not-needed", std_error, t_interval(mean, std_error, df))


def variance_estimate(ml: Array, unbiased: Array, df: Any, correction: Correction) -> Estimate:
    """A Gaussian variance on `df` degrees of freedom, with a χ² interval."""
    spread = (ml if correction == "first-order" else unbiased) * np.sqrt(np.divide(2, df))
    return Estimate(ml, unbiased, correction, spread, variance_interval(unbiased, df))


def covariance_estimate(
    cross: Array, variances: tuple[Array, Array], own: Array, n: Any, df: Any
) -> Estimate:
    """From sums of products, and the two sums of squares behind each. `own` marks variances."""
    unbiased = cross / df
    spread = np.hypot(unbiased, np.sqrt(variances[0]) * np.sqrt(variances[1]) / df) / np.sqrt(df)

    def bounds(level: float) -> tuple[Array, Array]:
        exact, wald = variance_interval(unbiased, df)(level), wald_interval(unbiased, spread)(level)
        return np.where(own, exact[0], wald[0]), np.where(own, exact[1], wald[1])

    return Estimate(
        cross / n, unbiased, "exact", spread, Interval(objects(["wald", "exact"])[1 * own], bounds)
    )


def positive_estimate(value: Array, std_error: Array, bias: Array | None = None) -> Estimate:
    """Something above 0, with its first-order `bias` removed unless that would leave nothing."""
    corrected = None if bias is None else np.where(value > bias, value - bias, np.nan)
    return Estimate(
        value,
        corrected,
        None if bias is None else "first-order",
        std_error,
        positive_interval(value, std_error),
    )


def proportion_estimate(hits: Array, n: Array, *, unbiased: bool = True) -> Estimate:
    share = hits / n
    std_error = np.sqrt(share * ((n - hits) / n) / n)
    return Estimate(
        share,
        share if unbiased else None,
        "not-needed",
        std_error,
        wilson_interval(hits, n),
        hits,
    )


def interval_names(interval: Interval | None, lower: Array, upper: Array) -> Array:
    """The method, wherever it gave an end."""
    if interval is None or not np.any(known := np.isfinite(lower) | np.isfinite(upper)):
        return np.broadcast_to(np.array(None), lower.shape)
    return np.where(known, np.asarray(interval.method, object), np.array(None))
