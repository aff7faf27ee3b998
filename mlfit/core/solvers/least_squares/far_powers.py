"""Ridge on the powers of an input that lies far from 0.

The data is accurate about its centre, and the penalty about 0. The change from one to the other
cancels more digits than doubles have, so those terms are solved in as many as it takes.
"""

from __future__ import annotations

from dataclasses import replace
from decimal import Context, Decimal, localcontext
from math import comb

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms, inverse, triangular
from mlfit.core.solvers.least_squares.coefficients import Coefficients, penalised
from mlfit.core.summaries.qr_factor import Factor

_DIGITS_TO_SPARE = 6  # doubles can lose this many
_GUARD_DIGITS = 60

_decimals = np.frompyfunc(Decimal, 1, 1)


def with_far_powers_solved(
    rough: Coefficients, centred: Factor, terms: Array, targets: Array, ridge: float
) -> Coefficients:
    """`rough`, with the datasets solved again whose powers cancel too many digits."""
    inputs = len(centred.degrees) - len(targets)
    degree = centred.degrees[0]
    spreads = column_norms(centred.r)[:, 1 : 1 + inputs * degree : degree]
    distances = np.abs(centred.centre[:, :inputs]) * np.sqrt(centred.n)[:, None] / spreads
    lost = degree * np.log10(1 + np.nan_to_num(distances, posinf=0)).max(axis=1, initial=0)
    usable = (rough.dependent < 0) & np.isfinite(centred.r).all(axis=(1, 2))
    plain, working, residual = (
        rough.plain.copy(),
        rough.working.copy(),
        rough.residual.copy(),
    )
    for at in np.flatnonzero(usable & (lost > _DIGITS_TO_SPARE)):
        with localcontext(Context(prec=_GUARD_DIGITS + 4 * int(lost[at]), traps=[])):
            plain[at], working[at], residual[at] = _solved(
                centred.r[at], centred.centre[at], degree, terms, targets, ridge
            )
    return replace(rough, plain=plain, working=working, residual=residual)


def _solved(
    r: Array, centre: Array, degree: int, terms: Array, targets: Array, ridge: float
) -> tuple[Array, Array, float]:
    """One dataset's plain and working coefficients, and the norm of its residuals."""
    has_intercept, (centre, offsets) = terms[0] == 0, np.split(centre, [-len(targets)])
    is_power = (terms > 0) & (terms < targets[0])
    others, columns = terms[~is_power], np.arange(int(has_intercept), targets[0])
    observed = r[:, targets] + (0 if has_intercept else r[:, :1] * offsets)

    # Doubles are enough to eliminate the intercept and the labels.
    system = triangular(np.hstack([r[:, others], r[:, columns], observed]))
    (system,) = penalised(system[None], np.diag(np.sqrt(ridge) * (others > 0))[None])
    q, p = len(others), len(others) + len(columns)
    uncentring = _uncentring(centre, degree)
    design = _decimals(system[q:p, q:p]) @ uncentring[columns]
    gram = design.T @ design + np.diag([Decimal(ridge)] * design.shape[1])
    powers = _eliminated(gram, design.T @ _decimals(system[q:p, p:]))
    about_centre = (uncentring @ powers).astype(float)

    plain = np.empty((len(terms), len(targets)))
    plain[is_power] = powers.astype(float)
    left = system[:q, p:] - system[:q, q:p] @ about_centre[columns]
    plain[~is_power] = inverse(system[:q, :q]) @ left
    errors = observed - r[:, others] @ plain[~is_power] - r[:, columns] @ about_centre[columns]
    working = plain.copy()
    if has_intercept:
        working[is_power] = about_centre[1:]
        plain[0] += offsets - about_centre[0]
    return plain, working, column_norms(errors.reshape(-1, 1))[0]


def _uncentring(centre: Array, degree: int) -> Array:
    """Each plain power, as a column of multiples of the constant and of the centred powers."""
    matrix = np.full((1 + len(centre) * degree, len(centre) * degree), Decimal(0))
    for place, shift in enumerate(map(Decimal, centre.tolist())):
        start = place * degree
        for power in range(1, degree + 1):
            multiples = [comb(power, k) * shift ** (power - k) for k in range(power)]
            rows = np.r_[0, start + 1 : start + power + 1]
            matrix[rows, start + power - 1] = [*multiples, Decimal(1)]
    return matrix


def _eliminated(gram: Array, right: Array) -> Array:
    """gram⁻¹ right. A positive definite matrix needs no pivoting."""
    system = np.hstack([gram, right])
    for at in range(len(gram)):
        row = system[at, at:] / system[at, at]
        system[:, at:] -= system[:, at, None] * row
        system[at, at:] = row
    return system[:, len(gram) :]
