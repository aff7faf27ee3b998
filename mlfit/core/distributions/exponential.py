"""The exponential: P(X > x) = exp(−rate x)."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import mean_and_deviation, positive, relative_misfits
from mlfit.core.distributions.family import (
    NON_NEGATIVE,
    POSITIVE,
    Family,
    Parameter,
    Random,
    Response,
    Values,
)
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import log_complement, patched
from mlfit.records import dataclass


def _rate_for(mean: Any, _: Values) -> Any:
    return np.divide(1, mean)


@dataclass(frozen=True)
class Exponential(Family):
    name = "exponential"
    support = NON_NEGATIVE
    parameters = (Parameter("rate", POSITIVE, 1.0),)
    response = Response("rate", POSITIVE, _rate_for)

    def log_density(self, x: Array, at: Values) -> Array:
        return np.asarray(np.log(at["rate"]) - at["rate"] * x)

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        x, rate = np.maximum(x, 0), at["rate"]
        upper = -rate * x
        lower = log_complement(upper)
        return patched(lower, upper > -1e-300, lambda a, b: np.log(a) + np.log(b), rate, x), upper

    def quantile(self, share: Array, at: Values) -> Array:
        return np.asarray(-np.log1p(-share) / at["rate"])

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.asarray(random.standard_exponential(size) / at["rate"])

    def start(self, rows: Block) -> Values:
        return {"rate": positive(1 / mean_and_deviation(rows)[0])}

    def misfits(self, x: Array, at: Values) -> tuple[Array, Array]:
        return relative_misfits(x * at["rate"])

    def mean(self, at: Values) -> Array:
        return np.asarray(np.divide(1, at["rate"]))
