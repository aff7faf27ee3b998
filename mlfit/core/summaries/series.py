"""Rows in series: each is paired with the last complete one before it, across blocks too."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.data.block import SEQUENCE, Block, Segments
from mlfit.core.numerics.arrays import Array
from mlfit.core.summaries.cells import joint_codes

# A pair's gap is the steps between its rows, or 0 where a series starts.
GAP, _STEP, _IS_OPEN = " gap", " step", " open"


def loose(rows: Block) -> Block:
    """Fresh rows, none of which has met the one before it. Those with a missing cell count too."""
    context = {role: each for role, each in rows.context.items() if role != SEQUENCE}
    ones = np.ones(len(rows), np.int64)
    series = rows.context.get(SEQUENCE, 0 * ones)
    return replace(rows, context={**context, SEQUENCE: series, _STEP: ones, _IS_OPEN: ones})


def linked(rows: Block) -> tuple[Block, Block]:
    """The pairs that some loose rows make, and the loose rows that others may still need."""
    series = joint_codes([rows.segments.ids(), rows.context[SEQUENCE]])
    order, spans = Segments.sorting(series, int(series.max(initial=-1)) + 1)
    rows, series = rows.take(order, rows.segments), series[order]
    times, complete = np.cumsum(rows.context[_STEP]), np.flatnonzero(is_complete(rows))
    follows = np.diff(series[complete], prepend=-1) == 0
    is_due = follows & (rows.context[_IS_OPEN][complete] > 0)
    later, earlier = complete[is_due], np.roll(complete, 1)[is_due]
    pairs = _paired(rows, later, earlier, times[later] - times[earlier])

    is_open = np.zeros(len(rows), np.int64)
    is_open[complete[~follows]] = 1
    kept = is_open > 0
    kept[complete[~np.roll(follows, -1)]] = kept[spans.ends - 1] = True
    ends = replace(rows, context={**rows.context, _IS_OPEN: is_open}).where(kept)
    return pairs, replace(ends, context={**ends.context, _STEP: np.diff(times[kept], prepend=0)})


def starts(rows: Block) -> Block:
    """Once no earlier rows can come: each series' first, as a pair with itself."""
    firsts = np.flatnonzero(rows.context[_IS_OPEN])
    return _paired(rows, firsts, firsts, np.zeros(len(firsts), np.int64))


def halves(pairs: Block) -> tuple[Block, Block]:
    """The later row of each pair, and the earlier."""
    width = len(pairs.columns) // 2
    roles = replace(pairs, context=dict(list(pairs.context.items())[: -width - 1]))
    return roles, roles.with_columns(pairs.columns[width:-1], pairs.segments, pairs.weights)


def is_complete(rows: Block) -> Array:
    gaps = [np.isnan(each) if each.dtype.kind == "f" else each < 0 for each in rows.columns]
    return np.asarray(~np.any(gaps, axis=0))


def _paired(rows: Block, later: Array, earlier: Array, gaps: Array) -> Block:
    own = replace(rows, context=dict(list(rows.context.items())[:-3]))
    counts = np.bincount(rows.segments.ids()[later], minlength=len(rows.segments))
    pairs = own.take(later, Segments(counts))
    before = {f" before {at}": each[earlier] for at, each in enumerate(own.columns)}
    return replace(pairs, context={**pairs.context, **before, GAP: gaps})
