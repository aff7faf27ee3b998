"""A fit as least squares would see it near its maximum: terms, residuals and leverages."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows
from mlfit.core.distributions.family import Family, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import column_norms, first_dependent, inverse, stacked
from mlfit.core.summaries.qr_factor import extend
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.formulation import Formulation
    from mlfit.core.likelihood.parameter_map import ParameterMap

CELLS_IN_PIECE = 1 << 18


class Residuals(NamedTuple):
    scores: Array  # (targets, rows), with equal variances if the model is true
    normal: Array | None = None  # as a Gaussian's would be, where the noise is exact and fitted
    counts: Array | None = None  # where no spread is fitted: their gaps, and their variances


@dataclass(frozen=True)
class Linearised:
    """Both functions take some datasets and a block of their rows."""

    places: Array  # (targets, terms): of the coefficients, among all the parameters
    to_plain: Array  # (datasets, terms, terms): to those, from the terms' own coefficients
    terms: Callable[[Array, Block], Array]  # (terms, rows), in units of each row's noise
    residuals: Callable[[Array, Block], Residuals] = lambda datasets, rows: Residuals(np.zeros(0))
    # The places of a Gaussian's variances, each with the targets that it is of.
    variances: Mapping[int, Sequence[int]] = field(default_factory=dict)

    def whitening(self, datasets: Array, rows: AnyRows) -> Array:
        """Each dataset's R⁻¹. A term that these rows cannot tell from the others drops out."""
        size, r = self.places.shape[1], self.factor(datasets, rows)
        if (lacks := first_dependent(r) >= 0).any():
            norms = column_norms(r[lacks])[:, None]
            r[lacks] = stacked(r[lacks], np.where(norms > 0, 1e-6 * norms, 1) * np.eye(size))
        return inverse(r)

    def factor(self, datasets: Array, rows: AnyRows) -> Array:
        """Each dataset's R, with RᵀR the coefficients' information."""
        size = self.places.shape[1]

        def factor(own: Block) -> Array:
            r = np.zeros((len(datasets), size, size))
            for touched, piece in own.pieces(max(CELLS_IN_PIECE // size, 4 * size)):
                extend(r[touched], piece, self.terms(datasets[touched], piece))
            return r

        return np.nan_to_num(rows.reduced(factor, stacked))

    def leverages(self, datasets: Array, rows: Block, whitening: Array) -> Array:
        pieces = rows.pieces(max(CELLS_IN_PIECE // whitening.shape[1], 256))
        own = (
            (self.white(datasets[at], piece, whitening[at]) ** 2).sum(axis=0)
            for at, piece in pieces
        )
        return np.concatenate([np.zeros(0), *own])

    def white(self, datasets: Array, rows: Block, whitening: Array) -> Array:
        """The terms, made orthonormal. Each row's sum of their squares is its leverage."""
        return rows.segments.times(whitening.swapaxes(1, 2), self.terms(datasets, rows))


def means_alone(places: Array, size: int) -> Linearised:
    """Where every row says as much as any other about each of these parameters."""
    return Linearised(
        places[:, None], np.ones((size, 1, 1)), lambda _, rows: np.ones((1, len(rows)))
    )


def fitted_at(parameters: ParameterMap, points: Array, rows: Block) -> tuple[Values, Values]:
    """The scalars and the family's parameters for each row, from each dataset's point."""
    scalars = {
        name: rows.segments.spread(each) if np.ndim(each) else each
        for name, each in parameters.scalar_values(points).items()
    }
    predicted = None
    if parameters.predictor:
        coefficients = points[:, None, : len(parameters.coefficients)]
        (predicted,) = rows.segments.times(coefficients, parameters.predictor.terms(rows))
    return scalars, parameters.at(scalars, rows, predicted)


def terms_alone(family: Family, parameters: ParameterMap, points: Array) -> Linearised:
    def terms(datasets: Array, rows: Block) -> Array:
        scalars, at = fitted_at(parameters, points[datasets], rows)
        own = parameters.centre_slopes(scalars, rows) / np.sqrt(family.noise(at))
        return np.asarray(np.nan_to_num(own, posinf=0, neginf=0))

    places = np.array([parameters.names.index(name) for name in parameters.centre_names])
    predictor = parameters.predictor
    to_plain = predictor.to_plain[np.ix_(places, places)] if predictor else np.eye(len(places))
    return Linearised(
        places[None], np.broadcast_to(to_plain, (len(points), *to_plain.shape)), terms
    )


def of_family(
    formulation: Formulation, parameters: ParameterMap, points: Array
) -> Linearised | None:
    family, seen, link = formulation.family, formulation.observations, parameters.link
    if not (parameters.centre_names and link):
        return None
    has_spread = any(each.is_spread for each in family.parameters)

    def residuals(datasets: Array, rows: Block) -> Residuals:
        rows, at = seen.clipped(rows), fitted_at(parameters, points[datasets], rows)[1]
        noise = np.broadcast_to(family.noise(at), len(rows))
        step = 1e-3 * np.sqrt(np.minimum(noise, 1) if link.domain.is_bounded else noise)
        moved = link.domain.unbounded(at[link.parameter]) + np.outer([0, 1, -1], step)
        here, up, down = seen.log_likelihood(
            rows, {**at, link.parameter: link.domain.bounded(moved)}
        )
        slopes, bends = (up - down) / (2 * step), (2 * here - up - down) / step**2
        scores = np.nan_to_num(slopes * np.sqrt(noise), posinf=0, neginf=0)[None]
        if family.support.discrete and not has_spread:
            variances = 1 / noise if formulation.seen.is_plain else np.maximum(bends, 0)
            return Residuals(scores, None, np.nan_to_num([slopes, variances], posinf=0, neginf=0))
        has_use = family.is_gaussian or len(parameters.centre_names) > 1
        if family.support.discrete or not (formulation.seen.is_plain and has_use):
            return Residuals(scores)
        from scipy.special import ndtri_exp

        under, over = family.log_tails(rows.modelled, at)
        normal = np.where(under < over, ndtri_exp(under), -ndtri_exp(over))
        return Residuals(scores, np.clip(normal, -1e6, 1e6)[None])

    variances = {
        parameters.names.index(name): [0] for name in parameters.spreads if family.is_gaussian
    }
    return replace(
        terms_alone(family, parameters, points), residuals=residuals, variances=variances
    )
