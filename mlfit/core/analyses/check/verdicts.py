"""From the raw p-values of every comparison in a run to what has drifted."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from itertools import islice

import numpy as np

from mlfit.core.analyses.check.bounds import Bounds
from mlfit.core.analyses.check.p_values import holm
from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.result import Entry, Notice, Result, Value, as_float, number
from mlfit.errors import listed
from mlfit.records import dataclass

_UNSEEN: Entry = {"estimate": 0.0, "unbiased": 0.0}
_UNBOUNDED = [np.nan, np.nan]
_TOO_LITTLE = Notice("too-little-data", "there is too little data for any test")


@dataclass(frozen=True)
class Comparison:
    baseline: Result
    new: Result
    p_values: Mapping[str, float]  # NaN where no test could be made
    logarithms: Collection[str] = ()  # parameters whose relative change depends on the unit
    bounds: Bounds = field(default_factory=dict)


def judged(comparisons: Sequence[Comparison], alpha: float) -> list[Result]:
    """Holm's correction runs over all the tests, so `alpha` bounds any false alarm in the run."""
    p_values = np.array([p for each in comparisons for p in each.p_values.values()], float)
    verdicts = iter(holm(p_values, alpha).tolist())
    return [_result(each, list(islice(verdicts, len(each.p_values)))) for each in comparisons]


def _result(comparison: Comparison, drifted: Sequence[bool]) -> Result:
    baseline, new, p_values = comparison.baseline, comparison.new, comparison.p_values
    if (new.error and not any(drifted)) or all(p != p for p in p_values.values()):
        return replace(
            new,
            parameters={},
            statistics={},
            intervals={},
            state={},
            warnings=(),
            error=new.error or _TOO_LITTLE,
        )
    parameters = {}
    for (name, p_value), verdict in zip(p_values.items(), drifted, strict=True):
        before, after = baseline.parameters.get(name, _UNSEEN), new.parameters.get(name, _UNSEEN)
        change, ends = _change(before, after), comparison.bounds.get(name, _UNBOUNDED)
        if name in comparison.logarithms:
            ends = np.divide(ends, abs(baseline.estimate(name))).tolist()
        lower, upper = _around(change, _UNBOUNDED if p_value != p_value else ends)
        parameters[name] = {
            "baseline": before["estimate"],
            "estimate": after["estimate"],
            "change": change,
            "change_lower": lower,
            "change_upper": upper,
            "p_value": number(p_value),
            "drifted": verdict,
        }
    statistics: dict[str, Value] = {"baseline_n": baseline.n, "drifted": sum(drifted)}
    statistics |= {
        name: new.statistics[name] for name in ("lag1", "levels") if name in new.statistics
    }
    intervals: dict[str, Entry] = {}
    for name in comparison.logarithms:
        change = number(np.expm1(new.estimate(name) - baseline.estimate(name)))
        lower, upper = _around(change, np.expm1(comparison.bounds.get(name, _UNBOUNDED)))
        statistics[indexed("change_in_values", name)] = change
        intervals[indexed("change_in_values", name)] = {"lower": lower, "upper": upper}
    return replace(
        new,
        parameters=parameters,
        statistics=statistics,
        intervals=intervals,
        state={},
        error=None,  # a stuck column may have no fit
        warnings=list(_doubts(comparison)),
    )


def _change(before: Entry, after: Entry) -> float | None:
    form = "estimate" if None in (before["unbiased"], after["unbiased"]) else "unbiased"
    old, new = as_float(before[form]), as_float(after[form])
    return number((new - old) / abs(old)) if old else None


def _around(change: float | None, ends: Iterable[float]) -> tuple[float | None, float | None]:
    """A correction for bias can carry a tiny sample's change past its estimates' bounds."""
    lower, upper = ends
    if change is None:
        return None, None
    return number(min(lower, change)), number(max(upper, change))  # each keeps a first NaN


def new_labels(baseline: Result, new: Result) -> Iterator[Notice]:
    if added := [name for name in new.parameters if name not in baseline.parameters]:
        yield Notice("new-label", f"the baseline never saw the label of {listed(added)}")


def _doubts(comparison: Comparison) -> Iterator[Notice]:
    baseline, new = comparison.baseline, comparison.new
    yield from new_labels(baseline, new)
    if skipped := [name for name, p in comparison.p_values.items() if p != p]:
        yield Notice(
            "test-skipped",
            f"{listed(skipped)} could not be tested, as one side is constant, too small or at a"
            " limit",
        )
