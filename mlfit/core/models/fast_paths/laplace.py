"""The Laplace: location = the median, and scale = the mean distance from it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mlfit.core.data.order_statistics import distinct, ranked
from mlfit.core.data.variables import Schema
from mlfit.core.inference.estimates import Estimate, Estimates, positive_estimate
from mlfit.core.inference.intervals import wald_interval
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.univariate import Searched, searched
from mlfit.core.summaries.all_rows import Held
from mlfit.records import dataclass


@dataclass(frozen=True)
class LaplaceFit(Searched):
    name = "laplace"
    ranked = False

    def estimate(self, summary: Held, schema: Schema) -> Estimates:
        rows = distinct(summary.gather())
        n = rows.n
        # Between the two middle values the likelihood is level.
        location = ranked(rows, n / 2) / 2 + ranked(rows, n / 2, "right") / 2
        scale = rows.total(np.abs(rows.x[0] - rows.segments.spread(location))) / n
        error = scale / np.sqrt(n)
        parameters = {
            "location": Estimate(
                location, location, "not-needed", error, wald_interval(location, error)
            ),
            "scale": positive_estimate(scale, error, -scale / (2 * n)),
        }
        return searched(parameters, -n * (np.log(2 * scale) + 1), n, scale == 0)

    def expected(self, truth: Truth, n: int) -> Mapping[str, tuple[float, float]]:
        return {"location": (truth.values["location"],) * 2}
