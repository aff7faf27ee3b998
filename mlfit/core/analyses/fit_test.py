"""Whether data could have come from its own fit: Anderson–Darling, by parametric bootstrap."""

from __future__ import annotations

import numpy as np

from mlfit.core.analyses.goodness_of_fit import distances
from mlfit.core.analyses.simulation import Experiment
from mlfit.core.data.order_statistics import distinct
from mlfit.core.data.variables import Schema, Variable
from mlfit.core.models.distribution import Distribution
from mlfit.core.models.one_column import OneColumn
from mlfit.core.models.protocols import Truth
from mlfit.core.results.result import Fit, rows_behind

_MOST_ROWS = 1_000  # the statistic's distribution has long stopped changing with n
_MOST_ROUNDED = 20_000  # but rounding moves a fit by as much at any n


def fit_p_value(
    estimator: OneColumn,
    fit: Fit,
    observed: float,
    grid: tuple[float, float],
    trials: int,
    seed: int,
) -> float:
    """How often data simulated from the fit, and refitted, lies at least as far from it.

    `grid` is one of the values, and the step that they were rounded to, or 0.
    """
    schema, (origin, step), n = Schema((Variable("x"),)), grid, rows_behind(fit)
    if not isinstance(model := estimator.model(fit, schema), Distribution):
        return np.nan
    size, support = (
        min(max(round(n), 1), _MOST_ROUNDED if step else _MOST_ROWS),
        model.family.support,
    )
    simulated = []
    for rows in Experiment(estimator, Truth(model.at, schema, model), size, trials, seed).blocks():
        if step:
            x = origin + step * np.rint((rows.x[0] - origin) / step)
            inward = np.where(rows.x[0] < origin, step, -step)
            rows = distinct(rows.with_values(np.where(support.holds(x), x, x + inward)))
        found = estimator.solve(estimator.condensed(rows, schema), rows, schema)
        kept = np.flatnonzero(~found.failed)
        at, steps = (
            {name: each[kept] for name, each in found.values().items()},
            np.full(len(kept), step) if step else None,
        )
        simulated += distances(distinct(rows.only(kept)), estimator.family, at, steps)[1].tolist()
    return float(1 + np.greater_equal(simulated, observed).sum()) / (1 + len(simulated))
