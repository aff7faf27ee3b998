"""The covariance that the scatter of rows or runs shows: HC2 and CR2.

A unit, which is a row or a run, pulls the fit toward itself and so hides part of its own noise.
Its leverage undoes that. The degrees of freedom are Bell and McCaffrey's.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from mlfit.core.data.block import RUN, Block, Segments
from mlfit.core.data.shards import AnyRows, added
from mlfit.core.likelihood.likelihood import sums_of_products
from mlfit.core.likelihood.linearised import CELLS_IN_PIECE, Linearised
from mlfit.core.numerics.arrays import Array, appended, equal_runs
from mlfit.core.numerics.linear_algebra import column_norms, stacked
from mlfit.core.summaries.qr_factor import extend

_ALONE = 1e-8  # a leverage this near to 1 is that of something that one unit alone determines
_MOST_WORK = 1e9  # past this, the degrees of freedom are a bound that is a little low


def sandwich(
    datasets: Array,
    rows: AnyRows,
    influences: Callable[[Array, Block], Array],
    designs: Sequence[Linearised],
    units: int,
) -> tuple[Array, Array]:
    """The covariance's root, and the degrees of freedom: NaN for what has no scatter to show.

    The first of the `designs` is of every parameter, and a later one takes over its own.
    """
    width, whitenings = len(designs[0].places), [each.whitening(datasets, rows) for each in designs]
    sizes = [each.places.shape[1] for each in designs]
    exact = [size * (units * float(size) ** 3 <= _MOST_WORK) for size in sizes]

    def sums(own: Block) -> tuple[Array, ...]:
        root = np.zeros((len(datasets), width, width))
        totals = [
            np.zeros((len(datasets), size, 3 + more * more))
            for size, more in zip(sizes, exact, strict=True)
        ]
        for touched, piece, members in _in_units(own, max(CELLS_IN_PIECE // width, 4 * width)):
            copies = np.ones(len(members)) if RUN in piece.context else piece.copies
            owners = Segments(
                np.bincount(piece.segments.ids()[members.starts], minlength=len(piece.segments))
            )
            within, pooled = (
                piece.row_weights / members.spread(copies),
                Block(owners, (), (), copies),
            )
            plain = members.sum((np.nan_to_num(influences(datasets[touched], piece)) * within).T).T
            moved = plain.copy()
            for design, whitening, total in zip(designs, whitenings, totals, strict=True):
                white = design.white(datasets[touched], piece, whitening[touched]) * np.sqrt(within)
                to_plain = design.to_plain[datasets[touched]] @ whitening[touched]
                adjust = partial(_adjusted, pooled, members, white, to_plain, total.shape[2] > 3)
                moved[design.places], more = adjust(plain[design.places])
                total[touched] += more
            extend(root[touched], pooled, moved)
        return root, *totals

    root, *totals = rows.reduced(sums, lambda a, b: (stacked(a[0], b[0]), *added(a[1:], b[1:])))
    df = np.zeros((len(datasets), width))
    for design, total in zip(designs, totals, strict=True):
        seen, lost, squares = np.moveaxis(total[:, :, :3], 2, 0)
        own = seen * seen / (squares + (total[:, :, 3:] ** 2).sum(axis=2))
        df[:, design.places] = np.where(lost < 100 * _ALONE, own, np.nan)[:, None]
    return root, df


def _adjusted(
    units: Block,
    members: Segments,
    white: Array,
    to_plain: Array,
    is_exact: bool,
    influences: Array,
) -> tuple[Array, Array]:
    """(targets, terms, units) influences with their leverage undone, and the sums behind the df."""
    (targets, size, count), owners = influences.shape, units.segments
    by_target = Segments(owners.counts * targets)
    lengths = column_norms(to_plain.swapaxes(1, 2))
    ways = to_plain / lengths[:, :, None]
    flat = (influences / owners.spread(lengths).T).transpose(1, 2, 0).reshape(size, -1)
    scores = (
        by_target.times(np.linalg.inv(ways), flat)
        .reshape(size, count, targets)
        .transpose(1, 0, 2)
        .copy()
    )
    levers = Segments(owners.sum(members.counts)).times(ways, white)
    sums, pulls = np.zeros((count, size, 3)), np.zeros((count, size * is_exact, size))
    for some, stack in members.stacks(np.vstack([white, levers])):
        axes, values, rights = _decomposed(stack[:, :size])
        is_alone = (values * values > 1 - _ALONE)[:, :, None]
        growth = np.where(is_alone, 0, 1 / np.sqrt(1 - values * values)[:, :, None])
        scores[some] += axes @ ((growth - 1) * (axes.swapaxes(1, 2) @ scores[some]))
        along = rights @ stack[:, size:].swapaxes(1, 2)
        seen, lost, grown = (
            ((along * each) ** 2).sum(axis=1) for each in (~is_alone, is_alone, growth)
        )
        sums[some] = np.stack([seen, lost, grown * (seen - is_exact * (grown - seen))], axis=2)
        if is_exact:
            pulls[some] = axes @ (values[:, :, None] * growth * along)
    totals = [units.total(sums)]
    if is_exact:
        products = (sums_of_products(owners, each, each * units.row_weights) for each in pulls.T)
        totals.append(np.stack(list(products), axis=1).reshape(len(owners), size, -1))
    flat = by_target.times(to_plain, scores.transpose(1, 0, 2).reshape(size, -1))
    return flat.reshape(size, count, targets).transpose(2, 0, 1), np.concatenate(totals, axis=2)


def _decomposed(stack: Array) -> tuple[Array, Array, Array]:
    """The singular value decomposition, which for a single row needs no search."""
    if stack.shape[2] > 1:
        return tuple(np.linalg.svd(stack, full_matrices=False))  # type: ignore[return-value]
    lengths = np.linalg.norm(stack, axis=1)
    return np.nan_to_num(stack / lengths[:, None]), lengths, np.ones((len(stack), 1, 1))


def _in_units(rows: Block, size: int) -> Iterator[tuple[slice, Block, Segments]]:
    """Pieces that cut no unit, each with how many rows its units have."""
    starts = np.arange(len(rows))
    if RUN in rows.context:
        rows = rows.take(np.lexsort((rows.context[RUN], rows.segments.ids())), rows.segments)
        starts = equal_runs([rows.context[RUN], rows.segments.ids()], len(rows))[0]
    edges = appended(starts, len(rows))
    cuts = np.unique(appended(np.searchsorted(edges, np.arange(0, len(rows), size)), len(starts)))
    for first, last in zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True):
        yield *rows.between(edges[first], edges[last]), Segments(np.diff(edges[first : last + 1]))
