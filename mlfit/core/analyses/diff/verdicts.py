"""From differences to relative changes, each with a verdict read off its interval."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mlfit.core.analyses.diff.design import Design, Pairing
from mlfit.core.analyses.diff.differences import Difference
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.changes import failing, indices_of
from mlfit.core.results.fits import Entries, Fits
from mlfit.core.results.parameter_names import Names, indexed
from mlfit.core.results.result import Notice, counts
from mlfit.errors import counted
from mlfit.records import dataclass

ONE_VALUE = Notice(
    "one-value", "one value a side cannot be tested, so the change has no interval", is_note=True
)
_UNPAIRED = Notice(
    "unpaired",
    "the sides share under four fifths of their runs, so they were not paired",
    is_note=True,
)
_ROUNDING = 1e-12  # 100 to 105 is within 5%, though its logarithms say a little more
_SECOND_LOOK = 0.5  # of alpha: two tests at the whole of it would raise far more false alarms
_DROWNING = 3  # times the typical value's interval
_MEANINGLESS = 100  # times the larger of old and new
_MOST_NEEDED = 1e9
_FIELDS = ("estimate", "lower", "upper", "p_value", "verdict", "average")


@dataclass(frozen=True)
class Question:
    alpha: float = 0.01
    tolerance: float = 0.0
    direction: str = "both"
    quantiles: Sequence[float] = ()
    average: str = "auto"


@dataclass(frozen=True)
class _Change:
    """One measure of each comparison, in the data's own unit and relative to |old|."""

    old: Array
    new: Array
    estimate: Array
    lower: Array
    upper: Array
    p_value: Array
    verdict: Array
    average: Array
    geometric: Array
    runs_needed: Array

    @property
    def is_clear(self) -> Array:
        return np.isin(self.verdict, failing("both"))


def changes(
    pairing: Pairing, question: Question, ordered: bool, search: tuple[Array, Array] | None = None
) -> Fits:
    """Bonferroni's bound shares out alpha, so that all the intervals hold together.

    Sides that a `search` chose have its p-value, and whether it found that they differ.
    """
    old, new, size, design = pairing.old, pairing.new, len(pairing.most), pairing.design(ordered)
    lone = (old.rows.n == 1) & (new.rows.n == 1)
    alpha = question.alpha / max((size - lone.sum()) * (1 + len(question.quantiles)), 1)
    tails = [design.quantile(share, alpha) for share in question.quantiles]
    found = [_of_averages(design, question, alpha)]
    found = [_searched(found[0], *search)] if search else found
    found += [_change(design, each, question.tolerance, alpha) for each in tails]
    parameters, needed = [], {}
    for change, indices in zip(found, indices_of(question.quantiles), strict=True):
        named = {
            "old": {"estimate": change.old},
            "new": {"estimate": change.new},
            "change": {field: getattr(change, field) for field in _FIELDS},
        }
        parameters += [
            Entries.alike(Names.every(stem, *([each] for each in indices)), size, fields)
            for stem, fields in named.items()
        ]
        needed[indexed("runs_needed", *indices)] = counts(change.runs_needed)
    statistics = {
        "n_old": old.rows.segments.counts,
        "n_new": new.rows.segments.counts,
        "runs_old": old.runs,
        "runs_new": new.runs,
        "paired": design.paired.astype(int),
        "geometric": found[0].geometric.astype(int),
        "drifted": sum(np.isin(each.verdict, failing(question.direction)) for each in found),
        "pairs": pairing.shared * design.paired,
        **needed,
    }
    doubts = [
        (lone, ONE_VALUE),
        *_doubts_about_pairs(pairing),
        *_doubts_about_tails(design, question.quantiles, tails),
    ]
    fits = Fits(np.full(size, None, object), parameters)
    return fits.with_statistics(statistics).flagged(warnings=doubts)


def _searched(change: _Change, p_value: Array, differs: Array) -> _Change:
    """The likeliest of many splits looks clearer than it is, so there 0 stays in the interval."""
    return replace(
        change,
        lower=np.where(differs, change.lower, np.minimum(change.lower, 0)),
        upper=np.where(differs, change.upper, np.maximum(change.upper, 0)),
        p_value=p_value,
        verdict=np.where(differs, change.verdict, "unclear"),
        runs_needed=np.where(differs, change.runs_needed, np.nan),
    )


def _of_averages(design: Design, question: Question, alpha: float) -> _Change:
    def of(average: str) -> _Change:
        own = design if average == "typical" else replace(design, trims=False)
        return _change(own, own.average(alpha), question.tolerance, alpha, average)

    if question.average != "auto":
        return of(question.average)
    typical, mean = of("typical"), of("mean")
    # Trimming throws away all that rates, sparse amounts and coarse timers have to say...
    is_blind = (design.lowest <= 0) | design.tied
    # ...but a freak row among them must not drown a change in all the rest.
    is_drowned = (mean.verdict == "unclear") & typical.is_clear & (typical.old * typical.new > 0)
    is_drowned &= mean.upper - mean.lower > _DROWNING * (typical.upper - typical.lower)
    worse = "lower" if question.direction == "down" else "higher"
    sees_more = mean.is_clear & ~typical.is_clear
    sees_more |= (mean.verdict == worse) & (typical.verdict != worse)
    sees_more &= mean.p_value < _SECOND_LOOK * alpha
    not_same = (typical.verdict == "same") & (np.abs(mean.estimate) > _limit(question.tolerance))
    takes_mean = (is_blind & ~is_drowned) | sees_more | not_same
    both = zip(vars(mean).values(), vars(typical).values(), strict=True)
    return _Change(*(np.where(takes_mean, *each) for each in both))


def _change(
    design: Design, found: Difference, tolerance: float, alpha: float, average: str | None = None
) -> _Change:
    def relative(difference: Array) -> Array:
        return np.where(design.geometric, np.expm1(difference), difference / np.abs(found.old))

    old, new = design.unscaled(found)
    estimate = np.where(design.paired, relative(found.estimate), (new - old) / np.abs(old))
    ends = [found.estimate - found.below, found.estimate + found.above]
    lower, upper = (
        np.where(reach == 0, estimate, np.where(np.isinf(reach), end, relative(end)))
        for end, reach in zip(ends, (found.below, found.above), strict=True)
    )
    is_open = np.isinf(lower) & (average is None)
    can_only_vanish = (design.lowest >= 0) & (old != 0) & ~is_open & (estimate >= -1)
    lower = np.where(can_only_vanish, np.maximum(lower, -1.0), lower)
    # Nothing is relative to 0, so there the difference itself is judged.
    low, high = np.where(old == 0, ends, [lower, upper])
    limit = np.where(old == 0, 0.0, _limit(tolerance))
    verdict = np.select(
        [low > limit, high < -limit, (low >= -limit) & (high <= limit)],
        ["higher", "lower", "same"],
        "unclear",
    )
    far = _MEANINGLESS * np.maximum(np.abs(1 + estimate), 1)
    limits = np.array([limit, -limit])
    limits = np.where(design.geometric, np.log1p(limits), limits * np.abs(found.old))
    needed = _needed(found, np.fmin(*np.abs(found.estimate - limits)), alpha)
    return _Change(
        old,
        new,
        estimate,
        np.where(lower < estimate - far, -np.inf, lower),
        np.where(upper > estimate + far, np.inf, upper),
        found.p_value,
        verdict.astype(object),
        np.full(len(old), average, object),
        design.geometric,
        np.where(verdict == "unclear", np.maximum(needed, design.fewest_observations + 1), np.nan),
    )


def _limit(tolerance: float) -> float:
    return tolerance * (1 + _ROUNDING)


def _needed(found: Difference, distance: Array, alpha: float) -> Array:
    """The observations a side at which the interval reaches only `distance` from the estimate."""
    from scipy.special import ndtri

    z = ndtri(alpha / 2)
    needed = np.ceil(found.spread * (z / distance) ** 2 + z * z / 2)  # Guenther's allowance for t
    return np.where(needed <= _MOST_NEEDED, needed, np.nan)


def _doubts_about_pairs(pairing: Pairing) -> Iterator[tuple[Array, Notice]]:
    yield ~pairing.paired & (2 * pairing.shared > pairing.most) & (pairing.most > 1), _UNPAIRED
    left_out = pairing.left_out
    for runs in np.unique(left_out[left_out > 0]).tolist():
        message = f"left out {counted(runs, 'run')} that only one side has, and paired the rest"
        yield left_out == runs, Notice("unmatched-runs", message, is_note=True)


def _doubts_about_tails(
    design: Design, shares: Sequence[float], found: Sequence[Difference]
) -> Iterator[tuple[Array, Notice]]:
    for share, difference, indices in zip(shares, found, indices_of(shares)[1:], strict=True):
        name, rows = indexed("change", *indices), design.smallest_run
        message = f"the interval of {name} is open, as there are too few rows"
        yield (
            np.isinf(difference.below) | np.isinf(difference.above),
            Notice("open-interval", message, is_note=True),
        )
        message = (
            f"a run has too few rows to reach the quantile of {name}, so its most extreme rows"
            " stand in. They compare fairly only between runs of equal size"
        )
        is_short = (rows > 0) & (rows * min(share, 1 - share) < 1 - _ROUNDING)
        yield is_short, Notice("short-runs", message)
