"""Robust errors, from the spread of the scores. They hold when the family is wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.order_statistics import distinct
from mlfit.core.likelihood.likelihood import sums_of_products
from mlfit.core.likelihood.maximum import Maximum
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import inverse_root
from mlfit.core.summaries.label_counts import pack, unpack


def sandwich_root(maximum: Maximum, runs: Callable[[Block], Array] | None) -> Array:
    """As `Maximum.root`. With `runs`, each row's run number, the scores are summed by run."""
    likelihood, root = maximum.likelihood, np.zeros(maximum.root.shape)
    for datasets, moving in maximum.alike():
        frame, k = maximum.frame(datasets, moving), len(moving)
        where = datasets, maximum.peak.point[datasets], frame, moving
        if runs is None:
            spread = likelihood.score_products(*where)
        else:
            spread = _by_run(likelihood.scores(*where), runs, len(datasets))
        values, axes = np.linalg.eigh(np.nan_to_num(spread))
        half = inverse_root(maximum.peak.information[np.ix_(datasets, moving, moving)])
        filling = axes * np.sqrt(np.maximum(values, 0))[:, None, :]
        root[datasets, :, :k] = (
            likelihood.basis(frame, moving) @ half @ half.swapaxes(1, 2) @ filling
        )
    return root


def count_runs(rows: Block, runs: Array) -> Array:
    return distinct(Block(rows.segments, (runs,))).segments.counts


def _by_run(
    pieces: Iterable[tuple[slice, Block, Array]], runs: Callable[[Block], Array], size: int
) -> Array:
    def summed(keys: Array, scores: Array) -> tuple[Array, Array]:
        own, places = np.unique(keys, return_inverse=True)
        return own, np.array([np.bincount(places, each) for each in scores])

    parts = [
        summed(
            pack([piece.segments.ids() + touched.start, runs(piece)]), piece.weighted(scores.T).T
        )
        for touched, piece, scores in pieces
    ]
    keys, sums = summed(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))
    segments = Segments(np.bincount(unpack(keys, 2)[0], minlength=size))
    factor = segments.counts / np.maximum(segments.counts - 1, 1)
    return np.asarray(sums_of_products(segments, sums, sums) * factor[:, None, None])
