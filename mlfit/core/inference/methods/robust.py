"""Sandwich errors, from the spread of the rows' scores. They hold when the family is wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.data.block import RUN, Block, Segments
from mlfit.core.inference.correlations import of_root
from mlfit.core.inference.methods.wald import Wald
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms, inverse_root, stacked
from mlfit.core.summaries.label_counts import pack, unpack
from mlfit.core.summaries.qr_factor import extend, require_few_terms

_CELLS_IN_PIECE = 1 << 18


class Robust(Wald):
    needs, reads_rows = "scores", True

    def spread(self, key: Any) -> Array:
        errors = column_norms(self._root)[:, self.solution.columns[key]]
        return np.where(np.isfinite(self.solution.parameters[key].value), errors, np.nan)

    def correlation(self, index: int, places: Array) -> Array:
        return of_root(self._root[index][:, places])

    def root(self) -> Array:
        return self._root

    @lazy
    def _root(self) -> Array:
        require_few_terms(width := len(self.solution.places), "parameters")
        root, rows, influences = (
            np.zeros((self.solution.size, width, width)),
            self.solution.rows,
            self.solution.influences,
        )
        if rows is not None and influences:
            for index in np.flatnonzero(~self.solution.failed).tolist():
                work = partial(_of_influences, partial(influences, index), width)
                root[index] = rows.dataset(index).reduced(work, stacked)[0]
            return root
        assert self.solution.objective
        maximum = self.solution.objective()
        likelihood, slopes = maximum.likelihood, maximum.likelihood.map.slopes(maximum.peak.point)
        for datasets, moving in maximum.alike():
            frame, point = maximum.frame(datasets, moving), maximum.peak.point[datasets]
            filling = likelihood.summed(
                partial(_of_scores, datasets, point, frame, moving), stacked
            )
            half = inverse_root(maximum.peak.information[np.ix_(datasets, moving, moving)])
            bread = slopes[datasets] @ likelihood.basis(frame, moving) @ half @ half.swapaxes(1, 2)
            root[datasets, : len(moving)] = np.nan_to_num(filling) @ bread.swapaxes(1, 2)
        return root


def _of_influences(influences: Callable[[Block], Array], width: int, rows: Block) -> Array:
    pieces = rows.pieces(max(_CELLS_IN_PIECE // width, 4 * width))
    return _factor(((touched, piece, influences(piece)) for touched, piece in pieces), 1, width)


def _of_scores(datasets: Array, point: Array, frame: Array, moving: Array, own: Any) -> Array:
    return _factor(own.scores(datasets, point, frame, moving), len(datasets), len(moving))


def _factor(pieces: Iterable[tuple[slice, Block, Array]], size: int, width: int) -> Array:
    """Each dataset's triangular factor of its rows' scores, or of their sums by run."""

    def summed(keys: Array, scores: Array) -> tuple[Array, Array]:
        own, places = np.unique(keys, return_inverse=True)
        return own, np.array([np.bincount(places, each) for each in scores])

    r, runs = np.zeros((size, width, width)), []
    for touched, piece, scores in pieces:
        if RUN in piece.context:
            keys = pack([piece.segments.ids() + touched.start, piece.context[RUN]])
            runs.append(summed(keys, piece.weighted(scores.T).T))
        else:
            extend(r[touched], piece, scores)
    if runs:
        keys, sums = summed(*(np.concatenate(each, axis=-1) for each in zip(*runs, strict=True)))
        counts = np.bincount(unpack(keys, 2)[0], minlength=size)
        scales = np.repeat(counts / np.maximum(counts - 1, 1), counts)
        extend(r, Block(Segments(counts), (), (), scales), sums)
    return r


METHOD = Robust
