"""How many independent rows each side of a check is worth, where its model's assumptions fail."""

from __future__ import annotations

import numpy as np

from mlfit.core.inference.allowances import Allowance, Cause
from mlfit.core.results.result import Result

_ROWS_THAT_TELL = 100


def worth(baseline: Result, new: Result, name: str) -> float:
    """As a share of its rows. With no drift, both sides have one cause, and so one factor.

    A change within the new rows looks like such a cause too. So that it cannot hide itself, they
    have no say where the baseline is long enough to show that there is none.
    """
    if "widening" not in baseline.state and "widening" not in new.state:
        return 1.0
    old, own = (Allowance.saved(each.state).get(name, Allowance()) for each in (baseline, new))
    sides = [old, own] if old.causes or baseline.n < _ROWS_THAT_TELL else []
    if not (sides := [each for each in sides if each.causes & ~int(Cause.RESAMPLED)]):
        return 1.0
    df = sum(each.df for each in sides)
    both = Allowance(sum(each.scale * each.df for each in sides) / df, df)
    return min(float(both.factor(0.99, np.inf)) ** -2, 1.0)
