"""The Gaussian: mean = Σx/n and variance = SS/n, which averages (n−1)/n of the truth."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Values
from mlfit.core.inference.laws import Known, Law, Mean, Variance
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array, representable
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.results.fits import Flags
from mlfit.core.results.notices import NO_VALUES, OUT_OF_RANGE
from mlfit.core.results.result import Notice
from mlfit.core.solvers.family_solver import QUICK, FamilySolver, Theory
from mlfit.core.solvers.objective import one_row_each, scattered
from mlfit.core.summaries.moments import Moments

_ONE_VALUE = Notice("one-value", "a single value gives no unbiased variance and no intervals")
_CONSTANT = Notice("constant", "the values are all equal: variance 0, and no finite likelihood")
_FEW_DIGITS = Notice(
    "few-digits",
    "the values differ only around their 15th digit, where doubles round; subtract an offset first",
)


class Solver(FamilySolver):
    summaries = (Moments,)
    effort = QUICK
    describes_values = True
    fixable = ("mean", "variance")

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {} if "variance" in self.fix else {"variance": ("n", "n" if self.fix else "(n−1)")}

    def summarise(self, block: Block) -> Moments:
        return Moments.of(block, brief=self.brief, has_shape=self.has_shape)

    def solve(self, summary: Moments) -> Solution:
        n, about = summary.n, self.fix.get("mean")
        df = np.where(n > 1, n - 1, np.nan) if about is None else n
        ml, sd_ml = summary.variance(n, about)
        unbiased, sd = summary.variance(df, about)
        ml, unbiased = representable(ml, sd_ml), representable(unbiased, sd)
        centre = summary.mean if about is None else np.full(len(n), about)
        mean: Law = Mean(centre, n, sd / np.sqrt(n), df)
        variance: Law = Variance(ml, n, unbiased, df, "exact" if about is None else "not-needed")
        log_likelihood = -n * (LOG_ROOT_TWO_PI + np.log(sd_ml) + 0.5)
        if known := self.fix.get("variance"):
            mean, variance = (
                Mean(centre, n, np.sqrt(known / n), np.inf),
                Known(np.full(len(n), known)),
            )
            log_likelihood = -n * (
                LOG_ROOT_TWO_PI + np.log(known) / 2 + (sd_ml / known**0.5) ** 2 / 2
            )
        statistics = {
            "sd_ml": sd_ml,
            "sd_sample": sd,
            "cv": sd / np.abs(centre),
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
        parameters = {
            "mean": mean if about is None else Known(centre, centre),
            "variance": variance,
        }
        return Solution(
            parameters,
            n,
            log_likelihood,
            [(n == 0, NO_VALUES)],
            () if known else warnings,
            statistics,
        )

    def collapsed(self, summary: Moments) -> Block:
        return one_row_each(summary.n, summary.mean, summary.variance(summary.n)[1])

    def terms(self, rows: Block, at: Values) -> Array:
        return scattered(rows, at)

    def expected(self, true: Values, n: int) -> Theory:
        mean, variance = true["mean"], true["variance"]
        if "variance" in self.fix:
            return {"mean": (self.fix.get("mean", mean),) * 2}
        if (about := self.fix.get("mean")) is not None:
            variance += (mean - about) * (mean - about)
            return {"mean": (about, about), "variance": (variance, variance)}
        unbiased = variance if n > 1 else np.nan
        return {"mean": (mean, mean), "variance": (variance * (n - 1) / n, unbiased)}

    @property
    def moment_names(self) -> Sequence[str | None]:
        return [None if name in self.fix else name for name in self.fixable]
