"""A fitted family of one column, ready for other rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from mlfit.core.data.block import HIGH, Block
from mlfit.core.data.variables import Coded
from mlfit.core.distributions.bounded import Bounded
from mlfit.core.distributions.family import Family, Values
from mlfit.core.models.model import Model
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.formulation import Formulation
    from mlfit.core.likelihood.parameter_map import ParameterMap


@dataclass(frozen=True)
class Distribution(Model):
    """A family with its parameters set."""

    family: Family
    at: Values
    formulation: Formulation | None = None  # where rows may be ranges, or truncated

    def log_likelihood(self, block: Block) -> Array:
        if self.formulation:
            return self.formulation.observations.of_new_rows(block, self.at)
        return self.log_density(block.x[0])

    def predict(self, block: Block, level: float) -> Mapping[str, Array | Coded]:
        parts = self.family.parts(block.x[0], self.at)
        is_exact = block.context.get(HIGH, block.x[0]) == block.x[0]
        own = {name: np.where(is_exact, each, np.nan) for name, each in parts.items()}
        return {**super().predict(block, level), **own}

    def log_density(self, x: Array) -> Array:
        return np.where(self.family.support.holds(x), self.family.log_density(x, self.at), -np.inf)

    def quantile(self, share: Array) -> Array:
        return self.family.quantile(share, self.at)

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        window = self.formulation.seen.window if self.formulation else ()
        if (seen := Bounded(self.family, self.at, *window)).is_whole:
            return lambda size: (np.asarray(self.family.draw(random, size, self.at), float),)
        return lambda size: (seen.quantile(random.uniform(2.0**-54, 1, size)),)


@dataclass(frozen=True)
class Conditional(Model):
    """A family whose parameters depend on other columns."""

    formulation: Formulation
    parameters: ParameterMap
    values: Values

    def at(self, block: Block) -> Values:
        return self.parameters.at(self.values, block)

    def log_likelihood(self, block: Block) -> Array:
        return self.formulation.observations.of_new_rows(block, self.at(block))
