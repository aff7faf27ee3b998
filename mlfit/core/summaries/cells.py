"""Rows pooled into a few that have the same sums of products, for any linear model of them.

A cell is the rows that agree in every key. It becomes one row of their means, with their weight.
Rows that weigh nothing are deviations, which have no constant: one for each slope in each cell,
and for the scatter that is left, one for each other number in each dataset.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array
from mlfit.core.summaries.qr_factor import extend, renumbered

# The scatter of rows that differ in a key that keeps them `apart` is never pooled.
Use = Literal["apart", "key", "slope", "number"]


def pooled(rows: Block, uses: Sequence[Use]) -> Block:
    """`uses` has an entry for each of the block's columns."""
    apart, keys, slopes, numbers = (
        [at for at, use in enumerate(uses) if use == each]
        for each in ("apart", "key", "slope", "number")
    )
    columns, moving, owners = rows.columns, slopes + numbers, rows.segments.ids()
    kinds = joint_codes([owners, *(columns[at] for at in apart)])
    order, cells = _sorting(joint_codes([kinds, *(columns[at] for at in keys)]))
    weights, values = rows.row_weights[order], np.array([columns[at][order] for at in moving])
    totals = cells.sum(weights)
    means = cells.sum((values * weights).T) / totals[:, None]
    means += cells.sum(((values - cells.spread(means).T) * weights).T) / totals[:, None]
    values = np.where(weights > 0, (values - cells.spread(means).T) * np.sqrt(weights), values)
    along, rest = projected(values, cells, len(slopes))
    groups = Segments(np.bincount(kinds))
    scatter = np.zeros((len(groups), len(moving), len(moving)))
    extend(scatter[:, len(slopes) :, len(slopes) :], Block(groups, ()), rest)

    found = np.vstack([means, along.reshape(len(moving), -1).T, scatter.reshape(-1, len(moving))])
    firsts = order[cells.starts]
    origins = np.r_[firsts, firsts.repeat(len(slopes)), order[groups.starts].repeat(len(moving))]
    totals = np.pad(totals, (0, len(found) - len(totals)))
    kept = np.flatnonzero((totals > 0) | found.any(axis=1))
    by_dataset, segments = Segments.sorting(owners[origins[kept]], len(rows.segments))
    kept = kept[by_dataset]
    own = (
        found[kept, moving.index(at)] if at in moving else column[origins[kept]]
        for at, column in enumerate(columns)
    )
    return rows.with_columns(own, segments, totals[kept])


def blurred(rows: Block, uses: Sequence[Use], factors: Sequence[Sequence[int]]) -> Block:
    """One dataset's pooled rows, with no more of their numbers than some factors' totals say.

    Each factor is the places of its keys. Where they cross, a cell may be one row of the input.
    """
    columns, weights, root = list(rows.columns), rows.row_weights, np.sqrt(rows.row_weights)
    codes = [joint_codes([np.zeros(len(rows)), *(columns[at] for at in own)]) for own in factors]
    if joint_codes(codes).max(initial=0) == np.max(codes, initial=0):
        return rows
    from scipy.sparse import csr_array, hstack
    from scipy.sparse.linalg import lsqr

    def centred(at: int) -> Array:
        return np.where(
            weights > 0, (columns[at] - rows.total(columns[at]) / rows.n) * root, columns[at]
        )

    blocks = []
    for each in root, *(centred(at) for at, use in enumerate(uses) if use == "slope"):
        for own in codes:
            norms = np.sqrt(np.bincount(own, each**2))[own]
            blocks.append(csr_array((each / np.where(norms > 0, norms, 1), (range(len(own)), own))))
    terms, left = (
        hstack(blocks, "csr"),
        [each * (use != "slope") for each, use in zip(columns, uses, strict=True)],
    )
    for at in (at for at, use in enumerate(uses) if use == "number"):
        values = centred(at)
        own = (
            values - terms @ lsqr(terms, values, atol=1e-14, btol=1e-14, conlim=0, iter_lim=5000)[0]
        )
        # Only what no total has a part in may go.
        left[at] = own * (np.linalg.norm(terms.T @ own) < 1e-11 * np.linalg.norm(values))
        columns[at] = columns[at] - left[at] / np.where(weights > 0, root, 1)
    both = map(np.concatenate, zip(columns, left, strict=True))
    return pooled(
        rows.with_columns(both, Segments(2 * rows.segments.counts), np.r_[weights, 0 * root]), uses
    )


def scaled(rows: Block, uses: Sequence[Use], factors: Array) -> Block:
    """Pooled rows, as if each dataset's weights had been multiplied."""
    own = rows.segments.spread(factors)
    roots = np.where(rows.row_weights > 0, 1, np.sqrt(own))
    columns = (
        column * roots if use in ("slope", "number") else column
        for column, use in zip(rows.columns, uses, strict=True)
    )
    return rows.with_columns(columns, rows.segments, rows.row_weights * own)


def projected(columns: Array, segments: Segments, lead: int) -> tuple[Array, Array]:
    """Gram and Schmidt on the first `lead` of the (width, rows) `columns`, in each segment.

    Gives each one's first rows of R, as (width, segments, lead), and what is left of the others.
    """
    heads = np.zeros((len(columns), len(segments), lead))
    for at in range(lead):
        heads[at, :, at] = norms = np.sqrt(segments.sum(columns[0] ** 2))
        unit = columns[0] / segments.spread(np.where(norms > 0, norms, 1))
        heads[at + 1 :, :, at] = (along := segments.sum((columns[1:] * unit).T)).T
        columns = columns[1:] - unit * segments.spread(along).T
    return heads, columns


def joint_codes(columns: Iterable[Array]) -> Array:
    """Each row's place among the different rows of some columns, in their sorted order."""
    codes, *others = columns
    codes = renumbered(codes.astype(np.int64))[1]
    for each in others:
        own = np.unique(each, return_inverse=True)[1] if each.dtype.kind == "f" else each
        codes = renumbered(codes * (int(own.max(initial=0)) + 1) + own)[1]
    return codes


def _sorting(codes: Array) -> tuple[Array, Segments]:
    return Segments.sorting(codes, int(codes.max(initial=-1)) + 1)
