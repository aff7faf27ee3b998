"""The sums behind Cox and Snell's bias, from a likelihood's curvatures and their slopes.

With K the information, and l's derivatives by the coordinates r, s and t, the bias is K⁻¹ times
Σ K⁻¹ₛₜ (l_rst / 2 + l_rs l_t). An exact row adds its average over the values it could have had,
and one among censored rows adds what it shows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import RUN, Block, Segments
from mlfit.core.distributions.bounded import Bounded
from mlfit.core.likelihood.likelihood import Likelihood, sums_of_products, with_terms
from mlfit.core.likelihood.linearised import CELLS_IN_PIECE, fitted_at
from mlfit.core.likelihood.observations import Observations
from mlfit.core.numerics.arrays import Array, appended, equal_runs
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.differences import cubic_stencil
from mlfit.records import dataclass

_NODES = 41
_MOST_APART, _BINS = 1_000, 128  # with more rows, those whose predictors are near share an average


@dataclass(frozen=True)
class Skew:
    """Of every dataset of a likelihood whose rows are at hand, in units of its `frame`."""

    likelihood: Likelihood
    seen: Observations
    point: Array
    frame: Array

    def information(self) -> Array:
        size, c = len(self._moving), len(self._linear)
        found = np.zeros((len(self.point), size, size))
        for touched, piece, terms, which in self._pieces():
            bends = self._table[0][which] * piece.row_weights[:, None, None]
            found[touched, c:, c:] += piece.segments.sum(bends[:, bool(c) :, bool(c) :])
            if c:
                found[touched, :c] += with_terms(
                    piece.segments, terms, bends[:, 0, 0], bends[:, 0, 1:].T
                )
        found[:, c:, :c] = found[:, :c, c:].swapaxes(1, 2)
        return found

    def pulls(self, inverse: Array) -> Array:
        """What the inverse of the information turns into the bias."""
        c, slots = len(self._linear), self.frame.shape[-1]
        found, by_terms = np.zeros(inverse.shape[:2]), np.ascontiguousarray(inverse[:, :, :c])
        for touched, piece, terms, which in self._pieces():
            spreads = np.zeros((len(piece), slots, slots))
            spreads[:, bool(c) :, bool(c) :] = piece.segments.spread(inverse[touched, c:, c:])
            if c:
                spreads[:, 0, 0], across = _spreads(piece.segments, by_terms[touched], terms)
                spreads[:, 0, 1:] = spreads[:, 1:, 0] = across.T
            own = piece.weighted(np.einsum("nrst,nst->nr", self._table[1][which], spreads))
            found[touched, c:] += piece.segments.sum(own[:, bool(c) :])
            if c and isinstance(terms, np.ndarray):
                found[touched, :c] += sums_of_products(piece.segments, terms, own[:, :1].T)[:, :, 0]
            elif c:
                found[touched, :c] += terms @ own[:, 0]
        return found

    @property
    def _moving(self) -> Array:
        return self.likelihood.map.free

    @lazy
    def _linear(self) -> Array:
        return np.asarray(self._moving[self._moving < len(self.likelihood.map.coefficients)])

    @property
    def _rows(self) -> Block:
        assert isinstance(self.likelihood.rows, Block)
        return self.likelihood.rows

    @property
    def _is_sparse(self) -> bool:
        predictor = self.likelihood.map.predictor
        is_whole = predictor and len(self._linear) == len(predictor.names)
        return bool(is_whole and predictor and predictor.sparse and len(self.point) == 1)

    def _pieces(self) -> Iterator[tuple[slice, Block, Array, Array]]:
        """Each with its predictor's terms, and its rows' places in the table."""
        predictor, start = self.likelihood.map.predictor, 0
        width = (16 if self._is_sparse else len(self._moving)) + self.frame.shape[-1] ** 3
        for touched, piece in self._rows.pieces(
            max(CELLS_IN_PIECE // width, 2 * len(self._linear), 16)
        ):
            terms: Any = np.zeros(0)
            if predictor and self._is_sparse:
                terms = predictor.packed(piece)
                terms.data /= predictor.scales[terms.indices]
            elif predictor:
                terms = predictor.terms(piece)
                terms = (
                    terms if len(self._linear) == len(terms) else terms[self._linear]
                ) / predictor.scales[self._linear, None]
            yield touched, piece, terms, self._kinds[1][start : (start := start + len(piece))]

    @lazy
    def _kinds(self) -> tuple[Array, Array]:
        """A row of each kind that has an average of its own, and each row's kind."""
        rows, parameters = self._rows, self.likelihood.map
        if self.seen.seen.is_ranged:
            return np.arange(len(rows)), np.arange(len(rows))
        keys = [each for role, each in rows.context.items() if role != RUN]
        keys += [*rows.x[: len(parameters.inputs)], rows.segments.ids()]
        order = np.lexsort(keys) if len(keys) > 1 else np.arange(len(rows))
        if predictor := parameters.predictor:
            width = 16 if self._is_sparse else len(parameters.coefficients)
            pieces = rows.pieces(max(CELLS_IN_PIECE // width, 256))
            coefficients = self.point[:, None, : len(parameters.coefficients)]
            values = np.hstack(
                [
                    piece.segments.times(coefficients[touched], predictor.packed(piece))[0]
                    for touched, piece in pieces
                ]
            )
            if predictor.offset:  # whose columns matter by way of the predictor alone
                values = values + predictor.offset.value(rows.context)
                read = {name for each in parameters.formulas.values() for name in each.names}
                keys = [
                    each
                    for role, each in rows.context.items()
                    if role != RUN and (role in read or role not in predictor.offset.names)
                ] + keys[-1:]
            keys.insert(0, _binned(values, rows.segments, _BINS // (8 if keys[1:] else 1)))
            order = np.argsort(values)  # ties need no order, and a stable sort is far slower
            order = order[np.lexsort([each[order] for each in keys[1:]])]
        firsts, runs = equal_runs([each[order] for each in keys], len(rows))
        kinds = np.empty(len(rows), np.int32)
        kinds[order] = runs
        return order[(firsts + appended(firsts[1:], len(rows))) // 2], kinds

    @lazy
    def _table(self) -> tuple[Array, Array]:
        """For each kind of row: its information, and its term in the bias, along the frame."""
        rows, slots = self._rows, self.frame.shape[-1]
        own = self._kinds[0]
        chosen = replace(
            rows.take(
                own, Segments(np.bincount(rows.segments.ids()[own], minlength=len(rows.segments)))
            ),
            weights=None,
        )
        nodes = 1 if self.seen.seen.is_ranged else _NODES
        size = max(8 * CELLS_IN_PIECE // (nodes * (slots**3 + 8)), 1)
        parts = [self._averages(touched, piece) for touched, piece in chosen.pieces(size)]
        bends, skews = map(np.concatenate, zip(*parts, strict=True))
        return bends, skews

    def _averages(self, touched: slice, rows: Block) -> tuple[Array, Array]:
        datasets, weights = np.arange(touched.start, touched.stop), np.ones((len(rows), 1))
        likelihood, point = self.likelihood, self.point[datasets]
        if not self.seen.seen.is_ranged:
            anchors = {
                name: rows.segments.spread(each[datasets])
                for name, each in likelihood.anchors.items()
            }
            at = {**fitted_at(likelihood.map, point, rows)[1], **anchors}
            nodes = Bounded(self.seen.family, at, *self.seen.bounds(rows)).nodes(_NODES)
            values, weights = (np.broadcast_to(each, (len(each), len(rows))).T for each in nodes)
            rows = rows.take(
                np.arange(len(rows)).repeat(values.shape[1]),
                Segments(rows.segments.counts * values.shape[1]),
            )
            rows = (
                replace(rows, y=(values.ravel(),)) if rows.y else replace(rows, x=(values.ravel(),))
            )
        around, thirds = cubic_stencil(self.frame.shape[-1])
        own = replace(likelihood.of_rows(datasets, rows), terms=self.seen.log_likelihood)
        pieces = own.along(
            np.arange(len(datasets)), point, self.frame[datasets], self._moving, around
        )
        logs = np.hstack([each - each[0] for _, _, each, _ in pieces]).reshape(-1, *weights.shape)
        # A value so far out that a step makes it impossible is too rare to count.
        is_lost = ~np.isfinite(logs).all(axis=0) & (weights < 1e-4)
        logs[:, is_lost] = 0
        first, second = (np.tensordot(each, logs, 1) for each in (around.slopes, around.bends))
        if not self.seen.seen.is_ranged:
            first -= (first * weights).sum(axis=2, keepdims=True)
        averages = (logs * weights).sum(axis=2)
        skews = (
            np.einsum("rsnk,tnk->nrst", second, first * weights)
            + np.moveaxis(thirds @ averages, -1, 0) / 2
        )
        return -np.moveaxis(around.bends @ averages, -1, 0), skews


def _spreads(segments: Segments, inverse: Array, terms: Any) -> tuple[Array, Array]:
    """The variance of each row's predictor, and its covariances with the other coordinates."""
    c = terms.shape[0]
    if isinstance(terms, np.ndarray):
        moves = segments.times(inverse, terms)
        return np.einsum("ij,ij->j", moves[:c], terms), moves[c:]
    places, values = (e.reshape(terms.shape[1], -1).T.copy() for e in (terms.indices, terms.data))
    cells, variances = inverse[0].ravel(), np.zeros(terms.shape[1])
    for at, (place, value) in enumerate(zip(places, values, strict=True)):
        pairs = cells.take(places[: at + 1] + c * place.astype(np.intp)) * values[: at + 1]
        variances += value * (2 * pairs[:at].sum(axis=0) + pairs[at])  # the inverse is symmetric
    return variances, inverse[0, c:] @ terms


def _binned(values: Array, segments: Segments, count: int) -> Array:
    """The same for those of a large dataset that are near, both in rank and in value."""
    keys = values.copy()
    for dataset in np.flatnonzero(segments.counts > _MOST_APART).tolist():
        own = values[segments.span(dataset)]
        edges = np.union1d(
            np.quantile(own, np.linspace(0, 1, count)), np.linspace(own.min(), own.max(), count)
        )
        keys[segments.span(dataset)] = np.searchsorted(edges, own)
    return keys
