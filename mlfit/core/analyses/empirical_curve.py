"""The distribution that ranges and truncated rows show by themselves, with no family."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from mlfit.core.numerics.arrays import Array, appended
from mlfit.records import dataclass

_MOST_ROUNDS, _MOST_WORK = 20_000, 4e7  # work is rounds times rows
_SETTLED = 1e-9


@dataclass(frozen=True)
class EmpiricalCurve:
    """Each mass lies somewhere from its `low` to its `high`, given a value of `floor` or more."""

    method: Literal["Kaplan–Meier", "Turnbull"]
    low: Array
    high: Array
    masses: Array
    floor: float

    @property
    def cumulative(self) -> Array:
        return np.cumsum(self.masses)


def empirical_curve(
    low: Array, high: Array, weights: Array, floor: Any = -np.inf, ceiling: Any = np.inf
) -> EmpiricalCurve:
    """A range leaves out its `low`, so a survivor outlives a death at the same time.

    The bounds of truncation include their ends.
    """
    every = np.array(np.broadcast_arrays(low, high, floor, ceiling), float)
    values, ranks = np.unique(every, return_inverse=True)
    # Even places are the values, and odd ones the gaps after them.
    places = 2 * ranks.reshape(every.shape)
    places[0] += low != high
    places, same = np.unique(places, axis=1, return_inverse=True)
    weights = np.bincount(same.ravel(), weights)
    first, last, entry, exit_ = places
    is_exact, end = first == last, exit_.max()
    method: Literal["Kaplan–Meier", "Turnbull"] = "Kaplan–Meier"
    if (exit_ == end).all() and (is_exact | (last == end)).all():
        kept = first > _false_start(first, is_exact, entry, weights)
        entry = entry[kept]
        starts, stops, masses = _product_limit(
            first[kept], is_exact[kept], entry, weights[kept], end
        )
    elif np.ptp(entry) == 0 and (is_exact | (first <= entry + 1)).all():
        mirrored = _product_limit(-last, is_exact, -exit_, weights, -entry[0])
        stops, starts, masses = -mirrored[0][::-1], -mirrored[1][::-1], mirrored[2][::-1]
    else:
        method, (starts, stops, masses) = "Turnbull", _turnbull(places, weights)
    some = masses > 1e-7 / weights.sum()
    return EmpiricalCurve(
        method,
        values[starts[some] // 2],
        values[-(-stops[some] // 2)],
        masses[some],
        values[entry.min() // 2],
    )


def _hazards(first: Array, is_exact: Array, entry: Array, weights: Array) -> tuple[Array, Array]:
    times, which = np.unique(first[is_exact], return_inverse=True)

    def before(places: Array) -> Array:
        passed = np.bincount(np.searchsorted(times, places, "right"), weights, len(times) + 1)
        return np.cumsum(passed)[:-1]

    at_risk = before(entry - 1) - before(first)
    return times, np.minimum(np.bincount(which, weights[is_exact]) / at_risk, 1)


def _false_start(first: Array, is_exact: Array, entry: Array, weights: Array) -> int:
    """Where the few early entrants all end before the rest enter, which would end the curve."""
    times, hazards = _hazards(first, is_exact, entry, weights)
    return int(times[(hazards > 1 - 1e-9) & (times < np.median(entry))].max(initial=-1))


def _product_limit(
    first: Array, is_exact: Array, entry: Array, weights: Array, end: int
) -> tuple[Array, Array, Array]:
    times, hazards = _hazards(first, is_exact, entry, weights)
    surviving = np.cumprod(appended(1, 1 - hazards))
    masses = -np.diff(surviving, append=0)
    return appended(times, first.max()), appended(times, end), masses


def _turnbull(places: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Self-consistency, over the innermost intervals: the only ones that can hold any mass."""
    first, last, entry, exit_ = places
    opens, closes = np.union1d(first, exit_ + 1), np.union1d(last, entry - 1)
    stops = np.unique(closes[np.searchsorted(closes, opens[opens <= last.max()])])
    starts = opens[np.searchsorted(opens, stops, "right") - 1]
    size = len(starts)
    seen = np.searchsorted(starts, first), np.searchsorted(stops, last, "right")
    visible = np.searchsorted(starts, entry), np.searchsorted(stops, exit_, "right")

    def pull(spans: tuple[Array, Array], cumulative: Array) -> Array:
        """For each interval, the sum of weight over probability of the spans that hold it."""
        each = weights / (cumulative[spans[1]] - cumulative[spans[0]])
        changes = np.bincount(spans[0], each, size + 1) - np.bincount(spans[1], each, size + 1)
        return np.cumsum(changes)[:-1]

    masses = np.full(size, 1 / size)
    for _ in range(min(_MOST_ROUNDS, int(_MOST_WORK / len(weights)))):
        cumulative = appended(0, np.cumsum(masses))
        better = masses * np.maximum(pull(seen, cumulative), 0) / pull(visible, cumulative)
        better /= better.sum()
        change = np.abs(better - masses).sum()
        masses = better if np.isfinite(change) else masses
        if not change > _SETTLED:
            break
    return starts, stops, masses
