"""A column that varied and is now constant, which no test of a spread can judge."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from math import exp, lgamma

import numpy as np

from mlfit.core.analyses.check.data_faults import Extremes
from mlfit.core.analyses.check.verdicts import Comparison
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Family, Values
from mlfit.core.models.distribution import Distribution
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.one_column import OneColumn
from mlfit.core.results.result import Fit, Result
from mlfit.errors import FitError


def extremes(estimator: Estimator, fit: Fit) -> Extremes | None:
    """Of the values that were fitted. None where no value can be far from the others."""
    if isinstance(estimator, OneColumn):
        return None if (own := estimator.extremes(fit)) is None else Extremes(own[0], own[1])
    return Extremes(np.nan, np.nan) if estimator.inputs == "numbers" else None


def usual_extremes(estimator: Estimator, fit: Result) -> Extremes | None:
    """For a saved fit that did not keep its own, those that its distribution would give."""
    known = extremes(estimator, fit)
    if known and np.isnan(known.low) and (model := _distribution(estimator, fit)):
        low, high = model.quantile(np.array([0.5, fit.n + 0.5]) / (fit.n + 1)).tolist()
        return Extremes(low, high, are_estimated=True)
    return known


def with_stuck_test(estimator: Estimator, comparison: Comparison) -> Comparison:
    """With a test of whether new values are all equal by chance, if they are."""
    baseline, new = comparison.baseline, comparison.new
    known, found = (
        usual_extremes(estimator, baseline),
        None if new.error else extremes(estimator, new),
    )
    is_stuck = found.low == found.high if found else new.error and new.error.code == "no-spread"
    if (
        is_stuck
        and known
        and known.low < known.high
        and (model := _distribution(estimator, baseline))
    ):
        share = _tie_share(model.family, model.at, known, found.low if found else None)
        return _with_stuck(comparison, _stuck_p_value(share, baseline.n, new.n), known)
    return comparison


def _distribution(estimator: Estimator, fit: Fit) -> Distribution | None:
    with suppress(FitError):
        if isinstance(estimator, OneColumn) and isinstance(
            model := estimator.model(fit, Schema(())), Distribution
        ):
            return model
    return None


def _tie_share(family: Family, at: Values, known: Extremes, value: float | None) -> float:
    """The share of the baseline that may have had this value, or else its usual one."""
    seen = (known.low, known.high, value)
    marks = [Decimal(f"{each:.12g}").normalize() for each in seen if each]
    step = 10.0 ** min(int(each.as_tuple().exponent) for each in marks)
    middle = float(family.quantile(np.array([0.5]), at)[0])
    value = round(middle / step) * step if value is None else value
    edges = value + np.array([-0.5, 0.5]) * step
    edges = np.ceil(edges) - 1 if family.support.discrete else edges
    below = np.where(edges < family.support.low, 0.0, np.exp(family.log_tails(edges, at)[0]))
    share = float(np.nan_to_num(below[1] - below[0]))
    if value in (known.low, known.high):  # where sparse amounts and limits pile up
        share = max(share, 1 - abs(middle - value) / (known.high - known.low))
    return share


def _stuck_p_value(share: float, n_baseline: float, n_new: float) -> float:
    """The chance that the rows with other values all fall in the baseline, as in Fisher's test."""
    tied, repeats = share * n_baseline, n_new - 1
    ways = lgamma(tied + repeats + 1) - lgamma(tied + 1)
    return min(exp(ways - lgamma(n_baseline + repeats + 1) + lgamma(n_baseline + 1)), 1.0)


def _with_stuck(comparison: Comparison, p_value: float, known: Extremes) -> Comparison:
    """It is the test of the variance. A model with none gains the parameter `range`."""
    for name in (each for each in comparison.p_values if each in ("variance", "log_variance")):
        return replace(comparison, p_values={**comparison.p_values, name: p_value})

    def ranged(result: Result, width: float) -> Result:
        entry = {"estimate": width, "unbiased": None, "lower": None, "upper": None}
        return replace(result, parameters={**result.parameters, "range": entry})

    return replace(
        comparison,
        baseline=ranged(comparison.baseline, known.high - known.low),
        new=ranged(comparison.new, 0.0),
        p_values={**comparison.p_values, "range": p_value},
    )
