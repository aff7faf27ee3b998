"""Means and covariances of several columns, read off their QR factor."""

from __future__ import annotations

import numpy as np

from mlfit.core.inference.laws import Covariance
from mlfit.core.numerics.arrays import Array, representable
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms, diagonal, inverse
from mlfit.core.numerics.special_functions import LOG_ROOT_TWO_PI
from mlfit.core.summaries.qr_factor import Factor
from mlfit.records import dataclass


def means_and_roots(factor: Factor) -> tuple[Array, Array]:
    """(datasets, d) means, and triangular roots of the sums of products about them."""
    return factor.centre + factor.r[:, 0, 1:] / factor.r[:, :1, 0], factor.r[:, 1:, 1:]


def covariances(roots: Array, n: Array, df: Array) -> Covariance:
    """(datasets, pairs), with the pairs in the order of `np.triu_indices`."""
    a, b = np.triu_indices(roots.shape[-1])
    norms = column_norms(roots)
    squares = representable(norms * norms, norms)
    lost = np.isnan(squares[:, a]) | np.isnan(squares[:, b])
    cross = np.where(lost, np.nan, (roots.swapaxes(1, 2) @ roots)[:, a, b])
    return Covariance(cross, squares[:, a], squares[:, b], a == b, n[:, None], df[:, None])


def products(deviations: Array) -> Array:
    """(pairs, rows), in the same order, from (d, rows)."""
    a, b = np.triu_indices(len(deviations))
    return np.asarray(deviations[a] * deviations[b])


@dataclass(frozen=True)
class JointGaussian:
    mean: Array
    root: Array  # triangular, with rootᵀroot the covariance

    @lazy
    def _whitening(self) -> Array:
        return inverse(self.root).T

    def log_density(self, x: Array) -> Array:
        """`x` is (d, rows)."""
        white = self._whitening @ (x - self.mean[:, None])
        constant = np.log(np.abs(diagonal(self.root))).sum() + len(self.mean) * LOG_ROOT_TWO_PI
        density: Array = -0.5 * np.einsum("ij,ij->j", white, white) - constant
        return density
