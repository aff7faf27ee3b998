"""The Weibull: the shape solves 1/k = Σxᵏ log x / Σxᵏ − mean(log x), and scaleᵏ = mean(xᵏ)."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.shards import AnyRows
from mlfit.core.distributions.family import POSITIVE
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.optimise import find_root
from mlfit.core.numerics.special_functions import log_ratio
from mlfit.core.solvers.family_solver import FamilySolver, searched

# The inverse Fisher information of one value, for log shape and for shape × log scale.
_SHAPE_VARIANCE = 6 / np.pi**2
_SCALE_VARIANCE = 1 + (1 - np.euler_gamma) ** 2 * _SHAPE_VARIANCE
_CORRELATION = (1 - np.euler_gamma) * np.sqrt(_SHAPE_VARIANCE / _SCALE_VARIANCE)


class Solver(FamilySolver):
    def solve(self, rows: AnyRows) -> Solution:
        n, largest = rows.n, rows.reduced(lambda own: own.segments.max(own.x[0]), np.maximum)
        # Logarithms below the largest value have no unit, and their powers cannot overflow.
        logs = rows.mapped(
            lambda own: own.with_values(log_ratio(own.x[0], own.segments.spread(largest)))
        )
        mean = logs.reduced(lambda own: own.total(own.x[0])) / n
        squares = logs.reduced(lambda own: own.total((own.x[0] - own.segments.spread(mean)) ** 2))
        spread = np.sqrt(squares / n)

        def score(active: Array, log_shape: Array) -> tuple[Array, Array]:
            k = np.exp(log_shape)
            total, first, second = logs.only(active).accumulate(_tilted, k[:, None]).T
            centre = first / total
            return 1 / k - centre + mean[active], -1 / k - k * (second / total - centre**2)

        shape = np.exp(find_root(score, -np.log(spread * np.sqrt(_SHAPE_VARIANCE))))
        log_scale = np.log(logs.accumulate(_tilted, shape[:, None])[:, 0] / n) / shape
        scale = np.where(
            log_scale > -700, largest * np.exp(log_scale), np.exp(np.log(largest) + log_scale)
        )
        errors = shape * np.sqrt(_SHAPE_VARIANCE / n), scale / shape * np.sqrt(_SCALE_VARIANCE / n)
        biases = 1.37953 * shape / n, scale * ((0.55433 - 0.36981 * shape) / (n * shape**2))
        parameters = {
            "shape": Asymptotic(shape, errors[0], POSITIVE, biases[0]),
            "scale": Asymptotic(scale, errors[1], POSITIVE, biases[1]),
        }
        log_likelihood = n * (np.log(shape) - np.log(scale) + (shape - 1) * (mean - log_scale) - 1)
        return searched(parameters, n, log_likelihood, mean == 0, _CORRELATION)


def _tilted(logs: Array, point: Array) -> Array:
    powers = np.exp(point[0] * logs)
    return np.array([powers, powers * logs, powers * logs * logs])
