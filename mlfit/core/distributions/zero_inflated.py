"""Counts of which a share `zero` are 0 whatever happens, while the rest follow another family."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import count_quantile, count_tails
from mlfit.core.distributions.family import COUNTS, Family, Parameter, Random, Support, Values
from mlfit.core.distributions.negative_binomial import NegativeBinomial
from mlfit.core.distributions.poisson import Poisson
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import both_tails
from mlfit.records import dataclass

_ZERO = Parameter(
    "zero", Support(0.0, 1.0, "numbers from 0 to below 1", is_cut=True), 0.25, bounds=(0.0,)
)


@dataclass(frozen=True)
class ZiPoisson(Family):
    name = "zi-poisson"
    support = COUNTS
    counts: ClassVar[Family] = Poisson()
    parameters = (Parameter("rate", Poisson.parameters[0].domain, 4.0), _ZERO)
    response = Poisson.response

    def log_density(self, x: Array, at: Values) -> Array:
        own = self.counts.log_density(x, at) + np.log1p(-at["zero"])
        return np.asarray(np.logaddexp(own, np.where(x == 0, np.log(at["zero"]), -np.inf)))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        def tails(above: Array) -> tuple[Array, Array]:
            lower, upper = (e + np.log1p(-at["zero"]) for e in self.counts.log_tails(above - 1, at))
            lower = np.logaddexp(lower, np.log(at["zero"]))
            return both_tails(lower < upper, np.minimum(lower, upper))

        return count_tails(x, tails)

    def quantile(self, share: Array, at: Values) -> Array:
        return count_quantile(self, share, at, self.counts.quantile(share, at) + 0 * at["zero"])

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.where(random.random(size) < at["zero"], 0.0, self.counts.draw(random, size, at))

    def start(self, rows: Block) -> Values:
        """With half of the zeros taken for extra ones."""
        is_zero = rows.x[0] == 0
        weights = rows.row_weights * np.where(is_zero, 0.5, 1)
        own = self.counts.start(Block(rows.segments, rows.x, (), weights))
        return {**own, "zero": np.clip(rows.total(0.5 * is_zero) / rows.n, 0.01, 0.9)}

    def noise(self, at: Values) -> Any:
        """A zero says less, as it may be an extra one."""
        own, zero = 1 / self.counts.noise(at), at["zero"]
        chance = np.exp(self.counts.log_density(np.zeros(1), at))
        lost = np.where(zero > 0, zero * chance / (zero + (1 - zero) * chance), 0)
        return 1 / ((1 - zero) * own * (1 - own * lost))

    def mean(self, at: Values) -> Array:
        return np.asarray((1 - at["zero"]) * self.counts.mean(at))


@dataclass(frozen=True)
class ZiNegativeBinomial(ZiPoisson):
    name = "zi-negative-binomial"
    counts: ClassVar[Family] = NegativeBinomial()
    parameters = (  # type: ignore[assignment]
        Parameter("mean", NegativeBinomial.parameters[0].domain, 8.0),
        NegativeBinomial.parameters[1],
        _ZERO,
    )
    response = NegativeBinomial.response
