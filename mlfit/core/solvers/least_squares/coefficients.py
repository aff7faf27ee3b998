"""Solving least squares from a QR factor, for a batch of datasets with the same terms."""

from __future__ import annotations

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.double_double import Wide
from mlfit.core.numerics.linear_algebra import (
    column_norms,
    diagonal,
    first_dependent,
    inverse,
    triangular,
)
from mlfit.core.summaries.qr_factor import Factor
from mlfit.records import dataclass

_REFINEMENTS = 3
_SAFE_RANGE = 1e100  # of column norms, within which their cross products keep every digit


@dataclass(frozen=True)
class Coefficients:
    """`working` and `r_inverse` are about the factor's centre, where rounding does least harm."""

    plain: Array  # (datasets, terms, targets)
    unit_root: Array  # of the coefficients' covariance, when the noise's variance is 1
    working: Array
    r: Array
    r_inverse: Array
    residual: Array
    total: Array
    dependent: Array  # the first term that the others explain, or -1


def solve(factor: Factor, terms: Array, targets: Array, ridge: float) -> Coefficients:
    """`terms` and `targets` are columns of the factor. Column 0 is the intercept."""
    size, p, has_intercept = len(factor.n), len(terms), terms[0] == 0
    # Each centred column in terms of the plain ones. Without an intercept, nothing is centred.
    plain = factor.shift(Wide.of(-factor.centre))
    expansion = plain[:, terms[:, None], terms]
    system = factor.r[:, :, np.r_[terms, targets]]
    r = data = triangular(np.nan_to_num(system))
    if ridge:
        r = penalised(data, np.sqrt(ridge) * expansion.high * (terms > 0)[:, None])
    magnitudes = np.abs(plain.high[:, 0, terms]) * np.sqrt(factor.n)[:, None]
    is_linear = np.isin(terms, 1 + np.cumsum([0, *factor.degrees[:-1]]))
    dependent = first_dependent(r[:, :p, :p], 0.0 if ridge else magnitudes * is_linear)
    r_inverse = inverse(r[:, :p, :p], dependent < 0)
    working = Wide.of(r_inverse @ r[:, :p, p:])

    if factor.products and not ridge:
        norms = column_norms(system)
        safe = (np.abs(np.log(norms)) < np.log(_SAFE_RANGE)).all(axis=1)[:, None, None]
        gram, moment = (
            factor.products[:, terms[:, None], terms],
            factor.products[:, terms[:, None], targets],
        )
        for _ in range(_REFINEMENTS):
            gradient = (moment - gram @ working).high
            working += np.where(safe, r_inverse @ (r_inverse.swapaxes(1, 2) @ gradient), 0.0)

    coefficients = expansion @ working
    coefficients[:, 0] -= plain[:, 0, targets]
    # Wide arithmetic overflows a little before doubles do.
    rough = expansion.high @ working.high
    rough[:, 0] -= plain.high[:, 0, targets]
    expanded = np.where(np.isfinite(coefficients.high), coefficients.high, rough)
    if ridge and has_intercept and max(factor.degrees) > 1:
        # Expanding would cancel every digit of a power that the penalty holds near zero.
        uncentring = factor.shift(Wide.of(factor.centre)).high[:, terms[1:, None], terms[1:]]
        systems = np.concatenate([data[:, 1:p, 1:p] @ uncentring, data[:, 1:p, p:]], axis=2)
        for at in np.flatnonzero(np.isfinite(systems).all(axis=(1, 2))):
            expanded[at, 1:] = _graded_ridge(systems[at], ridge)

    def norm(matrices: Array) -> Array:
        return column_norms(matrices.reshape(size, -1, 1))[:, 0]

    observed = factor.r[:, :, targets]
    residual = norm(observed - factor.r[:, :, terms] @ working.high if ridge else r[:, p:, p:])
    noise = 8 * np.finfo(float).eps * norm(observed)
    total = norm(data[:, 1:, p:] if has_intercept else observed)
    return Coefficients(
        expanded,
        (expansion.high @ r_inverse).swapaxes(1, 2),
        working.high,
        r[:, :p, :p],
        r_inverse,
        np.where(residual <= noise, 0.0, residual),
        np.where(total <= noise, np.nan, total),  # a constant target has no R²
        dependent,
    )


def _graded_ridge(system: Array, ridge: float) -> Array:
    """Sorting the rows and pivoting the columns keeps the digits of each, whatever its size."""
    from scipy.linalg import qr, solve_triangular

    p = len(system)
    rows = system[np.argsort(-np.abs(system[:, :p]).max(axis=1), kind="stable")]
    q, r, order = qr(rows[:, :p], pivoting=True)
    data = np.pad(np.hstack([r, q.T @ rows[:, p:]]), ((0, rows.shape[1] - p), (0, 0)))
    (r,) = penalised(data[None], np.sqrt(ridge) * np.eye(p)[None])
    return np.asarray(solve_triangular(r[:p, :p], r[:p, p:], check_finite=False)[np.argsort(order)])


def penalised(data: Array, penalty: Array) -> Array:
    """The factor of two triangular matrices, stacked. `penalty` lacks the targets' columns."""
    extra = data.shape[-1] - penalty.shape[-1]
    penalty = np.nan_to_num(np.pad(penalty, ((0, 0), (0, extra), (0, extra))))
    # A reflection wipes out a pivot row that is far smaller than one below it.
    swap = (np.abs(diagonal(penalty)) > np.abs(diagonal(data)))[:, :, None]
    halves = [np.where(swap, penalty, data), np.where(swap, data, penalty)]
    return triangular(np.concatenate(halves, axis=1))
