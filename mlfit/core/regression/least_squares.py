"""Solving least squares from a QR factor, for a batch of datasets with the same terms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mlfit.core.arrays import Array
from mlfit.core.linear_algebra import column_norms, first_dependent, inverse, triangular
from mlfit.core.summaries.factor import Factor
from mlfit.core.wide import Wide

_REFINEMENTS = 3
_SAFE_RANGE = 1e100  # of column norms, within which their cross products keep every digit


@dataclass(frozen=True)
class Solution:
    """`working` and `r_inverse` are about the factor's centre, where rounding does least harm."""

    coefficients: Array  # (datasets, terms, targets)
    unit_errors: Array  # (datasets, terms): standard errors when the noise's variance is 1
    working: Array
    r: Array
    r_inverse: Array
    residual: Array
    total: Array
    dependent: Array  # the first term that the others explain, or -1


def solve(factor: Factor, terms: Array, targets: Array, ridge: float) -> Solution:
    """`terms` and `targets` are columns of the factor. Column 0 is the intercept."""
    size, p, has_intercept = len(factor.n), len(terms), terms[0] == 0
    # Each centred column in terms of the plain ones. Without an intercept, nothing is centred.
    plain = factor.shift(Wide.of(-factor.centre))
    expansion = plain[:, terms[:, None], terms]
    system = factor.r[:, :, np.r_[terms, targets]]
    if ridge:
        penalty = np.sqrt(ridge) * expansion.high[:, int(has_intercept) :]
        system = np.concatenate(
            [system, np.pad(penalty, ((0, 0), (0, 0), (0, len(targets))))], axis=1
        )
    r = triangular(np.nan_to_num(system))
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

    def norm(matrices: Array) -> Array:
        return column_norms(matrices.reshape(size, -1, 1))[:, 0]

    observed = factor.r[:, :, targets]
    residual = norm(observed - factor.r[:, :, terms] @ working.high if ridge else r[:, p:, p:])
    noise = 8 * np.finfo(float).eps * norm(observed)
    total = norm(r[:, 1:, p:] if has_intercept else observed)
    return Solution(
        np.where(np.isfinite(coefficients.high), coefficients.high, rough),
        column_norms((expansion.high @ r_inverse).swapaxes(1, 2)),
        working.high,
        r[:, :p, :p],
        r_inverse,
        np.where(residual <= noise, 0.0, residual),
        np.where(total <= noise, np.nan, total),  # a constant target has no R²
        dependent,
    )
