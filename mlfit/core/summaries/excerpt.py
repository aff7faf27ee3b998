"""A summary, with what is needed of its rows to judge whether its model's assumptions hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.shards import merged
from mlfit.core.numerics.arrays import Array, grown
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.base import Sums
from mlfit.records import dataclass

PLACE = " place"  # the role of a row's number within its dataset
_WINDOW, _MOST_ROWS, _MOST_CELLS = 32, 8_192, 1 << 22
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fall evenly, in step with no period


@dataclass(frozen=True)
class Excerpt:
    """Keeps windows of neighbouring rows. Their places choose them, however they were read."""

    summary: Any
    tally: Sums  # of the rows, with their weights, and whether any of those is a fraction
    held: Held | None = None

    @staticmethod
    def of(block: Block, summary: Any, keeps_rows: bool) -> Excerpt:
        tally = Sums(1.0 * block.segments.counts, np.column_stack([block.n, block.has_fractions]))
        return Excerpt(summary, tally, Held.of(block) if keeps_rows else None)

    @staticmethod
    def restore(summary: Any, states: Sequence[Mapping[str, Any]], n: Array) -> Excerpt:
        """`n` has the totals of the weights."""
        own = (each.get("rows", (size, 0)) for each, size in zip(states, n, strict=True))
        rows, fractions = np.array(list(own), float).T
        return Excerpt(summary, Sums(rows, np.column_stack([n, fractions])))

    def state(self, index: int) -> dict[str, Any]:
        rows, (n, fractions) = self.tally.n[index], self.tally.totals[index]
        return {"rows": [int(rows), int(fractions > 0)]} if fractions or rows != n else {}

    @property
    def size(self) -> int:
        return self.tally.size

    @lazy
    def shares(self) -> Array:
        """What makes weights that are precisions add up to the number of rows."""
        n, fractions = self.tally.totals.T
        return np.where(fractions > 0, self.tally.n / n, 1.0)

    def merge(self, later: Excerpt) -> Excerpt:
        whole = Excerpt(merged(self.summary, later.summary), self.tally.merge(later.tally))
        if not (self.held and later.held):
            return whole
        chances, before = _chances(whole.tally.n, self.held), grown(self.tally.n, whole.size)
        own = self.held if _is_numbered(self.held) else _windows(self.held, 0 * before, chances)
        if _is_numbered(later.held):
            # Rows that were thinned keep the places that chose them.
            is_complete = grown(later.held.counts, later.size) == later.tally.n
            others = _moved(later.held, before[: later.size] * is_complete)
        else:
            others = _windows(later.held, before, chances)
        held = own.merge(others)
        if sum(len(each) + _WINDOW for _, each in held.pieces) > 2 * whole.tally.n @ chances:
            held = Held.of(_chosen(held, chances))
        return replace(whole, held=held)

    def recoded(self, recoding: Recoding) -> Excerpt:
        held = self.held and Held.of(recoding.block(self.held.gather()))
        return Excerpt(self.summary.recoded(recoding), self.tally.recoded(recoding), held)

    def thinned(self, counts: Array) -> Excerpt:
        """Of a fresh shard, as far as datasets of so many rows in all will be."""
        assert self.held
        return replace(self, held=_windows(self.held, 0 * counts, _chances(counts, self.held)))

    @lazy
    def rows(self) -> Block:
        assert self.held
        chances = _chances(self.tally.n, self.held)
        held = self.held if _is_numbered(self.held) else _windows(self.held, 0 * chances, chances)
        return _chosen(held, chances)


def fewer(rows: Block, most: int) -> Block:
    """Of an excerpt's rows, whole windows of about so many for each dataset."""
    keys = _keys(rows.context[PLACE] // _WINDOW)
    if rows.segments.counts.max(initial=0) <= most:
        return rows
    return rows.where(
        keys <= rows.segments.spread(rows.segments.max(keys) * most / rows.segments.counts)
    )


def _keys(windows: Array) -> Array:
    return np.asarray(windows * _GOLDEN % 1)


def _chances(counts: Array, held: Held) -> Array:
    cells = max(len(counts) * len(held.pieces[0][1].x + held.pieces[0][1].y), 1)
    room = np.clip(_MOST_CELLS // cells, _WINDOW, _MOST_ROWS)
    return np.asarray(np.minimum(room / np.maximum(counts, 1), 1))


def _is_numbered(held: Held) -> bool:
    return PLACE in held.pieces[0][1].context


def _chosen(held: Held, chances: Array) -> Block:
    rows = replace(held, size=len(chances)).gather()
    return rows.where(_keys(rows.context[PLACE] // _WINDOW) < rows.segments.spread(chances))


def _moved(held: Held, offsets: Array) -> Held:
    rows = replace(held, size=len(offsets)).gather()
    places = rows.context[PLACE] + rows.segments.spread(offsets).astype(np.int64)
    return Held.of(replace(rows, context={**rows.context, PLACE: places}))


def _windows(held: Held, offsets: Array, chances: Array) -> Held:
    """The chosen rows of a fresh block, with no pass over the others."""
    ((filled, block),) = held.pieces
    first = offsets[filled].astype(np.int64)
    end = first + block.segments.counts
    windows = Segments((end - 1) // _WINDOW - first // _WINDOW + 1)
    owners = windows.ids()
    numbers = np.arange(len(owners)) + (first // _WINDOW - windows.starts)[owners]
    is_kept = _keys(numbers) < chances[filled][owners]
    numbers, owners = numbers[is_kept], owners[is_kept]
    starts = np.maximum(numbers * _WINDOW, first[owners])
    spans = Segments(np.minimum((numbers + 1) * _WINDOW, end[owners]) - starts)
    owners = owners.repeat(spans.counts)
    places = np.arange(len(owners)) + (starts - spans.starts).repeat(spans.counts)
    counts = np.bincount(owners, minlength=len(filled))
    rows = block.take(
        places + (block.segments.starts - first)[owners], Segments(counts[counts > 0])
    )
    rows = replace(rows, context={**rows.context, PLACE: places})
    return Held(held.size, ((filled[counts > 0], rows),))
