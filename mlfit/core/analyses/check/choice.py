"""Which test each model gets: an exact one from its summary, or else Wald's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mlfit.core.analyses.check.bounds import (
    Bounds,
    mean_bounds,
    rate_bounds,
    ratio_bounds,
    share_bound,
    wald_bounds,
)
from mlfit.core.analyses.check.p_values import (
    Pairs,
    Question,
    Sample,
    by_name,
    mean_p_value,
    ratio_p_value,
    share_counts,
    share_p_value,
    variance_ratio,
    wald_p_values,
)
from mlfit.core.analyses.check.worth import worth
from mlfit.core.distributions.family import Values
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.one_column import OneColumn
from mlfit.core.models.protocols import Checked
from mlfit.core.numerics.arrays import Array
from mlfit.core.summaries.base import Sums
from mlfit.core.summaries.moments import Moments
from mlfit.core.summaries.pair import Pair

# For each parameter, its p-values and then its (2, comparisons) bounds.
_Found = dict[str, tuple[Array, Array]]


def tested(
    estimator: Estimator, pairs: Pairs, question: Question, level: float, is_exact: bool = True
) -> tuple[list[dict[str, float]], list[Bounds]]:
    """For each pair, each parameter's p-value, NaN where there is none, and bounds on its change.

    No exact test allows for runs or robust errors, nor for two sides that were fitted unalike.
    """
    assert isinstance(estimator, Checked)
    is_exact &= not (estimator.reads_rows or estimator.needs_rows)
    if is_exact and estimator.inputs == "labels":
        names, a, b = share_counts(pairs)
        return by_name(names, share_p_value(a, b, question)), by_name(
            names, share_bound(a, b, level).T
        )
    if is_exact and isinstance(estimator, OneColumn) and (test := _EXACT.get(estimator.name)):
        old, new = map(estimator.solver.restore, zip(*pairs, strict=True))
        centre, *spread = (each.name for each in estimator.family.parameters)

        def worth_so_much(shares: Array) -> _Found:
            sides = (
                each.scaled(np.maximum(shares, np.minimum(2 / _size(each), 1)))
                for each in (old, new)
            )
            return test(*sides, estimator.spec.model.fix, question, level)

        found = worth_so_much(shares := np.array([worth(*each, centre) for each in pairs]))
        if (shares < 1).any() and found.keys() >= {*spread} != set():
            # Squares are correlated by the square of what values are. Its test allows for tails.
            found |= {spread[0]: worth_so_much(2 / (shares + 1 / shares))[spread[0]]}
        p_values, bounds = (
            [
                dict(zip(found, row, strict=True))
                for row in zip(*(each.T.tolist() for each in side), strict=True)
            ]
            for side in zip(*found.values(), strict=True)
        )
        return p_values, bounds
    return wald_p_values(pairs, estimator.parameter, question), wald_bounds(
        pairs, estimator.parameter, level
    )


def _size(summary: Any) -> Array:
    return np.asarray(summary.first.n if isinstance(summary, Pair) else summary.n)


def _gaussian(old: Moments, new: Moments, fix: Values, question: Question, level: float) -> _Found:
    a, b = Sample.pair(old, new, fix.get("mean"))
    raised, lowered = map(a.times, question.stretches(a.mean))
    return {
        "mean": (mean_p_value(raised, lowered, b, question), mean_bounds(a, b, level)),
        "variance": _ratio(*variance_ratio(a, b), question, level),
    }


def _lognormal(old: Moments, new: Moments, fix: Values, question: Question, level: float) -> _Found:
    """A tolerance scales the values, which shifts their logarithms by the same in any unit."""
    a, b = Sample.pair(old, new, fix.get("log_mean"))
    raised, lowered = map(a.plus, np.log(question.factors))
    return {
        "log_mean": (
            mean_p_value(raised, lowered, b, question),
            mean_bounds(a, b, level, is_logarithm=True),
        ),
        "log_variance": _ratio(*variance_ratio(a, b), question, level),
    }


def _exponential(
    old: Moments, new: Moments, fix: Values, question: Question, level: float
) -> _Found:
    """The ratio of two exponential means follows F exactly."""
    return {"rate": _ratio(old.mean / new.mean, 2 * old.n, 2 * new.n, question, level)}


def _poisson(old: Any, new: Any, fix: Values, question: Question, level: float) -> _Found:
    """Given the total of events, the new data's part of them is binomial."""
    from scipy.special import betainc

    (a, n_a), (b, n_b) = ((each.second.totals[:, 0], each.second.n) for each in (old, new))
    up, down = (n_b * factor / (n_a + n_b * factor) for factor in question.factors)
    tails = (
        np.where(b > 0, betainc(b, a + 1, up), 1.0),
        np.where(a > 0, betainc(a, b + 1, 1 - down), 1.0),
    )
    return {"rate": (question.p_value(*tails), rate_bounds(a, n_a, b, n_b, level))}


def _binomial(old: Sums, new: Sums, fix: Values, question: Question, level: float) -> _Found:
    a, b = (np.rint([each.totals[:, 0], each.totals[:, :2].sum(axis=1)]) for each in (old, new))
    return {"p": (share_p_value(a, b, question), share_bound(a, b, level))}


def _ratio(
    ratio: Array, above: Array, below: Array, question: Question, level: float
) -> tuple[Array, Array]:
    return ratio_p_value(ratio, above, below, question), ratio_bounds(ratio, above, below, level)


_EXACT: Mapping[str, Callable[..., _Found]] = {
    "gaussian": _gaussian,
    "lognormal": _lognormal,
    "exponential": _exponential,
    "poisson": _poisson,
    "binomial": _binomial,
}
