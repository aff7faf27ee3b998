"""Profile likelihood: the best fit with one quantity held, and where that falls short."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.likelihood.quantity import Quantity
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.critical_values import fall_of, t_critical
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.search.climb import Ascent, Pull, climb
from mlfit.core.search.maximum import Maximum
from mlfit.records import dataclass

_MOST_STEPS, _STEPS_IN_REFIT, _MOST_UNSETTLED = 50, 25, 4
_SURELY_NEVER = 1e5  # standard errors
_PULL_WIDTH = 0.1  # of a standard error
_LADDER_OF_BOUND = np.array([-16, -4, -2, 0, 2, 4, 16])
_LADDER = np.log([2, 6, 20, 100, 1e3, 1e5, 1e7, 1e10])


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
            place, slopes = (
                self.maximum.footholds[self.datasets, self.coordinate],
                root[:, self.coordinate],
            )
        error = column_norms(slopes[:, :, None])[:, 0]
        drift = np.nan_to_num(
            np.einsum("bij,bj->bi", root, slopes / error[:, None]) / error[:, None]
        )
        if self.coordinate is not None:  # an edge has no standard error
            error = np.where(error > 0, error, 1e-3 * likelihood.magnitudes[self.datasets])
            if self.coordinate in likelihood.map.bounded:  # near a bound, a logarithm's is vast
                error = np.where(np.isinf(point[:, self.coordinate]), 1, np.minimum(error, 1))
        return place, error, drift

    def refit(
        self, some: Array, places: Array, start: Array, frame: Array, width: Array
    ) -> tuple[Array, Ascent]:
        """The peaks at about these places, with the places that they do have."""
        likelihood, datasets = self.maximum.likelihood, self.datasets[some]
        start = start.copy()
        if self.coordinate is not None:
            start[:, self.coordinate] = places
        self.free_limits(datasets, start)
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
        return places, climb(
            likelihood,
            datasets,
            start,
            self.moving[self.moving != self.coordinate],
            frame=frame,
            gain=1e-6,
            steps=_STEPS_IN_REFIT,
        )

    def fall_at_zero(self) -> Array:
        """Twice that of the profile. Where a refit fails it is no less, and may be infinite."""
        top, (centre, error, drift) = self.maximum.peak[self.datasets], self.centre
        zero = 0.0 * centre
        if self.coordinate is not None:
            zero = self.maximum.likelihood.map.links[self.coordinate].unbounded(zero)
        falls, due = (
            np.full(len(centre), np.inf),
            np.flatnonzero(np.isfinite(zero + error) & (error > 0)),
        )
        # A start along the drift may make some row impossible, or lie too far up a steep wall.
        for lead in (1, 0):
            if not len(due):
                break
            start = top.point[due] + lead * drift[due] * (zero - centre)[due, None]
            for _ in range(3):
                places, peak = self.refit(due, zero[due], start, top.frame[due], 1e-3 * error[due])
                if (peak.converged | np.isinf(peak.value)).all():
                    break
                start = peak.point
            stretch = np.nan_to_num((zero - centre)[due] / (places - centre[due]), nan=1.0)
            own = 2 * np.maximum(top.value[due] - peak.value, 0) * np.clip(stretch, 0.99, 1.01) ** 2
            falls[due] = np.fmin(
                falls[due],
                np.where(
                    np.abs(places - zero[due]) < 0.01 * (error + np.abs(zero - centre))[due],
                    own,
                    np.inf,
                ),
            )
            due = due[~peak.converged]
        return falls

    def on_own_scale(self, places: Array) -> Array:
        if self.coordinate is None:
            return places
        parameters = self.maximum.likelihood.map
        values = parameters.links[self.coordinate].bounded(places)
        bounds = own.bounds if (own := parameters.bounded.get(self.coordinate)) else ()
        return np.where(np.isinf(places) & ~np.isin(values, bounds), places, values)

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
        is_due = np.isfinite(goal * error) & (error > 0)
        if self.coordinate is not None:
            found[is_out := is_due & (top.point[:, self.coordinate] == signs * np.inf)] = np.inf
            is_due &= ~is_out
        wanted, active = goal * error, np.flatnonzero(is_due)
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

    def free_limits(self, datasets: Array, start: Array) -> None:
        """Near a limit the likelihood is level, so no climb would ever leave it."""
        likelihood = self.maximum.likelihood
        for at in set(_limited(likelihood.map)) & set(self.moving.tolist()) - {self.coordinate}:
            ladder, least = _LADDER[:, None], -np.inf
            if at in likelihood.map.bounded:
                ladder = self.maximum.footholds[datasets, at] + _LADDER_OF_BOUND[:, None]
                least = ladder[0]
            tried = np.tile(start, (len(ladder) + 1, 1, 1))
            tried[0, :, at], tried[1:, :, at] = np.clip(start[:, at], least, ladder[-1]), ladder
            heights = likelihood.values(np.tile(datasets, len(tried)), np.concatenate(tried))
            start[:, at] = tried[
                heights.reshape(len(tried), -1).argmax(axis=0), np.arange(len(start)), at
            ]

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
    maximum: Maximum, name: Any, quantity: Quantity, cutoffs: Array
) -> tuple[Array, Array]:
    """Both ends for (2, datasets) cutoffs, of which NaN is skipped; and the highest points met."""
    if (key := (name, cutoffs.tobytes())) not in maximum.profiles:
        ends, highest = np.full(cutoffs.shape, np.nan), maximum.peak.point.copy()
        for profile in _profiles(maximum, name, quantity, np.isfinite(cutoffs[0]), 2):
            datasets, _ = np.split(profile.datasets, 2)
            signs = np.repeat([-1.0, 1.0], len(datasets))
            found, peaks = profile.crossings(signs, cutoffs[:, datasets].ravel())
            ends[:, datasets] = found.reshape(2, -1)
            sides = peaks.value.reshape(2, -1).argmax(axis=0)
            highest[datasets] = peaks.point[sides * len(datasets) + np.arange(len(datasets))]
        maximum.profiles[key] = ends, highest
    return maximum.profiles[key]


def falls_at_zero(maximum: Maximum, name: str, wanted: Array) -> Array:
    falls = np.full(len(wanted), np.nan)
    for profile in _profiles(maximum, name, Quantity.of(name), wanted, 1):
        falls[profile.datasets] = profile.fall_at_zero()
    return falls


def falls_without(maximum: Maximum, names: Sequence[str], wanted: Array) -> Array:
    """Twice the fall with some coefficients at 0, if they are so many of the search's own."""
    likelihood, falls = maximum.likelihood, np.full(len(wanted), np.nan)
    held = np.unique(np.concatenate(list(map(likelihood.map.coordinates_of, names))))
    for profile in _profiles(maximum, None, Quantity.of(""), wanted & (len(held) == len(names)), 1):
        top, root = maximum.peak[profile.datasets], np.nan_to_num(maximum.root[profile.datasets])
        move = (root @ (np.linalg.pinv(root[:, held]) @ top.point[:, held, None]))[:, :, 0]
        due = np.arange(len(move))
        # A start where the quadratic puts it may make some row impossible.
        for start in top.point - move, top.point.copy():
            start[:, held], datasets = 0, profile.datasets[due]
            profile.free_limits(datasets, start := start[due])
            peak = climb(likelihood, datasets, start, np.setdiff1d(profile.moving, held))
            falls[datasets] = np.where(peak.converged, 2 * (top.value[due] - peak.value), np.nan)
            if not len(due := due[~peak.converged]):
                break
    return np.asarray(np.maximum(falls, 0))


def higher_points(maximum: Maximum, wanted: Array) -> Array | None:
    """Where to start again, if a parameter's profile passes over a higher point."""
    likelihood, best, every = maximum.likelihood, maximum.peak.point.copy(), np.arange(len(wanted))
    for each in likelihood.map.estimated if wanted.any() else ():
        limits = cutoffs_of(maximum, likelihood.map.coordinate_of(each.name), 0.95, True)
        limits = np.tile(np.where(wanted, limits, np.nan), (2, 1))
        met = profile_interval(maximum, each.name, Quantity.of(each.name), limits)[1]
        higher = likelihood.values(every, met) > likelihood.values(every, best)
        best[higher] = met[higher]
    return None if np.array_equal(best, maximum.peak.point, equal_nan=True) else best


def _profiles(
    maximum: Maximum, name: Any, quantity: Quantity, wanted: Array, copies: int
) -> Iterator[Profile]:
    """A parameter whose estimate is at its limit may leave it, once another is held."""
    parameters = maximum.likelihood.map
    coordinate = parameters.coordinate_of(name)
    for datasets, moving in maximum.alike():
        if wanted[datasets].any() and (
            coordinate is None or coordinate in (*moving, *parameters.bounded)
        ):
            own = np.tile(datasets[wanted[datasets]], copies)
            yield Profile(
                maximum, own, np.union1d(moving, _limited(parameters)), quantity, coordinate
            )


def _limited(parameters: ParameterMap) -> Array:
    return len(parameters.coefficients) + np.flatnonzero(
        [
            each.kind == "smooth" and bool(each.bounds or each.limit == np.inf)
            for each in parameters.searched
        ]
    )


def residual_df(maximum: Maximum, is_adjusted: bool) -> Array:
    """Only a fit with a free spread has anything to adjust for."""
    parameters, n = maximum.likelihood.map, maximum.likelihood.rows.n
    df = n - len(parameters.free) + 1
    return np.where(df > 1e-9, df, np.nan) if is_adjusted and parameters.spreads else n + np.inf


def cutoffs_of(maximum: Maximum, coordinate: int | None, level: float, is_adjusted: bool) -> Array:
    """From a cliff the fall follows χ² on two degrees of freedom.

    There the adjusted cutoff is exact for a uniform's ends and a Pareto's minimum.
    """
    n, df = maximum.likelihood.rows.n, residual_df(maximum, is_adjusted)
    cliff = -2 * np.log1p(-level) * np.where(np.isinf(df), 1, n / df)
    return np.where(maximum.is_at_cliff(coordinate), cliff, fall_of(t_critical(df, level), n, df))
