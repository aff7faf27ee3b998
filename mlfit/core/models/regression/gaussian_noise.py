"""What regressions share: Gaussian noise of one variance around the fitted function."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.inference.estimates import (
    OUT_OF_RANGE,
    Correction,
    Estimates,
    likelihood_statistics,
    representable,
    variance_estimate,
)
from mlfit.core.inference.intervals import t_critical
from mlfit.core.models.estimator import Model
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.result import Notice
from mlfit.records import dataclass

_EXACT_FIT = Notice(
    "exact-fit", "the function passes through every row: variance 0, and no finite likelihood"
)
_SATURATED = Notice(
    "saturated", "there are as many terms as rows, so there is no unbiased variance"
)


@dataclass(frozen=True)
class Noise:
    """The residuals of a batch of fits. Norms stand in for sums of squares, which may overflow."""

    residual: Array
    total: Array  # the norm that a constant alone would leave
    n: Array
    terms: int
    targets: int = 1

    @property
    def df(self) -> Array:
        return np.where(self.n > self.terms, self.targets * (self.n - self.terms), np.nan)

    @property
    def sd_ml(self) -> Array:
        return np.asarray(np.divide(self.residual, np.sqrt(self.targets * self.n)))

    @property
    def sd(self) -> Array:
        return np.divide(self.residual, np.sqrt(self.df))

    def estimates(self, correction: Correction, penalised: bool = False) -> Estimates:
        values = self.targets * self.n
        sse = representable(self.residual**2, self.residual)
        variance = variance_estimate(sse / values, sse / self.df, self.df, correction)
        log_likelihood = -values * (LOG_ROOT_TWO_PI + np.log(self.sd_ml) + 0.5)
        free = np.nan if penalised else self.targets * self.terms + 1
        statistics = likelihood_statistics(log_likelihood, free, self.n)
        statistics |= {"sse": sse, "r_squared": 1 - (self.residual / self.total) ** 2}
        warnings = [
            (self.residual == 0, _EXACT_FIT),
            (np.isnan(self.df) & (not penalised), _SATURATED),
            (np.isnan(sse), OUT_OF_RANGE),
        ]
        return Estimates({"variance": variance.penalised(penalised)}, statistics, [], warnings)


@dataclass(frozen=True)
class Regression(Model):
    targets: Sequence[str]
    sd_ml: float
    sd: float  # NaN where there is no prediction interval
    df: float

    @abstractmethod
    def function(self, block: Block) -> Array:
        """(targets, rows)"""

    @abstractmethod
    def leverage(self, block: Block) -> Array:
        """The variance of the fitted function at each row, in units of the noise's."""

    def log_likelihood(self, block: Block) -> Array:
        return -self.losses(block)[0]

    def losses(self, block: Block) -> Sequence[Array]:
        residuals = np.array(block.y) - self.function(block)
        constant = len(self.targets) * (LOG_ROOT_TWO_PI + np.log(self.sd_ml))
        loss = 0.5 * ((residuals / self.sd_ml) ** 2).sum(axis=0) + constant
        return [loss, (residuals**2).sum(axis=0)]

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        rmse = (totals[1] / (n * len(self.targets))) ** 0.5
        return super().scores(totals, n) | {"sse": totals[1], "rmse": rmse}

    def predict(self, block: Block, level: float) -> Mapping[str, Array]:
        reach = t_critical(self.df, level) * self.sd * np.sqrt(1 + self.leverage(block))
        columns: dict[str, Array] = {}
        for target, centre in zip(self.targets, self.function(block), strict=True):
            index = [target] if len(self.targets) > 1 else []
            parts = {"predicted": centre, "lower": centre - reach, "upper": centre + reach}
            columns |= {indexed(name, *index): values for name, values in parts.items()}
        return columns
