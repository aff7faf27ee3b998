"""A sample of many rows, to try starts on or to judge a likelihood's shape from."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows, joined
from mlfit.core.numerics.arrays import Array

_MOST_TRIED = 20_000  # rows of one dataset


def thinned(rows: AnyRows) -> Block:
    """A seeded sample of each large dataset, with its extremes."""
    is_small = rows.segments.counts.max(initial=0) <= 2 * _MOST_TRIED
    if not isinstance(rows, Block):
        if is_small:
            return rows.sample
        extremes = rows.reduced(_with_extremes, lambda a, b: _with_extremes(joined(a, b)))
        return joined(rows.sample, extremes)
    if is_small:
        return rows
    draws = np.random.Generator(np.random.SFC64(0)).random(len(rows))
    return _with_extremes(rows, draws * rows.segments.spread(rows.segments.counts) < _MOST_TRIED)


def _with_extremes(rows: Block, others: Array | None = None) -> Block:
    segments, keep = rows.segments, np.zeros(len(rows), bool) if others is None else others
    finite = np.nan_to_num(rows.modelled, neginf=np.inf)
    for extreme in segments.min(finite), segments.max(rows.modelled):
        if len(places := np.flatnonzero(rows.modelled == segments.spread(extreme))):
            keep[places[np.searchsorted(places, segments.starts).clip(max=len(places) - 1)]] = True
    return rows.where(keep)
