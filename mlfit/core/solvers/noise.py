"""What regressions share: Gaussian noise of one variance around the fitted function."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mlfit.core.data.shards import AnyRows
from mlfit.core.inference.correlations import apart, of_root
from mlfit.core.inference.laws import Known, Law, Variance
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array, representable
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.results.fits import Flags
from mlfit.core.results.notices import OUT_OF_RANGE
from mlfit.core.results.result import Notice, number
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

    @lazy
    def df(self) -> Array:
        return np.where(self.n > self.terms + 1e-9, self.targets * (self.n - self.terms), np.nan)

    @lazy
    def sd_ml(self) -> Array:
        return np.asarray(np.divide(self.residual, np.sqrt(self.targets * self.n)))

    @lazy
    def sd(self) -> Array:
        return np.divide(self.residual, np.sqrt(self.df))

    @lazy
    def sse(self) -> Array:
        return representable(self.residual**2, self.residual)

    def variance(self, correction: str) -> Variance:
        values = self.targets * self.n
        return Variance(self.sse / values, values, self.sse / self.df, self.df, correction)

    def solution(
        self,
        coefficients: Mapping[Any, Law],
        errors: Flags,
        root: Array,
        correction: str = "exact",
        is_penalised: bool = False,
    ) -> Solution:
        """`root` is of one target's coefficients' covariance, up to a factor for each dataset."""
        warnings = [
            (self.residual == 0, _EXACT_FIT),
            (np.isnan(self.df) & (not is_penalised), _SATURATED),
            (np.isnan(self.sse), OUT_OF_RANGE),
        ]
        return Solution(
            {**coefficients, "variance": self.variance(correction)},
            self.n,
            -self.targets * self.n * (LOG_ROOT_TWO_PI + np.log(self.sd_ml) + 0.5),
            errors,
            warnings,
            {"sse": self.sse, "r_squared": 1 - (self.residual / self.total) ** 2},
            lambda at: apart(*[of_root(root[at])] * self.targets, np.eye(1)),
            tested=[key for key, each in coefficients.items() if not isinstance(each, Known)],
            has_peak=self.sd > 0,
            unit_root=root
            if root.shape[2] * self.targets
            == sum(each.value[:1].size for each in coefficients.values())
            else None,
            misfits=lambda: {"deviance": self.sse, "dispersion": self.sse / self.df},
        )

    def state(self, index: int) -> dict[str, Any]:
        """What a prediction's interval needs of it."""
        return {
            "sd_ml": float(self.sd_ml[index]),
            "sd": number(self.sd[index]),
            "df": number(self.df[index]),
        }


def total_norm(rows: AnyRows, has_intercept: bool) -> Array:
    """Of what a constant alone would leave of the target, or nothing at all."""
    about = rows.reduced(lambda own: own.total(own.y[0])) / rows.n * has_intercept
    return np.sqrt(
        rows.reduced(lambda own: own.total((own.y[0] - own.segments.spread(about)) ** 2))
    )
