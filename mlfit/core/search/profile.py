"""Profile likelihood: the best fit with one quantity held, and where that falls short."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from mlfit.core.likelihood.quantity import Quantity
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.critical_values import normal_critical, t_critical
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.search.climb import Ascent, Pull, climb
from mlfit.core.search.maximum import Maximum
from mlfit.records import dataclass

_MOST_STEPS, _STEPS_IN_REFIT, _MOST_UNSETTLED = 50, 25, 4
_SURELY_NEVER = 1e5  # standard errors
_PULL_WIDTH = 0.1  # of a standard error


@dataclass(frozen=True)
class Profile:
    """Of one quantity, for datasets with the same moving coordinates, which may repeat.

    Its *places* are on the scale of the quantity's coordinate if it has one.
    """

    maximum: Maximum
    datasets: Array
    moving: Array
    quantity: Quantity
    coordinate: int | None

    @lazy
    def centre(self) -> tuple[Array, Array, Array]:
        """The place of the maximum, its standard error, and how the point moves with the place."""
        likelihood, point = self.maximum.likelihood, self.maximum.peak.point[self.datasets]
        root = self.maximum.root[self.datasets]
        if self.coordinate is None:
            place, slopes, _ = likelihood.derivatives(
                partial(self._place, self.datasets), self.quantity.names, point, root / 1e3
            )
            slopes = slopes * 1e3
        else:
            place, slopes = point[:, self.coordinate], root[:, self.coordinate]
        error = column_norms(slopes[:, :, None])[:, 0]
        drift = np.nan_to_num(
            np.einsum("bij,bj->bi", root, slopes / error[:, None]) / error[:, None]
        )
        if self.coordinate is not None:  # an edge has no standard error
            error = np.where(error > 0, error, 1e-3 * likelihood.magnitudes[self.datasets])
        return place, error, drift

    def refit(
        self, some: Array, places: Array, start: Array, frame: Array, width: Array
    ) -> tuple[Array, Ascent]:
        """The peaks at about these places, with the places that they do have."""
        likelihood, datasets = self.maximum.likelihood, self.datasets[some]
        if self.coordinate is None:
            pull = Pull(self.quantity.function, self.quantity.names, places, width)
            peak = climb(
                likelihood,
                datasets,
                start,
                self.moving,
                frame=frame,
                pull=pull,
                steps=_STEPS_IN_REFIT,
            )
            return self._place(datasets, peak.point), peak
        start = start.copy()
        start[:, self.coordinate] = places
        return places, climb(
            likelihood,
            datasets,
            start,
            self.moving[self.moving != self.coordinate],
            frame=frame,
            gain=1e-6,
            steps=_STEPS_IN_REFIT,
        )

    def on_own_scale(self, places: Array) -> Array:
        if self.coordinate is None:
            return places
        values = self.maximum.likelihood.map.links[self.coordinate].bounded(places)
        return np.where(np.isinf(places), places, values)

    def crossings(self, signs: Array, cutoffs: Array) -> tuple[Array, Ascent]:
        """Where twice the fall first reaches the cutoff, on the side of each sign.

        It is infinite where the fall never does, and NaN where a search failed. The peaks are the
        highest that were met.
        """
        top, goal = self.maximum.peak[self.datasets], np.sqrt(cutoffs)
        (centre, error, drift), size = self.centre, len(signs)
        highest, last = top[np.arange(size)], top[np.arange(size)]
        drift, slope = drift * signs[:, None], 1 / error
        # Distances from the centre: the furthest inside, the nearest outside, and the latest.
        inside, outside, latest, height = (
            np.zeros(size),
            np.full(size, np.inf),
            np.zeros(size),
            np.zeros(size),
        )
        stride, found = np.full(size, np.inf), np.full(size, np.nan)
        unsettled = np.zeros(size, int)
        wanted, active = goal * error, np.flatnonzero(np.isfinite(goal * error) & (error > 0))
        for _ in range(_MOST_STEPS):
            if not len(active):
                break
            a = active
            width = _PULL_WIDTH * np.minimum(1 / slope[a], np.maximum(error[a], wanted[a]))
            lead = width**2 * slope[a] * goal[a] if self.coordinate is None else 0
            start = last.point[a] + drift[a] * (wanted[a] - latest[a])[:, None]
            places, peak = self.refit(
                a, centre[a] + signs[a] * (wanted[a] + lead), start, last.frame[a], width
            )
            distance = signs[a] * (places - centre[a])
            root = np.sqrt(np.maximum(2 * (top.value[a] - peak.value), 0))
            # A search that failed still shows that the profile is at least as high.
            valid = (peak.converged | (root < goal[a])) & np.isfinite(root) & (distance > 0)
            rises = valid & (peak.value > highest.value[a] + 1e-5 + 1e4 * top.rounding[a])
            highest[a[rises]] = peak[rises]
            v, moved = a[valid], (distance - latest[a])[valid]
            steep = (root[valid] - height[v]) / moved
            slope[v] = np.where(steep > 0, steep, slope[v] / 4)
            drift[v] = np.nan_to_num(
                (peak.point[valid] - last.point[v]) / moved[:, None], posinf=0, neginf=0
            )
            last[v], latest[v], height[v] = peak[valid], distance[valid], root[valid]
            is_in = height[v] < goal[v]
            inside[v] = np.where(is_in, np.maximum(inside[v], latest[v]), inside[v])
            outside[v] = np.where(is_in, outside[v], np.minimum(outside[v], latest[v]))
            stride[a] = np.where(valid, 2 * stride[a], np.abs(wanted[a] - latest[a]) / 4)
            secant = latest[a] + (goal[a] - height[a]) / slope[a]
            further = np.minimum(secant, np.maximum(3 * inside[a], goal[a] * error[a]))
            bracketed = (secant > inside[a]) & (secant < outside[a])
            chosen = np.where(
                np.isinf(outside[a]),
                further,
                np.where(bracketed, secant, (inside[a] + outside[a]) / 2),
            )
            wanted[a] = np.clip(chosen, latest[a] - stride[a], latest[a] + stride[a])
            done = valid & (
                (np.abs(height[a] - goal[a]) < 1e-5) | (outside[a] - inside[a] < 1e-8 * inside[a])
            )
            unsettled[a] += ~peak.converged & np.isfinite(peak.value)
            finest = 1e7 * np.spacing(np.abs(centre[a])) if self._is_edge else error[a]
            blocked = stride[a] < 1e-6 * np.maximum(finest, latest[a])
            lost = unsettled[a] >= _MOST_UNSETTLED
            never = np.isinf(outside[a]) & (
                blocked
                | (lost & (highest.value[a] > top.value[a]))
                | (inside[a] > self._horizon(error[a]))
            )
            found[a] = np.select(
                [done, never],
                [chosen, np.where(blocked & self._is_edge, inside[a], np.inf)],
                np.nan,
            )
            active = a[~done & ~never & ~blocked & ~lost]
        return self.on_own_scale(centre + signs * found), highest

    @property
    def _is_edge(self) -> bool:
        return self.coordinate in self.maximum.likelihood.map.rough.tolist()

    def _horizon(self, error: Array) -> Array:
        is_linked = (
            self.coordinate is not None
            and self.maximum.likelihood.map.links[self.coordinate].is_bounded
        )
        return np.minimum(
            _SURELY_NEVER * error * (1e4 if self._is_edge else 1), 25.0 if is_linked else np.inf
        )

    def _place(self, datasets: Array, points: Array) -> Array:
        values = self.quantity.function(self.maximum.likelihood.named(datasets, points))
        return np.broadcast_to(values, points.shape[:-1])


def profile_interval(
    maximum: Maximum, name: Any, quantity: Quantity, level: float, is_adjusted: bool, wanted: Array
) -> tuple[Array, Array, Array]:
    """Both ends for each dataset that is `wanted`, and the highest point that was met."""
    if (key := (name, level, is_adjusted, wanted.tobytes())) not in maximum.profiles:
        coordinate = maximum.likelihood.map.coordinate_of(name)
        limits = np.where(wanted, cutoffs_of(maximum, coordinate, level, is_adjusted), np.nan)
        maximum.profiles[key] = _crossings(maximum, quantity, coordinate, limits)
    return maximum.profiles[key]


def higher_points(maximum: Maximum, wanted: Array) -> Array | None:
    """Where to start again, if a parameter's profile passes over a higher point."""
    likelihood, best, every = maximum.likelihood, maximum.peak.point.copy(), np.arange(len(wanted))
    for each in likelihood.map.estimated if wanted.any() else ():
        met = profile_interval(maximum, each.name, Quantity.of(each.name), 0.95, True, wanted)[2]
        higher = likelihood.values(every, met) > likelihood.values(every, best)
        best[higher] = met[higher]
    return None if np.array_equal(best, maximum.peak.point, equal_nan=True) else best


def _crossings(
    maximum: Maximum, quantity: Quantity, coordinate: int | None, cutoffs: Array
) -> tuple[Array, Array, Array]:
    ends, highest = np.full((2, len(cutoffs)), np.nan), maximum.peak.point.copy()
    for datasets, moving in maximum.alike():
        datasets = datasets[np.isfinite(cutoffs[datasets])]
        if len(datasets) and (coordinate is None or coordinate in moving):
            both, signs = np.tile(datasets, 2), np.repeat([-1.0, 1.0], len(datasets))
            found, peaks = Profile(maximum, both, moving, quantity, coordinate).crossings(
                signs, cutoffs[both]
            )
            ends[:, datasets] = found.reshape(2, -1)
            sides = peaks.value.reshape(2, -1).argmax(axis=0)
            highest[datasets] = peaks.point[sides * len(datasets) + np.arange(len(datasets))]
    return ends[0], ends[1], highest


def cutoffs_of(maximum: Maximum, coordinate: int | None, level: float, is_adjusted: bool) -> Array:
    """Only a fit with a free spread has anything to adjust for."""
    parameters, n = maximum.likelihood.map, maximum.likelihood.rows.n
    is_adjusted = is_adjusted and bool(parameters.spreads)
    return cutoffs(level, n, len(parameters.free), is_adjusted, maximum.is_at_cliff(coordinate))


def cutoffs(level: float, n: Array, free: int, is_adjusted: bool, at_cliff: Array) -> Array:
    """For twice the fall. The adjusted one is exact for a Gaussian's mean and coefficients.

    From a cliff the fall follows χ² on two degrees of freedom, and the adjusted cutoff is exact
    for a uniform's ends and a Pareto's minimum.
    """
    df, cliff = np.where(n - free + 1 > 0, n - free + 1, np.nan), -2 * np.log1p(-level)
    if not is_adjusted:
        return np.asarray(np.where(at_cliff, cliff, normal_critical(level) ** 2))
    return np.asarray(
        np.where(at_cliff, cliff * n / df, n * np.log1p(t_critical(df, level) ** 2 / df))
    )
