"""The data's own distribution: distinct values, quantiles and bins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array, appended

Side = Literal["left", "right"]


def in_order(block: Block) -> Block:
    """Each dataset's rows by rising value."""
    segments, values = block.segments, block.x[0]
    if len(segments) == 1 and block.weights is None:
        return block.with_values(np.sort(values))
    by_value = np.argsort(values)
    by_dataset, _ = Segments.sorting(segments.ids()[by_value], len(segments))
    return block.take(by_value[by_dataset], segments)


def distinct(block: Block) -> Block:
    """Each dataset's different values in rising order, weighted by how often they occur."""
    segments, ordered = block.segments, in_order(block)
    values = ordered.x[0]
    is_new = appended(True, values[1:] != values[:-1])[: len(values)]
    is_new[segments.starts[segments.filled]] = True
    starts = np.flatnonzero(is_new)
    weights = np.add.reduceat(ordered.row_weights, starts)
    return Block(_runs_in(segments, starts), (values[starts],), (), weights)


def quantiles_of(rows: Block, shares: Sequence[float] | Array) -> Array:
    """(datasets, shares), interpolated linearly as R and numpy do, from `distinct` rows.

    Rows with no weights need only be in order.
    Where a value weighs less than 1, the lightest value counts as one row.
    """
    if rows.weights is None:
        ranks = (rows.n[:, None] - 1) * np.asarray(shares)
        below, above = _at(rows, np.floor(ranks)), _at(rows, np.ceil(ranks))
        return np.where(ranks % 1 == 0, below, below + (above - below) * (ranks % 1))
    segments, values = rows.segments, appended(rows.x[0], np.nan)
    running = appended(segments.running(rows.row_weights), np.nan)
    one_row = np.minimum(segments.min(rows.row_weights), 1)[:, None]
    ranks = (rows.n[:, None] - one_row) * np.asarray(shares)
    at = _places(segments, running, ranks, "right")
    below, above = values[at], values[np.minimum(at + 1, segments.ends[:, None] - 1)]
    fraction = np.clip((ranks - (running[at] - one_row)) / one_row, 0, 1)
    return np.asarray(np.where(fraction == 0, below, below + (above - below) * fraction))


def binned(rows: Block, most: int) -> Block:
    """Rows in order, with neighbours averaged until no dataset has over `most` values.

    A bin is narrow both in value and in the log odds of its rank, so clusters and tails keep shape.
    """
    segments, values = rows.segments, rows.x[0]
    if segments.counts.max(initial=0) <= most:
        return rows
    is_start = np.repeat(segments.counts <= most, segments.counts)
    for dataset in np.flatnonzero(segments.counts > most).tolist():
        own, is_own = values[segments.span(dataset)], is_start[segments.span(dataset)]
        odds = float(len(own)) ** np.linspace(-1, 1, most // 2)
        is_own[(len(own) * odds / (1 + odds)).astype(int).clip(max=len(own) - 1)] = True
        is_own[np.searchsorted(own, np.linspace(own[0], own[-1], most // 2, endpoint=False))] = True
    starts = np.flatnonzero(is_start)
    weights = (
        1.0 * np.diff(starts, append=len(rows))
        if rows.weights is None
        else np.add.reduceat(rows.weights, starts)
    )
    means = np.add.reduceat(rows.weighted(values), starts) / weights
    return Block(_runs_in(segments, starts), (means,), (), weights)


def _runs_in(segments: Segments, starts: Array) -> Segments:
    """How many of the runs of rows that begin at `starts` each dataset has."""
    return Segments(np.diff(np.searchsorted(starts, segments.ends), prepend=0))


def ranked(rows: Block, ranks: Array, side: Side = "left") -> Array:
    """Of each dataset's `distinct` values, the first whose running weight reaches a rank."""
    if rows.weights is None:
        return _at(rows, (np.ceil(ranks) - 1 if side == "left" else np.floor(ranks))[:, None])[:, 0]
    places = _places(rows.segments, rows.segments.running(rows.row_weights), ranks[:, None], side)
    return appended(rows.x[0], np.nan)[places[:, 0]]


def _at(rows: Block, places: Array) -> Array:
    """The values at (datasets, k) places within each dataset, or else at its nearer end."""
    counts = rows.segments.counts[:, None]
    found, is_known = np.full(places.shape, np.nan), (counts > 0) & ~np.isnan(places)
    places = np.clip(places, 0, counts - 1) + rows.segments.starts[:, None]
    found[is_known] = rows.x[0][places[is_known].astype(np.intp)]
    return found


def _places(segments: Segments, running: Array, ranks: Array, side: Side) -> Array:
    """The rows where `running` reaches (datasets, k) `ranks`, each in its own dataset, or -1."""
    low, high = segments.starts[:, None], segments.ends[:, None] - 1
    for _ in range(int(segments.counts.max(initial=0)).bit_length()):
        middle = (low + high) // 2
        reached = running[middle] >= ranks if side == "left" else running[middle] > ranks
        reached |= low >= high
        low, high = np.where(reached, low, middle + 1), np.where(reached, middle, high)
    return np.where(np.isnan(ranks) | (segments.counts[:, None] == 0), -1, low)
