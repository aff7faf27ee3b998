"""The log-likelihood of a batch of datasets, with its slopes and curvatures.

A *problem* is one dataset at one point. Many may share a dataset, as the ends of a profile do.
Derivatives are taken numerically along a *frame*: one small step of the linear predictor, and a
triangular basis for the other coordinates. The search keeps each frame matched to the curvature,
so that no unit, offset or correlation costs digits.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.shards import AnyRows, added
from mlfit.core.distributions.family import Values
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.likelihood.priors import Prior
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.numerics.differences import Stencil, derivatives, stencil
from mlfit.records import dataclass

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

_CELLS_IN_PIECE = 1 << 16


@dataclass(frozen=True)
class Measure:
    """Of some problems, in units of their frames."""

    value: Array
    size: Array  # the sum of the terms' sizes, which sets the rounding
    gradient: Array
    information: Array
    along_frame: Array  # the information along the frame's own steps


@dataclass(frozen=True)
class Likelihood:
    map: ParameterMap
    rows: AnyRows
    terms: Callable[[Block, Values], Array]  # each row's, given the family's parameters
    magnitudes: Array  # of each dataset's values, which bounds a step where no curvature does
    priors: Sequence[Prior] = ()
    anchors: Values = field(default_factory=dict)  # what else the family needs of each dataset

    def named(self, datasets: Array, points: Array) -> dict[str, Array]:
        return self.map.named(points) | {
            name: each[datasets] for name, each in self.anchors.items()
        }

    def of_rows(self, datasets: Array, rows: AnyRows) -> Self:
        """For other rows of some of its datasets, which are then numbered from 0."""
        anchors = {name: each[datasets] for name, each in self.anchors.items()}
        return replace(self, rows=rows, anchors=anchors, magnitudes=self.magnitudes[datasets])

    @property
    def unpenalised(self) -> Likelihood:
        return replace(self, priors=())

    def summed(self, work: Callable[[Likelihood], T], combine: Any = operator.add) -> T:
        """The one way to the rows: `work` is given the likelihood of each shard, where that is."""
        if isinstance(self.rows, Block):
            return work(self)
        return self.rows.reduced(lambda shard: work(replace(self, rows=shard)), combine)

    def values(self, datasets: Array, points: Array) -> Array:
        """At (problems, coordinates) points; -inf where it is undefined."""
        totals = self.summed(lambda own: own._totals(datasets, points))
        if self.priors:
            totals += self._log_prior(datasets, points)
        return np.where(np.isfinite(totals), totals, -np.inf)

    def slots(self, moving: Array) -> Array:
        """The places in a whole frame that the `moving` coordinates use. 0 is the predictor's."""
        return np.unique(np.maximum(moving - len(self.map.coefficients) + 1, 0))

    def basis(self, frame: Array, moving: Array) -> Array:
        """(problems, coordinates, moving): the step that is a unit of each slope."""
        first = len(self.map.coefficients)
        linear, scalar = moving[moving < first], moving[moving >= first]
        basis = np.zeros((len(frame), len(self.map.coordinates), len(moving)))
        basis[:, scalar, len(linear) :] = frame[:, bool(len(linear)) :, bool(len(linear)) :]
        if len(linear) and self.map.predictor:
            steps = frame[:, :1, 0] / self.map.predictor.scales[linear]
            basis[:, linear, np.arange(len(linear))] = steps
        return basis

    def measure(
        self, datasets: Array, point: Array, frame: Array, moving: Array, fine: bool
    ) -> Measure:
        """`frame` has only the `moving` coordinates' slots."""
        around, k = stencil(frame.shape[-1], fine), len(moving)
        linear = moving[moving < len(self.map.coefficients)]
        c = len(linear)
        changes, sizes, gradient, information = self.summed(
            lambda own: own._sums(datasets, point, frame, moving, fine), added
        )
        value, own = changes[:, 0], slice(bool(c), None)
        along_frame = -np.einsum("ijs,bs->bij", around.bends, changes)
        if c and self.map.predictor:
            scales = appended(self.map.predictor.scales[linear], np.ones(k - c))
            gradient, information = gradient / scales, information / scales / scales[:, None]
            information[:, c:, :c] = information[:, :c, c:].swapaxes(1, 2)
        gradient[:, c:], information[:, c:, c:] = (
            changes @ around.slopes[own].T,
            along_frame[:, own, own],
        )
        if self.priors:
            names = [each.name for each in self.priors]
            prior, slopes, bends = self.derivatives(
                partial(self._log_prior, datasets), names, point, self.basis(frame, moving)
            )
            value, gradient, information = value + prior, gradient + slopes, information - bends
            sizes, along_frame[:, own, own] = sizes + np.abs(prior), information[:, c:, c:]
        return Measure(
            np.where(np.isfinite(value), value, -np.inf), sizes, gradient, information, along_frame
        )

    def scores(
        self, datasets: Array, point: Array, frame: Array, moving: Array
    ) -> Iterator[tuple[slice, Block, Array]]:
        """Runs of rows, each with its (moving, rows) slopes."""
        around = stencil(frame.shape[-1], True)
        linear = moving[moving < len(self.map.coefficients)]
        for touched, piece, logs, terms in self.along(
            datasets, point, frame, moving, around, False
        ):
            slopes = around.slopes @ (logs - logs[0])
            if len(linear) and self.map.predictor:
                scaled = terms[linear] / self.map.predictor.scales[linear, None]
                slopes = np.vstack([scaled * slopes[0], slopes[1:]])
            yield touched, piece, slopes

    def slopes(
        self, dataset: int, points: Array, frame: Array, moving: Array, is_rough: bool = False
    ) -> tuple[Array, Array]:
        """Values and (points, moving) slopes, at many points of one dataset in one pass.

        A rough value is that of a step away, which is needed anyway.
        """
        first, predictor, slots = len(self.map.coefficients), self.map.predictor, len(frame)
        linear, scalar = moving[moving < first], moving[moving >= first]
        steps = np.vstack([np.zeros(slots), frame.T, -frame.T])[int(is_rough) :]
        moved = np.tile(points, (len(steps), 1, 1))
        moved[:, :, scalar] += steps[:, None, slots - len(scalar) :]
        scalars = {
            name: each[..., None] if np.ndim(each) else each
            for name, each in self.map.scalar_values(moved).items()
        }
        scalars |= {name: each[dataset] for name, each in self.anchors.items()}

        def sums(own: Likelihood) -> Array:
            assert isinstance(own.rows, Block)
            totals = np.zeros((len(points), 1 + len(moving)))
            for _, piece in own.rows.dataset(dataset).pieces(
                max(_CELLS_IN_PIECE // moved[..., 0].size, 128)
            ):
                terms, predicted = np.zeros(0), None
                if predictor:
                    terms = predictor.packed(piece)
                    predicted = points[:, :first] @ terms + steps[:, :1, None] * bool(len(linear))
                logs = own.terms(piece, own.map.at(scalars, piece, predicted))
                logs = np.broadcast_to(logs, (*moved.shape[:2], len(piece)))
                logs = logs if piece.weights is None else logs * piece.weights
                slopes = (logs[-2 * slots : -slots] - logs[-slots:]) / 2
                totals[:, 0] += logs[0].sum(axis=1)
                totals[:, 1 + len(linear) :] += slopes[bool(len(linear)) :].sum(axis=2).T
                if predictor and len(linear):
                    totals[:, 1 : 1 + len(linear)] += (slopes[0] @ terms.T / predictor.scales)[
                        :, linear
                    ]
            return totals

        totals = self.summed(sums)
        return totals[:, 0], totals[:, 1:]

    def score_products(self, datasets: Array, point: Array, frame: Array, moving: Array) -> Array:
        """(problems, moving, moving): the weighted sums of products of the rows' slopes."""

        def sums(own: Likelihood) -> Array:
            products = np.zeros((len(datasets), len(moving), len(moving)))
            for touched, piece, scores in own.scores(datasets, point, frame, moving):
                weighted = piece.weighted(scores.T).T
                products[touched] += sums_of_products(piece.segments, scores, weighted)
            return products

        return self.summed(sums)

    def derivatives(
        self, function: Callable[[Array], Array], names: Iterable[str], point: Array, basis: Array
    ) -> tuple[Array, Array, Array]:
        """Of a function of points that depends only on the parameters with these `names`."""
        coordinates = np.concatenate([np.zeros(0, int), *map(self.map.coordinates_of, names)])
        used = np.flatnonzero(basis[:, coordinates].any(axis=(0, 1)))
        slopes, bends = np.zeros(basis.shape[::2]), np.zeros((len(point), *basis.shape[2:] * 2))
        value, slopes[:, used], bends[:, used[:, None], used] = derivatives(
            function, point, basis[:, :, used]
        )
        return value, slopes, bends

    def _totals(self, datasets: Array, points: Array) -> Array:
        totals = np.zeros(len(datasets))
        for touched, piece, logs, _ in self._around(
            datasets, points, points[None], np.zeros((1, 1))
        ):
            totals[touched] += piece.total(logs[0])
        return totals

    def _sums(
        self, datasets: Array, point: Array, frame: Array, moving: Array, fine: bool
    ) -> tuple[Array, ...]:
        """What `measure` needs of the rows."""
        around, size, k = stencil(frame.shape[-1], fine), len(datasets), len(moving)
        linear = moving[moving < len(self.map.coefficients)]
        c, changes, sizes = len(linear), np.zeros((size, len(around.offsets))), np.zeros(size)
        gradient, information = np.zeros((size, k)), np.zeros((size, k, k))
        for touched, piece, logs, terms in self.along(datasets, point, frame, moving, around):
            centre = logs[0].copy()
            logs -= centre
            if c:
                slope, bends = piece.weighted(around.slopes[0] @ logs), around.bends[0] @ logs
                bends = bends if piece.weights is None else bends * piece.weights
                moved = terms if c == terms.shape[0] else terms[linear]
                products = with_terms(
                    piece.segments, moved, bends[0], np.vstack([bends[1:], slope])
                )
                information[touched, :c] -= products[:, :, :-1]
                gradient[touched, :c] += products[:, :, -1]
            logs[0] = centre
            changes[touched] += piece.total(logs.T)
            sizes[touched] += piece.total(np.abs(centre))
        return changes, sizes, gradient, information

    def _log_prior(self, datasets: Array, points: Array) -> Array:
        named = self.named(datasets, points)
        return np.asarray(sum(each.log_density(named) for each in self.priors))

    def along(
        self,
        datasets: Array,
        point: Array,
        frame: Array,
        moving: Array,
        around: Stencil,
        packs: bool = True,
    ) -> Iterator[tuple[slice, Block, Array, Array]]:
        """`_around`, at the points of a stencil in the frame."""
        scalar = moving[moving >= len(self.map.coefficients)]
        steps = np.einsum("bij,sj->sbi", frame, around.offsets)
        points = np.tile(point, (len(steps), 1, 1))
        points[:, :, scalar] += steps[:, :, steps.shape[-1] - len(scalar) :]
        shifts = steps[:, :, 0] if len(scalar) < len(moving) else np.zeros((1, 1))
        return self._around(datasets, point, points, shifts, packs)

    def _around(
        self, datasets: Array, point: Array, points: Array, shifts: Array, packs: bool = True
    ) -> Iterator[tuple[slice, Block, Array, Array]]:
        """Runs of rows, with their (points, rows) log-likelihoods and the predictor's terms.

        Where it `packs`, those of a lone problem may be sparse.
        """
        scalars, predictor = self.map.scalar_values(points), self.map.predictor
        scalars |= {name: each[datasets][None] for name, each in self.anchors.items()}
        shifts = np.broadcast_to(shifts, (len(shifts), len(datasets)))
        assert isinstance(self.rows, Block)
        is_sparse = packs and predictor and predictor.sparse and len(datasets) == 1
        width = max(len(points), 0 if is_sparse else len(self.map.coefficients) // 4, 4)
        for touched, piece in self.rows.pieces_of(datasets, max(_CELLS_IN_PIECE // width, 512)):

            def by_row(
                values: Any, touched: slice = touched, counts: Array = piece.segments.counts
            ) -> Any:
                if not np.ndim(values):
                    return values
                own = values[:, touched]
                return own if len(counts) == 1 else np.repeat(own, counts, axis=1)

            terms, predicted = np.zeros(0), None
            if predictor:
                terms = predictor.packed(piece) if is_sparse else predictor.terms(piece)
                coefficients = by_row(point[:, : terms.shape[0]].T)
                linear = (
                    coefficients[:, 0] @ terms
                    if len(piece.segments) == 1
                    else (coefficients * terms).sum(axis=0)
                )
                predicted = linear + by_row(shifts)
            at = self.map.at(
                {name: by_row(each) for name, each in scalars.items()}, piece, predicted
            )
            logs, shape = self.terms(piece, at), (len(points), len(piece))
            yield (
                touched,
                piece,
                logs if logs.shape == shape else np.broadcast_to(logs, shape).copy(),
                terms,
            )


def with_terms(segments: Segments, terms: Any, weights: Array, others: Array) -> Array:
    """`sums_of_products` of a predictor's `packed` terms: with themselves, weighted, and others."""
    if isinstance(terms, np.ndarray):
        return sums_of_products(segments, terms, np.vstack([terms * weights, others]))
    weighted = terms.copy()
    weighted.data *= weights.repeat(np.diff(terms.indptr))
    return np.hstack([(weighted @ terms.T).toarray(), terms @ others.T])[None]


def sums_of_products(segments: Segments, left: Array, right: Array) -> Array:
    """(datasets, left, right): the sums over each dataset's rows of products of two columns."""
    products = np.zeros((len(segments), len(left), len(right)))
    for (datasets, a), (_, b) in zip(segments.stacks(left), segments.stacks(right), strict=True):
        products[datasets] = a @ b.swapaxes(1, 2)
    return products
