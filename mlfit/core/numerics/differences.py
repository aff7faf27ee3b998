"""Slopes and curvatures from the values at a few points around a centre."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import combinations, combinations_with_replacement, permutations

import numpy as np

from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass


@dataclass(frozen=True)
class Stencil:
    """The weights apply to each point's value less the centre's, which comes first."""

    offsets: Array  # (points, directions)
    slopes: Array  # (directions, points)
    bends: Array  # (directions, directions, points)


@cache
def stencil(directions: int, fine: bool) -> Stencil:
    """A fine one is of fourth order. A coarse one, of a third of the points, steers a search."""
    steps, slope, bend = (
        ([1, -1, 2, -2], np.array([8, -8, -1, 1]) / 12, np.array([16, 16, -1, -1]) / 12)
        if fine
        else ([1, -1], np.array([0.5, -0.5]), np.ones(2))
    )
    axes, pairs = np.eye(directions), list(combinations(range(directions), 2))
    offsets = [np.zeros(directions), *(step * axis for axis in axes for step in steps)]
    offsets += [step * (axes[i] + axes[j]) for i, j in pairs for step in (steps if fine else [1])]
    slopes = np.zeros((directions, len(offsets)))
    bends = np.zeros((directions, directions, len(offsets)))
    for i in range(directions):
        own = slice(1 + i * len(steps), 1 + (i + 1) * len(steps))
        slopes[i, own], bends[i, i, own] = slope, bend
    for place, (i, j) in enumerate(pairs):
        if fine:
            bends[i, j] = -(bends[i, i] + bends[j, j]) / 2
            bends[i, j, 1 + 4 * (directions + place) :][:4] = bend / 2
        else:
            bends[i, j, [1 + 2 * directions + place, 1 + 2 * i, 1 + 2 * j]] = 1, -1, -1
        bends[j, i] = bends[i, j]
    return Stencil(np.array(offsets), slopes, bends)


@cache
def cubic_stencil(directions: int) -> tuple[Stencil, Array]:
    """With the (directions, directions, directions, points) weights of the third derivatives."""
    axes, every = np.eye(directions), range(directions)
    half = [*axes, *2 * axes, *(a + sign * b for a, b in combinations(axes, 2) for sign in (1, -1))]
    half += map(sum, combinations(axes, 3))
    offsets = np.array([np.zeros(directions), *half, *np.negative(half)])
    powers = [each for order in (1, 2, 3) for each in combinations_with_replacement(every, order)]
    fitted = np.linalg.pinv(np.transpose([offsets[:, each].prod(axis=1) for each in powers]))
    weights = [np.zeros((directions,) * order + (len(offsets),)) for order in (1, 2, 3)]
    for each, own in zip(powers, fitted, strict=True):
        for cell in permutations(each):  # a repeated one gathers its factorial
            weights[len(each) - 1][cell] += own
    return Stencil(offsets, weights[0], weights[1]), weights[2]


def derivatives(
    function: Callable[[Array], Array], point: Array, basis: Array
) -> tuple[Array, Array, Array]:
    """Values, slopes and curvatures along the columns of each (batch, coordinates) point's basis.

    `function` takes points with one more leading axis.
    """
    around = stencil(basis.shape[-1], True)
    values = function(point + np.einsum("bij,sj->sbi", basis, around.offsets))
    changes = values - values[0]
    return values[0], (around.slopes @ changes).T, np.einsum("ijs,sb->bij", around.bends, changes)
