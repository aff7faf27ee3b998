"""The Pareto: P(X > x) = (minimum / x)^shape, from the minimum up."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import positive
from mlfit.core.distributions.exponential import Exponential
from mlfit.core.distributions.family import POSITIVE, Family, Parameter, Random, Values
from mlfit.core.distributions.ratios import log_quotient
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

_OF_LOGS = Exponential()


@dataclass(frozen=True)
class Pareto(Family):
    name = "pareto"
    support = POSITIVE
    parameters = (
        Parameter("minimum", POSITIVE, 1.0, kind="edge"),
        Parameter("shape", POSITIVE, 3.0, is_spread=True),
    )

    def log_density(self, x: Array, at: Values) -> Array:
        inside = np.log(at["shape"]) - np.log(x) - at["shape"] * log_quotient(x, at["minimum"])
        return np.where(x < at["minimum"], -np.inf, inside)

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        logs = log_quotient(np.maximum(x, at["minimum"]), at["minimum"])
        return _OF_LOGS.log_tails(logs, {"rate": at["shape"]})

    def quantile(self, share: Array, at: Values) -> Array:
        return np.asarray(at["minimum"] * np.exp(-np.log1p(-share) / at["shape"]))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.asarray(at["minimum"] * np.exp(random.standard_exponential(size) / at["shape"]))

    def start(self, rows: Block) -> Values:
        least = rows.segments.min(rows.x[0])
        logs = rows.total(log_quotient(rows.x[0], rows.segments.spread(least)))
        return {"minimum": least, "shape": positive(np.where(logs > 0, rows.n / logs, 1.0))}

    def ends(self, known: Values) -> tuple[Any, Any]:
        return known.get("minimum", 0.0), np.inf
