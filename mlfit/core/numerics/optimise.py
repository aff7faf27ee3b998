"""Newton's method on a whole batch at once. Each dataset drops out as it converges."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass

_MOST_STEPS = 200
_LONGEST_STEP = 2.0  # parameters are standardised or logarithms, so this is a long way

# Given some datasets' indices and their points: the value, the gradient and minus the Hessian.
Objective = Callable[[Array, Array], tuple[Array, Array, Array]]


def find_root(falling: Callable[[Array, Array], tuple[Array, Array]], start: Array) -> Array:
    """Where a function that crosses zero downwards does so, or NaN. It returns value and slope.

    Steps that leave the bracket found so far are replaced by bisection.
    """
    point, roots = start.copy(), np.full(len(start), np.nan)
    low, high = np.full(len(start), -np.inf), np.full(len(start), np.inf)
    active = np.flatnonzero(np.isfinite(start))
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        at = point[active]
        value, slope = falling(active, at)
        low[active] = np.where(value > 0, at, low[active])
        high[active] = np.where(value < 0, at, high[active])
        step = np.where(slope < 0, -value / slope, np.sign(value))
        step = np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        done = (np.abs(step) < 1e-9) | (high[active] - low[active] < 1e-11)
        inside = (at + step >= low[active]) & (at + step <= high[active])
        point[active] = np.where(inside, at + step, (low[active] + high[active]) / 2)
        roots[active[done]] = point[active[done]]
        active = active[~done & np.isfinite(value)]
    return roots


@dataclass(frozen=True)
class Peak:
    point: Array
    value: Array  # -inf where the search did not converge
    information: Array

    def better(self, other: Peak) -> Peak:
        """The higher of two for each dataset. A tie, to rounding, stays with the first."""
        wins = other.value > self.value + 1e-12
        return Peak(
            np.where(wins[:, None], other.point, self.point),
            np.where(wins, other.value, self.value),
            np.where(wins[:, None, None], other.information, self.information),
        )


def maximise(
    objective: Objective, start: Array, escaped: Callable[[Array, Array], Array] | None = None
) -> Peak:
    """Damped Newton ascent of a mean log-likelihood. A search ends early once it has `escaped`."""
    size, k = start.shape
    point, value = start.copy(), np.full(size, -np.inf)
    gradient, information = np.zeros((size, k)), np.zeros((size, k, k))
    step, converged = np.zeros((size, k)), np.zeros(size, bool)
    active = np.flatnonzero(np.isfinite(start).all(axis=1))
    for _ in range(_MOST_STEPS):
        if not len(active):
            break
        trial = objective(active, point[active] + step[active])
        no_worse = trial[0] >= value[active] - 1e-13 * (1 + np.abs(trial[0]))
        better = no_worse & np.isfinite(trial[2]).all(axis=(1, 2))
        moved = active[better]
        point[moved] += step[moved]
        value[moved], gradient[moved], information[moved] = (each[better] for each in trial)
        step[active] /= 4
        ascent, concave = newton_step(gradient[moved], information[moved])
        length = np.abs(ascent).max(axis=1, keepdims=True, initial=0)
        step[moved] = ascent * np.minimum(1, _LONGEST_STEP / length)
        # A peak narrower than a double can resolve is reached once a step changes no digit.
        felt = np.where(np.abs(step[moved]) > np.spacing(np.abs(point[moved])), step[moved], 0.0)
        gain = np.einsum("bi,bij,bj->b", felt, information[moved], felt)
        converged[moved] = concave & (gain < 1e-19)
        going = ~converged[active] & (np.abs(step[active]).max(axis=1) > 1e-30)
        active = active[going & ~escaped(active, point[active]) if escaped else going]
    point[converged] += step[converged]
    return Peak(point, np.where(converged, value, -np.inf), information)


def newton_step(gradient: Array, information: Array) -> tuple[Array, Array]:
    """Newton's step, turned uphill if need be; and where the surface is concave."""
    scale = np.sqrt(np.maximum(np.abs(np.diagonal(information, axis1=1, axis2=2)), 1e-300))
    curvatures, axes = np.linalg.eigh(information / scale[:, None, :] / scale[:, :, None])
    along = np.einsum("bij,bi->bj", axes, gradient / scale) / np.maximum(np.abs(curvatures), 1e-12)
    return np.einsum("bij,bj->bi", axes, along) / scale, np.asarray(
        (curvatures > 1e-10).all(axis=1)
    )


def line_maximum(
    height: Callable[[Array, Array], Array], start: Array, size: Array, noise: Array
) -> Array:
    """The peak nearest to each `start`, using no slopes, so that it may be a corner or a cliff.

    `height` takes some indices and their places. A place moves only to gain more than `noise`.
    """
    every = np.arange(len(start))
    moves = np.outer([sign * 10.0**power for power in (-14, -11, -7, -3) for sign in (1, -1)], size)
    heights = np.array([height(every, start + move) for move in moves])
    active = np.flatnonzero(heights.max(axis=0) > height(every, start) + noise)
    if not len(active):
        return start
    move, top = moves[heights.argmax(axis=0), every][active], heights.max(axis=0)[active]
    near, best, far = start[active], start[active] + move, start[active] + 3 * move
    for _ in range(60):
        if not (rises := (further := height(active, far)) > top).any():
            break
        top = np.where(rises, further, top)
        near, best, far = np.where(rises, [best, far, far + 3 * (far - best)], [near, best, far])
    for _ in range(75):  # golden sections, down to rounding
        swap = np.abs(near - best) > np.abs(far - best)
        near, far = np.where(swap, [far, near], [near, far])
        tried = best + 0.381966 * (far - best)
        wins = (value := height(active, tried)) > top
        near, best, far = np.where(wins, [best, tried, far], [near, best, tried])
        top = np.where(wins, value, top)
    # A corner lies at one of the data's values, which seldom have more digits than this.
    typed = np.array([float(f"{each:.12g}") for each in best.tolist()])
    found = start.copy()
    found[active] = np.where(height(active, typed) >= top - noise[active], typed, best)
    return found
