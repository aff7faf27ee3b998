"""The same elimination for one dataset with many crossed effects, of which each row has few."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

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

    def eliminated(self, factors: Sequence[Array]) -> Iterator[Eliminated]:
        """Of problems whose chain has one factor. Each `r` holds only until the next is made.

        A term is eliminated again only if its factor, or an earlier one's, has changed.
        """
        plan, (size, count, _) = self._plan, self._own.shape
        heads = np.concatenate([self._own, np.tile(np.eye(size)[:, None], (1, count, 1))])
        growth = whiten(heads, factors[plan.chain[0]][:1])
        blocks = heads[size:].transpose(1, 2, 0), np.arange(count), np.arange(count + 1)
        white = sparse.bsr_array(blocks).tocsr() @ self._rest
        left = [(white.T.tocsr() @ white).toarray()]
        left[0] += self._within
        r, unscaled = np.zeros(left[0].shape), np.zeros(left[0].shape)
        for at in range(len(factors[0])):
            own, start = [each[at : at + 1] for each in factors], 0
            for depth, (term, labels) in enumerate(plan.crossed):
                end, alone = (
                    start + labels * plan.sizes[term],
                    plan._replace(crossed=[(term, labels)]),
                )
                if not (at and np.array_equal(*factors[term][at - 1 : at + 1])):
                    del left[depth + 1 :]
                if len(left) == depth + 1:
                    r[:start, start:end] = unscaled[:start, start:end]
                    r[start:end, start:] = left[depth][: end - start]
                    alone.scale(r[None, :end, start:end], own)
                    alone.scale(r.T[None, start:, start:end], own)
                    r[range(start, end), range(start, end)] += 1
                    r[start:end, start:end] = (lower := _cholesky(r[start:end, start:end])).T
                    across = solve_triangular(
                        lower, r[start:end, end:], lower=True, check_finite=False
                    )
                    r[start:end, end:] = unscaled[start:end, end:] = across
                    left.append(left[depth][end - start :, end - start :] - across.T @ across)
                start = end
            r[start:, start:] = _cholesky(left[-1]).T
            losses = np.einsum("ij,ij->j", r, r) / r.diagonal() ** 2
            fit_loss, logs = r[-1, -1] ** -2, np.log(np.r_[growth, r.diagonal()[:start]]).sum()
            logs, loss, fit_loss = np.array([[2 * logs], [losses.sum() + growth.sum()], [fit_loss]])
            yield Eliminated(r[None], logs, loss, fit_loss, [Level(self._own, self._rest.T)])


def _cholesky(products: Array) -> Array:
    try:  # scipy's would hold the GIL
        return np.linalg.cholesky(products.T)
    except np.linalg.LinAlgError:
        return products * np.nan
