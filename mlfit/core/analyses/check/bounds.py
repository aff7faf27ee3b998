"""How large a change may be. Each bound follows its test in `p_values.py`.

A bound is on (new − baseline)/|baseline|, and for a logarithm on new − baseline, as only that is
free of the unit. It is NaN or infinite where there is none.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from mlfit.core.analyses.check.p_values import Pairs, Sample, by_name, mean_errors, wald_facts
from mlfit.core.analyses.fieller import fieller_reaches
from mlfit.core.distributions.family import Parameter
from mlfit.core.inference.intervals import wilson_interval
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.critical_values import t_critical

Bounds: TypeAlias = dict[str, list[float]]  # each parameter's lower and upper bound


def mean_bounds(a: Sample, b: Sample, level: float, is_logarithm: bool = False) -> Array:
    """Whatever Welch's or the pooled test allows, or Cantelli's bound on a tiny sample."""
    gap, (pooled, df, own, welch_df, excess, is_tiny) = b.lead_over(a), mean_errors(a, b)
    pooled, own = np.sqrt([pooled, own])
    cantelli = np.sqrt(1 + np.sqrt(excess * level / (1 - level)))
    reaches = (
        pooled * t_critical(df, level),
        np.where(is_tiny, pooled * cantelli, own * t_critical(welch_df, level)),
    )
    if is_logarithm:
        return np.asarray(np.ldexp(_widest([_shift(gap, each) for each in reaches]), a.exponent))
    return _widest([_fieller(a.mean, gap, each) for each in reaches])


def ratio_bounds(ratio: Array, df_above: Array, df_below: Array, level: float) -> Array:
    """For a ratio of new to baseline that follows F when nothing has changed."""
    from scipy.special import fdtri

    tail = (1 - level) / 2
    ends = [ratio * fdtri(df_below, df_above, tail), ratio / fdtri(df_above, df_below, tail)]
    return np.asarray(np.array(ends) - 1)


def rate_bounds(old: Array, n_old: Array, new: Array, n_new: Array, level: float) -> Array:
    """Clopper–Pearson's interval for the new data's part of all the events."""
    lower = ratio_bounds(new / (old + 1) * n_old / n_new, 2 * old + 2, 2 * new, level)[0]
    upper = ratio_bounds((new + 1) / old * n_old / n_new, 2 * old, 2 * new + 2, level)[1]
    return np.array([np.where(new > 0, lower, -1.0), upper])


def share_bound(old: Array, new: Array, level: float) -> Array:
    """From the two Wilson intervals (Donner and Zou's MOVER), as Fisher's test bounds only odds."""
    (a, (low_a, high_a)), (b, (low_b, high_b)) = (
        (hits / n, wilson_interval(hits, n, level)[:2]) for hits, n in (old, new)
    )

    def least_ratio(above: Array, low: Array, below: Array, high: Array) -> Array:
        product, top = above * below, low * (2 * above - low)
        root = np.sqrt(np.maximum(product**2 - top * high * (2 * below - high), 0))
        return np.asarray(top / (product + root))

    # The general form is 0/0 where the new share is 0.
    upper = np.where(
        b > 0, 1 / least_ratio(a, low_a, b, high_b), high_b / np.sqrt(low_a * (2 * a - low_a))
    )
    lower = np.where(b == 0, 0.0, least_ratio(b, low_b, a, high_a))
    return np.asarray(np.array([lower, upper]) - 1)


def wald_bounds(pairs: Pairs, declared: Callable[[str], Parameter], level: float) -> list[Bounds]:
    names, facts = wald_facts(pairs, declared)
    a, error_a, n_a, b, error_b, n_b, positive, edge, is_logarithm = facts
    df, tail = np.minimum(n_a, n_b) - 1, (1 - level) / 2
    critical = np.where(edge > 0, df * (tail ** (-1 / df) - 1) - 1, t_critical(df, level))
    own = critical * np.where(positive > 0, [error_a / a, error_b / b], [error_a, error_b])
    reaches = own, own * np.sqrt([n_a / n_b, n_b / n_a])
    ends = np.select(
        [positive > 0, is_logarithm > 0],
        [
            np.expm1(_widest([_shift(np.log(b / a), each) for each in reaches])),
            _widest([_shift(b - a, each) for each in reaches]),
        ],
        _widest([_fieller(a, b - a, each) for each in reaches]),
    )
    return by_name(names, ends.T)


def _shift(gap: Array, reaches: Array) -> Array:
    """`reaches` are the two sides' standard errors, times the critical value."""
    return np.asarray(gap + np.outer([-1, 1], np.hypot(*reaches)))


def _fieller(baseline: Array, gap: Array, reaches: Array) -> Array:
    """The c for which |gap − c·|baseline|| is within reach, with the baseline scaled to suit.

    They have no bounds where the baseline may be 0.
    """
    change, sign = gap / np.abs(baseline), np.sign(baseline)
    old, new = (reaches / baseline) ** 2
    ratio = sign + change
    below, above = fieller_reaches(new + old * ratio**2, old * ratio, old)
    return np.where(old < 1, [change - below, change + above], np.nan)


def _widest(intervals: Sequence[Array]) -> Array:
    return np.array([np.min(intervals, axis=0)[0], np.max(intervals, axis=0)[1]])
