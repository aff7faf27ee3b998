"""The generalised extreme value: P(X ≤ x) = exp(−(1 + shape z)^(−1 / shape)).

z is (x − location) / scale. A shape above 0 is a heavy tail, and 0 is the Gumbel.
"""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import standardised
from mlfit.core.distributions.family import (
    POSITIVE,
    REALS,
    Family,
    Parameter,
    Random,
    Response,
    Values,
)
from mlfit.core.distributions.gumbel import Gumbel
from mlfit.core.distributions.tail_shape import TAIL_SHAPES, bent, end_of, straightened
from mlfit.core.numerics.arrays import Array, appended
from mlfit.records import dataclass

_GUMBEL = Gumbel()
_STANDARD = {"location": 0.0, "scale": 1.0}


@dataclass(frozen=True)
class Gev(Family):
    name = "gev"
    parameters = (
        Parameter("location", REALS, 0.0),
        Parameter("scale", POSITIVE, 1.0, is_spread=True),
        Parameter("shape", TAIL_SHAPES, 0.1, regular_from=-0.1),
    )
    response = Response("location")

    def log_density(self, x: Array, at: Values) -> Array:
        y = straightened(standardised(x, at), at["shape"])
        inside = -(1 + at["shape"]) * y - np.exp(-y) - np.log(at["scale"])
        return np.where(np.isinf(y), -np.inf, inside)

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        return _GUMBEL.log_tails(straightened(standardised(x, at), at["shape"]), _STANDARD)

    def quantile(self, share: Array, at: Values) -> Array:
        z = bent(_GUMBEL.quantile(share, _STANDARD), at["shape"])
        return np.asarray(at["location"] + at["scale"] * z)

    def draw(self, random: Random, size: int, at: Values) -> Array:
        z = bent(random.gumbel(size=size), at["shape"])
        return np.asarray(at["location"] + at["scale"] * z)

    def start(self, rows: Block) -> Values:
        """Only the Gumbel has no end that a value could lie beyond."""
        return {**_GUMBEL.start(rows), "shape": np.zeros(len(rows.segments))}

    def mean(self, at: Values) -> Array:
        from scipy.special import gammaln, zeta

        # log Γ(1 − shape) / shape, as a series where 1 − shape would lose the shape's digits.
        shape, orders = at["shape"], np.arange(18.0, 1, -1)
        series = np.polyval(appended(zeta(orders) / orders, np.euler_gamma), shape)
        y = np.where(np.abs(shape) < 0.1, series, gammaln(1 - shape) / shape)
        return np.where(shape < 1, at["location"] + at["scale"] * bent(y, shape), np.nan)

    def ends(self, known: Values) -> tuple[Any, Any]:
        return end_of(known, -1), end_of(known, 1)
