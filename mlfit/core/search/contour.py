"""The least and the greatest value of some quantities, where a deviance is within a cut-off."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from mlfit.core.distributions.family import Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.search.surface import Lowest, Surface

Function = Callable[[Array, Values], Array]  # of some datasets, and their parameters

_MOST_STEPS, _MOST_NUDGES, _LEAST_BEND = 100, 2, 0.02


def extremes(surface: Surface, low: Lowest, functions: Sequence[Function], cutoff: float) -> Array:
    """(2, functions, datasets). An end is infinite where none is reached, and NaN if lost.

    Each step is to the extreme of a quadratic for the quantity, within one for the deviance.
    """
    datasets = np.arange(len(low.point))
    sides, which, owners = np.indices((2, len(functions), len(datasets))).reshape(3, -1)
    signs, point, rounding = 1.0 - 2 * sides, low.leaning[owners], low.rounding[owners]
    centres = np.array([each(datasets, low.shape.sample.values)[0] for each in functions])
    centres, tolerance = signs * centres[which, owners], 1e-5 if surface.is_cheap else 0.03
    found, reach, widths = np.full(len(point), np.nan), np.ones(len(point)), np.zeros(len(point))
    pulls = np.full(len(point), np.inf)
    last, nudges = np.zeros(point.shape), np.zeros(len(point), int)
    a = np.flatnonzero(low.converged[owners] & np.isfinite(centres))
    for count in range(_MOST_STEPS):
        if not len(a):
            break
        shape = surface.shape(owners[a], point[a], rounding[a])
        every = np.array([each(owners[a], shape.sample.values) for each in functions])
        value, lean, turn = shape.of(signs[a] * every[which[a], :, np.arange(len(a))].T)
        deviance, slopes, bends = shape.of(shape.sample.deviance)
        room = (cutoff + low.deviance[owners[a]] - deviance) / cutoff
        is_sound = np.isfinite(bends.sum(axis=(1, 2)) + turn.sum(axis=(1, 2)))
        slopes, bends, lean, turn = (
            np.nan_to_num(e, posinf=0, neginf=0) for e in (slopes, bends, lean, turn)
        )
        step, pull = _step(room * cutoff, slopes, bends, lean, turn, 4 * pulls[a])
        pulls[a] = np.where(is_sound & (pull > 1e-3 * pulls[a]) | (count == 0), pull, pulls[a])
        change = (step * (lean + np.einsum("bij,bj->bi", turn, step) / 2)).sum(axis=1)
        joint, is_near = bends + pull[:, None, None] * turn, (np.abs(room) < 0.02) & (count > 3)
        if is_near.any():
            own = step, slopes, slopes + pull[:, None] * lean, joint
            slide, gain = _slide(*(each[is_near] for each in own))
            step[is_near] += slide
            change[is_near] -= gain / pull[is_near]

        # A step that turns back shows that the quadratics reach too far.
        is_back = (step * last[a]).sum(axis=1) < -0.5 * (last[a] ** 2).sum(axis=1)
        reach[a] = np.where(is_back, np.abs(last[a]).max(axis=1) / 2, np.minimum(1.5 * reach[a], 1))
        excess = np.maximum(np.abs(step).max(axis=1) / np.minimum(reach[a], 30 * 0.9**count), 1)
        change = np.where(excess > 1, (step * lean).sum(axis=1), change)
        widths[a] = np.fmax(widths[a], np.abs(value - centres[a]))
        is_on = (np.abs(room) < 2 * tolerance) & (np.abs(change) <= tolerance * widths[a])
        is_within = (room > 0) & (np.abs(change) <= 1e-6 * widths[a])
        step = np.where(is_sound[:, None], step / excess[:, None], -last[a] / 2)

        # A scale that has come to 0 has no slope, even where leaving would pay.
        own = np.einsum("bii->bi", joint)[:, surface.scales]
        is_stuck = (np.abs(point[a][:, surface.scales]) < 0.03) & (own < -10 * shape.floor[:, None])
        is_stuck &= ((nudges[a] < _MOST_NUDGES) & is_on)[:, None]
        step[:, surface.scales] += 0.15 * is_stuck
        nudges[a] += is_stuck.any(axis=1)

        is_done = is_sound & (is_on | is_within) & ~is_stuck.any(axis=1)
        is_open = is_sound & (room > 0) & (np.abs(point[a] + step) > surface.horizons).any(axis=1)
        is_open |= (room > 0) & (reach[a] < 1e-3) & (np.abs(change) > 0.1 * widths[a])
        end = value + change
        for bound in (1, -1, 0):  # which a variance, a share or a correlation only nears
            end = np.where(
                (is_within | (bound == 0)) & (np.abs(end - bound) < 1e-5 * widths[a]), bound, end
            )
        found[a] = np.select([is_done, is_open], [end, -np.inf], np.nan)
        point[a], last[a] = point[a] + step, np.where(is_sound[:, None], step, last[a] / 2)
        rounding[a] = np.where(is_sound, shape.sample.rounding[0], rounding[a])
        a = a[~is_done & ~is_open]
    return np.reshape(signs * found + 0.0, (2, len(functions), -1))


def _step(
    room: Array, slopes: Array, bends: Array, lean: Array, turn: Array, most: Array
) -> tuple[Array, Array]:
    """Lowers the quantity as far as the `room` allows. With the multiplier of Lagrange's rule.

    That is at `most` so much, or the far end of a quadratic would draw the step.
    """
    curvatures, axes = np.linalg.eigh(bends)
    basis = axes / np.sqrt(np.maximum(np.abs(curvatures), _LEAST_BEND))[:, None]
    lean, turn = np.einsum("bij,bi->bj", basis, lean), basis.swapaxes(1, 2) @ turn @ basis
    unit = np.maximum(np.abs(lean).max(axis=1), np.abs(turn).max(axis=(1, 2))) + 1e-300
    stiffness, axes = np.linalg.eigh(turn / unit[:, None, None])
    basis, lean = basis @ axes, np.einsum("bij,bi->bj", axes, lean / unit[:, None])
    slopes, stiffness = np.einsum("bij,bi->bj", basis, slopes), np.maximum(stiffness, 0)
    logs = np.zeros((len(room), 1))
    for width in 12 / 2 ** np.arange(36):
        pull = np.minimum(np.exp(logs), np.where(most < np.inf, most * unit, 20)[:, None])
        step = -(slopes + pull * lean) / (1 + pull * stiffness)
        logs += width * np.sign(room - (step * (slopes + step / 2)).sum(axis=1))[:, None]
    return np.einsum("bij,bj->bi", basis, step), pull[:, 0] / unit


def _slide(step: Array, normal: Array, slopes: Array, bends: Array) -> tuple[Array, Array]:
    """Newton's further step along the contour, and its gain, for Lagrange's function.

    `_step` takes both quadratics as convex, which is safe but ends slowly where they are not.
    """
    normal = normal / (np.linalg.norm(normal, axis=1, keepdims=True) + 1e-300)
    across = np.eye(step.shape[1]) - normal[:, :, None] * normal[:, None, :]
    curvatures, axes = np.linalg.eigh(np.nan_to_num(across @ bends @ across))
    along = ((slopes[:, None] + step[:, None] @ bends) @ across @ axes)[:, 0]
    lengths = np.clip(along / np.maximum(np.abs(curvatures), _LEAST_BEND), -0.3, 0.3)
    return -np.einsum("bij,bj->bi", axes, lengths), (along * lengths).sum(axis=1) / 2
