"""The profiles of some quantities: which likelihood, which cut-offs, and which search."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.inference.adjustments import penalised, restricted
from mlfit.core.inference.laws import Mean
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.quantity import Quantity
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.critical_values import chi_squared_bounds, fall_of, t_critical, t_of
from mlfit.core.search.maximum import Maximum
from mlfit.core.search.profile import (
    cutoffs_of,
    falls_at_zero,
    falls_without,
    profile_interval,
    residual_df,
)
from mlfit.core.search.sweep import Sweep
from mlfit.records import dataclass

_TOO_ROUNDED = 1e-4  # of a log-likelihood, whose falls are then past seeing and surely quadratic


@dataclass(frozen=True, eq=False)
class Profiles:
    """Tables are (datasets, quantities)."""

    solution: Solution
    quantities: Mapping[Any, Quantity]
    level: float
    is_adjusted: bool
    is_thrifty: bool  # whether to leave out those that are quadratic

    @lazy
    def places(self) -> dict[Any, int]:
        return {name: at for at, name in enumerate(self.quantities)}

    @lazy
    def wanted(self) -> Array:
        maximum, names = self._maximum, list(self.quantities)
        wanted = np.outer(self.solution.has_peak & ~self.solution.failed, np.ones(len(names), bool))
        if self.is_thrifty:
            wanted &= ~(maximum.peak.rounding > _TOO_ROUNDED)[:, None]
            for sweep in self._sweeps(maximum, wanted) if names[0] in self.solution.places else ():
                # The coefficients move a spread by about their number, in rows.
                is_moved = self._is_restricted & (
                    len(sweep.moving) ** 2 > 1e-3 * self.solution.n[sweep.dataset]
                )
                wanted[sweep.dataset] &= ~sweep.is_quadratic(names) | is_moved
        return wanted

    @lazy
    def df(self) -> Array:
        return np.column_stack([each[1] for each in self._sizes])

    @lazy
    def plain_ends(self) -> Array:
        return self.ends(np.ones(self.wanted.shape))

    def ends(self, factors: Array) -> Array:
        """Both, with the critical values times the `factors`. Where one is NaN there are none."""
        maximum, parameters = self._maximum, self._maximum.likelihood.map
        cutoffs = np.full((2, *factors.shape), np.nan)
        for at, (name, (n, df)) in enumerate(zip(self.quantities, self._sizes, strict=True)):
            own = fall_of(t_critical(df, self.level) * factors[:, at], n, df)
            if (coordinate := parameters.coordinate_of(name)) in parameters.rough.tolist():
                own = cutoffs_of(maximum, coordinate, self.level, self.is_adjusted) + 0 * own
            cutoffs[:, :, at] = np.where(self.wanted[:, at], own, np.nan)
        if self.is_adjusted and (family := self.solution.family) and parameters.has_shares:
            return self._over_peaks(
                penalised(maximum, family, np.asarray(self.wanted.any(axis=1))), cutoffs
            )
        ends = self._traced(maximum, np.where(self._is_restricted, np.nan, cutoffs))
        if (wanted := np.isfinite(cutoffs[0][:, self._is_restricted]).any(axis=1)).any():
            ends = np.where(self._is_restricted, self._of_spreads(wanted, cutoffs), ends)
        return ends

    @lazy
    def tests(self) -> Array:
        """Student's t against 0, for the coefficients."""
        solution, names = self.solution, list(self.quantities)
        due = self.wanted & [solution.key_of(name) in solution.tested for name in names]
        falls = np.full(due.shape, np.nan)
        for sweep in self._sweeps(self._maximum, due):
            own = np.flatnonzero(due[sweep.dataset])
            falls[sweep.dataset, own] = sweep.falls_at_zero([names[at] for at in own])
        for at in np.flatnonzero((left := due & np.isnan(falls)).any(axis=0)):
            falls[left[:, at], at] = falls_at_zero(self._maximum, names[at], left[:, at])[
                left[:, at]
            ]
        return t_of(falls, np.column_stack([each[0] for each in self._sizes]), self.df)

    def joint_test(self, own: Sequence[str], related: Sequence[str]) -> tuple[Array, Array]:
        """From the likelihood ratio. It is NaN where Wald's will do, or a refit fails."""
        places = [self.places[name] for name in own]
        wanted, (n, df) = np.asarray(self.wanted[:, places].any(axis=1)), self._sizes[places[0]]
        without, within = (
            t_of(falls_without(self._maximum, each, wanted), n, df) ** 2 if each else 0.0
            for each in ([*own, *related], related)
        )
        return np.maximum(without - within, 0), df

    @lazy
    def _maximum(self) -> Maximum:
        assert self.solution.objective
        return self.solution.objective()

    @lazy
    def _sizes(self) -> list[tuple[Array, Array]]:
        """Each one's n and degrees of freedom. A function of Gaussian means alone has theirs."""
        solution, sizes = self.solution, []
        usual = self._maximum.likelihood.rows.n, residual_df(self._maximum, self.is_adjusted)
        for quantity in self.quantities.values():
            names = [name for name in quantity.names if name in solution.places]
            laws: list[Any] = [solution.parameters[solution.key_of(name)] for name in names]
            if self.is_adjusted and laws and all(isinstance(each, Mean) for each in laws):
                sizes.append(
                    (solution.picked(names[0], laws[0].n), solution.picked(names[0], laws[0].df))
                )
            else:
                sizes.append(usual)
        return sizes

    @lazy
    def _is_restricted(self) -> Array:
        """Which are the spreads of a regression."""
        solution, parameters = self.solution, self._maximum.likelihood.map
        has_terms = (
            self.is_adjusted and solution.tested and solution.family and parameters.centre_names
        )
        own = set(parameters.spreads) - set(parameters.centre_names) if has_terms else ()
        return np.array([name in own for name in self.quantities])

    def _of_spreads(self, wanted: Array, cutoffs: Array) -> Array:
        """A lone spread has a cut-off for each side, which is exact for a Gaussian's variance."""
        plain, family = self._maximum, self.solution.family
        assert family
        own, parameters = restricted(plain, family, wanted), plain.likelihood.map
        df = residual_df(plain, True)
        sides = np.tile(fall_of(t_critical(df, self.level), df, df), (2, 1))
        if len(parameters.spreads) == 1:
            ratios, at = (
                np.array(chi_squared_bounds(df, self.level)) / df,
                parameters.coordinates.index(parameters.spreads[0]),
            )
            sides = df * (ratios - 1 - np.log(ratios))
            # The adjustment moves it toward more noise, which shows which side that is.
            sides = np.where(own.peak.point[:, at] > plain.peak.point[:, at], sides[::-1], sides)
        return self._traced(
            own, np.where(self._is_restricted, sides[:, :, None] + 0 * cutoffs, np.nan)
        )

    def _over_peaks(self, peaks: Sequence[Maximum], cutoffs: Array) -> Array:
        """From the least to the greatest value that any of them allows, or the estimate itself."""
        heights = np.array(
            [np.where(each.peak.converged, each.peak.value, -np.inf) for each in peaks]
        )
        values = self.solution.values()
        lower = upper = np.column_stack(
            [each.function(values) for each in self.quantities.values()]
        )
        for peak, lack in zip(peaks, 2 * (heights.max(axis=0) - heights), strict=True):
            left = np.where(cutoffs > lack[:, None], cutoffs - lack[:, None], np.nan)
            ends = self._traced(peak, left)
            lower = np.where(np.isnan(left[0]), lower, np.minimum(lower, ends[0]))
            upper = np.where(np.isnan(left[1]), upper, np.maximum(upper, ends[1]))
        return np.where(np.isfinite(heights).any(axis=0)[:, None], [lower, upper], np.nan)

    def _traced(self, maximum: Maximum, cutoffs: Array) -> Array:
        names, ends, due = (
            list(self.quantities),
            np.full(cutoffs.shape, np.nan),
            np.isfinite(cutoffs[0]),
        )
        for sweep in self._sweeps(maximum, due):
            own = np.flatnonzero(due[sweep.dataset])
            ends[:, sweep.dataset, own] = sweep.ends(
                [names[at] for at in own], cutoffs[:, sweep.dataset, own]
            )
        for at in np.flatnonzero((left := due & np.isnan(ends).any(axis=0)).any(axis=0)):
            own, quantity = (
                np.where(left[:, at], cutoffs[:, :, at], np.nan),
                self.quantities[names[at]],
            )
            found = profile_interval(maximum, names[at], _unbounded(quantity), own)[0]
            ends[:, left[:, at], at] = np.where(
                np.isinf(found), found, quantity.domain.bounded(found)
            )[:, left[:, at]]
        return ends

    def _sweeps(self, maximum: Maximum, due: Array) -> Iterator[Sweep]:
        """For the large datasets. A sweep needs slopes, and cannot leave a limit."""
        parameters = maximum.likelihood.map
        for datasets, moving in maximum.alike() if not len(parameters.rough) else ():
            for dataset in datasets[
                maximum.is_large[datasets] & due[datasets].any(axis=1)
            ].tolist():
                if len(moving) == len(parameters.free):
                    yield Sweep(maximum, dataset, moving, self.quantities)


def _unbounded(quantity: Quantity) -> Quantity:
    """Near an end of its domain, a search in its own units could not tell values apart."""
    return replace(
        quantity, function=lambda values: quantity.domain.unbounded(quantity.function(values))
    )
