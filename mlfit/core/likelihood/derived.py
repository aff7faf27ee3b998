"""Functions of the parameters: `--derive`, and the fitted distribution's quantiles."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.distributions.family import Family, Values
from mlfit.core.likelihood.profile import Quantity
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.differences import stencil
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.linear_algebra import diagonal
from mlfit.errors import UsageError, quoted, suggestion

DISTRIBUTION_FUNCTIONS = ("quantile", "cdf")
_RESERVED = ("n", "missing", "model", "log_likelihood", "aic", "bic")


@dataclass(frozen=True)
class Derivations:
    """`parameters` are the model's own. `at` gives the family's from them, where no row matters."""

    texts: Mapping[str, str]
    parameters: Collection[str]
    family: Family | None = None
    at: Callable[[Values], Values] = dict

    @lazy
    def quantities(self) -> dict[str, Quantity]:
        """Each may use the others."""
        found: dict[str, Quantity] = {}
        for name in self.texts:
            self._add(name, found, [])
        return {name: found[name] for name in self.texts}

    def quantile(self, share: Any, values: Values) -> Array:
        assert self.family
        return self.family.quantile(np.asarray(share), self.at(values))

    def fitted_quantile(self, share: float) -> Quantity:
        assert self.family
        smoothed = partial(self._smooth_quantile, share) if self.family.support.discrete else None
        return Quantity(partial(self.quantile, share), list(self.parameters), smoothed)

    def _smooth_quantile(self, share: Any, values: Values) -> Array:
        """With each count's probability spread over the numbers that round to it."""
        count = self.quantile(share, values)
        below, through = self._cdf(count - 1, values), self._cdf(count, values)
        return np.asarray(count - 0.5 + (share - below) / (through - below))

    def _cdf(self, x: Any, values: Values) -> Array:
        assert self.family
        return np.exp(self.family.log_tails(np.asarray(x), self.at(values))[0])

    def _add(self, name: str, found: dict[str, Quantity], waiting: list[str]) -> None:
        option = f"--derive {name}"
        if name in waiting:
            raise UsageError(f"{option} depends on itself")
        if name in self.parameters or name in _RESERVED or not name.isidentifier():
            raise UsageError(f"--derive needs a new, plain name, which {quoted(name)} is not")
        formula = Formula.parse(self.texts[name], option, DISTRIBUTION_FUNCTIONS)
        of_distribution = not formula.functions.isdisjoint(DISTRIBUTION_FUNCTIONS)
        if of_distribution and self.family is None:
            raise UsageError(
                f"{option}: quantile and cdf need one fitted distribution of one column"
            )
        names, parts = list(self.parameters) * of_distribution, {}
        for each in formula.names:
            if each in self.texts and each not in found:
                self._add(each, found, [*waiting, name])
            if each not in found and each not in self.parameters:
                hint = suggestion(each, self.parameters)
                raise UsageError(f"{option}: there is no parameter {quoted(each)}.{hint}")
            parts[each] = found.get(each) or Quantity.of(each)
            names += parts[each].names

        counts = "quantile" in formula.functions and self.family and self.family.support.discrete

        def function(values: Values, smooth: bool = False) -> Array:
            known: dict[str, Any] = {
                each: ((smooth and part.smoothed) or part.function)(values)
                for each, part in parts.items()
            }
            quantile = self._smooth_quantile if smooth and counts else self.quantile
            known["quantile("] = partial(quantile, values=values)
            known["cdf("] = partial(self._cdf, values=values)
            return np.asarray(formula.value(known))

        is_stepped = counts or any(each.smoothed for each in parts.values())
        smoothed = partial(function, smooth=True) if is_stepped else None
        found[name] = Quantity(function, list(dict.fromkeys(names)), smoothed)


def sensitivities(quantity: Quantity, values: Values, errors: Mapping[str, Array]) -> Array:
    """(datasets, parameters): how far it moves with each parameter, per standard error of that."""
    function, step = quantity.smoothed or quantity.function, 1e-3
    size = len(next(iter(errors.values())))
    slopes, around = np.zeros((size, len(errors))), stencil(1, True)
    for place, (name, error) in enumerate(errors.items()):
        if name in quantity.names:
            move = (values[name] + step * error) - values[name]
            moved = function({**values, name: values[name] + around.offsets * move})
            slope = around.slopes[0] @ np.broadcast_to(
                moved - moved[:1], (len(around.offsets), size)
            )
            slopes[:, place] = np.where(error == 0, 0.0, slope * (error / move))
    return slopes


def delta_error(slopes: Array, correlations: Array) -> Array:
    """NaN where the terms cancel to rounding, as a line's do far from its inputs' zero."""
    unit = np.abs(slopes).max(axis=1)
    scaled = slopes / unit[:, None]
    variance = np.einsum("bi,bij,bj->b", scaled, correlations, scaled)
    return np.where(unit == 0, 0.0, unit * np.sqrt(np.where(variance > 1e-10, variance, np.nan)))


def error_along(quantity: Quantity, values: Values, root: Mapping[str, Array]) -> Array:
    """The same from each parameter's (ways, datasets) row of a root of the covariance."""
    function, step = quantity.smoothed or quantity.function, 1e-2
    up, down = (
        function({**values, **{name: values[name] + move * row for name, row in root.items()}})
        for move in (step, -step)
    )
    return np.asarray(np.linalg.norm(up - down, axis=0) / (2 * step))


def extended(correlation: Array, slopes: Array) -> Array:
    """One dataset's correlations, followed by those of the quantities with these `slopes`."""
    every = np.vstack(
        [np.eye(len(correlation)), slopes / np.abs(slopes).max(axis=1, keepdims=True)]
    )
    products = np.nan_to_num(every) @ correlation @ np.nan_to_num(every).T
    scale = np.sqrt(diagonal(products))
    return np.asarray(np.nan_to_num(products / scale / scale[:, None]))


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
