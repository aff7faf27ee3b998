"""The beta: ψ(α) − ψ(α+β) = mean(log x), and ψ(β) − ψ(α+β) = mean(log(1 − x)).

The search runs over the log odds of α/(α+β), measured from the data's mean, and log(α+β).
Those two are nearly independent however narrow the distribution is.
"""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import POSITIVE, Values
from mlfit.core.inference.laws import Asymptotic
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.optimise import maximise
from mlfit.core.numerics.special_functions import (
    beta_constant,
    beta_kernel,
    digamma_rest,
    tetragamma_rest,
    trigamma_rest,
)
from mlfit.core.solvers.family_solver import FamilySolver, searched
from mlfit.core.solvers.objective import one_row_each
from mlfit.core.summaries.log_gaps import LogGap
from mlfit.core.summaries.pair import Pair


class Solver(FamilySolver):
    summaries = LogGap, LogGap

    def summarise(self, block: Block) -> Pair[LogGap, LogGap]:
        return Pair(LogGap.of(block), LogGap.of(block.with_values(1 - block.x[0])))

    def solve(self, summary: Pair[LogGap, LogGap]) -> Solution:
        n = summary.first.n
        means = np.array([summary.first.mean, summary.second.mean])
        gaps = np.array([summary.first.total, summary.second.total]) / n

        def objective(active: Array, point: Array) -> tuple[Array, Array, Array]:
            shapes, moved = _shapes(means[:, active], point)
            excess, total = moved + gaps[:, active], shapes.sum(axis=0)
            slopes = digamma_rest(shapes) - digamma_rest(total) - excess
            lever, t = shapes[0] * (shapes[1] / total), trigamma_rest(shapes)
            cross = lever * (t[0] - t[1])
            information = [
                [lever * (lever * (1 + t) / shapes).sum(axis=0), cross],
                [cross, (shapes * t).sum(axis=0) - total * trigamma_rest(total)],
            ]
            gradient = [lever * (slopes[0] - slopes[1]), (shapes * slopes).sum(axis=0)]
            return (
                beta_constant(*shapes) - (shapes * excess).sum(axis=0),
                np.transpose(gradient),
                np.transpose(information),
            )

        close_guess = 0.5 / (means * gaps).sum(axis=0)
        peak = maximise(objective, np.column_stack([np.zeros(len(n)), np.log(close_guess)]))
        shapes = _shapes(means, peak.point)[0]
        *relative, correlation = _relative_errors(shapes, peak.information)
        errors, biases = (shapes * each for each in relative)
        parameters = {
            name: Asymptotic(shapes[at], errors[at] / np.sqrt(n), POSITIVE, biases[at] / n)
            for at, name in enumerate(("alpha", "beta"))
        }
        log_likelihood = n * (peak.value - (np.log(means) - gaps).sum(axis=0))
        return searched(parameters, n, log_likelihood, gaps.sum(axis=0) == 0, correlation)

    def collapsed(self, summary: Pair[LogGap, LogGap]) -> Block:
        low, high = summary.first, summary.second
        return one_row_each(low.n, low.mean, high.mean, low.total / low.n, high.total / low.n)

    def terms(self, rows: Block, at: Values) -> Array:
        a, b, (mean, rest, low_gap, high_gap) = at["alpha"], at["beta"], rows.y
        return np.asarray(beta_kernel(a, b, mean, rest) - a * low_gap - b * high_gap)


def _shapes(means: Array, point: Array) -> tuple[Array, Array]:
    """α and β, and the logarithms of their shares over the means of x and 1 − x."""
    odds, log_total = point.T
    moved = -np.log1p(np.array([means[1] * np.expm1(-odds), means[0] * np.expm1(odds)]))
    return means * np.exp(moved + log_total), moved


def _relative_errors(shapes: Array, information: Array) -> tuple[Array, Array, Array]:
    """For one value: α and β's relative errors, Cox and Snell's biases, and their correlation."""
    total = shapes.sum(axis=0)
    (a, b), (_, d) = np.transpose(information)
    inverse = np.array([[d, -b], [-b, a]]) / (a * d - b * b)
    # How log α, log β and log(α+β) move with the two coordinates of the search.
    by_odds = np.array([shapes[1], -shapes[0], np.zeros_like(total)]) / total
    slopes = np.stack([by_odds, np.ones_like(by_odds)], axis=1)
    covariance = np.einsum("ikb,klb,jlb->ijb", slopes, inverse, slopes)
    variances = np.einsum("iib->ib", covariance)
    every = np.array([*shapes, total])
    rests = tetragamma_rest(every) - trigamma_rest(every)
    # Each shape's variance less the total's, without subtracting: one shape may be nearly all.
    wider = by_odds[:2] * (by_odds[:2] * inverse[0, 0] + 2 * inverse[0, 1])
    pulls = shapes * ((rests[:2] - rests[2]) * variances[2] + (rests[:2] - 1) * wider)
    errors = np.sqrt(variances[:2])
    biases = -0.5 * np.einsum("ijb,jb->ib", covariance[:2, :2], pulls)
    return errors, biases, covariance[0, 1] / errors.prod(axis=0)
