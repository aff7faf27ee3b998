"""A softmax's likelihood as the engine sees it, for profiles, sandwiches and resamples."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.shards import AnyRows, added, every_nth
from mlfit.core.distributions.family import PROBABILITY, Response
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.likelihood import Likelihood, Measure
from mlfit.core.likelihood.linearised import Linearised, Residuals
from mlfit.core.likelihood.parameter_map import ParameterMap, Predictor
from mlfit.core.numerics.arrays import Array, log_softmax
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.search.frames import wanted_bend
from mlfit.core.solvers.objective import with_objective
from mlfit.core.solvers.softmax.coordinates import Basis
from mlfit.core.solvers.softmax.newton import CrossEntropyProblem, NoMinimum, with_reference
from mlfit.core.summaries.classes import Classes
from mlfit.records import dataclass


@dataclass(frozen=True, kw_only=True)
class _Surface(Likelihood):
    """Of one dataset, with exact derivatives. A point is the centred terms' coefficients."""

    problem: CrossEntropyProblem

    def of_rows(self, datasets: Array, rows: AnyRows) -> _Surface:
        return replace(self, rows=rows, problem=replace(self.problem, rows=rows))

    def values(self, datasets: Array, points: Array) -> Array:
        return np.array([-self.problem.loss(self.own(each)) for each in points])

    def measure(
        self, datasets: Array, point: Array, frame: Array, moving: Array, fine: bool
    ) -> Measure:
        loss, gradient, hessian = map(
            np.array,
            zip(*(self.problem.derivatives(self.own(each)) for each in point), strict=True),
        )
        step = frame[:, :1, 0] if len(moving) else np.zeros((len(point), 1))
        information = hessian[:, moving[:, None], moving] * step[:, :, None] ** 2
        # No step is taken, so any frame will do.
        as_wanted = wanted_bend(loss)[:, None, None] * np.ones(frame.shape)
        return Measure(
            np.nan_to_num(-loss, nan=-np.inf),
            loss,
            -gradient[:, moving] * step,
            information,
            as_wanted,
        )

    def slopes(
        self, dataset: int, points: Array, frame: Array, moving: Array, is_rough: bool = False
    ) -> tuple[Array, Array]:
        classes, owns = self.problem.classes, np.array(list(map(self.own, points))).swapaxes(0, 1)

        def sums(rows: Block) -> tuple[Array, Array]:
            values, slopes = np.zeros(len(points)), np.zeros(owns.shape)
            for piece, terms in self.problem.basis.pieces(rows, len(classes.names) * len(points)):
                targets = piece.weighted(classes.targets(piece).T).T[:, None]
                logs = log_softmax(
                    np.concatenate([np.zeros((1, len(points), len(piece))), owns @ terms])
                )
                values += (targets * logs).sum(axis=(0, 2))
                slopes += (targets[1:] - np.exp(logs[1:]) * targets.sum(axis=0)) @ terms.T
            return values, slopes

        values, slopes = self.rows.reduced(sums, added)
        return values, slopes.swapaxes(0, 1).reshape(len(points), -1) * frame[0, 0]

    def scores(
        self, datasets: Array, point: Array, frame: Array, moving: Array
    ) -> Iterator[tuple[slice, Block, Array]]:
        classes = self.problem.classes
        assert isinstance(self.rows, Block)
        for piece, terms in self.problem.basis.pieces(self.rows, len(classes.names)):
            targets = classes.targets(piece)
            shares = np.exp(log_softmax(with_reference(self.own(point[0]) @ terms)))
            surprises = (targets - shares * targets.sum(axis=0))[1:]
            yield (
                slice(0, 1),
                piece,
                (surprises[:, None] * terms).reshape(-1, len(piece)) * frame[0, 0, 0],
            )

    def own(self, point: Array) -> Array:
        assert self.map.predictor
        return np.asarray(point * self.map.predictor.scales).reshape(
            len(self.problem.classes.names) - 1, -1
        )


@dataclass(frozen=True)
class _Skew:
    """The third derivatives are the classes' third cumulants, whatever a row's own class."""

    surface: _Surface
    point: Array
    frame: Array
    rows: Block

    def pulls(self, inverse: Array) -> Array:
        problem, own, step = (
            self.surface.problem,
            self.surface.own(self.point[0]),
            self.frame[0, 0, 0],
        )
        found, covariance = np.zeros(own.shape), inverse[0].reshape(-1, own.shape[1]) * step**2
        for piece, terms in problem.basis.pieces(self.rows, len(own) ** 2 * own.shape[1]):
            shares = np.exp(log_softmax(with_reference(own @ terms)))[1:]
            spreads = np.einsum(
                "rpsn,pn->rsn", (covariance @ terms).reshape(*own.shape, len(own), -1), terms
            )
            each, means = np.einsum("rrn->rn", spreads), np.einsum("rsn,sn->rn", spreads, shares)
            gaps = each - 2 * means
            found -= (
                (shares * (gaps - (shares * gaps).sum(axis=0)) * piece.row_weights) @ terms.T / 2
            )
        return np.asarray(found.reshape(1, -1) * step)


def with_surface(
    solution: Solution, classes: Classes, design: Design, coefficients: Array, rows: AnyRows
) -> Solution:
    others, size = coefficients.shape
    terms = design.matrix(every_nth(rows, 1 + len(rows) // 1000))
    scales = np.nan_to_num(column_norms(terms.T) / np.sqrt((terms != 0).sum(axis=1)), nan=1.0)
    to_plain = np.kron(np.eye(others), design.to_plain)
    predictor = Predictor(list(solution.places), design.matrix, np.tile(scales, others), to_plain)
    parameters = ParameterMap((), response=predictor, link=Response("", PROBABILITY))
    problem = CrossEntropyProblem(
        rows, classes, Basis(design, np.diag(1 / scales)), np.zeros((others * size,) * 2)
    )
    surface = _Surface(parameters, rows, lambda piece, at: np.zeros(0), np.ones(1), problem=problem)

    def refit(index: int, resamples: Block) -> Array:
        points = np.full((len(resamples.segments), others * size), np.nan)
        for at in range(len(points)):
            with suppress(NoMinimum):
                points[at] = (
                    replace(problem, rows=resamples.dataset(at)).minimise()[0] / scales
                ).ravel()
        return parameters.table(points)

    def shares(own: Block) -> Array:
        return np.exp(log_softmax(with_reference(coefficients @ design.matrix(own))))

    def weighted_terms(datasets: Array, own: Block) -> Array:
        """All the classes share a row's leverage, by how unsure it is of them."""
        fitted = shares(own)
        return np.asarray(design.matrix(own) * np.sqrt((fitted * (1 - fitted)).sum(axis=0)))

    def residuals(datasets: Array, own: Block) -> Residuals:
        fitted = shares(own)[1:]
        scores = (classes.targets(own)[1:] - fitted) / np.sqrt(fitted * (1 - fitted))
        return Residuals(np.nan_to_num(scores, posinf=0, neginf=0))

    places = np.arange(others * size).reshape(others, size)
    linear = Linearised(places, design.to_plain[None], weighted_terms, residuals)
    found = replace(solution, refit=refit, linearised=lambda: linear, skew=partial(_Skew, surface))
    return with_objective(found, lambda: surface, lambda: coefficients.reshape(1, -1))
