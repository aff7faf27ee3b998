"""The Gaussian: mean = Σx/n and variance = SS/n, which averages (n−1)/n of the truth."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.drift.bounds import Bounds, mean_bounds, named, variance_bounds
from mlfit.core.inference.drift.p_values import Question, Sample, mean_p_value, variance_p_value
from mlfit.core.inference.drift.verdicts import is_autocorrelated
from mlfit.core.inference.estimates import (
    OUT_OF_RANGE,
    Estimate,
    Estimates,
    likelihood_statistics,
    mean_estimate,
    representable,
    variance_estimate,
)
from mlfit.core.inference.intervals import wald_interval
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.models.univariate import Univariate, one_row_each
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Fit, Notice, Result, as_float
from mlfit.core.summaries.moments import Moments

_ONE_VALUE = Notice("one-value", "a single value gives no unbiased variance and no intervals")
_CONSTANT = Notice("constant", "the values are all equal: variance 0, and no finite likelihood")
_FEW_DIGITS = Notice(
    "few-digits",
    "the values differ only around their 15th digit, where doubles round; subtract an offset first",
)


@dataclass(frozen=True)
class GaussianFit(Univariate[Moments]):
    name = "gaussian"
    describes_values = True
    fixable = ("mean", "variance")

    brief: bool = field(default=False, metadata={"option": False})

    @property
    def known_mean(self) -> float | None:
        return self.fix.get("mean")

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {} if "variance" in self.fix else {"variance": ("n", "n" if self.fix else "(n−1)")}

    def summarise(self, block: Block, schema: Schema) -> Moments:
        return Moments.of(block, brief=self.brief)

    def estimate(self, summary: Moments, schema: Schema) -> Estimates:
        n, about = summary.n, self.known_mean
        df = np.where(n > 1, n - 1, np.nan) if about is None else n
        ml, sd_ml = summary.variance(n, about)
        unbiased, sd = summary.variance(df, about)
        ml, unbiased = representable(ml, sd_ml), representable(unbiased, sd)
        if about is None:
            mean = mean_estimate(summary.mean, sd / np.sqrt(n), df)
        else:
            mean = Estimate(np.full(len(n), about), np.full(len(n), about), "not-needed")
        variance = variance_estimate(ml, unbiased, df, "exact" if about is None else "not-needed")
        log_likelihood = -n * (LOG_ROOT_TWO_PI + np.log(sd_ml) + 0.5)
        if known := self.fix.get("variance"):
            variance, errors = Estimate(np.full(len(n), known)), np.sqrt(known / n)
            interval = replace(wald_interval(mean.value, errors), method="exact")
            mean = (
                mean if "mean" in self.fix else replace(mean, std_error=errors, interval=interval)
            )
            log_likelihood = -n * (
                LOG_ROOT_TWO_PI + np.log(known) / 2 + (sd_ml / known**0.5) ** 2 / 2
            )
        statistics = likelihood_statistics(log_likelihood, 2 - len(self.fix), n) | {
            "sd_ml": sd_ml,
            "sd_sample": sd,
            "cv": sd / np.abs(mean.value),
            "min": summary.low,
            "max": summary.high,
            "skewness": summary.skewness,
            "excess_kurtosis": summary.kurtosis - 3,
            "lag1": summary.lag1,
        }
        warnings: Flags = [
            (np.isnan(df), _ONE_VALUE),
            ((sd_ml == 0) & (df > 0), _CONSTANT),
            (np.isnan(ml), OUT_OF_RANGE),
            ((sd_ml > 0) & (sd_ml < 1e-15 * np.abs(summary.mean)), _FEW_DIGITS),
        ]
        parameters = {"mean": mean, "variance": variance}
        return Estimates(parameters, statistics, [(n == 0, NO_VALUES)], () if known else warnings)

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Moments:
        return Moments.restore([fit.state if fit else None for fit in fits])

    def collapsed(self, summary: Moments) -> Block:
        return one_row_each(summary.n, summary.mean, summary.variance(summary.n)[1])

    def terms(self, rows: Block, at: Values) -> Array:
        mean, sd = rows.y
        return np.asarray(
            self.family.log_density(mean, at) - (sd / np.sqrt(at["variance"])) ** 2 / 2
        )

    def for_simulation(self) -> GaussianFit:
        return replace(self, brief=True)

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        mean, variance = truth.values["mean"], truth.values["variance"]
        if "variance" in self.fix:
            return {"mean": (self.fix.get("mean", mean),) * 2}
        if (about := self.known_mean) is not None:
            variance += (mean - about) * (mean - about)
            return {"mean": (about, about), "variance": (variance, variance)}
        unbiased = variance if n > 1 else np.nan
        return {"mean": (mean, mean), "variance": (variance * (n - 1) / n, unbiased)}

    def samples(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema
    ) -> tuple[Sample, Sample]:
        before, after = (self.restore(side, schema) for side in zip(*pairs, strict=True))
        return Sample.pair(before, after, self.known_mean)

    def drift(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, question: Question
    ) -> list[dict[str, float]]:
        before, after = self.samples(pairs, schema)
        variances = variance_p_value(before, after, question).tolist()
        raised, lowered = map(before.times, question.stretches(before.mean))
        means = mean_p_value(raised, lowered, after, question).tolist()
        return [{"mean": a, "variance": b} for a, b in zip(means, variances, strict=True)]

    def change_bounds(
        self, pairs: Sequence[tuple[Result, Result]], schema: Schema, level: float
    ) -> list[Bounds]:
        sides = self.samples(pairs, schema)
        return named(mean=mean_bounds(*sides, level), variance=variance_bounds(*sides, level))

    def remarks(self, fit: Fit, n: float) -> Sequence[str]:
        lag1, skewness, kurtosis = (
            as_float(fit.statistics.get(name)) for name in ("lag1", "skewness", "excess_kurtosis")
        )
        remarks = []
        if is_autocorrelated(lag1, n):
            remarks.append(
                "Neighbouring rows are correlated (see lag1), so they may not be i.i.d., "
                "as the standard errors and intervals suppose."
            )
        # Each must be both large and beyond three of its standard errors.
        skewed = abs(skewness) > max(0.5, 3 * (6 / n) ** 0.5)
        if skewed or abs(kurtosis) > max(1, 3 * (24 / n) ** 0.5):
            remarks.append(
                "The skewness or kurtosis is far from a Gaussian's, so the variance's interval "
                "is in doubt. `mlfit compare` ranks other families."
            )
        return remarks
