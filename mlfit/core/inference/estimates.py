"""Estimates as arrays over a batch, and their conversion to one `Fit` for each dataset."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from mlfit.core.inference.intervals import (
    Interval,
    positive_interval,
    t_interval,
    variance_interval,
    wald_interval,
    wilson_interval,
)
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Entry, Fit, Notice, count, numbers

Correction = Literal["not-needed", "exact", "first-order"]
Flags = Sequence[tuple[Any, Notice]]  # each notice with a mask of the datasets it is about

LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))
OUT_OF_RANGE = Notice(
    "out-of-range", "a variance is beyond the range of a double, so it is null; rescale the data"
)
TOO_LARGE = Notice("out-of-range", "the values are too large to add up; rescale the data")


@dataclass(frozen=True)
class Estimate:
    """Maximum-likelihood values and what is known of their error. NaN is undefined."""

    value: Array
    unbiased: Array | None = None
    correction: Correction | None = None
    std_error: Array | None = None
    interval: Interval | None = None
    counts: Array | None = None

    def entries(self, level: float | None) -> list[Entry]:
        """The fields of each value. With no `level`, intervals are not computed."""
        bounds = self.interval(level) if self.interval and level else (None, None)
        size = self.value.size
        columns = [
            [None] * size if column is None else numbers(column.ravel())
            for column in (self.value, self.unbiased, self.std_error, *bounds)
        ]
        entries = [
            {
                "estimate": value,
                "unbiased": unbiased,
                "correction": None if unbiased is None else self.correction,
                "std_error": std_error,
                "lower": lower,
                "upper": upper,
            }
            for value, unbiased, std_error, lower, upper in zip(*columns, strict=True)
        ]
        if self.counts is not None:
            for entry, each in zip(entries, self.counts.tolist(), strict=True):
                entry["count"] = count(each)
        return list(entries)

    def penalised(self, applies: bool) -> Estimate:
        """A penalty voids the corrections and the intervals."""
        return Estimate(self.value, counts=self.counts) if applies else self

    def split(self, names: Sequence[str]) -> dict[str, Estimate]:
        """From (datasets, parameters) to an estimate for each parameter."""
        interval = self.interval and lru_cache(self.interval)

        def column(at: int) -> Estimate:
            def bounds(level: float) -> tuple[Array, Array]:
                assert interval
                return interval(level)[0][:, at], interval(level)[1][:, at]

            value, unbiased, std_error = (
                None if each is None else each[:, at]
                for each in (self.value, self.unbiased, self.std_error)
            )
            assert value is not None
            return Estimate(value, unbiased, self.correction, std_error, interval and bounds)

        return {name: column(at) for at, name in enumerate(names)}

    def named(self, names: Sequence[str], level: float | None) -> dict[str, Entry]:
        return dict(zip(names, self.entries(level), strict=True))


@dataclass(frozen=True)
class Estimates:
    """Everything fitted to a batch of datasets."""

    parameters: Mapping[str, Estimate]
    statistics: Mapping[str, Array]
    errors: Flags = ()
    warnings: Flags = ()

    def failed(self) -> Array:
        size = len(next(iter(self.parameters.values())).value)
        return np.asarray(
            np.any([np.zeros(size, bool), *(mask for mask, _ in self.errors)], axis=0)
        )

    def fits(self, level: float | None, state: Callable[[int], Mapping[str, Any]]) -> list[Fit]:
        parameters = {name: each.entries(level) for name, each in self.parameters.items()}
        statistics = {name: numbers(each) for name, each in self.statistics.items()}
        return [
            (
                Fit(error=next(notice for mask, notice in self.errors if mask[index]))
                if failed
                else Fit(
                    parameters={name: each[index] for name, each in parameters.items()},
                    statistics={name: each[index] for name, each in statistics.items()},
                    state=state(index),
                    warnings=[notice for mask, notice in self.warnings if mask[index]],
                )
            )
            for index, failed in enumerate(self.failed().tolist())
        ]


def likelihood_statistics(log_likelihood: Any, free: Any, n: Any) -> dict[str, Any]:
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

    return Estimate(cross / n, unbiased, "exact", spread, bounds)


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
