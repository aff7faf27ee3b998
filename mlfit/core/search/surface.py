"""The lowest point of a deviance in a few coordinates, found by differences, for a batch.

A coordinate that scales a deviation may pass through 0, so that a variance of 0 is an ordinary
point, and far from there is its logarithm.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mlfit.core.distributions.family import Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.differences import Stencil, stencil
from mlfit.core.numerics.linear_algebra import diagonal
from mlfit.records import dataclass

_MOST_STEPS, _MOST_RESTARTS, _LONGEST_STEP = 80, 4, 1.5
_RUNGS, _RUNGS_ABOUT_TOP = [0, 0.15, 0.5, 1, 2, 3, 4.5], [-2, -1, 0.5, 2]
_SHARP = 30  # a curvature that takes some ten labels, and leaves little room for a second minimum


class Sample(NamedTuple):
    deviance: Array
    rounding: Array
    values: Values  # of the parameters


class Shape(NamedTuple):
    """The surface at the points of a stencil, with each problem's step."""

    sample: Sample
    around: Stencil
    step: Array

    @property
    def floor(self) -> Array:
        """The curvature that is rounding."""
        return np.asarray(10 * self.sample.rounding[0] / self.step**2)

    def of(self, heights: Array) -> tuple[Array, Array, Array]:
        """The value, slopes and curvatures of anything that is known at those points."""
        changes, step = heights - heights[0], self.step[:, None]
        bends = np.einsum("ijs,sb->bij", self.around.bends, changes) / step[:, None] ** 2
        return heights[0], (self.around.slopes @ changes).T / step, bends


@dataclass(frozen=True)
class Surface:
    at: Callable[[Array, Array], Sample]  # from datasets, and (tries, datasets, coordinates)
    horizons: Array  # of each coordinate: beyond it, it has run away
    scales: Array  # the coordinates that scale a deviation
    is_cheap: bool

    def shape(self, datasets: Array, points: Array, rounding: Array, fine: bool = False) -> Shape:
        around = stencil(points.shape[1], fine)
        step = np.minimum(2 * rounding ** (1 / 5 if fine else 1 / 3), 0.1)
        sample = self.at(datasets, points + around.offsets[:, None] * step[:, None])
        return Shape(sample, around, step)


class Lowest(NamedTuple):
    point: Array
    deviance: Array
    rounding: Array
    converged: Array
    is_level: Array  # (datasets, coordinates): where one changes nothing, however far it goes
    leaning: Array  # a point close in deviance where the slopes show a way, as they do not at 0
    shape: Shape  # a hair from the `point`


def lowest(surface: Surface, starts: Sequence[Array], fine: bool) -> Lowest:
    """A `fine` one ends on differences of fourth order, whose curvatures have all their digits."""
    found, every = descended(surface, starts), np.arange(len(starts[0]))
    is_level, leaning, due = np.zeros(found.point.shape, bool), found.point.copy(), every
    for _ in range(_MOST_RESTARTS):
        lower = _probed(surface, found, due, is_level, leaning)
        if not len(due := due[is_lower := ~np.isnan(lower[:, 0])]):
            break
        for whole, own in zip(found, _descended(surface, due, lower[is_lower]), strict=True):
            whole[due] = own
    found.converged[due] = False
    shape = surface.shape(every, found.point, found.rounding, fine)
    deviance, slopes, bends = shape.of(shape.sample.deviance)
    step = _newton(slopes, bends, shape.floor)[0]
    step *= np.abs(step).max(axis=1, keepdims=True) < 0.01
    point = np.where(np.abs(found.point + step) < 1e-7, 0, found.point + step)
    deviance = deviance + (step * slopes).sum(axis=1) / 2
    converged = found.converged & np.isfinite(deviance) & (found.rounding < 1e-3)
    return Lowest(point, deviance, found.rounding, converged, is_level, leaning, shape)


class Descent(NamedTuple):
    point: Array
    deviance: Array
    rounding: Array
    converged: Array
    sharpness: Array


def descended(surface: Surface, starts: Sequence[Array], steps: int = _MOST_STEPS) -> Descent:
    """From each dataset's best start. A tie stays with the earlier."""
    every = np.arange(len(starts[0]))
    found = _descended(surface, np.tile(every, len(starts)), np.concatenate(starts), steps)
    depths = np.where(found.converged, found.deviance, found.deviance + 1e-3).reshape(
        len(starts), -1
    )
    best = (depths <= depths.min(axis=0) + 1e-7).argmax(axis=0) * len(every) + every
    return Descent(*(each[best] for each in found))


def _descended(
    surface: Surface, datasets: Array, start: Array, steps: int = _MOST_STEPS
) -> Descent:
    size, step, active = len(start), np.zeros(start.shape), np.arange(len(start))
    rounding = np.nan_to_num(surface.at(datasets, start[None]).rounding[0])
    found = Descent(start.copy(), np.full(size, np.inf), rounding, np.zeros(size, bool), 0 * start)
    for _ in range(steps):
        trial = np.clip(found.point[active] + step[active], -surface.horizons, surface.horizons)
        shape = surface.shape(datasets[active], trial, rounding[active])
        deviance, slopes, bends = shape.of(shape.sample.deviance)
        better = (deviance <= (found.deviance + 10 * rounding)[active]) & np.isfinite(
            bends.sum(axis=(1, 2))
        )
        moved = active[better]
        found.point[moved], found.deviance[moved] = trial[better], deviance[better]
        found.sharpness[moved] = diagonal(bends[better])
        rounding[moved] = shape.sample.rounding[0, better]
        step[active] /= 4
        own, gain = _newton(slopes[better], bends[better], shape.floor[better])
        step[moved] = own / np.maximum(np.abs(own).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
        found.converged[moved] = gain < (1e-10 if surface.is_cheap else 1e-3) + 30 * rounding[moved]
        is_lost = (np.abs(found.point[active]) >= surface.horizons).any(axis=1)
        is_lost |= np.abs(step[active]).max(axis=1) < 1e-9
        if not len(active := active[~found.converged[active] & ~is_lost]):
            break
    found.point[found.converged] += step[found.converged]
    return found


def _newton(slopes: Array, bends: Array, floor: Array) -> tuple[Array, Array]:
    """A step downhill, which leaves a saddle and stays on a level; and what it should gain."""
    curvatures, axes = np.linalg.eigh(np.nan_to_num(bends))
    along, floor = np.einsum("bij,bi->bj", axes, slopes), floor[:, None]
    lengths = np.abs(along) / np.maximum(np.abs(curvatures), floor)
    lengths = np.where(curvatures < -10 * floor, np.maximum(lengths, 0.1), lengths)
    lengths *= np.maximum(np.abs(along), np.abs(curvatures)) > floor
    gain = (lengths**2 * np.maximum(np.abs(curvatures), floor)).sum(axis=1) / 2
    return np.einsum("bij,bj->bi", axes, -np.copysign(lengths, along)), gain


def _probed(surface: Surface, found: Descent, due: Array, is_level: Array, leaning: Array) -> Array:
    """Tries each scale far and wide, as a deviance has plateaus and may have a second minimum.

    Gives any lower points. Otherwise a scale that does as well at 0 is put there.
    """
    point, lower = found.point[due], np.full(found.point[due].shape, np.nan)
    tops, gains = np.abs(point).max(axis=1), np.zeros(len(due))
    rungs = np.abs([*(each + 0 * tops for each in _RUNGS), *(tops + e for e in _RUNGS_ABOUT_TOP)])
    leaning[due] = point
    for at in surface.scales.tolist():
        sharpness = np.maximum(found.sharpness[due, at], 1e-9)
        own = np.where(np.abs(point[:, at]) < 1e-3, np.minimum(sharpness**-0.5, 0.15), point[:, at])
        leaning[due, at] = own
        if not len(some := np.flatnonzero(surface.is_cheap | (sharpness < _SHARP))):
            continue
        tried, places = np.tile(point[some], (len(rungs), 1, 1)), due[some]
        tried[:, :, at] = np.minimum(rungs[:, some], surface.horizons[at] - 1)
        sample, each = surface.at(places, tried), np.arange(len(some))
        rises = np.nan_to_num(sample.deviance - found.deviance[places], nan=np.inf)
        slack = 1e-8 + 100 * (sample.rounding + found.rounding[places])
        is_level[places, at] = (np.abs(rises) < 100 * slack).all(axis=0)
        found.point[places[rises[0] < slack[0]], at] = 0
        is_weak, near = sharpness[some] < 0.1, np.where(rises < 1, rises, -1)
        furthest = tried[near.argmax(axis=0), each, at]
        leaning[places, at] = np.where(is_weak & (furthest > 0), furthest, own[some])
        best = (rises := np.nan_to_num(rises + 100 * slack, nan=np.inf)).argmin(axis=0)
        wins = rises[best, each] < gains[some]
        lower[some[wins]], gains[some[wins]] = tried[best, each][wins], rises[best, each][wins]
    return lower
