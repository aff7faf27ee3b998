"""The log-logistic: P(X > x) = 1 / (1 + (x / scale)^shape). Its scale is its median."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.common import mean_and_deviation, positive
from mlfit.core.distributions.family import POSITIVE, Family, Parameter, Random, Response, Values
from mlfit.core.distributions.ratios import log_quotient
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass


@dataclass(frozen=True)
class Loglogistic(Family):
    name = "loglogistic"
    support = POSITIVE
    parameters = (
        Parameter("shape", POSITIVE, 4.0, is_spread=True),
        Parameter("scale", POSITIVE, 1.0),
    )
    response = Response("scale", POSITIVE)

    def log_density(self, x: Array, at: Values) -> Array:
        inward = -np.abs(at["shape"] * log_quotient(x, at["scale"]))
        return np.asarray(inward - 2 * np.log1p(np.exp(inward)) + np.log(at["shape"]) - np.log(x))

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        z = at["shape"] * log_quotient(np.maximum(x, 0), at["scale"])
        return -np.logaddexp(0, -z), -np.logaddexp(0, z)

    def quantile(self, share: Array, at: Values) -> Array:
        return np.asarray(at["scale"] * np.exp((np.log(share) - np.log1p(-share)) / at["shape"]))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.asarray(at["scale"] * np.exp(random.logistic(size=size) / at["shape"]))

    def start(self, rows: Block) -> Values:
        mean, sd = mean_and_deviation(rows.with_values(np.log(rows.x[0])))
        return {"shape": positive(np.pi / np.sqrt(3) / sd), "scale": positive(np.exp(mean))}

    def noise(self, at: Values) -> Any:
        return at["shape"] ** -2.0

    def mean(self, at: Values) -> Array:
        return np.where(at["shape"] > 1, at["scale"] / np.sinc(np.divide(1, at["shape"])), np.nan)
