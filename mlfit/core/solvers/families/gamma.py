"""The gamma: the shape solves log α − ψ(α) = log(mean) − mean(log), and scale = mean/α."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import POSITIVE, Values
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.optimise import find_root
from mlfit.core.numerics.special_functions import (
    digamma_rest,
    gamma_constant,
    tetragamma_rest,
    trigamma_rest,
)
from mlfit.core.solvers.family_solver import FamilySolver, searched
from mlfit.core.solvers.objective import one_row_each
from mlfit.core.summaries.log_gaps import LogGap


class Solver(FamilySolver):
    summaries = (LogGap,)

    def solve(self, summary: LogGap) -> Solution:
        n, gap = summary.n, summary.total / summary.n

        def score(active: Array, log_shape: Array) -> tuple[Array, Array]:
            return digamma_rest(np.exp(log_shape)) - gap[active], -trigamma_rest(np.exp(log_shape))

        close_guess = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)  # Minka, 2002
        shape = np.exp(find_root(score, np.log(close_guess)))
        scale = summary.mean / shape
        t, q = trigamma_rest(shape), tetragamma_rest(shape)
        errors = np.sqrt(shape / (n * t)), scale * np.sqrt((t + 1) / (shape * n * t))
        biases = (2 * t - q) / (2 * n * t * t), scale * (q / (2 * n * shape * t * t))
        parameters = {
            "shape": Asymptotic(shape, errors[0], POSITIVE, biases[0]),
            "scale": Asymptotic(scale, errors[1], POSITIVE, biases[1]),
        }
        log_likelihood = n * (gamma_constant(shape) - np.log(summary.mean) - (shape - 1) * gap)
        return searched(parameters, n, log_likelihood, summary.total == 0, -1 / np.sqrt(1 + t))

    def collapsed(self, summary: LogGap) -> Block:
        return one_row_each(summary.n, summary.mean, summary.total / summary.n)

    def terms(self, rows: Block, at: Values) -> Array:
        return np.asarray(self.family.log_density(rows.y[0], at) - (at["shape"] - 1) * rows.y[1])
