"""The data's own distribution: distinct values, quantiles and bins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array


def distinct(block: Block) -> Block:
    """Each dataset's different values in rising order, weighted by how often they occur."""
    segments, values = block.segments, block.x[0]
    if len(segments) == 1 and block.weights is None:
        ordered = block.with_values(np.sort(values))
    else:
        by_value = np.argsort(values)
        by_dataset, _ = Segments.sorting(segments.ids()[by_value], len(segments))
        ordered = block.take(by_value[by_dataset], segments)
    values = ordered.x[0]
    is_new = np.append(True, values[1:] != values[:-1])[: len(values)]
    is_new[segments.starts[segments.filled]] = True
    starts = np.flatnonzero(is_new)
    weights = np.add.reduceat(ordered.row_weights, starts)
    return Block(_runs_in(segments, starts), (values[starts],), (), weights)


def quantiles_of(rows: Block, shares: Sequence[float] | Array) -> Array:
    """(datasets, shares), interpolated linearly as R and numpy do, from `distinct` rows.

    Where a value weighs less than 1, the lightest value counts as one row.
    """
    segments, values = rows.segments, np.append(rows.x[0], np.nan)
    running = np.append(0, np.cumsum(rows.row_weights))
    before = running[segments.starts, None]
    one_row = np.minimum(segments.min(rows.row_weights), 1)[:, None]
    ranks = (rows.n[:, None] - one_row) * np.asarray(shares)
    last = np.where(segments.counts > 0, segments.ends - 1, -1)[:, None]  # -1 finds the NaN
    at = np.minimum(np.searchsorted(running, before + ranks, "right") - 1, last)
    below, above = values[at], values[np.minimum(at + 1, last)]
    fraction = np.clip((ranks - (running[at + 1] - before - one_row)) / one_row, 0, 1)
    return np.asarray(np.where(fraction == 0, below, below + (above - below) * fraction))


def binned(rows: Block, most: int) -> Block:
    """`distinct` rows, with neighbours averaged until no dataset has over `most` values.

    A bin is narrow both in rank and in value, so that a small cluster far out keeps its shape.
    """
    segments, values = rows.segments, rows.x[0]
    if segments.counts.max(initial=0) <= most:
        return rows
    ranks = np.arange(len(rows)) - segments.spread(segments.starts)
    widths = np.where(segments.counts > most, -(-segments.counts // (most // 2)), 1)
    low, high = segments.first(values), segments.last(values)
    cells = np.floor((values - segments.spread(low)) * segments.spread((most // 2) / (high - low)))
    starts = np.flatnonzero((ranks % segments.spread(widths) == 0) | (cells != np.roll(cells, 1)))
    weights = np.add.reduceat(rows.row_weights, starts)
    means = np.add.reduceat(rows.weighted(values), starts) / weights
    return Block(_runs_in(segments, starts), (means,), (), weights)


def _runs_in(segments: Segments, starts: Array) -> Segments:
    """How many of the runs of rows that begin at `starts` each dataset has."""
    return Segments(np.diff(np.searchsorted(starts, segments.ends), prepend=0))


def ranked(rows: Block, ranks: Array, side: Literal["left", "right"] = "left") -> Array:
    """Of each dataset's `distinct` values, the first whose running weight reaches a rank."""
    segments, running = rows.segments, np.append(0, np.cumsum(rows.row_weights))
    places = np.searchsorted(running, running[segments.starts] + ranks, side) - 1
    places = np.clip(places, segments.starts, segments.ends - 1)
    return np.append(rows.x[0], np.nan)[
        np.where(np.isnan(ranks) | (segments.counts == 0), -1, places)
    ]
