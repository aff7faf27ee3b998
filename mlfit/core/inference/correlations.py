"""How one dataset's estimates are correlated with each other."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms, diagonal
from mlfit.records import dataclass


def of_last_pair(correlations: Any, size: int = 2) -> Callable[[int], Array]:
    """Of `size` estimates, of which only the last two are correlated."""

    def matrix(index: int) -> Array:
        whole = np.eye(size)
        whole[-1, -2] = whole[-2, -1] = (
            correlations[index] if np.ndim(correlations) else correlations
        )
        return whole

    return matrix


def of_root(root: Array) -> Array:
    """Where the covariance is rootᵀroot."""
    unit = root / column_norms(root)
    return np.asarray(np.clip(np.nan_to_num(unit.T @ unit), -1, 1))


@dataclass(frozen=True)
class OfShares:
    """Each `run` of the shares make one total. Only the cells that are asked for are made."""

    shares: Array
    run: int

    def __getitem__(self, cells: tuple[Array, Array]) -> Array:
        (a, b), roots = cells, np.sqrt(self.shares / (1 - self.shares))
        within = np.nan_to_num(-roots[a] * roots[b], neginf=0) * (a // self.run == b // self.run)
        return np.where(a == b, 1.0, within)

    def whole(self) -> Array:
        every = np.arange(len(self.shares))
        return self[every[:, None], every]


def of_covariances(r: Array) -> Array:
    """Of the upper triangle of a Gaussian sample's covariance, from its columns' correlations."""
    a, b = np.triu_indices(len(r))
    products = r[np.ix_(a, a)] * r[np.ix_(b, b)] + r[np.ix_(a, b)] * r[np.ix_(b, a)]
    spread = np.hypot(1, r[a, b])
    return np.asarray(products / spread / spread[:, None])


def extended(correlation: Array, slopes: Array) -> Array:
    """One dataset's correlations, followed by those of the quantities with these `slopes`."""
    every = np.vstack(
        [np.eye(len(correlation)), slopes / np.abs(slopes).max(axis=1, keepdims=True)]
    )
    products = np.nan_to_num(every) @ correlation @ np.nan_to_num(every).T
    scale = np.sqrt(diagonal(products))
    return np.asarray(np.nan_to_num(products / scale / scale[:, None]))


def apart(*blocks: Array) -> Array:
    """Of sets of estimates that are independent of each other."""
    from scipy.linalg import block_diag

    return np.asarray(block_diag(*blocks))
