"""Tests of whether new data still follows a baseline, counting the uncertainty of both.

Every test works on arrays of comparisons and gives NaN where it cannot be made.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from mlfit.core.analyses.check.fisher_exact import fisher_tails
from mlfit.core.analyses.check.worth import worth
from mlfit.core.distributions.family import Parameter
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.parameter_names import split_name
from mlfit.core.results.result import Result, as_float, counted_entries, rows_behind
from mlfit.core.summaries.moments import Moments
from mlfit.records import dataclass

Pairs = Sequence[tuple[Result, Result]]  # each a baseline and a new fit
_TOO_FEW_FOR_WELCH = 5


@dataclass(frozen=True)
class Question:
    """Has a parameter moved in `direction` by more than `tolerance`, a share of its baseline?"""

    tolerance: float = 0.0
    direction: str = "both"

    @property
    def factors(self) -> tuple[float, float]:
        """What a positive baseline may be multiplied by without drifting: up, then down."""
        return 1 + self.tolerance, max(1 - self.tolerance, 0.0)

    def stretches(self, baseline: Array) -> tuple[Array, Array]:
        """The same for a baseline of either sign: a negative one rises as it shrinks."""
        signed = np.sign(baseline) * self.tolerance
        return 1 + signed, 1 - signed

    def p_value(self, up: Array, down: Array) -> Array:
        """From the one-sided p-values; a two-sided question doubles the smaller."""
        if self.direction == "both":
            return np.asarray(np.minimum(1.0, 2 * np.minimum(up, down)))
        return np.minimum(1.0, up if self.direction == "up" else down)


@dataclass(frozen=True)
class Sample:
    """One side of a comparison: its size, mean, central sums and their degrees of freedom."""

    n: Array
    mean: Array
    mean_rest: Array  # the digits beyond a double's
    m2: Array
    m4: Array
    df: Array
    exponent: Array  # the unit is 2**exponent

    @staticmethod
    def pair(a: Moments, b: Moments, about: float | None = None) -> tuple[Sample, Sample]:
        """Both sides in one unit. `about` is a known mean to take the deviations from."""
        exponent = np.frexp(np.max(np.abs([a.low, a.high, b.low, b.high]), axis=0))[1]

        def side(moments: Moments) -> Sample:
            change, varies = moments.exponent - exponent, ~moments.constant
            mean, n = np.ldexp(moments.mean, -exponent), moments.n
            scaled = moments.centre_rest, moments.m2, moments.m3, moments.m4
            rest, m2, m3, m4 = (
                np.ldexp(each, power * change) * varies for power, each in enumerate(scaled, 1)
            )
            if about is None:
                return Sample(n, mean, rest, m2, m4, np.maximum(n - 1, 0), exponent)
            gap = mean - np.ldexp(about, -exponent) + rest
            m4 += gap * (4 * m3 + gap * (6 * m2 + n * gap * gap))
            return Sample(n, mean, rest, m2 + n * gap * gap, m4, n, exponent)

        return side(a), side(b)

    def times(self, factor: Array) -> Sample:
        mean, rest = self.mean * factor, self.mean_rest * factor
        return replace(
            self, mean=mean, mean_rest=rest, m2=self.m2 * factor**2, m4=self.m4 * factor**4
        )

    def lead_over(self, other: Sample) -> Array:
        return np.asarray((self.mean - other.mean) + (self.mean_rest - other.mean_rest))

    def plus(self, amount: float) -> Sample:
        return replace(self, mean=self.mean + np.ldexp(amount, -self.exponent))

    @property
    def kurtosis(self) -> Array:
        """At least a Gaussian's 3, which it also is for a constant sample."""
        return np.asarray(np.fmax(3.0, self.n * self.m4 / self.m2**2))


def mean_p_value(raised: Sample, lowered: Sample, new: Sample, question: Question) -> Array:
    """Against the baseline's values moved as far up, and as far down, as the tolerance allows."""
    # Cantelli's bound covers both tails at once, so a two-sided question must not double it.
    sides = 2 if question.direction == "both" else 1
    return question.p_value(
        _mean_tail(raised, new, new.lead_over(raised), sides),
        _mean_tail(lowered, new, lowered.lead_over(new), sides),
    )


def _mean_tail(a: Sample, b: Sample, gap: Array, sides: int) -> Array:
    """The more cautious of Welch's and the pooled t test: skew breaks each in a different case.

    With a tiny sample, Cantelli's bound on t², which needs only a kurtosis, stands in for Welch.
    """
    pooled, df, own, welch_df, excess, is_tiny = mean_errors(a, b)
    t, welch = (_ratio(gap, np.sqrt(each.sum(axis=0))) for each in (pooled, own))
    bound = np.where(t > 1, excess / (excess + (t * t - 1) ** 2) / sides, 1.0)
    return np.asarray(
        np.maximum(_t_tail(t, df), np.where(is_tiny, bound, _t_tail(welch, welch_df)))
    )


def mean_errors(a: Sample, b: Sample) -> tuple[Array, ...]:
    """Each side's pooled and own variance with their df, the kurtosis less 1, and if n is tiny."""
    df = np.where(a.df + b.df > 0, a.df + b.df, np.nan)
    pooled = np.array([a.m2, b.m2]) / df * (1 / a.n + 1 / b.n)
    own = np.array([a.m2 / a.df / a.n, b.m2 / b.df / b.n])
    share = own[0] / own.sum(axis=0)
    welch_df = np.where(np.isnan(share), df, 1 / (share**2 / a.df + (1 - share) ** 2 / b.df))
    excess = np.where(a.n >= b.n, a.kurtosis, b.kurtosis) - 1
    return pooled, df, own, welch_df, excess, np.minimum(a.n, b.n) < _TOO_FEW_FOR_WELCH


def variance_ratio(a: Sample, b: Sample) -> tuple[Array, Array, Array]:
    """b's variance over a's, with their degrees of freedom cut for kurtosis (Shoemaker, 2003)."""
    pooled = (a.n + b.n) * (a.m4 + b.m4) / (a.m2 + b.m2) ** 2
    kurtosis = np.max([a.kurtosis, b.kurtosis, pooled], axis=0) * (1 + 5 / np.minimum(a.n, b.n))
    df_a, df_b = (2 * each.n / (kurtosis - (each.n - 3) / (each.n - 1)) for each in (a, b))
    testable = (a.m2 > 0) & (b.m2 > 0) & (a.n > 1) & (b.n > 1)
    ratio = np.where(testable, (b.m2 / b.df) / (a.m2 / a.df), np.nan)
    return ratio, df_b, df_a


def ratio_p_value(ratio: Array, df_above: Array, df_below: Array, question: Question) -> Array:
    """For a ratio of new to baseline that follows F when nothing has changed."""
    from scipy.special import betainc

    up, down = (ratio / factor * (df_above / df_below) for factor in question.factors)
    return question.p_value(
        betainc(df_below / 2, df_above / 2, 1 / (1 + up)),
        betainc(df_above / 2, df_below / 2, 1 / (1 + 1 / down)),
    )


def wald_p_values(
    pairs: Pairs, declared: Callable[[str], Parameter], question: Question
) -> list[dict[str, float]]:
    """Wald tests, on the log scale for positive parameters, against t with the smaller n − 1.

    A small sample may understate its own error, so the pooled error is used where it is larger.
    """
    names, facts = wald_facts(pairs, declared)
    a, error_a, n_a, b, error_b, n_b, positive, edge, is_logarithm = facts
    logged = positive > 0

    def tail(sign: int, factor: float, stretch: Array) -> Array:
        # A tolerance scales the values, which shifts their logarithm.
        moved = np.where(is_logarithm > 0, a + np.log(factor), a * stretch)
        gap = np.where(logged, np.log(b / a) - np.log(factor), b - moved)
        stretch = np.where(is_logarithm > 0, 1.0, stretch)
        old = np.where(logged, error_a / a, error_a * np.abs(stretch))
        new = np.where(logged, error_b / b, error_b)
        pooled = np.hypot(old * np.sqrt(n_a / n_b), new * np.sqrt(n_b / n_a))
        error = np.maximum(np.hypot(old, new), pooled)
        t, df = _ratio(sign * gap, error), np.minimum(n_a, n_b) - 1
        # An extreme value errs by an exponential's amount, and not by a Gaussian's.
        return np.where(edge > 0, (1 + np.maximum(t + 1, 0) / df) ** -df, _t_tail(t, df))

    tails = map(tail, (1, -1), question.factors, question.stretches(a))
    return by_name(names, question.p_value(*tails))


def wald_facts(pairs: Pairs, declared: Callable[[str], Parameter]) -> tuple[list[list[str]], Array]:
    """The shared parameters, and for them all: each side's value, error and n, then their kinds."""

    def facts(result: Result, name: str, share: float) -> tuple[float, float, float]:
        entry = result.parameters[name]
        value = entry["unbiased"] if entry["correction"] == "exact" else entry["estimate"]
        return (
            as_float(value),
            as_float(entry["std_error"]) / share**0.5,
            as_float(result.statistics.get("runs", rows_behind(result))),
        )

    names = [
        [name for name in before.parameters if name in after.parameters] for before, after in pairs
    ]
    rows = [
        (
            *facts(before, name, worth(before, after, name)),
            *facts(after, name, worth(before, after, name)),
            (own := declared(name)).domain.low == 0,
            own.kind == "edge",
            own.is_logarithm,
        )
        for before, after in pairs
        for name in before.parameters
        if name in after.parameters
    ]
    return names, np.array(rows, float).T


def share_p_value(old: Array, new: Array, question: Question) -> Array:
    """Fisher's exact test, from each side's hits and totals."""
    (hits_a, n_a), (hits_b, n_b) = old, new
    share = hits_a / n_a

    def tail(side: int, factor: float) -> Array:
        if factor == 1:
            return np.asarray(fisher_tails(hits_a, n_a, hits_b, n_b, np.ones(len(share)))[side])
        has_odds = (factor > 0) & (factor * share < 1) & (share < 1)
        odds = np.where(has_odds, factor * (1 - share) / (1 - factor * share), 1.0)
        exact = fisher_tails(hits_a, n_a, hits_b, n_b, odds)[side]
        if not 0 < factor < 1:
            return np.where(has_odds, exact, 1.0)
        # A share of 1 has no odds to scale, so its fall is tested against the bound itself too.
        cautious = np.maximum(exact, _at_most(hits_b, n_b, factor))
        return np.asarray(np.where(has_odds, exact, cautious))

    p_values = question.p_value(*map(tail, (0, 1), question.factors))
    return np.where((n_a > 0) & (n_b > 0), p_values, np.nan)


def share_counts(pairs: Pairs) -> tuple[list[list[str]], Array, Array]:
    """Each pair's probabilities, and the baseline's and the new hits and totals for them all."""
    names = [list(counted_entries(before) | counted_entries(after)) for before, after in pairs]
    old, new = (
        np.rint([cell for each in zip(side, names, strict=True) for cell in _counted(*each)]).T
        for side in zip(*pairs, strict=True)
    )
    return names, old, new


def holm(p_values: Array, alpha: float) -> Array:
    """Which tests reject, holding the chance of any false alarm to `alpha`. NaN is no test."""
    order = np.argsort(p_values, kind="stable")[: np.count_nonzero(~np.isnan(p_values))]
    passes = p_values[order] <= alpha / np.arange(len(order), 0, -1)
    rejected = np.zeros(len(p_values), bool)
    rejected[order] = np.logical_and.accumulate(passes)
    return rejected


def _counted(result: Result, names: list[str]) -> list[tuple[float, float]]:
    """The count behind each probability, and the total of those with the same condition."""
    counts = [result.parameters.get(name, {"count": 0})["count"] for name in names]
    conditions = [split_name(name)[1][:-1] for name in names]
    totals: dict[tuple[str, ...], float] = defaultdict(float)
    for condition, each in zip(conditions, counts, strict=True):
        totals[condition] += each
    return [(each, totals[given]) for given, each in zip(conditions, counts, strict=True)]


def _at_most(hits: Array, n: Array, share: float) -> Array:
    """The binomial's lower tail."""
    from scipy.special import betainc

    return np.asarray(np.where(hits < n, betainc(n - hits, hits + 1, 1 - share), 1.0))


def _ratio(gap: Array, error: Array) -> Array:
    """gap/error, where no gap at no error is no evidence at all."""
    return np.where((gap == 0) & (error == 0), -np.inf, gap / error)


def _t_tail(t: Array, df: Array) -> Array:
    from scipy.special import stdtr

    return np.asarray(stdtr(df, -t))


def by_name(names: Iterable[list[str]], values: Array) -> list[dict[str, Any]]:
    flat = iter(values.tolist())
    return [dict(zip(each, islice(flat, len(each)), strict=True)) for each in names]
