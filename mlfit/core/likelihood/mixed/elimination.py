"""The effects are integrated out term by term, which leaves a small triangular factor.

The columns are those of a chain of nested terms, from the innermost; an indicator for each
effect of the crossed terms; the fixed terms; and the target. A label of the chain is eliminated
by itself, so only the crossed effects cost a dense factorisation. A term's *factor* is a root of
its effects' covariance, in units of the noise's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms, diagonal, stacked
from mlfit.core.summaries.cells import projected
from mlfit.core.summaries.qr_factor import extend
from mlfit.records import dataclass


class Plan(NamedTuple):
    """Terms go by their places."""

    sizes: Sequence[int]  # of each term: the effects that a label has
    chain: Sequence[int]
    crossed: Sequence[tuple[int, int]]  # each with its number of labels

    @property
    def crossed_width(self) -> int:
        return sum(self.sizes[term] * labels for term, labels in self.crossed)

    def scale(self, columns: Array, factors: Sequence[Array]) -> None:
        """In place, for (problems, rows, columns): the crossed ones, times their factors."""
        start = 0
        for term, labels in self.crossed:
            size, factor = self.sizes[term], factors[term][:, :, :, None, None]
            own = [columns[:, :, start + at * labels :][:, :, :labels] for at in range(size)]
            for at, each in enumerate(own):
                each *= factor[:, at, at]
                for later in range(at + 1, size):
                    each += own[later] * factor[:, later, at]
            start += size * labels


class Level(NamedTuple):
    """What the rows of each label of a term in the chain come to."""

    own: Array  # (its effects, labels, rows)
    rest: Any  # (later columns, labels × rows)


class Eliminated(NamedTuple):
    r: Array  # (problems, columns, columns), of those after the chain
    log_determinant: Array  # of the rows' covariance, over the noise's
    loss: Array  # by how much that magnifies rounding
    fit_loss: Array  # the same for the sum of squares
    levels: Sequence[Level]


class Steps(NamedTuple):
    """Of rows that are changes from earlier ones."""

    earlier: Array
    gaps: Array
    weights: Array


@dataclass(frozen=True)
class Rows:
    """Of some datasets, sorted by the chain's labels from the outermost."""

    segments: Segments
    columns: Array
    depths: Array  # how many of the chain's terms start a label at each row
    within: Array  # (datasets, columns, columns): the factor of rows that no label's effect moves

    def picked(self, datasets: Array) -> tuple[Rows, Any]:
        """With the places of those rows."""
        chosen = Segments(self.segments.counts[datasets])
        places: Any = self.segments.span(datasets[0])
        if len(datasets) > 1:
            shift = np.repeat(self.segments.starts[datasets] - chosen.starts, chosen.counts)
            places = np.arange(len(shift)) + shift
        own = Rows(chosen, self.columns[:, places], self.depths[places], self.within[datasets])
        return own, places

    def condensed(self, level: int, lead: int) -> Rows:
        """With `lead` rows for each label, which hold all of the first so many columns."""
        starts = np.flatnonzero(is_first := self.depths > level)
        heads, rest = projected(self.columns, Segments(np.diff(starts, append=len(is_first))), lead)
        within, depths = self.within.copy(), np.zeros((len(starts), lead), np.int8)
        extend(within, Block(self.segments, ()), rest)
        depths[:, 0] = self.depths[starts]
        segments = Segments(lead * self.segments.sum(is_first.astype(np.intp)))
        return Rows(segments, heads.reshape(len(heads), -1), depths.ravel(), within)


@dataclass(frozen=True)
class Dense:
    """By orthogonal steps alone, so no ratio of variances costs more than its root in digits."""

    plan: Plan
    rows: Rows
    steps: Steps | None

    @lazy
    def _leads(self) -> list[int]:
        sizes = [self.plan.sizes[term] for term in self.plan.chain]
        return [sum(sizes[level:]) for level in range(len(sizes))]

    @lazy
    def _ready(self) -> Rows:
        """The first step depends on no parameter, unless the rows are in series."""
        return self.rows if self.steps else self.rows.condensed(0, self._leads[0])

    @property
    def costs(self) -> Array:
        """The numbers that each dataset's elimination holds."""
        rows = self._ready
        return np.asarray(rows.segments.counts * len(rows.columns) + 3 * rows.within[0].size)

    def eliminated(self, datasets: Array, factors: Sequence[Array], spin: Array) -> Eliminated:
        """`spin` is the inverse hyperbolic tangent of rho."""
        (rows, places), plan, levels = self._ready.picked(datasets), self.plan, []
        logs, loss = np.zeros((2, len(datasets)))
        if self.steps:
            earlier, gaps, weights = (each[..., places] for each in self.steps)
            shortfall, kept = _decays(rows.segments.spread(spin), gaps)
            columns = (rows.columns + shortfall * earlier) / np.sqrt(kept)
            rows = Rows(rows.segments, columns, rows.depths, rows.within)
            logs += rows.segments.sum(weights * np.log(kept))
        for level, (term, lead) in enumerate(zip(plan.chain, self._leads, strict=True)):
            rows = rows.condensed(level, lead) if level or self.steps else rows
            size, owners = plan.sizes[term], Segments(rows.segments.counts // lead)
            heads = rows.columns.reshape(len(rows.columns), -1, lead)
            levels.append(Level(heads[:size], rows.columns[size:]))
            heads = heads.copy()
            growth = whiten(heads[:, :, :size], owners.spread(factors[term]))
            logs += 2 * owners.sum(np.log(growth))
            loss += owners.sum(growth)
            columns = heads[size:].reshape(len(heads) - size, -1)
            rows = Rows(rows.segments, columns, rows.depths, rows.within)
        extend(r := rows.within, Block(rows.segments, ()), rows.columns)
        plan.scale(r, factors)
        if width := plan.crossed_width:
            r = stacked(r, np.broadcast_to(np.eye(width, r.shape[2]), (len(r), width, r.shape[2])))
        sizes = np.abs(diagonal(r))
        losses = column_norms(r) / sizes
        logs += 2 * np.log(sizes[:, :width]).sum(axis=1)
        return Eliminated(r, logs, loss + losses.sum(axis=1), losses[:, -1], levels)


def whiten(heads: Array, factors: Array) -> Array:
    """In place: (columns, labels, rows) that share the effects of the first columns become
    independent. Gives the root of each label's determinant."""
    size, growth = heads.shape[2], np.ones(heads.shape[1])
    for at in range(size):
        along = sum(heads[each] * factors[:, each, at, None] for each in range(at, size))
        root = np.sqrt(1 + np.einsum("lr,lr->l", along, along))
        heads -= np.einsum("clr,lr->cl", heads, along)[:, :, None] * (
            along / (root * (root + 1))[:, None]
        )
        growth *= root
    return growth


def _decays(spin: Array, gaps: Array) -> tuple[Array, Array]:
    """One less rho to the power of each gap, and one less that power's square, to all digits."""
    logs = np.where(gaps > 0, -2 * np.arctanh(np.exp(-2 * np.abs(spin))) * gaps, -np.inf)
    is_negative = (spin < 0) & (gaps % 2 == 1)
    return np.where(is_negative, 1 + np.exp(logs), -np.expm1(logs)), -np.expm1(2 * logs)
