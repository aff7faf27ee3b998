"""From pooled rows to the columns that are eliminated, in the order that costs least."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block, Segments
from mlfit.core.data.design_matrix import Design
from mlfit.core.likelihood.mixed.elimination import Dense, Eliminated, Plan, Rows, Steps
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import diagonal, inverse
from mlfit.core.solvers.dependent.effects import Effects
from mlfit.core.spec.random_terms import Term
from mlfit.core.summaries import series
from mlfit.core.summaries.qr_factor import extend
from mlfit.errors import FitError, quoted
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.mixed.sparse import Sparse

_WIDEST_DENSE = 64
_CELLS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class System:
    """Of a batch whose datasets all have rows."""

    terms: Sequence[Term]
    design: Design
    pooled: Block

    @property
    def is_serial(self) -> bool:
        return series.GAP in self.pooled.context

    @lazy
    def sides(self) -> Sequence[Block]:
        return series.halves(self.pooled) if self.is_serial else [self.pooled]

    @lazy
    def effects(self) -> list[Effects]:
        return [Effects(each, self.sides) for each in self.terms]

    def plain(self, rows: Block) -> Array:
        """(fixed terms and the target, rows)"""
        weights, design = rows.row_weights, self.design
        columns = np.vstack([design.matrix(rows), rows.y[0]]) * np.sqrt(weights)
        own = rows.where(weights == 0)  # deviations, in which only a plain number has a part
        design = replace(design, centres=dict.fromkeys(design.centres, 0.0))
        x = (each * (at not in design.plain_numbers) for at, each in enumerate(own.x))
        rest = design.matrix(replace(own, x=tuple(x)))
        columns[:, weights == 0] = np.vstack([design.matrix(own) - rest, own.y[0]])
        return np.asarray(columns)

    @lazy
    def r(self) -> Array:
        """Of least squares."""
        r = np.zeros((len(self.pooled.segments), self.design.size + 1, self.design.size + 1))
        extend(r, Block(self.pooled.segments, ()), self.plain(self.sides[0]))
        return r

    @lazy
    def to_white(self) -> Array:
        """Makes the fixed terms orthonormal, and the target their residual, of norm 1."""
        return inverse(self.r, np.isfinite(np.log(np.abs(diagonal(self.r))).sum(axis=1)))

    def fixed(self, rows: Block) -> Array:
        return rows.segments.times(self.to_white.swapaxes(1, 2), self.plain(rows))

    @lazy
    def plan(self) -> Plan:
        effects, chain = self.effects, list[int]()
        for at in sorted(range(len(effects)), key=lambda at: -len(effects[at].members)):
            is_kept = np.array_equal(effects[at].codes[0], effects[at].codes[-1])  # within a pair
            if is_kept and (not chain or effects[chain[-1]].is_within(effects[at])):
                chain.append(at)
        plan, short = self._with_chain(chain), self._with_chain(chain[:1])
        if _WIDEST_DENSE < plan.crossed_width > short.crossed_width / 4 and not self.is_serial:
            plan = short if short.crossed_width <= limits.CROSSED_EFFECTS else plan
        self._require_room(plan)
        return plan

    @property
    def is_cheap(self) -> bool:
        return not self._is_sparse(self.plan) and self._dense.costs.max() < _CELLS_AT_ONCE // 8

    def eliminated(
        self, datasets: Array, factors: Sequence[Array], spin: Array
    ) -> Iterator[Eliminated]:
        """Of the problems of one of its `tasks`."""
        if self._is_sparse(self.plan):
            return self._sparse[int(datasets[0])].eliminated(factors)
        return iter([self._dense.eliminated(datasets, factors, spin)])

    def tasks(self, datasets: Array, factors: Sequence[Array]) -> list[Array]:
        """Runs of some problems that are best eliminated together."""
        if self._is_sparse(self.plan):
            first = factors[self.plan.chain[0]].reshape(len(datasets), -1)
            keys, _ = np.column_stack([datasets, first]), self._sparse
        else:
            keys = (np.cumsum(self._dense.costs[datasets]) // _CELLS_AT_ONCE)[:, None]
        starts = np.flatnonzero(np.diff(keys, axis=0).any(axis=1)) + 1
        return np.split(np.arange(len(datasets)), starts)

    @lazy
    def order(self) -> Array:
        keys = [self.effects[term].codes[0] for term in self.plan.chain]
        return np.lexsort(keys) if keys else np.arange(len(self.pooled))

    def places(self, term: int) -> Array:
        """Where each label of a term in the chain stands, once the rows are in `order`."""
        codes = self.effects[term].codes[0][self.order]
        return np.argsort(codes[np.diff(codes, prepend=-1) != 0])

    def crossed(self, columns: Sequence[Array], codes: Sequence[Array]) -> tuple[Array, Array]:
        """From each term's columns and codes within a dataset: (entries, rows), and places."""
        values, places, start = [np.zeros((0, len(codes[0]) if codes else 0))], [], 0
        for term, labels in self.plan.crossed:
            values.append(columns[term] * (codes[term] >= 0))
            steps = start + labels * np.arange(len(columns[term]))[:, None]
            places.append(steps + np.maximum(codes[term], 0))
            start += labels * len(steps)
        return np.vstack(values), np.vstack([values[0].astype(int), *places])

    def _with_chain(self, chain: Sequence[int]) -> Plan:
        others = (at for at in range(len(self.terms)) if at not in chain)
        crossed = [(at, int(self.effects[at].labels.counts.max())) for at in others]
        return Plan([each.size for each in self.terms], chain, sorted(crossed, key=lambda e: -e[1]))

    def _is_sparse(self, plan: Plan) -> bool:
        return len(plan.chain) == 1 and plan.crossed_width > _WIDEST_DENSE and not self.is_serial

    def _require_room(self, plan: Plan) -> None:
        width, is_sparse = plan.crossed_width, self._is_sparse(plan)
        most = limits.CROSSED_EFFECTS // (10 if self.is_serial else 1)
        if width > most:
            term, labels = max(plan.crossed, key=lambda each: each[1])
            remedy = "; --sequence can keep each series within a label" * self.is_serial
            raise FitError(
                "too-many-labels",
                f"{quoted(self.terms[term].name)} has {labels:,} labels, so there are {width:,} "
                f"crossed effects, past the limit of {most:,}. Drop a term or fit a sample{remedy}",
            )
        if (
            len(self.pooled) * (self.design.size + width * (not is_sparse))
            > limits.HELD_VALUES // 4
        ):
            raise FitError(
                "too-many-labels",
                f"the {len(self.pooled):,} combinations of labels, times the terms, are past the "
                f"limit of {limits.HELD_VALUES // 4:,} values. Drop a term or fit a sample",
            )

    def _parts(self, side: int) -> tuple[list[Array], Array, Array, Array]:
        """The chain's columns, the crossed entries with their places, and the fixed columns."""
        rows = self.sides[side]
        columns = [np.nan_to_num(each.columns(rows)) for each in self.effects]
        codes = [
            each.codes[side] - rows.segments.spread(each.labels.starts) for each in self.effects
        ]
        own = [columns[term] for term in self.plan.chain]
        return own, *self.crossed(columns, codes), self.fixed(rows)

    @lazy
    def _dense(self) -> Dense:
        def columns(side: int) -> Array:
            own, values, places, fixed = self._parts(side)
            crossed = np.zeros((self.plan.crossed_width, len(self.pooled)))
            if len(crossed):
                np.put_along_axis(crossed, places, values, axis=0)
            return np.vstack([*own, crossed, fixed])[:, self.order]

        now, steps, segments = columns(0), None, self.pooled.segments
        if self.is_serial:
            gaps, weights = self.pooled.context[series.GAP], self.pooled.row_weights
            steps = Steps(columns(1), gaps[self.order], weights[self.order])
            now -= steps.earlier
        depths = np.zeros(len(self.order), np.int8)
        for term in self.plan.chain:
            depths += np.diff(self.effects[term].codes[0][self.order], prepend=-1) != 0
        width = self.plan.crossed_width + self.design.size + 1
        rows = Rows(segments, now, depths, np.zeros((len(segments), width, width)))
        return Dense(self.plan, rows, steps)

    @lazy
    def _sparse(self) -> list[Sparse]:
        from scipy.sparse import csr_array, hstack

        from mlfit.core.likelihood.mixed.sparse import Sparse

        (own,), values, places, fixed = self._parts(0)
        starts = np.arange(0, values.size + 1, len(values))
        shape = len(self.pooled), self.plan.crossed_width
        crossed = csr_array((values.T.ravel(), places.T.ravel(), starts), shape)
        rest, codes = (
            hstack([crossed, csr_array(fixed.T)], "csr"),
            self.effects[self.plan.chain[0]].codes[0],
        )
        spans = (self.order[self.pooled.segments.span(at)] for at in range(len(self.r)))
        return [
            Sparse(self.plan, Segments(np.bincount(codes[e] - codes[e[0]])), own[:, e], rest[e])
            for e in spans
        ]
