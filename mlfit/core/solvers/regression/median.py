"""Laplace regression: the least sum of absolute residuals, as a linear programme."""

from __future__ import annotations

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms


def least_absolute(terms: Array, target: Array, weights: Array) -> Array:
    """The coefficients of (terms, rows), which are the prices of the dual's constraints."""
    from scipy.optimize import linprog

    guess = np.linalg.lstsq(terms.T, target, rcond=None)[0]
    residuals, scales = target - guess @ terms, column_norms(terms.T)
    unit = np.abs(residuals).mean()
    if not unit or not len(terms):
        return np.asarray(guess)
    bounds = np.column_stack([-weights, weights]) / weights.mean()
    found = linprog(
        -residuals / unit,
        A_eq=terms / scales[:, None],
        b_eq=np.zeros(len(terms)),
        bounds=bounds,
        method="highs-ipm",
    )
    return np.asarray(
        guess - found.eqlin.marginals * unit / scales if found.success else guess * np.nan
    )
