"""Firth's penalty: half the log determinant of the coefficients' information."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Family, Values
from mlfit.core.likelihood.likelihood import Likelihood, Measure
from mlfit.core.likelihood.linearised import terms_alone
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import diagonal, inverse
from mlfit.records import dataclass

_LEVERAGE = " leverage"
_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True, kw_only=True)
class Jeffreys(Likelihood):
    """The penalty has the slope of each row's log information, weighted by its leverage."""

    family: Family

    @property
    def unpenalised(self) -> Likelihood:
        return Likelihood(self.map, self.rows, self.terms, self.magnitudes)

    def values(self, datasets: Array, points: Array) -> Array:
        penalties = [
            self._penalty(datasets[some], points[some])[0] for some in self._batches(datasets)
        ]
        return np.asarray(super().values(datasets, points) + np.concatenate(penalties))

    def measure(
        self, datasets: Array, point: Array, frame: Array, moving: Array, fine: bool
    ) -> Measure:
        def terms(rows: Block, at: Values) -> Array:
            leverages = rows.context[_LEVERAGE]
            return np.asarray(
                self.terms(rows, at)
                - np.where(leverages > 0, leverages * np.log(self.family.noise(at)) / 2, 0)
            )

        def measured(some: Array) -> Measure:
            penalty, rows = self._penalty(datasets[some], point[some])
            own = replace(self.unpenalised.of_rows(datasets[some], rows), terms=terms)
            found = own.measure(np.arange(len(some)), point[some], frame[some], moving, fine)
            return replace(
                found, value=self.unpenalised.values(datasets[some], point[some]) + penalty
            )

        parts = (vars(measured(some)).values() for some in self._batches(datasets))
        return Measure(*map(np.concatenate, zip(*parts, strict=True)))

    def slopes(
        self, dataset: int, points: Array, frame: Array, moving: Array, is_rough: bool = False
    ) -> tuple[Array, Array]:
        frames = np.broadcast_to(frame, (len(points), *frame.shape))
        found = self.measure(np.full(len(points), dataset), points, frames, moving, False)
        return found.value, found.gradient

    def _batches(self, datasets: Array) -> list[Array]:
        """Each problem needs a copy of its rows."""
        ends = np.diff(np.cumsum(self.rows.segments.counts[datasets]) // _ROWS_AT_ONCE)
        return np.split(np.arange(len(datasets)), np.flatnonzero(ends) + 1)

    def _penalty(self, datasets: Array, points: Array) -> tuple[Array, Block]:
        """With the problems' rows, which then have their leverages."""
        assert isinstance(self.rows, Block)
        rows, every = self.rows.picked(datasets), np.arange(len(datasets))
        linear = terms_alone(self.family, self.map, points)
        r = linear.factor(every, rows)
        penalty = np.log(np.abs(diagonal(r))).sum(axis=1)
        if not self.map.predictor:  # a lone parameter's is on the scale of its link too
            assert self.map.link
            own = self.map.scalar_values(points)[self.map.link.parameter]
            penalty += np.log(self.map.link.domain.stretch(own))
        leverages = linear.leverages(every, rows, inverse(r, np.isfinite(penalty)))
        return penalty, replace(rows, context={**rows.context, _LEVERAGE: leverages})
