"""REML's laws, with the maximum-likelihood values beside them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.distributions.family import NON_NEGATIVE, REALS, Support
from mlfit.core.inference.correlations import apart, of_root
from mlfit.core.inference.laws import Asymptotic, Known
from mlfit.core.inference.solution import Restricted, Solution, State
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.numerics.threads import Pace
from mlfit.core.results.fits import Flags
from mlfit.core.results.parameter_names import Names, indexed, split_name
from mlfit.core.results.result import Notice, counts, numbers
from mlfit.core.search.contour import Function, extremes
from mlfit.core.solvers.dependent import faults
from mlfit.core.solvers.dependent.deviance import Deviance
from mlfit.core.solvers.dependent.peak import Peak
from mlfit.core.solvers.dependent.system import System
from mlfit.records import dataclass

_DOMAINS = {"rho": Support(-1.0, 1.0, "numbers between −1 and 1"), "variance": NON_NEGATIVE}
_WANDERS = Notice(
    "random-walk",
    "by REML rho is 1: the series wanders like a random walk, with no level that it returns to, so "
    "its variance and its level have no interval. Regress on time, or fit the changes between rows",
)


@dataclass(frozen=True)
class Solver:
    """Arrays from the searches are over the `_sound` datasets."""

    system: System
    terms: Sequence[str]  # the design's
    names: Sequence[str]  # of their coefficients
    state: State
    pace: Pace

    def solve(self) -> Solution:
        n, every, key = self.system.pooled.n, self._every, Names.every("", self.names)
        if not len(self._sound):
            return Solution({}, n, np.nan, self._faults, state=self.state)
        ml, reml = self._ml, self._reml
        values: dict[Any, Array] = {
            key: ml.coefficients.working @ self.system.design.to_plain.T,
            **ml.values,
        }
        return Solution(
            {key: self._coefficients(), **dict(map(self._variance, reml.values))},
            n,
            every(ml.deviance.log_likelihood(ml.low.deviance)),
            [*self._faults, *((every(mask), each) for mask, each in faults.of_search(ml, reml))],
            [(every(reml.wanders), _WANDERS)],
            self._statistics(),
            self._correlation,
            tested=[key] * (self.names != ["mean"]),
            state=self._state,
            restricted=Restricted(
                Solution({name: Known(every(each)) for name, each in values.items()}, n, np.nan),
                self._ends,
                lambda weights: every(reml.df(weights[self._sound])),
            ),
        )

    @lazy
    def _faults(self) -> Flags:
        return list(faults.of_design(self.system, self.terms))

    @lazy
    def _sound(self) -> Array:
        return np.flatnonzero(~np.any([mask for mask, _ in self._faults], axis=0))

    def _every(self, values: Array) -> Array:
        blank = False if values.dtype == bool else np.nan
        whole = np.full((len(self.system.r), *values.shape[1:]), blank)
        whole[self._sound] = values
        return whole

    @lazy
    def _reml(self) -> Peak:
        deviance = Deviance(self.system, self._sound, True, self.pace)
        return Peak.of(deviance, [], deviance.starts())

    @lazy
    def _ml(self) -> Peak:
        deviance, low = replace(self._reml.deviance, is_restricted=False), self._reml.low
        start = np.where(low.point == 0, low.leaning, low.point)
        return Peak.of(deviance, [start], deviance.starts() if self.system.is_cheap else [])

    @lazy
    def _root(self) -> Array:
        """(datasets, ways, terms), of the plain coefficients' covariance."""
        return np.asarray(self.system.design.to_plain @ self._reml.coefficients.root).swapaxes(1, 2)

    @lazy
    def _df(self) -> Array:
        return self._reml.df(np.tile(np.eye(len(self.names)), (len(self._sound), 1, 1)))

    def _coefficients(self) -> Asymptotic:
        reml, to_plain, errors = self._reml, self.system.design.to_plain, column_norms(self._root)
        if reml.wanders.any():  # an error that still grows with rho has no bound
            further = reml.deviance.coefficients(reml.low.point + np.eye(len(reml.root[0]))[-2])
            grows = column_norms((to_plain @ further.root).swapaxes(1, 2)) > 1.01 * errors
            errors[grows & reml.wanders[:, None]] = np.nan
        values, errors, df = map(
            self._every, (reml.coefficients.working @ to_plain.T, errors, self._df)
        )
        return Asymptotic(values, errors, bias=0, df=df)

    @lazy
    def _moves(self) -> dict[str, Array]:
        own = self._reml.low.shape.sample.values
        return {name: self._reml.moves(each) for name, each in own.items()}

    def _variance(self, name: str) -> tuple[str, Asymptotic]:
        """One on the edge of its range has no standard error."""
        domain = _DOMAINS.get(split_name(name)[0], REALS)
        is_edge = self._reml.wanders & (name in _DOMAINS)
        value = np.where(is_edge, domain.high, self._reml.values[name])
        error = np.where(is_edge | (value == 0), np.nan, column_norms(self._moves[name].T))
        return name, Asymptotic(self._every(value), self._every(error), domain, bias=0)

    def _correlation(self, index: int) -> Array:
        at = min(int(np.searchsorted(self._sound, index)), len(self._sound) - 1)
        moves = np.column_stack([each[at] for each in self._moves.values()])
        return apart(of_root(self._root[at]), of_root(moves))

    def _ends(self, functions: Sequence[Function], cutoff: float) -> Array:
        def own(function: Function) -> Function:
            return lambda some, values: function(self._sound[some], values)

        found = extremes(
            self._reml.deviance.surface, self._reml.low, list(map(own, functions)), cutoff
        )
        return self._every(found.T).T

    def _statistics(self) -> dict[str, Array]:
        parts, effects = self._reml.deviance.parts(self._reml.low.point), self.system.effects
        shares = self._every(parts / parts.sum(axis=1, keepdims=True))
        found = {indexed("share", each.term.name): shares[:, at] for at, each in enumerate(effects)}
        return found | {indexed("labels", e.term.name): counts(e.labels.counts) for e in effects}

    @lazy
    def _factors(self) -> list[Array]:
        return self._reml.deviance.factors(self._reml.deviance.every, self._reml.low.point)

    def _state(self, index: int) -> Mapping[str, Any]:
        reml, at = self._reml, int(np.searchsorted(self._sound, index))
        if index not in self._sound[at : at + 1]:
            return self.state(index)
        roots = zip(self._factors, self.system.effects, strict=True)
        return {
            "sd": numbers(reml.coefficients.sd[[at]])[0],
            "roots": [numbers(factor[at] / each.units[index, :, None]) for factor, each in roots],
            **({"atanh_rho": float(reml.low.point[at, -2])} if self.system.is_serial else {}),
            "df": numbers(self._df[at]),
            "variances_df": numbers(reml.df_of_parts[at]),
            **self.state(index),
        }
