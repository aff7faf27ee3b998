"""Triangular factors, over a leading batch axis, in whatever units the columns come."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.errors import listed, quoted

# A column this close to the span of those before it leaves no digit of its coefficient to trust.
_DEPENDENT = 1e-10
_MOST_ROUNDING = 1e-4  # a column that varies only in its last digits is taken to be exact


def triangular(matrix: Array) -> Array:
    """The square R of the QR decomposition, so that RᵀR = matrixᵀmatrix."""
    rows, width = matrix.shape[-2:]
    r = np.asarray(np.linalg.qr(matrix, mode="r"))
    return (
        np.pad(r, [(0, 0)] * (matrix.ndim - 2) + [(0, width - rows), (0, 0)]) if rows < width else r
    )


def stacked(first: Array, later: Array) -> Array:
    """The factor of two sets of rows, from the factor of each."""
    return triangular(np.concatenate([first, later], axis=-2))


def column_norms(matrix: Array) -> Array:
    """Euclidean norms that survive where the squares would overflow or vanish."""
    largest = np.abs(matrix).max(axis=-2, initial=0)
    unit = np.ldexp(1.0, np.frexp(largest)[1] - 1)
    norms: Array = np.sqrt(((matrix / unit[..., None, :]) ** 2).sum(axis=-2)) * unit
    return norms


def diagonal(matrix: Array) -> Array:
    return np.diagonal(matrix, axis1=-2, axis2=-1)


def first_dependent(r: Array, magnitudes: Array | float = 0.0) -> Array:
    """The first column that those before it explain, or -1.

    `magnitudes` are the columns' norms before centring, which set how much of them is rounding.
    """
    norms = column_norms(r)
    left_over = np.abs(diagonal(r)) / norms
    dependent = ~(left_over > _DEPENDENT)
    rounding = np.fmin(4 * np.finfo(float).eps * magnitudes / norms, _MOST_ROUNDING)
    if (rounding > _DEPENDENT / 100).any():
        # The columns that explain another pass their own rounding on to what is left of it.
        unit = np.where(dependent[..., None, :], np.eye(r.shape[-1]), r / norms[..., None, :])
        dependent |= (np.abs(np.linalg.inv(unit)) * rounding[..., :, None]).sum(axis=-2) >= 1
    return np.where(dependent.any(axis=-1), dependent.argmax(axis=-1), -1)


def dependences(r: Array, columns: Array, names: Sequence[str]) -> Iterator[tuple[Array, int, str]]:
    """For a batch's `first_dependent` columns: each cause, after its mask and its column."""
    masks: dict[tuple[int, str], Array] = defaultdict(lambda: np.zeros(len(r), bool))
    for at in np.flatnonzero(columns >= 0).tolist():
        masks[columns[at], dependence(r[at], columns[at], names)][at] = True
    return ((mask, column, cause) for (column, cause), mask in masks.items())


def dependence(r: Array, column: int, names: Sequence[str]) -> str:
    """Words for how `column` of one factor depends on those before it. "" names the constant."""
    norms = column_norms(r)
    partners: list[str] = []
    if column and norms[column] > 0:
        unit = r[:column, : column + 1] / norms[: column + 1]
        shares = np.abs(np.linalg.solve(unit[:, :column], unit[:, column]))
        partners = [names[at] for at in np.flatnonzero(shares > 1e-6).tolist() if names[at]]
    if not partners:
        return f"{quoted(names[column])} is constant"
    return f"{quoted(names[column])} is a linear function of {listed(partners)}"


def inverse(r: Array, usable: Array | bool = True) -> Array:
    """R⁻¹, or the identity for the factors that are not `usable`."""
    safe = np.where(np.asarray(usable)[..., None, None], r, np.eye(r.shape[-1]))
    norms = column_norms(safe)
    inverted: Array = np.linalg.inv(safe / norms[..., None, :]) / norms[..., :, None]
    return inverted


def upper_rows(matrix: Array) -> list[list[float]]:
    """One triangular or symmetric matrix, as a saved model keeps it."""
    return [row[at:] for at, row in enumerate((matrix + 0.0).tolist())]


def from_upper_rows(rows: Sequence[Sequence[float]], symmetric: bool = False) -> Array:
    matrix = np.zeros((len(rows), len(rows)))
    for at, row in enumerate(rows):
        matrix[at, at:] = np.array(row, float)
    return matrix + np.triu(matrix, 1).T if symmetric else matrix


def inverse_root(matrix: Array) -> Array:
    """A root whose product with its transpose inverts a symmetric matrix; NaN unless positive."""
    scale = np.sqrt(np.abs(diagonal(matrix)))
    values, axes = np.linalg.eigh(np.nan_to_num(matrix / scale[..., None, :] / scale[..., :, None]))
    return np.asarray(axes / np.sqrt(values)[..., None, :] / scale[..., :, None])
