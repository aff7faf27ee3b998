"""How far a function of the parameters moves with them."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from mlfit.core.distributions.family import Values
from mlfit.core.likelihood.quantity import Quantity
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.differences import stencil
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.records import dataclass


@dataclass(frozen=True)
class Delta:
    """The delta method, for the parameters that have `errors`."""

    quantity: Quantity
    values: Values
    errors: Mapping[str, Array]
    size: int
    correlation: Callable[[int], Array] | None  # of one dataset, unless they are independent
    root: Callable[[], Array | None]  # of their covariance, if there is one to be had

    @lazy
    def slopes(self) -> Array:
        """(datasets, parameters): its move with each parameter, per standard error of that."""
        slopes, around = np.zeros((self.size, len(self.errors))), stencil(1, True)
        for place, (name, error) in enumerate(self.errors.items()):
            value = self.values[name]
            move = (value + 1e-3 * error) - value
            moved = self._at({name: value + around.offsets * move})
            slope = around.slopes[0] @ np.broadcast_to(
                moved - moved[:1], (len(around.offsets), self.size)
            )
            # A parameter at its limit has no error.
            slopes[:, place] = np.where((error == 0) | np.isinf(value), 0.0, slope * (error / move))
        return slopes

    @lazy
    def error(self) -> Array:
        unit = np.abs(self.slopes).max(axis=1, initial=0)
        scaled = others = self.slopes / unit[:, None]
        if self.correlation:
            others = np.array([self.correlation(at) @ each for at, each in enumerate(scaled)])
        variance = (scaled * others).sum(axis=1)
        # The terms may cancel to rounding, as a line's do far from its inputs' zero.
        error = np.where(
            unit == 0, 0.0, unit * np.sqrt(np.where(variance > 1e-10, variance, np.nan))
        )
        cancelled = np.isnan(error) & np.isfinite(self.slopes).all(axis=1)
        if not cancelled.any() or (root := self.root()) is None:
            return error
        ways, step = np.nan_to_num(root / column_norms(root)[:, None, :]).T, 1e-2
        up, down = self._both_ways(self.errors, ways, step)
        return np.where(cancelled, np.linalg.norm(up - down, axis=0) / (2 * step), error)

    @lazy
    def bend(self) -> Array:
        """What the parameters' scatter adds to it: half its curvature, over their covariance."""
        errors = {name: np.nan_to_num(each) for name, each in self.errors.items()}
        ways, step = (
            np.broadcast_to(np.eye(len(errors)), (self.size, len(errors), len(errors))),
            0.02,
        )
        if self.correlation:
            values, axes = np.linalg.eigh(
                np.nan_to_num([self.correlation(at) for at in range(self.size)])
            )
            ways = axes * np.sqrt(np.maximum(values, 0))[:, None]
        here = self._at({})
        up, down = self._both_ways(errors, ways.transpose(1, 2, 0), step)
        bends = np.broadcast_to(up + down - 2 * here, (len(errors), self.size))
        is_rounding = np.abs(bends) < 1e-13 * (np.abs(up) + np.abs(down)) + 1e-9 * np.abs(up - down)
        return np.asarray(np.where(is_rounding, 0, bends).sum(axis=0) / (2 * step * step))

    def _both_ways(self, errors: Mapping[str, Array], ways: Array, step: float) -> list[Array]:
        moves = {name: way * own for (name, own), way in zip(errors.items(), ways, strict=True)}
        return [
            self._at({name: self.values[name] + each * move for name, move in moves.items()})
            for each in (step, -step)
        ]

    def _at(self, moved: Values) -> Array:
        return (self.quantity.smoothed or self.quantity.function)({**self.values, **moved})


def _highest(function: Callable[[Array], Array], lower: Array, upper: Array) -> Array:
    """On finer and finer grids. It is infinite where that never settles, as beside a pole."""
    peaks = []
    for _ in range(4):
        grid, step = np.linspace(lower, upper, 501, retstep=True)
        heights = function(grid)
        best = grid[heights.argmax(axis=0), np.arange(len(lower))]
        lower, upper = np.maximum(best - step, lower), np.minimum(best + step, upper)
        peaks.append((heights.max(axis=0), np.median(heights, axis=0)))
    (first, middle), (last, _) = peaks[0], peaks[-1]
    return np.where(last - first > first - middle, np.inf, last)


def image(
    quantity: Quantity, values: Values, name: str, ends: tuple[Array, Array]
) -> tuple[Array, Array]:
    """The least and greatest value over one parameter's interval. An open end stays open."""
    centre = values[name]
    lower, upper = (np.where(np.isfinite(each), each, centre) for each in ends)
    grid = np.vstack([np.linspace(lower, upper, 33), np.clip(0, lower, upper)])
    heights = np.broadcast_to(quantity.function({**values, name: grid}), grid.shape)
    least, most, rises = heights.min(axis=0), heights.max(axis=0), heights[-2] >= heights[0]
    if (turns := (np.diff(heights[:-1], axis=0) * np.where(rises, 1, -1) < 0).any(axis=0)).any():
        lowest = -_highest(lambda at: -quantity.function({**values, name: at}), lower, upper)
        highest = _highest(lambda at: quantity.function({**values, name: at}), lower, upper)
        least = np.where(turns, np.minimum(least, lowest), least)
        most = np.where(turns, np.maximum(most, highest), most)
    below, above = np.where(rises, ends, ends[::-1])
    return np.where(np.isfinite(below), least, -np.abs(below)), np.where(
        np.isfinite(above), most, np.abs(above)
    )
