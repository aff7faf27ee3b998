"""From differences to relative changes, each with a verdict read off its interval."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mlfit.core.inference.change.design import Design
from mlfit.core.inference.change.differences import Difference
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.changes import failing, indices_of
from mlfit.core.results.fits import Entries, Fits
from mlfit.core.results.parameter_names import Names, indexed
from mlfit.core.results.result import Notice
from mlfit.records import dataclass

ONE_VALUE = Notice(
    "one-value", "one value a side cannot be tested, so the change has no interval", is_note=True
)
_UNPAIRED = Notice(
    "unpaired",
    "the sides share most of their runs but not all, so they were not paired",
    is_note=True,
)
_ROUNDING = 1e-12  # 100 to 105 is within 5%, though its logarithms say a little more


@dataclass(frozen=True)
class Question:
    alpha: float = 0.01
    tolerance: float = 0.0
    direction: str = "both"
    quantiles: Sequence[float] = ()


def changes(design: Design, question: Question) -> Fits:
    """Bonferroni's bound shares out alpha, so that all the intervals hold together."""
    old, new, size = design.old, design.new, len(design.paired)
    lone = (old.rows.n == 1) & (new.rows.n == 1)
    alpha = question.alpha / max((size - lone.sum()) * (1 + len(question.quantiles)), 1)
    found = [design.typical(alpha), *(design.quantile(p, alpha) for p in question.quantiles)]
    parameters, failures = [], np.zeros(size, int)
    for difference, indices in zip(found, indices_of(question.quantiles), strict=True):
        before, after = design.unscaled(difference)
        change = _change(design, difference, before, after, question.tolerance)
        failures += np.isin(change["verdict"], failing(question.direction))
        named = {"old": {"estimate": before}, "new": {"estimate": after}, "change": change}
        parameters += [
            Entries.alike(Names.every(stem, *([each] for each in indices)), size, fields)
            for stem, fields in named.items()
        ]
    statistics = {
        "n_old": old.rows.segments.counts,
        "n_new": new.rows.segments.counts,
        "runs_old": old.runs,
        "runs_new": new.runs,
        "paired": design.paired.astype(int),
        "geometric": design.geometric.astype(int),
        "drifted": failures,
    }
    nearly_paired = ~design.paired & (2 * design.shared_runs > np.maximum(old.runs, new.runs))
    doubts = [
        (lone, ONE_VALUE),
        (nearly_paired & ~design.within_run, _UNPAIRED),
        *_doubts_about_tails(design, question.quantiles, found[1:]),
    ]
    fits = Fits(np.full(size, None, object), parameters)
    return fits.with_statistics(statistics).flagged(warnings=doubts)


def _change(
    design: Design, found: Difference, old: Array, new: Array, tolerance: float
) -> dict[str, Array]:
    def relative(difference: Array) -> Array:
        return np.where(design.geometric, np.expm1(difference), difference / np.abs(found.old))

    estimate = np.where(design.paired, relative(found.estimate), (new - old) / np.abs(old))
    ends = [found.estimate - found.below, found.estimate + found.above]
    lower, upper = (
        np.where(reach == 0, estimate, np.where(np.isinf(reach), end, relative(end)))
        for end, reach in zip(ends, (found.below, found.above), strict=True)
    )
    can_only_vanish = design.never_negative & np.isfinite(lower) & (estimate >= -1)
    lower = np.where(can_only_vanish, np.maximum(lower, -1.0), lower)
    # Nothing is relative to 0, so there the difference itself is judged.
    low, high = np.where(old == 0, ends, [lower, upper])
    limit = np.where(old == 0, 0.0, tolerance * (1 + _ROUNDING))
    verdict = np.select(
        [low > limit, high < -limit, (low >= -limit) & (high <= limit)],
        ["higher", "lower", "same"],
        "unclear",
    )
    return {
        "estimate": estimate,
        "lower": lower,
        "upper": upper,
        "p_value": found.p_value,
        "verdict": verdict.astype(object),
    }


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
