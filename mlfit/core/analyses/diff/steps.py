"""The steps in a history: the splits at which Wilcoxon's rank sum is too far out for chance.

Its tails are nothing like a Gaussian's near either end, which is where a new slowdown lies. So a
split's strength is Chernoff's exponent, from the sum's exact generating function.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import compress, pairwise
from math import lgamma
from typing import NamedTuple

import numpy as np

from mlfit.core.numerics.arrays import Array, appended

_LEAST_SIDE, _LEAST_WINDOW = 2, 12
_MOST_CORRELATION = 0.95
_TILT_RATIO = 1.25  # between the tilts that are tried, which loses about 1% of an exponent
_WHOLE_SHARE = 0.7  # of alpha. The rest is for windows, where a step that was undone shows


class Split(NamedTuple):
    place: int  # of the first build after it
    strength: float
    before: int  # builds of its window
    window: int
    searches: float  # how many such windows alpha is shared among

    def p_value(self) -> float:
        """With Siegmund's count of how many of a window's splits are as good as independent."""
        from scipy.special import ndtr

        n, m, z = self.window, self.before, np.sqrt(2 * self.strength)
        if not z > 0:
            return 1.0
        orders = lgamma(n + 1) - lgamma(m + 1) - lgamma(n - m + 1)
        sides = np.arange(_LEAST_SIDE, n - _LEAST_SIDE + 1.0)
        half = z * np.sqrt(n / (sides * (n - sides))) / 2
        below, density = ndtr(half), np.exp(-half * half / 2) / np.sqrt(2 * np.pi)
        tries = np.sum(2 * half * (below - 0.5) / (half * below + density))
        return float(min(2 * max(ndtr(-z), np.exp(-orders)) * max(tries, 1) * self.searches, 1))

    def of(self, values: Array) -> Split:
        """The same split of other values."""
        start = self.place - self.before
        strengths = _strengths(values[None, start : start + self.window])
        return self._replace(strength=strengths[0, self.before])


def steps_in(values: Array, alpha: float) -> tuple[list[int], list[float], bool]:
    """Their places and p-values, and True; or else the likeliest one's, and False."""
    best = _strongest(values, 0, len(values))
    splits, waiting = [], [(0, len(values), best)]
    while waiting:
        start, end, split = waiting.pop()
        if split.p_value() < alpha:
            splits.append(split)
            for own in (start, split.place), (split.place, end):
                waiting.append((*own, _strongest(values, *own)))
    splits.sort()
    edges = [0, *(each.place for each in splits), len(values)]
    # Wandering looks like many steps. With each that goes, more of it shows in what is left over.
    while splits:
        for at in range(1, len(edges) - 1):
            edges[at] = _placed(values, *edges[at - 1 : at + 2])
        news = _innovations(values, edges)
        found = [
            max(each.of(news).p_value(), _between(*edges[at : at + 3]).of(news).p_value())
            for at, each in enumerate(splits)
        ]
        if max(found) < alpha:
            return edges[1:-1], found, True
        # Of neighbours only the weaker goes, as the other may then stand.
        around = np.pad(found, 1)
        goes = (around[1:-1] >= np.maximum(around[2:], alpha)) & (around[1:-1] > around[:-2])
        splits = list(compress(splits, ~goes))
        edges = [0, *compress(edges[1:-1], ~goes), len(values)]
    if best.strength:
        best = best.of(_innovations(values, [0, best.place, len(values)]))
    return [best.place], [max(best.p_value(), alpha)], False


def least_p_value(builds: int) -> float:
    """Of the plainest step that so many builds could show."""
    return _strongest(np.arange(builds), 0, builds).p_value()


def _strongest(values: Array, start: int, end: int) -> Split:
    """In a stretch, or in windows of a half, a quarter and so on of it, which overlap by half."""
    length = end - start
    if length < 2 * _LEAST_SIDE:
        return Split(start + length // 2, 0.0, 0, length, 1.0)
    sizes = [length >> level for level in range(max(length // _LEAST_WINDOW, 1).bit_length())]
    found = []
    for size in sizes:
        starts = np.linspace(start, end - size, 2 * (length // size) - 1).astype(int)
        share = (1 - _WHOLE_SHARE) / max(len(sizes) - 1, 1) / len(starts)
        share = share if size < length else _WHOLE_SHARE if sizes[1:] else 1.0
        strengths = _strengths(values[starts[:, None] + np.arange(size)])
        row, before = divmod(int(strengths.argmax()), size + 1)
        before = before or size // 2
        searches = len(values) / length / share
        found.append(
            Split(int(starts[row]) + before, strengths[row, before], before, size, searches)
        )
    best = min(found, key=lambda each: (each.p_value(), -each.strength))
    if best.p_value() == 1:
        return found[0]
    first = best.place - best.before
    place = _placed(values, first, best.place, first + best.window)
    return best._replace(place=place, before=place - first)


def _between(start: int, place: int, end: int) -> Split:
    return Split(place, 0.0, place - start, end - start, 1.0)


def _placed(values: Array, start: int, place: int, end: int) -> int:
    """Where the values stop being nearer the old median. Ranks cannot tell how plain that is."""
    own, old, new = values[start:end], np.median(values[start:place]), np.median(values[place:end])
    costs = np.cumsum(np.abs(own - old) - np.abs(own - new))[_LEAST_SIDE - 1 : -_LEAST_SIDE]
    if not len(costs) or old == new:
        return place
    return start + _LEAST_SIDE + int(costs.argmin())


def _innovations(values: Array, edges: list[int]) -> Array:
    """Less what each owes to the last, by the autocorrelation of the ranks between the steps."""
    parts = [values[start:end] for start, end in pairwise(edges)]
    scores = np.concatenate([_ranks(each[None])[0] / len(each) for each in parts])
    if not scores.any():
        return values
    measured = scores[1:] @ scores[:-1] / (scores @ scores)
    # Each level that was taken out makes it seem less.
    rho = measured + (2 * len(parts) - 1) * (1 + 2 * measured) / len(values)
    error = len(values) ** -0.5
    rho += error * (rho > error)  # too little of it raises false alarms, and too much costs little
    before = appended(np.median(parts[0]), values[:-1])
    return np.asarray(values - np.clip(rho, 0, _MOST_CORRELATION) * before)


def _strengths(windows: Array) -> Array:
    """(windows, length + 1), by how many values lie before the split."""
    sums = np.pad(np.abs(np.cumsum(_ranks(windows), axis=1)) - 0.5, ((0, 0), (1, 0)))
    tilts, cumulants = _cumulants(windows.shape[1])
    found = np.max(tilts[:, None, None] * sums - cumulants[:, None], axis=0, initial=0)
    found[:, :_LEAST_SIDE] = found[:, -_LEAST_SIDE:] = 0
    return np.asarray(found)


def _ranks(windows: Array) -> Array:
    """About their mean, with ties sharing theirs."""
    first, last = (
        np.argsort(np.argsort(each, axis=1, kind="stable"), axis=1)
        for each in (windows, windows[:, ::-1])
    )
    return np.asarray((first + last[:, ::-1] - (windows.shape[1] - 1)) / 2)


@lru_cache(maxsize=16)
def _cumulants(length: int) -> tuple[Array, Array]:
    """Tilts, and the rank sum's cumulant function at each of them and each split."""
    tilts = np.exp(np.arange(np.log(2 / length**1.5), np.log(4), np.log(_TILT_RATIO)))
    x = np.outer(tilts, np.arange(1, length + 1))
    sums = np.pad(np.cumsum(x / 2 + np.log(-np.expm1(-x) / x), axis=1), ((0, 0), (1, 0)))
    return tilts, sums[:, -1:] - sums - sums[:, ::-1]
