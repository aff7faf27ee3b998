"""Both fits, and why a dataset has none."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mlfit.core.distributions.family import NON_NEGATIVE, REALS, Support
from mlfit.core.inference.correlations import apart, of_root
from mlfit.core.inference.laws import Asymptotic, Known
from mlfit.core.inference.solution import Restricted, Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms, dependences, diagonal, first_dependent
from mlfit.core.numerics.threads import Pace
from mlfit.core.results.fits import Flags
from mlfit.core.results.notices import NOT_CONVERGED
from mlfit.core.results.parameter_names import Names, indexed
from mlfit.core.results.result import Notice, counts, numbers
from mlfit.core.search.contour import Function, extremes
from mlfit.core.search.surface import Lowest, lowest
from mlfit.core.solvers.dependent.deviance import Coefficients, Deviance
from mlfit.core.solvers.dependent.effects import not_identified
from mlfit.core.solvers.dependent.system import System
from mlfit.errors import listed, quoted
from mlfit.records import dataclass

_CORRELATIONS = Support(-1.0, 1.0, "numbers between −1 and 1")
_RESCALE = Notice("out-of-range", "a variance is beyond the range of a double; rescale the data")
_PERFECT = Notice("no-spread", "the values have no noise, so the likelihood has no maximum")
_WANDERS = Notice(
    "random-walk",
    "by REML rho is 1: the series wanders like a random walk, with no level that it returns to, so "
    "its variance and its mean have no interval. Regress on time, or fit the changes between rows",
)


@dataclass(frozen=True)
class Solver:
    """Arrays from the searches are over the `_sound` datasets."""

    system: System
    terms: Sequence[str]  # the design's
    names: Sequence[str]  # of their coefficients
    state: Callable[[int], Mapping[str, Any]]
    pace: Pace

    def solve(self) -> Solution:
        n, every = self.system.pooled.n, self._every
        if not len(self._sound):
            return Solution({}, n, np.nan, self._faults, state=self.state)
        ml, key = self._ml, Names.every("", self.names)
        own = self._deviance.coefficients(self._sound, ml.point, False)
        values = {key: own.working @ self.system.design.to_plain.T, **self._values(ml, False)}
        errors = [*self._faults, *((every(mask), each) for mask, each in self._failures())]
        return Solution(
            self._laws(key),
            n,
            every(self._deviance.log_likelihood(self._sound, ml.deviance)),
            errors,
            [(every(self._wanders), _WANDERS)],
            self._statistics(),
            self._correlation,
            tested=[key] * (self.names != ["mean"]),
            state=self._state,
            restricted=Restricted(
                Solution({name: Known(every(each)) for name, each in values.items()}, n, np.nan),
                self._ends,
                lambda weights: every(self._df_of(weights[self._sound])),
            ),
        )

    def _every(self, values: Array) -> Array:
        blank = False if values.dtype == bool else np.nan
        whole = np.full((len(self.system.r), *values.shape[1:]), blank)
        whole[self._sound] = values
        return whole

    @lazy
    def _faults(self) -> Flags:
        """Those that need no search."""
        system, r, n = self.system, self.system.r, self.system.pooled.n
        least = system.design.size + 1 + system.is_serial
        few = Notice("too-few-rows", f"the model needs at least {least} complete rows")
        sizes, is_vast = np.abs(diagonal(r)), ~np.isfinite(r).all(axis=(1, 2))
        sizes_before = (
            np.abs(system.design.to_plain[0]) * np.sqrt(n)[:, None] * (system.design.degree == 1)
        )
        dependent = np.where(
            (n < least) | is_vast, -1, first_dependent(np.nan_to_num(r[:, :-1, :-1]), sizes_before)
        )
        remedy = "so no one fit is best. Leave it out with -x"
        return [
            (n < least, few),
            (is_vast, _RESCALE),
            *(
                (mask, Notice("collinear", f"{cause}, {remedy}"))
                for mask, _, cause in dependences(r[:, :-1, :-1], dependent, self.terms)
            ),
            *(fault for each in system.effects for fault in each.faults()),
            (sizes[:, -1] <= 2e-15 * column_norms(r)[:, -1], _PERFECT),
            (np.abs(np.log10(sizes[:, -1])) > 130, _RESCALE),
        ]

    @lazy
    def _sound(self) -> Array:
        return np.flatnonzero(~np.any([mask for mask, _ in self._faults], axis=0))

    @lazy
    def _deviance(self) -> Deviance:
        return Deviance(self.system, self.pace)

    @lazy
    def _reml(self) -> Lowest:
        return lowest(
            self._deviance.surface(True), self._sound, self._deviance.starts(len(self._sound))
        )

    @lazy
    def _ml(self) -> Lowest:
        others = self._deviance.starts(len(self._sound)) if self.system.is_cheap else []
        start = np.where(self._reml.point == 0, self._reml.leaning, self._reml.point)
        return lowest(
            self._deviance.surface(False), self._sound, [start, *others], fine=self.system.is_cheap
        )

    def _values(self, low: Lowest, is_restricted: bool) -> dict[str, Array]:
        sample = self._deviance.surface(is_restricted).at(self._sound, low.point[None])
        parts = self._deviance.parts(self._sound, low.point)
        # Where a few rows bound the likelihood, its peak may be where the noise has none.
        is_left = self._is_flat(low)[:, :-1].any(axis=1) & (parts.sum(axis=1) > 1e4)
        own = {name: each[0] for name, each in sample.values.items()}
        return own | {
            "variance": np.where(is_left & (not self.system.is_serial), 0, own["variance"])
        }

    def _is_flat(self, low: Lowest) -> Array:
        bends = low.shape.of(low.shape.sample.deviance)[2]
        return np.asarray((diagonal(bends) < 1e-3) & (np.abs(low.point) > 3.5))

    @lazy
    def _wanders(self) -> Array:
        low = self._reml
        return np.asarray(
            self._is_flat(low)[:, -2] & (low.point[:, -2] > 0) & self.system.is_serial
        )

    @lazy
    def _axes(self) -> tuple[Array, Array]:
        """The curvatures of REML's deviance, and their directions."""
        shape = self._reml.shape
        found = np.linalg.eigh(np.nan_to_num(shape.of(shape.sample.deviance)[2]))
        return found[0], found[1]

    @lazy
    def _root(self) -> Array:
        """Of the coordinates' covariance."""
        curvatures, axes = self._axes
        return np.asarray(
            axes * np.sqrt(2 / np.where(curvatures > 1e-3, curvatures, np.inf))[:, None]
        )

    def _moves(self, heights: Array) -> Array:
        """(datasets, ways): a root of the variance of something known around REML's point."""
        return np.einsum("bi,bij->bj", self._reml.shape.of(heights)[1], self._root)

    def _failures(self) -> Iterator[tuple[Array, Notice]]:
        system, deviance, reml, ml = self.system, self._deviance, self._reml, self._ml
        names, (curvatures, axes) = [each.name for each in system.terms], self._axes
        owners = np.array([term for term, _, _ in deviance.cells], int)
        for at, name in enumerate(names):
            cause = f"the inputs already give each label of {quoted(name)} its own value"
            yield (
                reml.is_level[:, : len(owners)][:, owners == at].any(axis=1),
                not_identified(cause),
            )
        is_far = (np.maximum(np.abs(ml.point), np.abs(reml.point)) > 15) | (
            (np.abs(reml.point) > 8) & ~(reml.converged & ml.converged)[:, None]
        )
        for at, name in enumerate(names):
            message = (
                f"the values vary too little within the labels of {quoted(name)} to show any noise"
            )
            is_own = is_far[:, : len(owners)][:, owners == at].any(axis=1)
            yield is_own & ~(reml.converged & ml.converged), Notice("no-spread", message)
        yield (np.abs(ml.point[:, -2]) > 10) & system.is_serial, _PERFECT
        yield ~(reml.converged & ml.converged), NOT_CONVERGED

        # A ridge matters only if the variances move along it.
        ends = [reml.point[:, None] + sign * 1e-3 * axes.swapaxes(1, 2) for sign in (1, -1)]
        totals = [
            deviance.parts(self._sound, e.swapaxes(0, 1)).sum(axis=-1)[..., None, None]
            for e in ends
        ]
        is_ridge, moved = (
            1e-5 + 10 * reml.shape.floor > curvatures.T,
            np.zeros((len(reml.point), len(names)), bool),
        )
        for at, each in enumerate(system.effects):
            up, down = (deviance.factors(e.swapaxes(0, 1))[at] for e in ends)
            change = up @ up.swapaxes(2, 3) / totals[0] - down @ down.swapaxes(2, 3) / totals[1]
            share = (each.labels.counts / system.pooled.n)[self._sound]
            moved[:, at] = (is_ridge & (np.abs(change).max(axis=(2, 3)) * share > 2e-6)).any(axis=0)
        for pattern in np.unique(moved[moved.any(axis=1)], axis=0):
            own = listed(np.array(names)[pattern].tolist())
            message = f"the data cannot tell the variances of {own} apart. Simplify --random"
            yield (moved == pattern).all(axis=1) & ~self._wanders, Notice("not-identified", message)

    @lazy
    def _coefficients(self) -> Coefficients:
        return self._deviance.coefficients(self._sound, self._reml.point, True)

    @lazy
    def _plain_root(self) -> Array:
        return np.asarray(self.system.design.to_plain @ self._coefficients.root)

    @lazy
    def _is_level_term(self) -> Array:
        """(datasets, terms): those whose error a series that wanders makes boundless."""
        if not self._wanders.any():
            return np.zeros(self._plain_root.shape[:2], bool)
        point = self._reml.point + np.eye(self._reml.point.shape[1])[-2]
        root = (
            self.system.design.to_plain @ self._deviance.coefficients(self._sound, point, True).root
        )
        growth = np.linalg.norm(root, axis=2) / np.linalg.norm(self._plain_root, axis=2)
        return np.asarray(self._wanders[:, None] & (growth > 1.001))

    def _df_of(self, weights: Array) -> Array:
        """Satterthwaite's, for (datasets, sums, terms) of the coefficients."""
        weights, point = weights @ self.system.design.to_plain, self._reml.point
        step, slopes = 3 * self._reml.rounding[:, None] ** (1 / 3), []
        for axis in np.eye(point.shape[1])[:-1]:
            up, down = (
                np.linalg.norm(
                    weights
                    @ self._deviance.coefficients(self._sound, point + each * axis, True).root,
                    axis=2,
                )
                for each in (step, -step)
            )
            slopes.append(np.log(up / down) / step)
        moves = np.stack([*slopes, np.ones(weights.shape[:2])], axis=2) @ self._root
        return np.asarray(np.maximum(2 / (moves**2).sum(axis=2), 1))

    @lazy
    def _df(self) -> Array:
        return self._df_of(np.eye(len(self.names))[None].repeat(len(self._sound), axis=0))

    def _laws(self, key: Names) -> dict[Any, Asymptotic]:
        every, sample = self._every, self._reml.shape.sample
        errors = np.where(
            self._is_level_term, np.nan, column_norms(self._plain_root.swapaxes(1, 2))
        )
        plain = self._coefficients.working @ self.system.design.to_plain.T
        laws: dict[Any, Asymptotic] = {
            key: Asymptotic(every(plain), every(errors), bias=0, df=every(self._df))
        }
        for name, value in self._values(self._reml, True).items():
            error = column_norms(self._moves(sample.values[name])[:, :, None])[:, 0]
            domain = {"r": _CORRELATIONS, "v": NON_NEGATIVE, "c": REALS}[name[0]]
            is_edge = self._wanders & (name in ("rho", "variance"))
            value = np.where(is_edge, 1 if name == "rho" else np.inf, value)
            error = np.where(is_edge | (value == 0), np.nan, error)
            laws[name] = Asymptotic(every(value), every(error), domain, bias=0)
        return laws

    def _correlation(self, index: int) -> Array:
        at = int(np.searchsorted(self._sound, index).clip(max=len(self._sound) - 1))
        return apart(of_root(self._plain_root[at].T), of_root(self._of_variances[at]))

    @lazy
    def _of_variances(self) -> Array:
        return np.stack(list(map(self._moves, self._reml.shape.sample.values.values())), axis=2)

    def _ends(self, functions: Sequence[Function], cutoff: float) -> Array:
        found = extremes(self._deviance.surface(True), self._sound, self._reml, functions, cutoff)
        return self._every(found.transpose(2, 0, 1)).transpose(1, 2, 0)

    def _statistics(self) -> dict[str, Array]:
        parts, effects = self._deviance.parts(self._sound, self._reml.point), self.system.effects
        shares = self._every(parts / parts.sum(axis=1, keepdims=True))
        found = {indexed("share", e.term.name): shares[:, at] for at, e in enumerate(effects)}
        return found | {indexed("labels", e.term.name): counts(e.labels.counts) for e in effects}

    @lazy
    def _df_of_parts(self) -> Array:
        """How well each term's variance is known, and then the noise's."""
        shape, point = self._reml.shape, self._reml.point
        parts = self._deviance.parts(
            self._sound, point + shape.around.offsets[:, None] * shape.step[:, None]
        )
        sizes = (parts * shape.sample.values["variance"][:, :, None]).transpose(2, 0, 1)
        return np.array([2 / ((self._moves(e) / e[0, :, None]) ** 2).sum(axis=1) for e in sizes]).T

    def _state(self, index: int) -> Mapping[str, Any]:
        if index not in self._sound:
            return self.state(index)
        at = int(np.searchsorted(self._sound, index))
        point, effects = self._reml.point[at], self.system.effects
        roots = zip(self._deviance.factors(point), effects, strict=True)
        return {
            "sd": numbers(self._coefficients.sd[[at]])[0],
            "roots": [numbers(factor / each.units[index, :, None]) for factor, each in roots],
            **({"atanh_rho": float(point[-2])} if self.system.is_serial else {}),
            "df": numbers(self._df[at]),
            "variances_df": numbers(self._df_of_parts[at]),
            **self.state(index),
        }
