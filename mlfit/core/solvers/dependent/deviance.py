"""Twice the negative log-likelihood, with the coefficients at their best, and its coordinates.

Those are the cells of each term's factor; then rho's, if there is one; and last the logarithm of
the noise's variance, less that of the best one there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlfit.core.likelihood.mixed.elimination import Eliminated
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import diagonal, inverse, triangular
from mlfit.core.numerics.threads import Pace, in_order
from mlfit.core.search.surface import Sample, Surface
from mlfit.core.solvers.dependent.effects import parameter_names
from mlfit.core.solvers.dependent.system import System
from mlfit.records import dataclass

_HORIZON, _HORIZON_OF_RHO = 23.0, 11.0
_CELLS_IN_THREADS = 6_000_000


class Coefficients(NamedTuple):
    working: Array  # (datasets, terms), of the design's centred terms
    root: Array  # (datasets, terms, ways), of their covariance
    sd: Array  # of the noise


@dataclass(frozen=True)
class Deviance:
    """Points are (..., datasets, coordinates), for all of its datasets or `some` of them."""

    system: System
    datasets: Array
    is_restricted: bool
    pace: Pace
    axes: Sequence[Array] = ()  # of each term: the directions in which its cells are measured

    @lazy
    def every(self) -> Array:
        return np.arange(len(self.datasets))

    @lazy
    def cells(self) -> list[tuple[int, int, int]]:
        """The term, row and column behind each of the first coordinates."""
        terms = enumerate(each.size for each in self.system.terms)
        return [(at, a, b) for at, size in terms for a in range(size) for b in range(a + 1)]

    @property
    def surface(self) -> Surface:
        horizons = [_HORIZON] * len(self.cells) + [_HORIZON_OF_RHO] * self.system.is_serial
        scales = np.flatnonzero([a == b for _, a, b in self.cells])
        return Surface(self._sample, np.array([*horizons, np.inf]), scales, self.system.is_cheap)

    def starts(self) -> list[Array]:
        """With every effect well above the noise and, where it costs little, each in turn."""
        sizes = np.array([a == b for _, a, b in self.cells] + [1 / 3] * self.system.is_serial + [0])
        leaders = np.eye(len(sizes))[sizes > 0] if self.system.is_cheap and sizes[2:].size else ()
        own = (1.5, *(0.2 + 2.8 * each for each in leaders))
        return [np.tile(sizes * each, (len(self.every), 1)) for each in own]

    def factors(self, some: Array, points: Array) -> list[Array]:
        """A row's other cells grow with its last, which is how well they can be known."""
        found = [np.zeros((*points.shape[:-1], e.size, e.size)) for e in self.system.terms]
        for at, (term, a, b) in enumerate(self.cells):
            unit = 1 if a == b else np.cosh(points[..., at + a - b])
            found[term][..., a, b] = np.sinh(points[..., at]) * unit
        for at, axes in enumerate(self.axes):
            found[at] = triangular((axes[some] @ found[at]).swapaxes(-1, -2)).swapaxes(-1, -2)
        return found

    def turned(self, points: Array) -> tuple[Deviance, Array]:
        """To the principal axes of the effects at some points, with the same points there."""
        found, points = list(map(np.linalg.svd, self.factors(self.every, points))), points.copy()
        for at, (term, a, b) in enumerate(self.cells):
            points[:, at] = np.arcsinh(found[term][1][:, a]) * (a == b)
        return replace(self, axes=[each[0] for each in found]), points

    @lazy
    def labels_per_row(self) -> Array:
        n = self.system.pooled.n
        own = [each.labels.counts / n for each in self.system.effects]
        return np.reshape(own, (len(own), len(n))).T[self.datasets]

    def parts(self, points: Array) -> Array:
        """Each term's variance for an average row over the noise's, and then 1, on a last axis."""
        factors = zip(self.factors(self.every, points), self.labels_per_row.T, strict=True)
        own = ((factor**2).sum(axis=(-1, -2)) * share for factor, share in factors)
        return np.stack([*own, np.ones(points.shape[:-1])], axis=-1)

    def coefficients(self, points: Array) -> Coefficients:
        system, p = self.system, self.system.design.size
        r = self._each(self.every, points, lambda each: each.r[:, -p - 1 :, -p - 1 :].copy())
        to_white = (system.to_white / system.to_white[:, -1:, -1:])[self.datasets]
        root = to_white[:, :p, :p] @ inverse(r[:, :p, :p], np.isfinite(r.sum(axis=(1, 2))))
        sd = np.abs(r[:, p, p]) * np.sqrt(np.exp(points[:, -1]) / self._df)
        working = (root @ r[:, :p, p:] - to_white[:, :p, p:])[:, :, 0]
        unit = np.abs(system.r[self.datasets, p, p])
        return Coefficients(working, root * sd[:, None, None], sd * unit)

    def log_likelihood(self, deviance: Array) -> Array:
        n, unit = self._df, np.abs(self.system.r[self.datasets, -1, -1])
        return np.asarray(-(deviance + n * (1 + np.log(2 * np.pi / n) + 2 * np.log(unit))) / 2)

    @lazy
    def _df(self) -> Array:
        taken = self.system.design.size * self.is_restricted
        return np.asarray(self.system.pooled.n[self.datasets] - taken)

    def _sample(self, some: Array, points: Array) -> Sample:
        system, datasets, df, gap = (
            self.system,
            self.datasets[some],
            self._df[some],
            points[..., -1],
        )
        logs, of_terms, fit, loss, fit_loss = self._measured(some, points)
        deviance = logs + of_terms * self.is_restricted + df * (fit + gap + np.expm1(-gap))
        rounding = 1e-15 * (np.abs(logs) + loss + df * (np.abs(fit) + fit_loss))
        variance, values = np.exp(fit + gap) / df * system.r[datasets, -1, -1] ** 2, {}
        for each, factor in zip(system.effects, self.factors(some, points), strict=True):
            root = each.to_plain[datasets] @ factor
            for name, (a, b) in parameter_names(each.term).items():
                values[name] = variance * (root[..., a, :] * root[..., b, :]).sum(axis=-1)
        rho = {"rho": np.tanh(points[..., -2])} if system.is_serial else {}
        return Sample(deviance, rounding, {**values, "variance": variance, **rho})

    def _measured(self, some: Array, points: Array) -> Sequence[Array]:
        """In the order of elimination, and once for those that differ only in the noise."""
        plan, p, shape = self.system.plan, self.system.design.size, points.shape[:-1]
        problems = np.column_stack(
            [np.resize(some, shape).ravel(), points.reshape(-1, points.shape[-1])]
        )
        terms = [*plan.chain, *(term for term, _ in plan.crossed)]
        keys = [1 + at for term in terms for at, cell in enumerate(self.cells) if cell[0] == term]
        order = np.lexsort(problems[:, [-2, *keys[::-1], 0]].T)
        is_new = np.r_[True, np.diff(problems[order, :-1], axis=0).any(axis=1)]
        own, places = problems[order[is_new]], (np.cumsum(is_new) - 1)[np.argsort(order)]

        def measures(each: Eliminated) -> Array:
            sizes = 2 * np.log(np.abs(diagonal(each.r)[:, -p - 1 :]))
            logs = each.log_determinant, sizes[:, :p].sum(axis=1), sizes[:, p]
            return np.column_stack([*logs, each.loss, each.fit_loss])

        found = self._each(own[:, 0].astype(int), own[:, 1:], measures)
        return list(found[places].T.reshape(-1, *shape))

    def _each(self, some: Array, points: Array, kept: Callable[[Eliminated], Array]) -> Array:
        system, datasets, factors = self.system, self.datasets[some], self.factors(some, points)

        def work(task: Array) -> Array:
            own = datasets[task], [each[task] for each in factors], points[task, -2]
            return np.concatenate(list(map(kept, system.eliminated(*own))))

        size = max((system.plan.crossed_width + system.design.size) ** 2, 4 * len(system.pooled))
        threads, found = min(self.pace.threads, _CELLS_IN_THREADS // size), []
        for each in in_order(work, system.tasks(datasets, factors), threads):
            found.append(each)
            self.pace.watch(len(each))
        return np.concatenate(found)
