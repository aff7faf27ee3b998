"""Twice the negative log-likelihood, with the coefficients at their best, and its coordinates.

Those are the cells of each term's factor; then rho's, if there is one; and last the logarithm of
the noise's variance, less that of the best one there.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from mlfit.core.likelihood.mixed.elimination import Eliminated
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import diagonal, inverse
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
    system: System
    pace: Pace

    @lazy
    def cells(self) -> list[tuple[int, int, int]]:
        """The term, row and column behind each of the first coordinates."""
        terms = enumerate(each.size for each in self.system.terms)
        return [(at, a, b) for at, size in terms for a in range(size) for b in range(a + 1)]

    def starts(self, size: int) -> list[Array]:
        """With the terms well above the noise and, where it costs little, with each in turn."""
        count = len(self.system.terms) + self.system.is_serial
        leaders = np.eye(count)[: count * (count > 1 and self.system.is_cheap)]

        def start(own: Array) -> list[float]:
            scales = (own[term] * (a == b) for term, a, b in self.cells)
            return [*scales, *own[len(self.system.terms) :] / 3, 0.0]

        return [
            np.tile(start(each), (size, 1))
            for each in (np.full(count, 1.5), *(0.2 + 2.8 * leaders))
        ]

    def surface(self, is_restricted: bool) -> Surface:
        horizons = [_HORIZON] * len(self.cells) + [_HORIZON_OF_RHO] * self.system.is_serial
        return Surface(
            partial(self._sample, is_restricted),
            np.array([*horizons, np.inf]),
            np.flatnonzero([a == b for _, a, b in self.cells]),
            self.system.is_cheap,
        )

    def factors(self, points: Array) -> list[Array]:
        """A row's other cells grow with its last, which is how well they can be known."""
        found = [np.zeros((*points.shape[:-1], e.size, e.size)) for e in self.system.terms]
        for at, (term, a, b) in enumerate(self.cells):
            unit = 1 if a == b else np.cosh(points[..., at + a - b])
            found[term][..., a, b] = np.sinh(points[..., at]) * unit
        return found

    def parts(self, datasets: Array, points: Array) -> Array:
        """(..., datasets, terms): each one's variance for an average row, over the noise's."""
        n = self.system.pooled.n[datasets]
        own = (
            (factor**2).sum(axis=(-1, -2)) * each.labels.counts[datasets] / n
            for factor, each in zip(self.factors(points), self.system.effects, strict=True)
        )
        return np.stack([*own, np.ones(points.shape[:-1])], axis=-1)

    def coefficients(self, datasets: Array, points: Array, is_restricted: bool) -> Coefficients:
        system, p = self.system, self.system.design.size
        r = self._each(datasets, points, lambda each: each.r[:, -p - 1 :, -p - 1 :].copy())
        to_white = system.to_white[datasets] / system.to_white[datasets, -1:, -1:]
        root = to_white[:, :p, :p] @ inverse(r[:, :p, :p], np.isfinite(r).all(axis=(1, 2)))
        sd = np.abs(r[:, p, p]) * np.sqrt(np.exp(points[:, -1]) / self._df(datasets, is_restricted))
        working = (root @ r[:, :p, p:] - to_white[:, :p, p:])[:, :, 0]
        return Coefficients(
            working, root * sd[:, None, None], sd * np.abs(system.r[datasets, p, p])
        )

    def log_likelihood(self, datasets: Array, deviance: Array) -> Array:
        n, unit = self.system.pooled.n[datasets], np.abs(self.system.r[datasets, -1, -1])
        return np.asarray(-(deviance + n * (1 + np.log(2 * np.pi / n) + 2 * np.log(unit))) / 2)

    def _df(self, datasets: Array, is_restricted: bool) -> Array:
        return np.asarray(self.system.pooled.n[datasets] - self.system.design.size * is_restricted)

    def _spin(self, points: Array) -> Array:
        return points[..., -2]

    def _sample(self, is_restricted: bool, datasets: Array, points: Array) -> Sample:
        system, df, gap = self.system, self._df(datasets, is_restricted), points[..., -1]
        logs, of_terms, fit, loss, fit_loss = self._measured(datasets, points)
        deviance = logs + of_terms * is_restricted + df * (fit + gap + np.expm1(-gap))
        rounding = 1e-15 * (np.abs(logs) + loss + df * (np.abs(fit) + fit_loss))
        variance = np.exp(fit + gap) / df * system.r[datasets, -1, -1] ** 2
        values = {}
        for each, factor in zip(system.effects, self.factors(points), strict=True):
            root = each.to_plain[datasets] @ factor
            for name, (a, b) in parameter_names(each.term).items():
                values[name] = variance * (root[..., a, :] * root[..., b, :]).sum(axis=-1)
        rho = {"rho": np.tanh(self._spin(points))} if system.is_serial else {}
        return Sample(deviance, rounding, {**values, "variance": variance, **rho})

    def _measured(self, datasets: Array, points: Array) -> Sequence[Array]:
        """Points that differ only in the noise's variance cost one elimination."""
        system, p = self.system, self.system.design.size
        problems = np.column_stack(
            [np.resize(datasets, points[..., 0].size), points.reshape(-1, points.shape[-1])]
        )
        terms = [*system.plan.chain, *(term for term, _ in system.plan.crossed)]
        keys = [1 + at for term in terms for at, cell in enumerate(self.cells) if cell[0] == term]
        order = np.lexsort(problems[:, [-2, *keys[::-1], 0]].T)
        is_new = np.r_[True, np.diff(problems[order, :-1], axis=0).any(axis=1)]
        own, places = problems[order[is_new]], (np.cumsum(is_new) - 1)[np.argsort(order)]

        def measures(each: Eliminated) -> Array:
            sizes = 2 * np.log(np.abs(diagonal(each.r)[:, -p - 1 :]))
            logs = each.log_determinant, sizes[:, :p].sum(axis=1), sizes[:, p]
            return np.column_stack([*logs, each.loss, each.fit_loss])

        found = self._each(own[:, 0].astype(int), own[:, 1:], measures)
        return list(found[places].T.reshape(-1, *points.shape[:-1]))

    def _each(self, datasets: Array, points: Array, kept: Callable[[Eliminated], Array]) -> Array:
        system, factors, found = self.system, self.factors(points), []

        def work(some: Array) -> Array:
            own = datasets[some], [each[some] for each in factors], self._spin(points[some])
            return np.concatenate(list(map(kept, system.eliminated(*own))))

        size = max((system.plan.crossed_width + system.design.size) ** 2, len(system.pooled) * 4)
        threads = min(self.pace.threads, _CELLS_IN_THREADS // size)
        for each in in_order(work, system.tasks(datasets, factors), threads):
            found.append(each)
            self.pace.watch(len(each))
        return np.concatenate(found)
