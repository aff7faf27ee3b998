"""From rows and a specification to estimates, by way of the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.shards import AnyRows, joined
from mlfit.core.distributions.family import Values
from mlfit.core.inference.correlations import of_root
from mlfit.core.inference.estimates import Estimate, Estimates, likelihood_statistics
from mlfit.core.inference.intervals import linked_interval
from mlfit.core.likelihood.climb import climb
from mlfit.core.likelihood.likelihood import Likelihood
from mlfit.core.likelihood.maximum import Maximum, maximum, maximum_at
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.likelihood.typed_density import TypedDensity
from mlfit.core.likelihood.uncertainty import Fitted, Uncertainty
from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.models.specification import Specification
from mlfit.core.models.univariate import NO_SPREAD
from mlfit.core.numerics.arrays import Array, equal_runs
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Notice, counts
from mlfit.records import dataclass

_MOST_TRIED = 20_000  # rows of one dataset on which starts are tried
_OTHER_STARTS, _MOST_RESTARTS = 7, 3


@dataclass(frozen=True)
class Search:
    specification: Specification
    parameters: ParameterMap
    rows: AnyRows  # as they were seen
    guesses: Callable[[Block], list[Values]]  # first guesses, from `typical` rows
    residuals: Block | None = None  # what to guess from instead: those, less what inputs explain
    faults: Flags = ()  # datasets that are known to have no maximum

    @lazy
    def likelihood(self) -> Likelihood:
        seen, typical, family = (
            self.specification.observations,
            self.typical,
            self.parameters.family,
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
        priors = self.specification.priors
        return Likelihood(
            self.parameters,
            rows,
            seen.log_likelihood,
            np.where(sizes > 0, sizes, 1.0),
            priors,
            anchors,
        )

    @lazy
    def typical(self) -> Block:
        seen = self.specification.observations
        return seen.typical(seen.clipped(thinned(self.rows)))

    def fitted(self, start: Array | None = None) -> Fitted:
        likelihood, hopeless = self.likelihood, self._hopeless()
        sample = thinned(likelihood.rows)
        tried = likelihood if sample is likelihood.rows else replace(likelihood, rows=sample)
        skipped = np.any([mask for mask, _ in hopeless], axis=0)[:, None]
        starts = [
            np.where(skipped, np.nan, each)
            for each in (self._starts(tried) if start is None else [start])
        ]
        found = maximum(likelihood, starts, None if tried is likelihood else tried)
        found = self._with_signs_of_start(found)
        named = likelihood.map.named(found.peak.point)
        if not (
            self.parameters.formulas
            or self.parameters.response
            or self.specification.options.fix
            or likelihood.priors
        ):
            ordered = self.parameters.family.canonical(named)
            if any(
                not np.array_equal(ordered[name], named[name], equal_nan=True) for name in named
            ):
                found = maximum(likelihood, [self.parameters.point(ordered, len(skipped))])
        return self._fitted(self._estimates(found, hopeless), lambda: found)

    def _with_signs_of_start(self, found: Maximum) -> Maximum:
        """A name that is only ever squared fits as well with either sign."""
        point, every = found.peak.point, np.arange(len(found.errors))
        for at, name in enumerate(self.parameters.coordinates):
            is_other = point[:, at] * self.specification.options.start.get(name, 0) < 0
            if is_other.any() and not self.parameters.links[at].is_bounded:
                turned = point.copy()
                turned[is_other, at] *= -1
                gap = np.abs(self.likelihood.values(every, turned) - found.peak.value)
                if (is_tied := is_other & (gap < 1e-9 * (1 + np.abs(found.peak.value)))).any():
                    point = np.where(is_tied[:, None], turned, point)
        return found if point is found.peak.point else maximum(self.likelihood, [point])

    def around(self, estimates: Estimates) -> Fitted:
        """Estimates that a fast path found."""
        point = self.parameters.point(
            {name: each.value for name, each in estimates.by_name.items()}, estimates.size
        )
        return self._fitted(
            estimates, cache(lambda: maximum_at(self.likelihood, point, estimates.failed()))
        )

    def _fitted(self, estimates: Estimates, found: Callable[[], Maximum]) -> Fitted:
        def refit(index: int, rows: Block) -> Values:
            likelihood, own = found().likelihood, np.full(len(rows.segments), index)
            anchors = {name: each[own] for name, each in likelihood.anchors.items()}
            resampled = replace(
                likelihood, rows=rows, magnitudes=likelihood.magnitudes[own], anchors=anchors
            )
            point, free = found().peak.point[own], self.parameters.free
            peak = climb(
                resampled,
                np.arange(len(own)),
                point,
                free[np.isfinite(point[0, free])],
                frame=found().peak.frame[own],
            )
            return {
                name: np.where(peak.converged, each, np.nan)
                for name, each in self.parameters.named(peak.point).items()
            }

        seen = self.specification.observations
        runs = partial(seen.column, role="run") if "run" in seen.roles else None
        return Fitted(
            estimates,
            self.rows.n,
            self.parameters,
            found,
            self.likelihood.anchors,
            seen.clipped(self.rows) if isinstance(self.rows, Block) else None,
            runs,
            refit,
        )

    def _estimates(self, found: Maximum, hopeless: Flags) -> Estimates:
        parameters, likelihood, point, n = (
            self.parameters,
            found.likelihood,
            found.peak.point,
            self.rows.n,
        )
        values, root = (
            parameters.named(point),
            (parameters.slopes(point) @ found.root).swapaxes(1, 2),
        )
        errors = dict(zip(parameters.names, column_norms(root).T, strict=True))
        estimates, warnings = {name: Estimate(value) for name, value in values.items()}, []
        for each in parameters.estimated:
            value, error = (
                values[each.name],
                np.where(errors[each.name] > 0, errors[each.name], np.nan),
            )
            if not likelihood.priors:
                estimates[each.name] = Estimate(
                    value, std_error=error, interval=linked_interval(each.domain, value, error)
                )
            message = (
                f"the likelihood is highest where {each.name} is infinite, so it is null and the "
                "fit is the limiting one"
            )
            warnings.append((np.isinf(value), Notice("infinite-limit", message)))
        of_data = replace(likelihood, priors=()).values(np.arange(len(n)), point)
        statistics = likelihood_statistics(
            of_data, np.nan if likelihood.priors else len(parameters.free), n
        )
        if "high" in self.specification.observations.roles:
            ranges = self.specification.observations.ranges
            censored = self.rows.reduced(lambda own: own.total(1.0 * np.not_equal(*ranges(own))))
            statistics["censored"] = counts(censored)
        failures = [
            (found.errors == each, each) for each in dict.fromkeys(found.errors.tolist()) if each
        ]
        if not self.specification.is_regression:
            values_are_equal = self.typical.segments.min(
                self.typical.x[0]
            ) == self.typical.segments.max(self.typical.x[0])
            is_plain = self.specification.observations.is_plain and bool(parameters.spreads)
            failures.insert(0, (found.errors.astype(bool) & values_are_equal & is_plain, NO_SPREAD))
        return Estimates(
            estimates, statistics, [*hopeless, *failures], warnings, lambda at: of_root(root[at])
        )

    def _hopeless(self) -> Flags:
        """Rows that have no maximum, whatever the family."""
        rows, seen, support = (
            self.rows,
            self.specification.observations,
            self.parameters.family.support,
        )
        flags = [(rows.n == 0, NO_VALUES)]
        if "high" in seen.roles and len(self.parameters.free) and not self.specification.priors:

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
        size, typed = len(self.rows.segments), self.specification.options.start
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
        return starts

    def _point(self, guess: Values) -> Array:
        values = {**guess, **self.specification.options.start}
        for prior in self.specification.priors:
            median = prior.family.quantile(np.array(0.5), prior.at)
            values[prior.name] = np.where(
                np.isfinite(prior.log_density(values)), values[prior.name], median
            )
        return self.parameters.point(values, len(self.rows.segments))

    def _widened(self, factor: float) -> Block:
        """The `typical` rows, stretched about their mean. Equal values are drawn apart."""
        rows, support = self.residuals or self.typical, self.parameters.family.support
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


def other_starts(start: Array) -> list[Array]:
    """Seeded guesses at other sizes, a few with other signs, around (datasets, parameters)."""
    random = np.random.Generator(np.random.SFC64(0))
    shape = (_OTHER_STARTS, 1, start.shape[1])
    factors = np.exp(
        random.normal(size=shape) * np.linspace(0.3, 2.5, _OTHER_STARTS)[:, None, None]
    )
    factors[-2:] *= random.choice([-1, 1], factors[-2:].shape)
    return list(np.where(start == 0, random.normal(size=shape), start) * factors)


def settled(
    search: Callable[[Array | None], Fitted],
    examine: Callable[[Fitted], Uncertainty],
    level: float | None,
    has_formulas: bool,
) -> Uncertainty:
    """A formula's profile may pass over a higher peak. The search then starts again from there."""
    uncertainty = examine(search(None))
    for _ in range(_MOST_RESTARTS * has_formulas):
        if (higher := uncertainty.higher_points(level or 0.95)) is None:
            break
        uncertainty = examine(search(higher))
    return uncertainty


def thinned(rows: AnyRows) -> Block:
    """A seeded sample of each large dataset, with its extremes."""
    is_small = rows.segments.counts.max(initial=0) <= 2 * _MOST_TRIED
    if not isinstance(rows, Block):
        if is_small:
            return rows.sample
        extremes = rows.reduced(_with_extremes, lambda a, b: _with_extremes(joined(a, b)))
        return joined(rows.sample, extremes)
    if is_small:
        return rows
    draws = np.random.Generator(np.random.SFC64(0)).random(len(rows))
    return _with_extremes(rows, draws * rows.segments.spread(rows.segments.counts) < _MOST_TRIED)


def _with_extremes(rows: Block, others: Array | None = None) -> Block:
    segments, keep = rows.segments, np.zeros(len(rows), bool) if others is None else others
    finite = np.nan_to_num(rows.y[0], neginf=np.inf)
    for extreme in segments.min(finite), segments.max(rows.y[0]):
        if len(places := np.flatnonzero(rows.y[0] == segments.spread(extreme))):
            keep[places[np.searchsorted(places, segments.starts).clip(max=len(places) - 1)]] = True
    return rows.where(keep)


def _with_equal_rows_joined(rows: Block) -> Block:
    """Where the first rows show that many are equal, such rows become one with a weight."""
    columns = (*rows.x, *rows.y)
    head = np.array([each[:2000] for each in columns], float)
    if len(rows) < 200 or len(np.unique(head, axis=1).T) > len(head.T) / 3:
        return rows
    ordered = rows.take(np.lexsort((*columns, rows.segments.ids())), rows.segments)
    firsts, _ = equal_runs([*ordered.x, *ordered.y, rows.segments.ids()], len(rows))
    segments = Segments(np.bincount(rows.segments.ids()[firsts], minlength=len(rows.segments)))
    return replace(
        ordered.take(firsts, segments), weights=np.add.reduceat(ordered.row_weights, firsts)
    )
