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
from mlfit.core.results.result import Fit

_MOST_ROWS = 1_000  # the statistic's distribution has long stopped changing with n


def fit_p_value(
    estimator: OneColumn, fit: Fit, n: float, observed: float, trials: int, seed: int
) -> float:
    """How often data simulated from the fit, and refitted, lies at least as far from it."""
    schema = Schema((Variable("x"),))
    if not isinstance(model := estimator.model(fit, schema), Distribution):
        return np.nan
    size = min(max(round(n), 1), _MOST_ROWS)
    simulated = []
    for rows in Experiment(estimator, Truth(model.at, schema, model), size, trials, seed).blocks():
        found = estimator.solve(estimator.condensed(rows, schema), rows, schema)
        kept = np.flatnonzero(~found.failed)
        at = {name: each[kept] for name, each in found.values().items()}
        simulated += distances(distinct(rows.only(kept)), estimator.family, at)[1].tolist()
    return float(1 + np.greater_equal(simulated, observed).sum()) / (1 + len(simulated))
