"""The ascent from a start to the nearest peak, for a batch of problems at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from mlfit.core.distributions.family import Values
from mlfit.core.likelihood.likelihood import Likelihood, Measure
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import diagonal
from mlfit.core.numerics.optimise import line_maximum, newton_step
from mlfit.core.search.frames import exact_steps, first_frames, longest_steps, refitted
from mlfit.records import dataclass

_MOST_STEPS = 150
_MOST_REFITS = 12
_MOST_CYCLES = 60
_REACH = 60  # the longest move, in the frame's longest steps


@dataclass(frozen=True)
class Ascent:
    """Where each problem's search ended. The last three are in units of its frame."""

    point: Array
    value: Array
    converged: Array
    size: Array
    frame: Array  # whole, with every slot
    information: Array
    last_step: Array

    def __getitem__(self, some: Array) -> Ascent:
        return Ascent(*(each[some] for each in vars(self).values()))

    def __setitem__(self, some: Array, other: Ascent) -> None:
        for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True):
            mine[some] = theirs

    @property
    def rounding(self) -> Array:
        return np.asarray(1e-13 * (1 + self.size))


@dataclass(frozen=True)
class Pull:
    """Draws a function of the parameters toward a value.

    Wherever the search ends is the highest point with the function's value there, so it lies on
    that function's profile.
    """

    function: Callable[[Values], Array]
    names: Sequence[str]  # the parameters that it depends on
    wanted: Array
    width: Array

    def at(self, likelihood: Likelihood, datasets: Array, points: Array) -> Array:
        return np.broadcast_to(self.function(likelihood.named(datasets, points)), points.shape[:-1])


def climb(
    likelihood: Likelihood,
    datasets: Array,
    start: Array,
    moving: Array,
    *,
    frame: Array | None = None,
    fine: bool = False,
    gain: Array | float = 1e-8,
    pull: Pull | None = None,
    steps: int = _MOST_STEPS,
    takes_last_step: bool = False,
) -> Ascent:
    """Newton's method in the smooth coordinates, in turn with a line search along each rough one.

    It stops once a step promises less than `gain`. A `fine` search always takes that last step.
    """
    rough = np.intersect1d(moving, likelihood.map.rough)
    smooth, gain = np.setdiff1d(moving, rough), np.broadcast_to(gain, len(start))
    peak = _newton(
        likelihood, datasets, start, smooth, frame, fine, gain, pull, steps, fine or takes_last_step
    )
    active = np.flatnonzero(np.isfinite(peak.value)) if len(rough) else np.zeros(0, int)
    for _ in range(_MOST_CYCLES):
        point = peak.point[active]
        for at in rough.tolist() if len(active) else ():
            point[:, at] = _along(likelihood, datasets[active], point, at, peak.rounding[active])
        moved = (point != peak.point[active]).any(axis=1)
        if not len(active := active[moved]):
            break
        peak[active] = _newton(
            likelihood,
            datasets[active],
            point[moved],
            smooth,
            peak.frame[active],
            fine,
            gain[active],
            None,
            steps,
            fine,
        )
    peak.converged[active] = False
    return peak


def _along(likelihood: Likelihood, datasets: Array, point: Array, at: int, noise: Array) -> Array:
    def height(some: Array, places: Array) -> Array:
        moved = point[some]
        moved[:, at] = places
        return likelihood.values(datasets[some], moved)

    size = np.maximum(np.abs(point[:, at]), likelihood.magnitudes[datasets])
    return line_maximum(height, point[:, at], size, noise)


def _newton(
    likelihood: Likelihood,
    datasets: Array,
    start: Array,
    moving: Array,
    frame: Array | None,
    fine: bool,
    enough: Array,
    pull: Pull | None,
    steps: int,
    takes_last_step: bool,
) -> Ascent:
    size, p = start.shape
    frame = first_frames(likelihood, datasets, start) if frame is None else frame.copy()
    peak = Ascent(
        start.copy(),
        np.full(size, -np.inf),
        np.zeros(size, bool),
        np.zeros(size),
        frame.copy(),
        np.zeros((size, p, p)),
        np.zeros((size, p)),
    )
    slots, step, gain = likelihood.slots(moving), np.zeros((size, p)), np.full(size, np.inf)
    height, setbacks = np.full(size, -np.inf), np.zeros(size)
    active = np.flatnonzero(~np.isnan(start).any(axis=1))
    for count in range(steps):
        if not len(active):
            break
        trial = peak.point[active] + step[active]
        # So near the peak, rounding can outweigh the rise, and the slopes are the better guide.
        least = height[active] - np.where(gain[active] < 1e-4, 1e-4, 0) - peak.rounding[active]
        cells = np.ix_(active, slots, slots)
        found, used, following = _measured(
            likelihood, datasets[active], trial, frame[cells], moving, fine, least, count == 0
        )
        basis = likelihood.basis(used, moving)
        total, gradient, information = _pulled(
            likelihood, datasets, active, trial, basis, found, pull
        )
        better = (total >= least) & np.isfinite(
            total + gradient.sum(axis=1) + information.sum(axis=(1, 2))
        )
        moved, basis = active[better], basis[better]
        peak.point[moved], peak.size[moved] = trial[better], found.size[better]
        height[moved], peak.value[moved] = total[better], found.value[better]
        cells = np.ix_(moved, slots, slots)
        peak.frame[cells], frame[cells] = used[better], following[better]
        peak.information[np.ix_(moved, moving, moving)] = found.information[better]
        # Where nothing curves, rounding must not be taken for a way up.
        floor = (
            (moving >= len(likelihood.map.coefficients))
            * np.eye(len(moving))
            * peak.rounding[moved, None, None]
            / 10
        )
        ascent = newton_step(gradient[better], information[better] + floor)[0]
        peak.last_step[np.ix_(moved, moving)] = ascent
        promised = np.einsum("bi,bi->b", ascent, gradient[better])
        blur = (
            np.abs(diagonal(information[better]))
            * (np.spacing(np.abs(trial[better][:, moving])) / diagonal(basis[:, moving])) ** 2
        )
        stalled = (promised < 1e-7) & (promised > gain[moved] / 2)
        peak.converged[moved] = (promised < enough[moved] + blur.sum(axis=1)) | stalled
        step[active] /= 4
        step[moved], gain[moved] = (
            _within_reach(
                likelihood, datasets[moved], trial[better], np.einsum("bij,bj->bi", basis, ascent)
            ),
            promised,
        )
        setbacks[active] = np.where(better, 0, setbacks[active] + 1)
        active = active[
            ~peak.converged[active] & (setbacks[active] < 16) & np.isfinite(height[active])
        ]
    if takes_last_step:
        peak.point[peak.converged] += step[peak.converged]
    if pull is None and not fine:
        peak.value[peak.converged] += gain[peak.converged] / 2
    return peak


def _measured(
    likelihood: Likelihood,
    datasets: Array,
    point: Array,
    frame: Array,
    moving: Array,
    fine: bool,
    least: Array,
    is_first: bool,
) -> tuple[Measure, Array, Array]:
    """The measure, the frame that it used, and a better one. A poor frame is mended on the spot."""
    slots, first = likelihood.slots(moving), len(likelihood.map.coefficients)
    longest = longest_steps(likelihood, datasets, point)
    places = np.column_stack([longest[:, 0] * 100, point[:, first:]])[:, slots]
    longest = longest[:, slots]
    found, due = None, np.arange(len(point))
    used, following = frame.copy(), frame.copy()
    for _ in range(_MOST_REFITS):
        used[due] = exact_steps(following[due], places[due])
        own = likelihood.measure(datasets[due], point[due], used[due], moving, fine)
        found = found or own
        for whole, part in zip(vars(found).values(), vars(own).values(), strict=True):
            whole[due] = part
        following[due], change = refitted(
            used[due], own, longest[due], 0 in slots, 1e3 if is_first else 4
        )
        finest = diagonal(used[due]) <= 8 * np.spacing(np.abs(places[due]))
        poor = (((change < 0.1) & ~finest) | (change > 10)).any(axis=1)
        if not len(due := due[poor & (own.value >= least[due]) & np.isfinite(own.value)]):
            break
    assert found
    return found, used, following


def _pulled(
    likelihood: Likelihood,
    datasets: Array,
    active: Array,
    point: Array,
    basis: Array,
    found: Measure,
    pull: Pull | None,
) -> tuple[Array, Array, Array]:
    if pull is None:
        return found.value, found.gradient, found.information
    function, width = partial(pull.at, likelihood, datasets[active]), pull.width[active]
    value, slopes, bends = likelihood.derivatives(function, pull.names, point, basis)
    gap, slopes = (value - pull.wanted[active]) / width, slopes / width[:, None]
    # Far from the wanted value the gap overstates the force, and its bend would mislead.
    force = np.clip(gap, -1, 1) / width
    curvature = slopes[:, :, None] * slopes[:, None, :] + force[:, None, None] * bends
    return (
        found.value - gap * gap / 2,
        found.gradient - gap[:, None] * slopes,
        found.information + curvature,
    )


def _within_reach(likelihood: Likelihood, datasets: Array, point: Array, step: Array) -> Array:
    longest, predictor = longest_steps(likelihood, datasets, point), likelihood.map.predictor
    reach = np.hstack(
        [longest[:, :1] / (predictor.scales if predictor else np.ones(0)), longest[:, 1:]]
    )
    return np.asarray(
        step / np.maximum(np.abs(step / (_REACH * reach)).max(axis=1, keepdims=True, initial=0), 1)
    )
