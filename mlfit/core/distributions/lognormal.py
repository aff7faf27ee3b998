"""The lognormal: log x is Gaussian."""

from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import (
    POSITIVE,
    REALS,
    Family,
    Parameter,
    Random,
    Response,
    Values,
)
from mlfit.core.distributions.gaussian import Gaussian
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

_OF_LOGS = Gaussian()


@dataclass(frozen=True)
class Lognormal(Family):
    name = "lognormal"
    support = POSITIVE
    parameters = (
        Parameter("log_mean", REALS, 0.0, is_logarithm=True),
        Parameter("log_variance", POSITIVE, 1.0, is_spread=True),
    )
    response = Response("log_mean")
    is_gaussian = True

    def log_density(self, x: Array, at: Values) -> Array:
        logs = np.log(x)
        return np.asarray(_OF_LOGS.log_density(logs, _plain(at)) - logs)

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        return _OF_LOGS.log_tails(np.log(np.maximum(x, 0)), _plain(at))

    def quantile(self, share: Array, at: Values) -> Array:
        return np.exp(_OF_LOGS.quantile(share, _plain(at)))

    def draw(self, random: Random, size: int, at: Values) -> Array:
        return np.exp(_OF_LOGS.draw(random, size, _plain(at)))

    def start(self, rows: Block) -> Values:
        plain = _OF_LOGS.start(rows.with_values(np.log(rows.x[0])))
        return {f"log_{name}": each for name, each in plain.items()}

    def noise(self, at: Values) -> Any:
        return at["log_variance"]

    def mean(self, at: Values) -> Array:
        return np.asarray(np.exp(at["log_mean"] + at["log_variance"] / 2))


def _plain(at: Values) -> Values:
    return {"mean": at["log_mean"], "variance": at["log_variance"]}
