"""A subject's sampled rows as values or ranges, each with its fitted distribution."""

from __future__ import annotations

import numpy as np

from mlfit.core.analyses.empirical_curve import EmpiricalCurve, empirical_curve
from mlfit.core.data.block import Block
from mlfit.core.distributions.bounded import Bounded
from mlfit.core.models.distribution import Conditional, Distribution
from mlfit.core.models.regressed import Regressed
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.panels import Series
from mlfit.core.summaries.row_sample import SAMPLE_SEED
from mlfit.records import dataclass

_MOST_COPIES = 20_000


@dataclass(frozen=True)
class SeenRows:
    low: Array
    high: Array  # the same as `low`, for a value
    weights: Array
    fitted: Bounded

    @staticmethod
    def of(model: Distribution | Conditional | Regressed, rows: Block) -> SeenRows:
        if isinstance(model, Distribution):
            family, at = model.family, model.at
        else:
            family, at = model.formulation.family, model.at(rows)
        if model.formulation is None:
            return SeenRows(rows.x[0], rows.x[0], rows.row_weights, Bounded(family, at))
        observations = model.formulation.observations
        seen = observations.clipped(rows)
        fitted = Bounded(family, at, *observations.bounds(seen))
        return SeenRows(*observations.ranges(seen), rows.row_weights, fitted)

    @property
    def is_exact(self) -> bool:
        return bool((self.low == self.high).all())

    def curve(self) -> EmpiricalCurve:
        fitted = self.fitted
        low = self.low - (fitted.family.support.discrete & (self.low != self.high))
        return empirical_curve(low, self.high, self.weights, fitted.floor, fitted.ceiling)

    def residuals(self) -> tuple[Array, Array]:
        return self.fitted.normal_scores(self.low, self.high, np.random.default_rng(SAMPLE_SEED))

    def unweighted(self) -> SeenRows:
        """Each row as often as it counts, or in that proportion."""
        if (self.weights == 1).all():
            return self
        running = np.cumsum(self.weights)
        size = int(min(max(running[-1], len(running)), _MOST_COPIES))
        rows = np.searchsorted(running, (np.arange(size) + 0.5) * running[-1] / size)
        return SeenRows(self.low[rows], self.high[rows], np.ones(size), self.fitted.of_rows(rows))


def bounded(model: Distribution) -> Bounded:
    """Within those bounds of truncation that no column gives."""
    ends = model.formulation.observations.bounds(Block.single(())) if model.formulation else ()
    return Bounded(model.family, model.at, *ends)


def row_marks(
    x: Array, low: Array, high: Array, label: str = "", colour: int | None = None
) -> list[Series]:
    """Points for values, arrowheads for rows with an open end, and bars for other ranges."""
    exact, has_low, has_high = low == high, np.isfinite(low), np.isfinite(high)
    above, below, between = has_low & ~has_high, has_high & ~has_low, has_low & has_high & ~exact
    own, ends = 1 if colour is None else colour, (low[between], high[between])
    marks = [
        Series("points", x[exact & has_low], low[exact & has_low], label, colour),
        Series("above", x[above], low[above], "at least this", own),
        Series("below", x[below], high[below], "at most this", own),
        Series("ranges", x[between], np.mean(ends, axis=0), "within this range", own, *ends),
    ]
    return [each for each in marks if len(each.x)]
