"""What can go wrong with new data and leave its parameters as they were."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from mlfit.core.analyses.check.fisher_exact import fisher_tails
from mlfit.core.analyses.check.p_values import holm
from mlfit.core.results.result import Notice, Result
from mlfit.records import dataclass

_PLAIN_RISE = 1 / 3  # in the share of missing cells, which counts however few the rows
_ENOUGH_FOR_RANGE = 20  # fewer values span too little of what is usual


@dataclass(frozen=True)
class Extremes:
    """The least and greatest value; NaN where they are not known."""

    low: float
    high: float
    are_estimated: bool = False


def missing_rises(pairs: Sequence[tuple[Result, Result]], alpha: float) -> Iterator[Notice]:
    """Where the rise is beyond chance, by Fisher's test and Holm's correction, or is plain."""
    cells = [(a.missing, a.n + a.missing, b.missing, b.n + b.missing) for a, b in pairs]
    counts = np.rint(np.array(cells, float).reshape(-1, 4).T)
    before, after = counts[0] / counts[1], counts[2] / counts[3]
    p_values, rose = np.ones(len(pairs)), after > before
    old, n_old, new, n_new = counts[:, rose]
    p_values[rose] = fisher_tails(old, n_old, new, n_new, np.ones(len(old)))[0]
    is_fault = holm(p_values, alpha) | (after - before > _PLAIN_RISE)
    for at in np.flatnonzero(is_fault).tolist():
        message = (
            f"{pairs[at][1].subject}: {100 * after[at]:.3g}% of the cells are missing, "
            f"against {100 * before[at]:.3g}% in the baseline"
        )
        yield Notice("more-missing", message, is_note=True)


def odd_row_count(baseline: Result, new: Result) -> Iterator[Notice]:
    """The message names no column, so that it is given once for them all."""
    before, after = baseline.n + baseline.missing, new.n + new.missing
    if not before / 2 <= after <= 2 * before:
        group = f" for {new.group_text}" * bool(new.group)
        message = (
            f"the new data has {'under half' if after < before else 'over twice'} the baseline's "
            f"rows{group}: {after:,.15g} against {before:,.15g}"
        )
        yield Notice("row-count", message, is_note=True)


def far_values(
    baseline: Result, known: Extremes, found: Extremes, in_logarithms: bool
) -> Iterator[Notice]:
    """Values that lie further outside the baseline's range than that range is wide."""
    values = np.array([known.low, known.high, found.low, found.high])
    low, high, least, most = np.log(values) if in_logarithms else values
    margin = (high - low) * max(1, _ENOUGH_FOR_RANGE / baseline.n)
    sides = (found.low, low - least), (found.high, most - high)
    if far := [f"{value:.12g}" for value, beyond in sides if beyond > margin]:
        message = (
            f"{baseline.subject}: the values reach {' and '.join(far)}, far outside the baseline's "
            f"{'fitted ' * known.are_estimated}range of {known.low:.6g} to {known.high:.6g}"
        )
        yield Notice("out-of-range", message, is_note=True)
