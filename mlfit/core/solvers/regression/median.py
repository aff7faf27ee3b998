"""Laplace regression: the least sum of absolute residuals, as a linear programme."""

from __future__ import annotations

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms

_FEW_ROWS = 10_000  # the programme takes a kilobyte for each


def least_absolute(terms: Array, target: Array, weights: Array) -> Array:
    """The coefficients of (terms, rows).

    Of many rows, only those near a sample's fit are in doubt. The rest keep their side of it, as
    Portnoy and Koenker found, and the answer is exact once none of them has crossed.
    """
    size, scales = int((len(terms) + 1) ** 0.5 * len(target) ** (2 / 3)), column_norms(terms.T)
    guess = np.linalg.lstsq(terms.T, target, rcond=None)[0]
    residuals = target - guess @ terms
    if not residuals.any() or not len(terms):
        return np.asarray(guess)
    is_near = np.ones(len(target), bool)
    if len(target) > max(_FEW_ROWS, 4 * size):
        is_near = np.random.default_rng(0).random(len(target)) < size / len(target)
        guess = guess + np.nan_to_num(_step(terms, scales, residuals, weights * is_near, is_near))
        residuals = target - guess @ terms
        distances = np.abs(residuals) / column_norms(terms / scales[:, None])
        is_near = ~(distances > np.partition(distances, size)[size])
    while True:
        step = _step(terms, scales, residuals, weights, is_near)
        has_crossed = ~is_near & ~((residuals - step @ terms) * residuals > 0)
        if not has_crossed.any():
            return np.asarray(guess + step)
        size = min(2 * size, len(target) - 1)
        is_near |= ~(distances > np.partition(distances, size)[size])
        is_near |= has_crossed & (has_crossed.sum() < size)


def _step(terms: Array, scales: Array, residuals: Array, weights: Array, is_near: Array) -> Array:
    """The prices of the dual's constraints, with the other rows at their bounds. NaN if none."""
    from scipy.optimize import linprog

    unit, weights = np.abs(residuals[is_near]).mean() or 1.0, weights / weights[is_near].mean()
    found = linprog(
        -residuals[is_near] / unit,
        A_eq=terms[:, is_near] / scales[:, None],
        b_eq=-(terms @ (np.sign(residuals) * weights * ~is_near)) / scales,
        bounds=np.column_stack([-weights[is_near], weights[is_near]]),
        method="highs-ipm",
    )
    return np.asarray(-found.eqlin.marginals * unit / scales if found.success else scales * np.nan)
