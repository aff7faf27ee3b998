"""Profiles of a large fit, for many quantities at once.

The curvature at the peak steers every step, so a pass over the rows takes only slopes, and serves
all the ends together. Places are in standard errors from the peak.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlfit.core.data.thinning import thinned
from mlfit.core.likelihood.likelihood import Likelihood
from mlfit.core.likelihood.quantity import Quantity
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms, inverse_root
from mlfit.core.search.maximum import Maximum
from mlfit.records import dataclass

_MOST_PASSES = 40
_UNSEEN = 0.01  # the most that an end may move, as a share of its distance from the estimate
_BEYOND_DOUBLES = 60  # standard errors, past which a p-value is 0 by any statistic


@dataclass(frozen=True)
class Sweep:
    maximum: Maximum
    dataset: int
    moving: Array
    quantities: Mapping[Any, Quantity]

    def is_quadratic(self, names: Sequence[str]) -> Array:
        """Whether the slope falls in a straight line past both ends of each one's interval.

        A sample of the rows can show that, provided that it has its share of the curvature.
        """
        likelihood, parameters = self.maximum.likelihood, self.maximum.likelihood.map
        rows = likelihood.rows.dataset(self.dataset)
        if (sample := thinned(rows)) is rows or rows.n[0] < len(self.moving) / _UNSEEN:
            return np.zeros(len(names), bool)
        ways = _unit(self._values(names, np.zeros((len(names), len(self.moving))))[1])
        places = 2 * np.vstack([0 * ways[:1], ways, -ways])
        own = likelihood.of_rows(np.array([self.dataset]), sample)
        slopes = self._heights(own, 0, places, is_rough=True)[1]
        up, down = np.split(slopes[1:] - slopes[0], 2)
        bend = ((down - up) * ways).sum(axis=1) / 4
        is_fair = np.abs(np.log(bend * rows.n[0] / sample.n[0])) < 1
        is_linear = [
            name in parameters.coefficients or parameters.coordinate_of(name) is not None
            for name in names
        ]
        return np.asarray(
            is_linear & is_fair & (np.linalg.norm(up + down, axis=1) < 12 * _UNSEEN * bend)
        )

    def ends(self, names: Sequence[Any], cutoffs: Array) -> Array:
        """(2, names), for such cutoffs of twice the fall. NaN where the steps did not settle."""
        goals = np.sqrt(cutoffs) * [[-1], [1]]
        return np.asarray(self._settled([*names, *names], goals.ravel())[0].reshape(2, -1))

    def falls_at_zero(self, names: Sequence[str]) -> Array:
        values, slopes = self._values(names, np.zeros((len(names), len(self.moving))))
        falls = (values / column_norms(slopes.T)) ** 2
        near = np.flatnonzero(falls < _BEYOND_DOUBLES**2)
        falls[near] = self._settled([names[at] for at in near.tolist()], np.zeros(len(near)))[1]
        return np.asarray(falls)

    def _settled(self, names: Sequence[Any], goals: Array) -> Array:
        """Each quantity and twice the fall, where that has the goal for its signed root.

        With a goal of 0, it is where the quantity itself is 0.
        """
        size, top = len(names), self.maximum.peak.value[self.dataset]
        found, last = np.full((2, size), np.nan), np.zeros((size, len(self.moving)))
        values, slopes = self._values(names, last)
        places = _unit(slopes) * np.where(goals, goals, -values / column_norms(slopes.T))[:, None]
        active = np.flatnonzero(np.isfinite(places).all(axis=1))
        rates, before = np.ones(size), np.full(size, np.inf)
        for _ in range(_MOST_PASSES):
            if not len(a := active):
                break
            heights, gradient = self._heights(self.maximum.likelihood, self.dataset, places[a])
            values, slopes = self._values([names[at] for at in a.tolist()], places[a])
            ways, lengths = _unit(slopes), column_norms(slopes.T)
            along = (gradient * ways).sum(axis=1)
            across = gradient - along[:, None] * ways
            gain = (across * across).sum(axis=1)
            rates[a] = np.where(gain > before[a], rates[a] / 2, np.minimum(1.2 * rates[a], 1))
            fall = np.maximum(2 * (top - heights) - rates[a] * gain, 0)
            reach = (places[a] * ways).sum(axis=1)
            root = np.sqrt(fall)
            move = np.where(goals[a], (root - np.abs(goals[a])) * root / along, -values / lengths)
            move = np.where(goals[a], np.clip(move, -np.abs(reach) / 2, np.abs(reach) / 2), move)
            done = (gain < 1e-5 * (1 + fall)) & (np.abs(move) < 1e-3)
            found[:, a[done]] = (values + move * lengths)[done], (fall - 2 * move * along)[done]
            is_sound, before[a] = np.isfinite(gain + move + heights), gain
            ahead = places[a] * (1 + move / reach)[:, None] + rates[a, None] * across
            last[a[is_sound]] = places[a[is_sound]]
            places[a] = np.where(is_sound[:, None], ahead, (places[a] + last[a]) / 2)
            active = a[~(done & is_sound)]
        return found

    @lazy
    def _axes(self) -> tuple[Array, Array, Array]:
        """The frame, and a standard error's steps in its units and in the coordinates."""
        frame = self.maximum.frame(np.array([self.dataset]), self.moving)
        half = inverse_root(
            self.maximum.peak.information[self.dataset][np.ix_(self.moving, self.moving)]
        )
        return frame[0], half, self.maximum.likelihood.basis(frame, self.moving)[0] @ half

    def _points(self, places: Array) -> Array:
        return np.asarray(self.maximum.peak.point[self.dataset] + places @ self._axes[2].T)

    def _heights(
        self, likelihood: Likelihood, dataset: int, places: Array, is_rough: bool = False
    ) -> tuple[Array, Array]:
        heights, slopes = likelihood.slopes(
            dataset, self._points(places), self._axes[0], self.moving, is_rough
        )
        return heights, slopes @ self._axes[1]

    def _values(self, names: Sequence[Any], places: Array) -> tuple[Array, Array]:
        """Of a quantity at each place, with its slopes."""
        likelihood, points = self.maximum.likelihood, self._points(places)
        predictor, values, slopes = (
            likelihood.map.predictor,
            np.zeros(len(names)),
            np.zeros(places.shape),
        )
        rows = {name: at for at, name in enumerate(likelihood.map.coefficients)}
        steps = 1e-3 * np.vstack([np.zeros(points.shape[1]), self._axes[2].T, -self._axes[2].T])
        for at, name in enumerate(names):
            if predictor and name in rows:
                used = np.flatnonzero(own := predictor.to_plain[rows[name]])
                values[at], slopes[at] = (
                    own[used] @ points[at, used],
                    own[used] @ self._axes[2][used],
                )
            else:
                named = likelihood.named(np.array([self.dataset]), points[at] + steps)
                around = np.broadcast_to(self.quantities[name].function(named), len(steps))
                values[at], slopes[at] = around[0], np.subtract(*np.split(around[1:], 2)) / 2e-3
        return values, slopes


def _unit(slopes: Array) -> Array:
    return np.asarray(slopes / column_norms(slopes.T)[:, None])
