"""A whole profile, for a picture: how far the log-likelihood falls at each value of a quantity."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.quantity import Quantity
from mlfit.core.numerics.arrays import Array
from mlfit.core.search.profile import Profile, cutoffs_of
from mlfit.records import dataclass

DEPTH = 2.0  # a curve goes on until it has fallen so many times as far as its cut-off
POINTS_A_SIDE = 80
_MANY_ROWS = 50_000  # with more, a profile is so nearly a parabola that few refits trace it


@dataclass(frozen=True)
class ProfileCurve:
    values: Array  # rising; one comes twice at a cliff
    falls: Array  # of the log-likelihood, from its maximum; infinite beyond a cliff
    cutoff: float  # the fall at the ends of a profile interval


def profile_curve(
    solution: Solution,
    derived: Mapping[Any, Quantity],
    dataset: int,
    name: str,
    level: float,
    is_adjusted: bool,
) -> ProfileCurve | None:
    """None where the name has no peak to look down from, or the search cannot hold it."""
    if not (solution.objective and np.broadcast_to(solution.has_peak, solution.size)[dataset]):
        return None
    maximum = solution.objective()
    parameters = maximum.likelihood.map
    moving = next((own for datasets, own in maximum.alike() if dataset in datasets), None)
    if moving is None:
        return None
    quantity = derived.get(name) or Quantity.of(name)
    names = [each.name for each in parameters.estimated if each.name in quantity.names]
    if name in derived and len(names) == 1:
        own = profile_curve(solution, derived, dataset, names[0], level, is_adjusted)
        values = {each: value[dataset] for each, value in solution.values(quantity.names).items()}
        return own and _image(own, quantity.function({**values, names[0]: own.values}))
    coordinate = parameters.coordinate_of(name)
    if coordinate is None:
        if not names or quantity.smoothed or (name in derived and len(parameters.rough)):
            return None
    elif coordinate not in moving:
        return None
    cutoff = float(cutoffs_of(maximum, coordinate, level, is_adjusted)[dataset])
    profile = Profile(maximum, np.full(2, dataset), moving, quantity, coordinate)
    is_rough = bool(len(parameters.rough))
    if maximum.peak.rounding[dataset] > 100 * cutoff and not is_rough:
        # Under such weights no refit can see the fall, and the curvature tells all of it.
        roots = np.sqrt(DEPTH * cutoff) * np.linspace(-1, 1, 2 * POINTS_A_SIDE + 1)
        places = profile.centre[0][0] + profile.centre[1][0] * roots
        return ProfileCurve(profile.on_own_scale(places), roots**2 / 2, cutoff / 2)
    is_large = maximum.likelihood.rows.segments.counts[dataset] > _MANY_ROWS
    places, falls = _walk(
        profile, _reaches(profile, cutoff), (3 if is_large else 16) * (1 + is_rough)
    )
    if len(places) < 3:
        return None
    if not is_rough:
        places, falls = _smoothed(places, falls, profile.centre[0][0])
    elif maximum.is_at_cliff(coordinate)[dataset]:
        at = 0 if falls[0] < falls[-1] else len(falls)
        places, falls = np.insert(places, at, profile.centre[0][0]), np.insert(falls, at, np.inf)
    return ProfileCurve(profile.on_own_scale(places), falls, cutoff / 2)


def _reaches(profile: Profile, cutoff: float) -> Array:
    """How far to go on each side. Where the curve levels out, far enough to show that it does."""
    centre, error, _ = profile.centre

    def distances(twice_fall: float) -> Array:
        ends = profile.crossings(np.array([-1.0, 1.0]), np.full(2, twice_fall))[0]
        if profile.coordinate is not None:
            ends = profile.maximum.likelihood.map.links[profile.coordinate].unbounded(ends)
        return np.asarray(np.abs(ends - centre))

    deep, usual = distances(DEPTH * cutoff), 2.5 * np.sqrt(cutoff) * error
    if (deep <= usual).all():
        return deep
    inner = distances(cutoff)
    return np.asarray(np.fmin(deep, np.where(np.isfinite(inner), np.fmax(2 * inner, usual), usual)))


def _walk(profile: Profile, reaches: Array, steps: int) -> tuple[Array, Array]:
    """Outward on both sides, each refit starting from the last. One that fails leaves no point."""
    (centre, error, drift), top = profile.centre, profile.maximum.peak[profile.datasets]
    last, latest, drift = top[np.arange(2)], centre.copy(), drift.copy()
    found, width = {float(centre[0]): 0.0}, 0.02 * np.minimum(error, reaches / 3)
    # Closer steps at the far end, where a quantity that nears its bound falls steeply.
    for share in np.sin(np.linspace(0, np.pi / 2, steps + 2)[1:-1]) / np.cos(
        np.pi / 2 / (steps + 1)
    ):
        wanted, due = centre + np.array([-1, 1]) * reaches * share, np.flatnonzero(reaches > 0)
        for lead in (1, 0, 3):  # a start along the drift may make some row impossible
            if not len(due):
                break
            start = last.point[due] + lead * drift[due] * (wanted - latest)[due, None]
            places, peak = profile.refit(due, wanted[due], start, last.frame[due], width[due])
            good = peak.converged & np.isfinite(peak.value + places)
            done, due = due[good], due[~good]
            moves = (peak.point[good] - last.point[done]) / (places[good] - latest[done])[:, None]
            drift[done] = np.nan_to_num(moves, posinf=0, neginf=0)
            last[done], latest[done] = peak[good], places[good]
            found |= zip(places[good].tolist(), top.value[done] - peak.value[good], strict=True)
    places, falls = np.transpose(sorted(found.items()))
    return places, falls


def _smoothed(places: Array, falls: Array, centre: float) -> tuple[Array, Array]:
    """The signed root of the fall is nearly straight, so it is what to interpolate."""
    if falls.min() < -1e-3:  # another peak is higher, which must show
        return places, falls
    fine = np.union1d(*(np.linspace(centre, end, POINTS_A_SIDE) for end in places[[0, -1]]))
    fine = np.union1d(fine, places)
    roots = np.sign(places - centre) * np.sqrt(np.maximum(falls, 0))
    return fine, np.interp(fine, places, roots) ** 2


def _image(curve: ProfileCurve, values: Array) -> ProfileCurve | None:
    """The curve of a function of its quantity. Where that folds, the higher branch counts."""
    known = np.isfinite(values)
    values, falls = values[known], curve.falls[known]
    if len(np.unique(values)) < 2:
        return None
    signs = np.sign(np.diff(values))
    if not (signs.min() < 0 < signs.max()):
        order = slice(None, None, 1 if signs.max() > 0 else -1)
        return replace(curve, values=values[order], falls=falls[order])
    grid = np.unique(values)[:, None]
    shares = (grid - values[:-1]) / np.diff(values)
    branches = np.where((shares >= 0) & (shares <= 1), falls[:-1] + shares * np.diff(falls), np.inf)
    return replace(curve, values=grid[:, 0], falls=np.fmin.reduce(branches, axis=1))
