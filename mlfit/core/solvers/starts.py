"""Where a search begins: on a sample of many rows, and from a few other guesses."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows, joined
from mlfit.core.numerics.arrays import Array

_MOST_TRIED = 20_000  # rows of one dataset on which starts are tried
_OTHER_STARTS = 7


def other_starts(start: Array) -> list[Array]:
    """Seeded guesses at other sizes, a few with other signs, around (datasets, parameters)."""
    random = np.random.Generator(np.random.SFC64(0))
    shape = (_OTHER_STARTS, 1, start.shape[1])
    factors = np.exp(
        random.normal(size=shape) * np.linspace(0.3, 2.5, _OTHER_STARTS)[:, None, None]
    )
    factors[-2:] *= random.choice([-1, 1], factors[-2:].shape)
    return list(np.where(start == 0, random.normal(size=shape), start) * factors)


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
