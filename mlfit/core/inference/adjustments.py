"""Likelihoods whose profiles keep their level where the plain one's would not."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.distributions.family import Family, Values
from mlfit.core.likelihood.linearised import CELLS_IN_PIECE, fitted_at, terms_alone
from mlfit.core.numerics.arrays import Array
from mlfit.core.search.maximum import Maximum, maximum_at
from mlfit.core.search.maximum import maximum as highest

_LEVERAGE, _CENTRE, _SHARE, _UNIT = " leverage", " centre", " share", " unit"


def restricted(maximum: Maximum, family: Family, wanted: Array) -> Maximum:
    """Cox and Reid's, for a spread: less half the log determinant of the coefficients' information.

    Each row answers for that in proportion to its leverage.
    """
    likelihood, points, every = maximum.likelihood, maximum.peak.point, np.arange(len(wanted))
    assert family.response
    centre, linear = family.response.parameter, terms_alone(family, likelihood.map, points)
    whitening = linear.whitening(every, likelihood.rows)

    def with_leverages(rows: Block) -> Block:
        pieces = rows.pieces(max(CELLS_IN_PIECE // whitening.shape[1], 256))
        fitted = (
            np.broadcast_to(fitted_at(likelihood.map, points[at], piece)[1][centre], len(piece))
            for at, piece in pieces
        )
        own = {
            _LEVERAGE: linear.leverages(every, rows, whitening),
            _CENTRE: np.concatenate([np.zeros(0), *fitted]),
        }
        return replace(rows, context={**rows.context, **own})

    def terms(rows: Block, at: Values) -> Array:
        noise = family.noise({**at, centre: rows.context[_CENTRE]})
        leverages = rows.context[_LEVERAGE]
        return np.asarray(
            likelihood.terms(rows, at) + np.where(leverages > 0, leverages * np.log(noise) / 2, 0)
        )

    own = replace(likelihood, rows=likelihood.rows.mapped(with_leverages), terms=terms)
    if likelihood.map.bounded:
        return highest(own, [np.where(wanted[:, None], maximum.footholds, np.nan)])
    return maximum_at(own, points, ~wanted, is_exact=False)


def penalised(maximum: Maximum, family: Family, wanted: Array) -> list[Maximum]:
    """A mixture's peaks, where no part can fade away or shrink onto a value or two.

    The highest plain peak may be such a part, so a start of equal parts is climbed too.
    """
    likelihood, parameters, size = maximum.likelihood, maximum.likelihood.map, len(wanted)
    shares = [each.name for each in family.parameters if each.kind == "share"]
    spreads = [each.name for each in family.parameters if each.is_spread]
    found = likelihood.named(np.arange(size), maximum.peak.point)
    starts, unit = (
        [maximum.peak.point],
        np.mean([found.get(name, np.ones(size)) for name in spreads], axis=0),
    )
    if not parameters.formulas:
        values = family.quantile(np.linspace(0.02, 0.98, 25)[:, None], found).T.ravel()
        guess = family.start(Block(Segments(np.full(size, 25)), (np.nan_to_num(values),)))
        starts.append(parameters.point(guess, size))

    def terms(rows: Block, at: Values) -> Array:
        penalty = sum(np.log1p(at[_UNIT] / at[name]) for name in spreads)
        penalty -= sum(np.log(at[name]) for name in shares)
        return np.asarray(likelihood.terms(rows, at) - at[_SHARE] * penalty)

    own = replace(
        likelihood, terms=terms, anchors={_UNIT: unit, _SHARE: _STRENGTH / likelihood.rows.n}
    )
    peaks = [maximum_at(own, starts[0], ~wanted, is_exact=False)]
    for start in starts[1:]:
        other = maximum_at(own, start, ~wanted, is_exact=False).peak
        is_new = other.converged & ~(np.abs(other.value - peaks[0].peak.value) < 1e-4)
        ordered = parameters.point(family.canonical(parameters.named(other.point)), size)
        peaks.append(maximum_at(own, other.point if parameters.fixed else ordered, ~is_new))
    return peaks


_STRENGTH = 0.5
