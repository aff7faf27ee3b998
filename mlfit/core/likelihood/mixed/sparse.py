"""The same elimination for one dataset with many crossed effects, of which each row has few."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse

from mlfit.core.data.block import Segments
from mlfit.core.likelihood.mixed.elimination import Eliminated, Level, Plan, whiten
from mlfit.core.numerics.arrays import Array


class Sparse:
    """The chain has one term. It works on sums of products, which square the loss of digits."""

    def __init__(self, plan: Plan, labels: Segments, own: Array, rest: Any) -> None:
        """`own` is the chain's (columns, rows), and `rest` the others' sparse (rows, columns)."""
        self._plan, size, rows = plan, len(own), len(own[0])
        self._own, units = np.zeros((size, len(labels), size)), own.copy()
        for at in range(size):
            for _ in range(2):  # once may leave a column that is only rounding
                for earlier in range(at):
                    along = labels.sum(units[at] * units[earlier])
                    units[at] -= labels.spread(along) * units[earlier]
                    self._own[at, :, earlier] += along
            norms = np.sqrt(labels.sum(units[at] ** 2))
            self._own[at, :, at] = norms = norms * (norms**2 > 1e-24 * labels.sum(own[at] ** 2))
            units[at] /= labels.spread(np.where(norms > 0, norms, np.inf))
        places = (
            (labels.ids() * size + np.arange(size)[:, None]).ravel(),
            np.tile(range(rows), size),
        )
        self._rest = sparse.csr_array((units.ravel(), places)) @ rest
        self._within = (rest.T @ rest - self._rest.T @ self._rest).toarray()
        self._latest: tuple[bytes, Array, Array] | None = None

    def eliminated(self, factors: Sequence[Array]) -> Eliminated:
        """For one problem."""
        products, growth = self._products(factors[self._plan.chain[0]])
        products, width = products[None].copy(), self._plan.crossed_width
        self._plan.scale(products, factors)
        self._plan.scale(products.swapaxes(1, 2), factors)
        products[0, range(width), range(width)] += 1
        squares = products[0].diagonal().copy()
        lower, fault = linalg.lapack.dpotrf(products[0].T, lower=True, overwrite_a=True)
        sizes = lower.diagonal() * (np.nan if fault else 1)
        losses = np.append(squares[:-1], 1) / sizes**2
        logs = 2 * (np.log(growth).sum() + np.log(sizes[:width]).sum())
        found = np.array([[logs], [losses.sum() + growth.sum()], [losses[-1]]])
        return Eliminated(lower.T[None], *found, [Level(self._own, self._rest.T)])

    def _products(self, factor: Array) -> tuple[Array, Array]:
        """These are half the cost, and stay the same while only the crossed terms' factors move."""
        if not self._latest or self._latest[0] != factor.tobytes():
            size, count, _ = self._own.shape
            heads = np.concatenate([self._own, np.tile(np.eye(size)[:, None], (1, count, 1))])
            growth = whiten(heads, factor)
            blocks = heads[size:].transpose(1, 2, 0), np.arange(count), np.arange(count + 1)
            white = sparse.bsr_array(blocks).tocsr() @ self._rest
            products = (white.T.tocsr() @ white).toarray()
            self._latest = factor.tobytes(), np.add(products, self._within, out=products), growth
        return self._latest[1:]
