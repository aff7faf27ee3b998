"""The data's own distribution: distinct values, quantiles, and distance from a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from mlfit.core.arrays import Array
from mlfit.core.block import Block, Segments


def distinct(block: Block) -> Block:
    """Each dataset's different values in rising order, weighted by how often they occur."""
    segments, values = block.segments, block.x[0]
    if len(segments) == 1 and block.weights is None:
        ordered = block.with_values(np.sort(values))
    else:
        order = np.argsort(values)
        ordered = block.take(
            order[Segments.sorting(segments.ids()[order], len(segments))[0]], segments
        )
    values = ordered.x[0]
    is_new = np.append(True, values[1:] != values[:-1])[: len(values)]
    is_new[segments.starts[segments.filled]] = True
    starts = np.flatnonzero(is_new)
    weights = np.add.reduceat(ordered.weighted(np.ones(len(values))), starts)
    return Block(
        Segments(np.diff(np.searchsorted(starts, segments.ends), prepend=0)),
        (values[starts],),
        (),
        weights,
    )


def quantiles_of(rows: Block, shares: Sequence[float] | Array) -> Array:
    """(datasets, shares), interpolated linearly as R and numpy do, from `distinct` rows."""
    segments, values = rows.segments, np.append(rows.x[0], np.nan)
    running = np.append(0, np.cumsum(rows.weighted(np.ones(len(rows)))))
    ranks = np.maximum(rows.n - 1, 0)[:, None] * np.asarray(shares)

    def at(rank: Array) -> Array:
        found = np.searchsorted(running, running[segments.starts, None] + rank, "right") - 1
        return np.asarray(
            values[
                np.where(
                    segments.counts[:, None] > 0, np.minimum(found, segments.ends[:, None] - 1), -1
                )
            ]
        )

    below, above, fraction = at(np.floor(ranks)), at(np.floor(ranks) + 1), ranks % 1
    return np.where(fraction == 0, below, below + (above - below) * fraction)


def binned(rows: Block, most: int) -> Block:
    """`distinct` rows, with neighbours averaged until no dataset has over `most` values."""
    segments = rows.segments
    if segments.counts.max(initial=0) <= most:
        return rows
    widths = np.maximum(-(-segments.counts // most), 1)
    starts = np.flatnonzero(
        (np.arange(len(rows)) - segments.spread(segments.starts)) % segments.spread(widths) == 0
    )
    weights = np.add.reduceat(rows.weighted(np.ones(len(rows))), starts)
    means = np.add.reduceat(rows.weighted(rows.x[0]), starts) / weights
    return Block(Segments(-(-segments.counts // widths)), (means,), (), weights)


def distances(
    rows: Block, tails: Callable[[Array], tuple[Array, Array]], discrete: bool
) -> tuple[float, float]:
    """Kolmogorov and Smirnov's D, and Anderson and Darling's A², which counts do not have.

    `rows` is one dataset from `distinct`.
    """
    values, weights, n = rows.x[0], rows.weighted(np.ones(len(rows))), rows.n[0]
    through = np.cumsum(weights)
    before = through - weights
    lower, upper = tails(values)
    just_below = (
        np.where(values > 0, tails(np.maximum(values - 1, 0))[0], 0.0) if discrete else lower
    )
    ks = max(np.abs(through / n - lower).max(), np.abs(before / n - just_below).max())
    if discrete:
        return float(ks), np.nan
    ranks = (through + before) / n
    return float(ks), float(
        -np.sum(weights * (1 + ranks * np.log(lower) + (2 - ranks) * np.log(upper)))
    )
