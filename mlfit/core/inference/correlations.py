"""How one dataset's estimates are correlated with each other."""

from __future__ import annotations

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms


def of_pair(correlation: float) -> Array:
    return np.array([[1.0, correlation], [correlation, 1.0]])


def of_root(root: Array) -> Array:
    """Where the covariance is rootᵀroot."""
    unit = root / column_norms(root)
    return np.asarray(np.clip(np.nan_to_num(unit.T @ unit), -1, 1))


def of_shares(shares: Array) -> Array:
    """Of the shares of one total."""
    return of_root(np.sqrt(shares)[:, None] * (np.eye(len(shares)) - shares))


def of_covariances(r: Array) -> Array:
    """Of the upper triangle of a Gaussian sample's covariance, from its columns' correlations."""
    a, b = np.triu_indices(len(r))
    products = r[np.ix_(a, a)] * r[np.ix_(b, b)] + r[np.ix_(a, b)] * r[np.ix_(b, a)]
    spread = np.hypot(1, r[a, b])
    return np.asarray(products / spread / spread[:, None])


def apart(*blocks: Array) -> Array:
    """Of sets of estimates that are independent of each other."""
    from scipy.linalg import block_diag

    return np.asarray(block_diag(*blocks))
