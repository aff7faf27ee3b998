"""A fitted regression of any family, ready for other rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.distributions.family import Values
from mlfit.core.inference.intervals import t_critical
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.models.distribution import row_likelihoods
from mlfit.core.models.estimator import Model
from mlfit.core.models.specification import Specification
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass


@dataclass(frozen=True)
class Regressed(Model):
    specification: Specification
    parameters: ParameterMap
    values: Values  # of the scalars
    design: Design | None
    coefficients: Array  # of the design's terms
    # Of plain Gaussian noise: its unbiased deviation, the degrees of freedom, and a root of the
    # coefficients' covariance in its units.
    noise: tuple[float, float, Array] | None = None

    def covers(self, block: Block) -> Array:
        return self.design.covers(block) if self.design else super().covers(block)

    def at(self, block: Block) -> Values:
        predicted = self.coefficients @ self.design.matrix(block) if self.design else None
        return self.parameters.at(self.values, self.specification.seen(block), predicted)

    def centre(self, at: Values, size: int) -> Array:
        """The mean, or the median where there is none."""
        family = self.parameters.family
        mean = np.broadcast_to(family.mean(at), size)
        return (
            mean
            if np.isfinite(mean).all()
            else np.where(np.isfinite(mean), mean, family.quantile(np.array(0.5), at))
        )

    def log_likelihood(self, block: Block) -> Array:
        return row_likelihoods(self.specification, block, self.at(block))

    def losses(self, block: Block) -> Sequence[Array]:
        low, high = self.specification.observations.ranges(self.specification.seen(block))
        errors = np.where(low == high, low - self.centre(self.at(block), len(block)), np.nan)
        return [-self.log_likelihood(block), errors**2]

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        return super().scores(totals, n) | {"sse": totals[1], "rmse": (totals[1] / n) ** 0.5}

    def predict(self, block: Block, level: float) -> Mapping[str, Array]:
        at = self.at(block)
        centre = self.centre(at, len(block))
        if self.noise and self.design:
            sd, df, root = self.noise
            leverage = ((root @ self.design.matrix(block)) ** 2).sum(axis=0)
            lower, upper = centre + np.outer(
                [-1, 1], t_critical(df, level) * sd * np.sqrt(1 + leverage)
            )
        else:
            ends = self.parameters.family.quantile(np.array([[1 - level], [1 + level]]) / 2, at)
            lower, upper = np.where(np.isnan(centre), np.nan, ends)
        return {"predicted": centre, "lower": lower, "upper": upper}
