"""The engine: the maximum of any likelihood, from its rows and a few guesses."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.shards import AnyRows
from mlfit.core.data.thinning import thinned
from mlfit.core.distributions.family import Values
from mlfit.core.inference.correlations import of_root
from mlfit.core.inference.laws import Asymptotic, Known, Law, Scanned
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.likelihood.jeffreys import Jeffreys
from mlfit.core.likelihood.likelihood import Likelihood
from mlfit.core.likelihood.linearised import of_family
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.likelihood.typed_density import TypedDensity
from mlfit.core.numerics.arrays import Array, equal_runs
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.results.fits import Flags, by_error
from mlfit.core.results.notices import NO_SPREAD, NO_VALUES
from mlfit.core.results.result import Notice, counts
from mlfit.core.search.climb import climb
from mlfit.core.search.maximum import Maximum, maximum, maximum_at
from mlfit.core.search.profile import higher_points
from mlfit.core.search.scan import Scan, scanned, stepped
from mlfit.core.solvers.starts import other_starts
from mlfit.core.spec.spec import ModelSpec
from mlfit.records import dataclass

_MOST_RESTARTS = 3
_CLEAR_STEP = 12.0  # in twice the log-likelihood, which a search seldom gains by chance
_NO_STEP = Notice(
    "no-interval",
    "the step is no larger than a search finds in mere noise, so the formula's parameters have no "
    "intervals",
    is_note=True,
)


@dataclass(frozen=True)
class Search:
    formulation: Formulation
    parameters: ParameterMap
    rows: AnyRows
    guesses: Callable[[Block], list[Values]] = lambda typical: []  # first ones, from `typical` rows
    residuals: Block | None = None  # what to guess from instead: those, less what inputs explain
    faults: Flags = ()  # datasets that are known to have no maximum

    @lazy
    def likelihood(self) -> Likelihood:
        seen, typical, family = (
            self.formulation.observations,
            self.typical,
            self.formulation.family,
        )
        sizes = typical.segments.max(np.abs(typical.x[0]))
        if family.support.is_bounded and not len(self.parameters.rough):
            sizes = np.ones(len(sizes))  # what is left unlinked is a logarithm already
        anchors: Values = {}
        if isinstance(family, TypedDensity):

            def reach(rows: Block) -> Array:
                floor, ceiling = (np.broadcast_to(each, len(rows)) for each in seen.bounds(rows))
                return np.array([-rows.segments.min(floor), rows.segments.max(ceiling)])

            below, ceiling = self.rows.reduced(reach, np.maximum)
            anchors = family.anchors(typical, -below, ceiling)
        rows = self.rows.mapped(
            lambda own: seen.by_kind(_with_equal_rows_joined(seen.clipped(own)))
        )
        magnitudes = np.where(sizes > 0, sizes, 1.0)
        if self.formulation.model.is_jeffreys:
            return Jeffreys(self.parameters, rows, seen.log_likelihood, magnitudes, family=family)
        return Likelihood(
            self.parameters, rows, seen.log_likelihood, magnitudes, self.formulation.priors, anchors
        )

    @lazy
    def typical(self) -> Block:
        seen = self.formulation.observations
        return seen.typical(seen.clipped(thinned(self.rows)))

    def solve(self, start: Array | None = None) -> Solution:
        likelihood, hopeless = self.likelihood, self._hopeless()
        sample = thinned(likelihood.rows)
        tried = likelihood if sample is likelihood.rows else replace(likelihood, rows=sample)
        skipped = np.any([mask for mask, _ in hopeless], axis=0)[:, None]
        starts = [
            np.where(skipped, np.nan, each)
            for each in (self._starts(tried) if start is None else [start])
        ]
        found = maximum(likelihood, starts, None if tried is likelihood else tried)
        found, scans = self._scanned(self._with_signs_of_start(found), starts[0])
        named = likelihood.map.named(found.peak.point)
        if not (
            self.parameters.formulas
            or self.parameters.response
            or self.formulation.model.fix
            or self.formulation.model.bound
            or likelihood.priors
        ):
            ordered = self.formulation.family.canonical(named)
            if any(
                not np.array_equal(ordered[name], named[name], equal_nan=True) for name in named
            ):
                found = maximum(likelihood, [self.parameters.point(ordered, len(skipped))])
        return _with_steps(self._solution(found, hopeless), scans)

    def _scanned(self, found: Maximum, start: Array) -> tuple[Maximum, dict[str, list[Scan]]]:
        """Each step in turn goes to the best of all its places."""
        steps, scans = list(stepped(self.parameters)), dict[str, list[Scan]]()
        points = np.where(found.errors.astype(bool)[:, None], start, found.peak.point)
        for at in steps * min(len(steps), 3):
            own = [
                scanned(self.likelihood, dataset, each, at) for dataset, each in enumerate(points)
            ]
            scans[self.parameters.coordinates[at]], points = (
                own,
                np.array([each.best for each in own]),
            )
        return maximum(self.likelihood, [points, found.peak.point]) if steps else found, scans

    def _with_signs_of_start(self, found: Maximum) -> Maximum:
        """A name that is only ever squared fits as well with either sign."""
        point, every = found.peak.point, np.arange(len(found.errors))
        for at, name in enumerate(self.parameters.coordinates):
            is_other = point[:, at] * self.formulation.model.start.get(name, 0) < 0
            if is_other.any() and not self.parameters.links[at].is_bounded:
                turned = point.copy()
                turned[is_other, at] *= -1
                gap = np.abs(self.likelihood.values(every, turned) - found.peak.value)
                if (is_tied := is_other & (gap < 1e-9 * (1 + np.abs(found.peak.value)))).any():
                    point = np.where(is_tied[:, None], turned, point)
        return found if point is found.peak.point else maximum(self.likelihood, [point])

    def _solution(self, found: Maximum, hopeless: Flags) -> Solution:
        parameters, point, n = self.parameters, found.peak.point, self.rows.n
        plain, is_firth = found, self.formulation.model.is_jeffreys
        if is_firth:  # its errors are Fisher's, and it leaves its coefficients no first-order bias
            plain = maximum_at(found.likelihood.unpenalised, point, found.errors.astype(bool))
        values, root = (
            parameters.named(point),
            (parameters.slopes(point) @ plain.root).swapaxes(1, 2),
        )
        errors = dict(zip(parameters.names, column_norms(root).T, strict=True))
        laws, warnings = dict[str, Law]({name: Known(each) for name, each in values.items()}), []
        for each in parameters.estimated:
            value, error = values[each.name], errors[each.name]
            laws[each.name] = Asymptotic(
                value,
                np.where(error > 0, error, np.nan),
                each.domain,
                0 * value if is_firth and each.name in parameters.coefficients else None,
            )
            message = (
                f"the likelihood is highest where {each.name} is infinite, so it is null and the "
                "fit is the limiting one"
            )
            warnings.append((np.isinf(value), Notice("infinite-limit", message)))
        statistics, ranges = {}, self.formulation.observations.ranges
        if self.formulation.seen.is_ranged:
            censored = self.rows.reduced(lambda own: own.total(1.0 * np.not_equal(*ranges(own))))
            statistics["censored"] = counts(censored)
        failures = by_error(found.errors)
        if (
            not self.formulation.is_regression
            and self.formulation.seen.is_plain
            and parameters.spreads
        ):
            segments, typical = self.typical.segments, self.typical.x[0]
            are_equal = segments.min(typical) == segments.max(typical)
            failures.insert(0, (found.errors.astype(bool) & are_equal, NO_SPREAD))
        return Solution(
            laws,
            n,
            found.likelihood.unpenalised.values(np.arange(len(n)), point),
            [*hopeless, *failures],
            warnings,
            statistics,
            lambda at: of_root(root[at]),
            free=len(parameters.free),
            constants=found.likelihood.anchors,
            objective=lambda: found,
            family=self.formulation.family,
            linearised=partial(of_family, self.formulation, parameters, point),
            refit=partial(self._refit, found),
        )

    def _refit(self, found: Maximum, index: int, resamples: Block) -> Array:
        likelihood, own = found.likelihood, np.full(len(resamples.segments), index)
        resampled = likelihood.of_rows(own, self.formulation.observations.clipped(resamples))
        point, free = found.peak.point[own], self.parameters.free
        moving = free[np.isfinite(point[0, free])]
        peak = climb(resampled, np.arange(len(own)), point, moving, frame=found.peak.frame[own])
        return np.where(peak.converged[:, None], self.parameters.table(peak.point), np.nan)

    def _hopeless(self) -> Flags:
        """Rows that have no maximum, whatever the family."""
        rows, seen, support = (
            self.rows,
            self.formulation.observations,
            self.formulation.family.support,
        )
        flags = [(rows.n == 0, NO_VALUES)]
        if (
            self.formulation.seen.is_ranged
            and len(self.parameters.free)
            and not self.formulation.priors
        ):

            def all_open(own: Block) -> Array:
                (low, high), (floor, ceiling) = seen.ranges(own), seen.bounds(own)
                sides = (
                    low <= np.maximum(floor, support.low),
                    high >= np.minimum(ceiling, support.high),
                )
                return np.array([own.segments.min(each & (low != high)) for each in sides])

            for side, mask in zip(
                ("below", "above"), rows.reduced(all_open, np.minimum), strict=True
            ):
                message = (
                    f"every row is censored, and only known to lie {side} some value, "
                    "so the likelihood has no maximum"
                )
                flags.append((mask, Notice("all-censored", message)))
        return [*flags, *self.faults]

    def _starts(self, likelihood: Likelihood) -> list[Array]:
        size, typed = len(self.rows.segments), self.formulation.model.start
        datasets, starts = np.arange(size), []
        for place in range(len(first := self.guesses(self._widened(1)))):
            point = self._point(first[place])
            # Wider guesses, until every row is possible.
            for width in (1.3, 2, 4, 16, 100, 1e4):
                if not (
                    impossible := np.isinf(likelihood.values(datasets, point)) & (self.rows.n > 0)
                ).any():
                    break
                point[impossible] = self._point(self.guesses(self._widened(width))[place])[
                    impossible
                ]
            starts.append(point)
        own = [
            at
            for at, name in enumerate(self.parameters.coordinates)
            if name in typed and name not in self.parameters.fixed
        ]
        for values in other_starts(starts[0][:, own]) if own else ():
            starts.append(starts[0].copy())
            starts[-1][:, own] = values
        if self.formulation.model.is_jeffreys and not self.parameters.predictor:
            starts.append(starts[0].copy())  # the guess from counts that are all 0 is at the edge
            starts[-1][:, self.parameters.free] = 0
        return starts

    def _point(self, guess: Values) -> Array:
        values = {**guess, **self.formulation.model.start}
        for each in self.parameters.bounded.values():  # a start must lie within its range
            own, value = each.domain, values[each.name]
            size = np.fmax(np.abs(value), max(map(abs, each.bounds)))
            room = np.minimum(np.where(size > 0, size, 1), own.high - own.low) / 10
            values[each.name] = np.select(
                [value <= own.low, value >= own.high], [own.low + room, own.high - room], value
            )
        for prior in self.formulation.priors:
            median = prior.family.quantile(np.array(0.5), prior.at)
            values[prior.name] = np.where(
                np.isfinite(prior.log_density(values)), values[prior.name], median
            )
        return self.parameters.point(values, len(self.rows.segments))

    def _widened(self, factor: float) -> Block:
        """The `typical` rows, stretched about their mean. Equal values are drawn apart."""
        rows, support = self.residuals or self.typical, self.formulation.family.support
        equal = rows.segments.min(rows.x[0]) == rows.segments.max(rows.x[0])
        if support.discrete or support.closed or (factor == 1 and not equal.any()):
            return rows
        doubled = rows.take(np.repeat(np.arange(len(rows)), 2), Segments(2 * rows.segments.counts))
        x, spread = support.unbounded(doubled.x[0]), doubled.segments.spread
        x = x + spread(equal) * np.resize([-0.2, 0.2], len(x)) * (
            1 if support.is_bounded else np.maximum(np.abs(x), 1e-3)
        )
        mean = spread(doubled.total(x) / doubled.n)
        return doubled.with_values(support.bounded(mean + factor * (x - mean)))


def _with_steps(found: Solution, scans: Mapping[str, Sequence[Scan]]) -> Solution:
    """At its worst place a step does nothing. The best must beat that by more than chance."""
    laws, is_doubtful = dict(found.parameters), np.zeros(found.size, bool)
    for name, own in scans.items():
        falls = [2 * (np.fmax.reduce(each.heights, initial=-np.inf) - each.heights) for each in own]
        profiles = list(zip((each.edges for each in own), falls, strict=True))
        laws[name] = Scanned(laws[name].value, laws[name].error, profiles=profiles)
        is_doubtful |= [not (each[np.isfinite(each)] > _CLEAR_STEP).any() for each in falls]
    unbounded = [(is_doubtful, _NO_STEP)] * bool(scans)
    return replace(found, parameters=laws, is_searched=bool(scans), unbounded=unbounded)


def settled(search: Callable[[Array | None], Solution], model: ModelSpec) -> Solution:
    """A formula's profile may pass over a higher peak. The search then starts again from there."""
    found = search(None)
    for _ in range(_MOST_RESTARTS if model.start and not model.prior else 0):
        assert found.objective
        if (
            higher := higher_points(found.objective(), found.has_peak & ~found.objective().is_large)
        ) is None:
            break
        found = search(higher)
    return found


def _with_equal_rows_joined(rows: Block) -> Block:
    """Where the first rows show that many are equal, such rows become one with a weight."""
    columns = rows.columns
    head = np.array([each[:2000] for each in columns], float)
    if (
        len(rows) < 200
        or rows.has_fractions.any()
        or len(np.unique(head, axis=1).T) > len(head.T) / 3
    ):
        return rows
    ordered = rows.take(np.lexsort((*columns, rows.segments.ids())), rows.segments)
    firsts, _ = equal_runs([*ordered.columns, rows.segments.ids()], len(rows))
    segments = Segments(np.bincount(rows.segments.ids()[firsts], minlength=len(rows.segments)))
    return replace(
        ordered.take(firsts, segments), weights=np.add.reduceat(ordered.row_weights, firsts)
    )
