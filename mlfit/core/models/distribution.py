"""A fitted family of one column, ready for other rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import Family, Values
from mlfit.core.models.estimator import Model
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.parameter_map import ParameterMap
    from mlfit.core.models.specification import Specification


@dataclass(frozen=True)
class Distribution(Model):
    """A family with its parameters set."""

    family: Family
    at: Values
    specification: Specification | None = None  # where rows may be ranges, or truncated

    def log_likelihood(self, block: Block) -> Array:
        if self.specification:
            return row_likelihoods(self.specification, block, self.at)
        return self.log_density(block.x[0])

    def log_density(self, x: Array) -> Array:
        return np.where(self.family.support.holds(x), self.family.log_density(x, self.at), -np.inf)

    def quantile(self, share: Array) -> Array:
        return self.family.quantile(share, self.at)

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        return lambda size: (np.asarray(self.family.draw(random, size, self.at), float),)


@dataclass(frozen=True)
class Conditional(Model):
    """A family whose parameters depend on other columns."""

    specification: Specification
    parameters: ParameterMap
    values: Values

    def at(self, block: Block) -> Values:
        return self.parameters.at(self.values, self.specification.seen(block))

    def log_likelihood(self, block: Block) -> Array:
        return row_likelihoods(self.specification, block, self.at(block))


def row_likelihoods(specification: Specification, block: Block, at: Values) -> Array:
    """-inf for a row that could not have been seen."""
    rows, seen = specification.seen(block), specification.observations
    impossible = np.any([wrong for wrong, _ in seen.faults(rows, (-np.inf, np.inf))], axis=0)
    return np.where(impossible, -np.inf, seen.log_likelihood(seen.clipped(rows), at))
