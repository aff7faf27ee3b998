"""A softmax's likelihood as the engine sees it, for profiles, sandwiches and resamples."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.shards import AnyRows, every_nth
from mlfit.core.distributions.family import Values
from mlfit.core.inference.estimates import Estimates
from mlfit.core.likelihood.frames import wanted_bend
from mlfit.core.likelihood.likelihood import Likelihood, Measure
from mlfit.core.likelihood.maximum import maximum_at
from mlfit.core.likelihood.parameter_map import ParameterMap, Predictor
from mlfit.core.likelihood.uncertainty import Fitted
from mlfit.core.models.classification.classifier import Classes
from mlfit.core.models.classification.softmax.coordinates import Basis
from mlfit.core.models.classification.softmax.newton import (
    CrossEntropyProblem,
    NoMinimum,
    with_reference,
)
from mlfit.core.models.registry import family_named
from mlfit.core.numerics.arrays import Array, log_softmax
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.records import dataclass


@dataclass(frozen=True, kw_only=True)
class _Surface(Likelihood):
    """Of one dataset, with exact derivatives. A point is the centred terms' coefficients."""

    problem: CrossEntropyProblem

    def values(self, datasets: Array, points: Array) -> Array:
        return np.array([-self.problem.derivatives(self.own(each))[0] for each in points])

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


def around_softmax(
    estimates: Estimates,
    classes: Classes,
    design: Design,
    coefficients: Array,
    rows: AnyRows,
    has_runs: bool,
) -> Fitted:
    """With `has_runs`, they are the last of the rows' `x`."""
    others, size = coefficients.shape
    terms = design.matrix(every_nth(rows, 1 + len(rows) // 1000))
    scales = np.nan_to_num(column_norms(terms.T) / np.sqrt((terms != 0).sum(axis=1)), nan=1.0)
    predictor = Predictor(
        list(estimates.by_name),
        design.matrix,
        np.tile(scales, others),
        np.kron(np.eye(others), design.to_plain),
    )
    parameters = ParameterMap(family_named("binomial"), (), response=predictor)
    problem = CrossEntropyProblem(
        rows, classes, Basis(design, np.diag(1 / scales)), np.zeros((others * size,) * 2)
    )
    surface = _Surface(parameters, rows, lambda piece, at: np.zeros(0), np.ones(1), problem=problem)

    def refit(index: int, resamples: Block) -> Values:
        points = np.full((len(resamples.segments), others * size), np.nan)
        for at in range(len(points)):
            with suppress(NoMinimum):
                points[at] = (
                    replace(problem, rows=resamples.dataset(at)).minimise()[0] / scales
                ).ravel()
        return parameters.named(points)

    maximum = cache(lambda: maximum_at(surface, coefficients.reshape(1, -1), np.zeros(1, bool)))
    runs = (lambda block: block.x[-1]) if has_runs else None
    together = rows if isinstance(rows, Block) else None
    return Fitted(estimates, rows.n, parameters, maximum, {}, together, runs, refit)
