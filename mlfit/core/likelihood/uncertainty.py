"""Gives estimates the errors and intervals of the method asked for, and adds derived ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.distributions.family import REALS, Values
from mlfit.core.inference.correlations import of_root
from mlfit.core.inference.estimates import Estimate, Estimates
from mlfit.core.inference.intervals import Interval, linked_interval
from mlfit.core.likelihood.bootstrap import Resamples, resampled
from mlfit.core.likelihood.derived import delta_error, error_along, extended, image, sensitivities
from mlfit.core.likelihood.maximum import Maximum
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.likelihood.profile import Quantity, cutoffs, profile_interval
from mlfit.core.likelihood.sandwich import count_runs, sandwich_root
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Notice, counts
from mlfit.errors import UsageError, quoted

_MOST_PROFILED_ROWS, _MOST_PROFILED_PARAMETERS = 10_000, 20

_ONE_RUN = Notice("one-run", "--run needs two runs or more, to see the noise between them")


@dataclass(frozen=True)
class Fitted:
    """Estimates, by plain names, with what it takes to look at the likelihood around them."""

    estimates: Estimates
    n: Array
    map: ParameterMap
    maximum: Callable[[], Maximum]
    anchors: Values = field(default_factory=dict)
    rows: Block | None = None
    runs: Callable[[Block], Array] | None = None
    refit: Callable[[int, Block], Values] | None = None  # on resamples of one dataset
    exact_when_adjusted: Collection[str] = ()
    has_peak: Any = True  # for each dataset; a perfect fit has none to profile

    @lazy
    def values(self) -> Values:
        return {name: each.value for name, each in self.estimates.by_name.items()} | dict(
            self.anchors
        )


@dataclass(frozen=True)
class Uncertainty:
    """Nothing is profiled until an interval is asked for its ends."""

    fitted: Fitted
    method: str
    derived: Mapping[str, Quantity]
    statistics: Mapping[Any, Quantity]  # that get an interval, but are not parameters
    is_penalised: bool = False
    trials: int = 0
    seed: int = 0

    @lazy
    def estimates(self) -> Estimates:
        plain, size = self.fitted.estimates, len(self.fitted.n)
        values = {
            name: np.broadcast_to(each.function(self.fitted.values), size)
            for name, each in {**self.derived, **self.statistics}.items()
        }
        for name in self.derived.keys() & set(map(str, plain.statistics)):
            raise UsageError(f"--derive needs a new name, and {quoted(name)} is a statistic's")
        runs = {} if self._df is None else {"runs": counts(self._df + 1)}
        statistics = {
            **plain.statistics,
            **runs,
            **{name: values[name] for name in self.statistics},
        }
        undefined = [
            (
                ~np.isfinite(values[name]) & ~plain.failed(),
                Notice("undefined", f"{quoted(name)} is undefined or infinite at the estimates"),
            )
            for name in self.derived
        ]
        plain = replace(plain, warnings=[*plain.warnings, *undefined])
        if self.is_penalised:
            parameters = {
                **plain.by_name,
                **{name: Estimate(values[name]) for name in self.derived},
            }
            return replace(plain, parameters=parameters, statistics=statistics)
        parameters = {**plain.by_name, **self._own}
        for name, quantity in self.derived.items():
            error = self._error_of(name, quantity)
            parameters[name] = Estimate(
                values[name],
                std_error=error,
                interval=self._interval_of(name, quantity, values[name]),
            )
        intervals = {
            name: self._interval_of(name, each, values[name])
            for name, each in self.statistics.items()
        }
        return Estimates(
            parameters,
            statistics,
            [*plain.errors, *([] if self._df is None else [(self._df < 1, _ONE_RUN)])],
            [*plain.warnings, *self._failed_resamples()],
            self._correlation,
            intervals,
        )

    def with_notes(self, level: float | None) -> Estimates:
        """Notes on the ends that are null."""
        estimates, notes = self.estimates, []
        every = {name: (each.value, each.interval) for name, each in estimates.parameters.items()}
        every |= {
            ", ".join(names): (estimates.statistics[names], each)
            for names, each in estimates.intervals.items()
        }
        for name, (value, interval) in every.items() if level else ():
            for side, end in zip(
                ("lower", "upper"), interval(level) if interval and level else (), strict=False
            ):
                used = np.isin(interval.method, ("profile", "adjusted")) & np.isfinite(value)  # type: ignore[union-attr]
                never = (
                    f"the likelihood never falls far enough to give {quoted(name)} "
                    f"a{'n' * (side == 'upper')} {side} end"
                )
                failed = (
                    f"the search for the {side} end of {quoted(name)} failed; --interval wald or "
                    "bootstrap needs none"
                )
                notes += [
                    (used & np.isinf(end), Notice("open-interval", never, is_note=True)),
                    (
                        used & np.isnan(end) & (self.fitted.n >= len(self._errors)),
                        Notice("no-interval", failed, is_note=True),
                    ),
                ]
        return replace(estimates, warnings=[*estimates.warnings, *notes])

    def higher_points(self, level: float) -> Array | None:
        """Where to start again, if a profile passed over a higher point than the maximum."""
        maximum = self.fitted.maximum()
        best, every = maximum.peak.point.copy(), np.arange(len(self.fitted.n))
        for each in self.fitted.map.estimated if self._profiled.any() else ():
            met = self._profile(each.name, level)[2]
            higher = maximum.likelihood.values(every, met) > maximum.likelihood.values(every, best)
            best[higher] = met[higher]
        return None if np.array_equal(best, maximum.peak.point, equal_nan=True) else best

    @lazy
    def _own(self) -> dict[str, Estimate]:
        found = {}
        for each in self.fitted.map.estimated:
            name, plain = each.name, self.fitted.estimates.by_name[each.name]
            centre = (
                plain.unbiased
                if plain.correction == "exact" and plain.unbiased is not None
                else plain.value
            )
            error, interval = self._errors[name], plain.interval
            if self.method in ("robust", "bootstrap") and plain.correction == "exact":
                error = error * np.where(each.domain.is_bounded, centre / plain.value, 1)
            is_kept = self.method == "auto" or (
                self.method == "adjusted" and name in self.fitted.exact_when_adjusted
            )
            if self.method == "bootstrap":
                interval = self._resampled_interval(name)
            elif self.method == "robust":
                interval = replace(
                    linked_interval(each.domain, centre, error, self._df), method="robust"
                )
            elif not (is_kept and interval and np.all(interval.method == "exact")):
                is_wald = interval and np.all(interval.method == "wald")
                interval = self._profile_or(
                    name,
                    interval
                    if interval and is_wald
                    else linked_interval(each.domain, centre, error),
                )
            found[name] = replace(plain, std_error=error, interval=interval)
            if self.method in ("robust", "bootstrap") and plain.tested_on is not None:
                found[name] = replace(
                    found[name], tested_on=np.inf if self._df is None else self._df
                )
            if self.fitted.runs and name in self.fitted.map.spreads:
                found[name] = Estimate(plain.value, std_error=self._errors[name])
        return found

    @lazy
    def _errors(self) -> dict[str, Array]:
        """Of every parameter, and 0 for one that is fixed."""
        named, size = self.fitted.estimates.by_name, len(self.fitted.n)
        if self.method == "bootstrap":
            return dict(
                zip(named, self._from_resamples(lambda each: each.std_errors).T, strict=False)
            )
        if self.method == "robust":
            errors = column_norms(self._sandwich)
            return {
                name: np.where(np.isfinite(each.value), errors[:, at], np.nan)
                for at, (name, each) in enumerate(named.items())
            }
        return {
            name: np.zeros(size) if each.std_error is None else each.std_error
            for name, each in named.items()
        }

    @lazy
    def _sandwich(self) -> Array:
        maximum = self.fitted.maximum()
        root = self.fitted.map.slopes(maximum.peak.point) @ sandwich_root(maximum, self.fitted.runs)
        return np.asarray(root.swapaxes(1, 2))

    @lazy
    def _df(self) -> Array | None:
        rows, runs = self.fitted.rows, self.fitted.runs
        return count_runs(rows, runs(rows)) - 1.0 if rows is not None and runs else None

    def _own_correlation(self, index: int) -> Array:
        if self.method == "robust":
            return of_root(self._sandwich[index])
        correlation = self.fitted.estimates.correlation
        return correlation(index) if correlation else np.eye(len(self._errors))

    def _correlation(self, index: int) -> Array:
        if self.method == "bootstrap":
            count = len(self._errors) + len(self.derived)
            return self._resamples[index].correlation[:count, :count]
        own = self._own_correlation(index)
        return (
            extended(own, np.array([self._slopes[name][index] for name in self.derived]))
            if self.derived
            else own
        )

    @lazy
    def _slopes(self) -> dict[Any, Array]:
        # A parameter at its limit has no error.
        errors = {
            name: np.where(np.isinf(self.fitted.values[name]), 0, each)
            for name, each in self._errors.items()
        }
        return {
            name: sensitivities(each, self.fitted.values, errors)
            for name, each in {**self.derived, **self.statistics}.items()
        }

    def _error_of(self, name: Any, quantity: Quantity) -> Array:
        if self.method == "bootstrap":
            return self._from_resamples(lambda each: each.std_errors)[
                :, self._resampled_names.index(name)
            ]
        size, count = self._slopes[name].shape
        if len(set(quantity.names)) == 1 or not (
            self.fitted.estimates.correlation or self.method == "robust"
        ):
            return delta_error(
                self._slopes[name], np.broadcast_to(np.eye(count), (size, count, count))
            )
        error = delta_error(
            self._slopes[name], np.array([self._own_correlation(at) for at in range(size)])
        )
        cancelled = np.isnan(error) & np.isfinite(self._slopes[name]).all(axis=1)
        if not cancelled.any():
            return error
        return np.where(cancelled, error_along(quantity, self.fitted.values, self._root), error)

    @lazy
    def _root(self) -> dict[str, Array]:
        """Of the covariance, by parameter. It keeps digits that the correlations lose."""
        maximum = self.fitted.maximum()
        root = (
            self._sandwich
            if self.method == "robust"
            else (self.fitted.map.slopes(maximum.peak.point) @ maximum.root).swapaxes(1, 2)
        )
        rows = np.nan_to_num(root / column_norms(root)[:, None, :]).T
        return {
            name: row * self._errors[name] for name, row in zip(self._errors, rows, strict=True)
        }

    def _interval_of(self, name: Any, quantity: Quantity, value: Array) -> Interval:
        moving = [each for each in quantity.names if each in self._own]
        if self.method == "bootstrap":
            return self._resampled_interval(name)
        if len(moving) == 1 and (own := self._own[moving[0]].interval):
            return Interval(
                own.method,
                cache(lambda level: image(quantity, self.fitted.values, moving[0], own(level))),
            )

        def bounds(level: float) -> tuple[Array, Array]:
            centre = quantity.smoothed(self.fitted.values) if quantity.smoothed else value
            error = self._error_of(name, quantity)
            lower, upper = linked_interval(REALS, centre, error, self._df)(level)
            if len(moving) < 2 or (
                self.fitted.runs and not set(moving) - set(self.fitted.map.spreads)
            ):
                return np.full((2, len(value)), np.nan)  # type: ignore[return-value]
            if not quantity.smoothed:
                return lower, upper
            lower, upper = np.where(value % 1 == 0, np.round([lower, upper]), [lower, upper])
            return np.minimum(lower, value), np.maximum(upper, value)

        wald = Interval("robust" if self.method == "robust" else "wald", cache(bounds))
        # A profile needs a smooth way to move the quantity, and no corner to catch on.
        kinds = {each.name: each.kind for each in self.fitted.map.estimated}
        can_move = "corner" not in kinds.values() and any(kinds[each] != "edge" for each in moving)
        is_smooth = len(moving) > 1 and can_move and not quantity.smoothed
        if not is_smooth:
            return wald
        profiled = self._profile_or(name, wald)

        def with_edges(level: float) -> tuple[Array, Array]:
            """A profile leaves an edge where it is, so its own interval may reach further."""
            lower, upper = profiled(level)
            for edge in (each for each in moving if kinds[each] == "edge"):
                if reach := self._own[edge].interval:
                    least, most = image(quantity, self.fitted.values, edge, reach(level))
                    lower, upper = np.minimum(lower, least), np.maximum(upper, most)
            return lower, upper

        return Interval(profiled.method, with_edges)

    @lazy
    def _profiled(self) -> Array:
        n, parameters = self.fitted.n, self.fitted.map
        if self.method != "auto":
            return np.asarray(
                np.full(len(n), self.method in ("profile", "adjusted")) & self.fitted.has_peak
            )
        is_mixture = any(each.kind == "share" for each in parameters.scalars)
        return np.asarray(
            (n <= _MOST_PROFILED_ROWS)
            & self.fitted.has_peak
            & (len(parameters.free) <= _MOST_PROFILED_PARAMETERS and not is_mixture)
        )

    def _profile_or(self, name: Any, other: Interval) -> Interval:
        if not self._profiled.any():
            return other

        def bounds(level: float) -> tuple[Array, Array]:
            lower, upper, _ = self._profile(name, level)
            if self._profiled.all():
                return lower, upper
            return np.where(self._profiled, (lower, upper), other(level))  # type: ignore[return-value]

        own = np.array("profile" if self.method == "profile" else "adjusted", object)
        return Interval(np.where(self._profiled, own, np.asarray(other.method, object)), bounds)

    @lazy
    def _profile(self) -> Callable[[Any, float], tuple[Array, Array, Array]]:
        def profile(name: Any, level: float) -> tuple[Array, Array, Array]:
            quantity = {**self.derived, **self.statistics}.get(name)
            coordinate = None if quantity else self.fitted.map.coordinate_of(name)
            limits = np.where(self._profiled, self.cutoffs(name, level), np.nan)
            return profile_interval(
                self.fitted.maximum(), quantity or Quantity.of(name), coordinate, limits
            )

        return cache(profile)

    def cutoffs(self, name: Any, level: float) -> Array:
        parameters = self.fitted.map
        at_cliff = self.fitted.maximum().is_at_cliff(parameters.coordinate_of(name))
        is_adjusted = self.method != "profile" and bool(parameters.spreads)
        return cutoffs(level, self.fitted.n, len(parameters.free), is_adjusted, at_cliff)

    @lazy
    def _resampled_names(self) -> list[Any]:
        return [*self.fitted.estimates.by_name, *self.derived, *self.statistics]

    @lazy
    def _resamples(self) -> list[Resamples]:
        fitted, quantities = self.fitted, {**self.derived, **self.statistics}
        assert fitted.rows is not None and fitted.refit
        functions = [
            (quantities.get(name) or Quantity.of(name)).function for name in self._resampled_names
        ]

        def table(values: Values, size: int) -> Array:
            return np.column_stack([np.broadcast_to(each(values), size) for each in functions])

        def refit(index: int, rows: Block) -> Array:
            assert fitted.refit
            anchors = {name: each[index] for name, each in fitted.anchors.items()}
            return table({**fitted.refit(index, rows), **anchors}, len(rows.segments))

        found, failed = [], fitted.estimates.failed()
        for index, estimates in enumerate(table(fitted.values, len(fitted.n))):
            rows = fitted.rows.dataset(index)
            runs = fitted.runs(rows) if fitted.runs else None
            found.append(
                Resamples(estimates, np.zeros((0, len(estimates))), estimates)
                if failed[index]
                else resampled(rows, runs, estimates, partial(refit, index), self.trials, self.seed)
            )
        return found

    def _from_resamples(self, read: Callable[[Resamples], Array]) -> Array:
        return np.array(list(map(read, self._resamples)))

    def _resampled_interval(self, name: Any) -> Interval:
        def bounds(level: float) -> tuple[Array, Array]:
            ends = self._from_resamples(lambda each: each.bounds(level))[
                :, :, self._resampled_names.index(name)
            ]
            return ends[:, 0], ends[:, 1]

        return Interval("bootstrap", bounds)

    def _failed_resamples(self) -> Flags:
        if self.method != "bootstrap":
            return []
        message = (
            "over 1% of the resamples could not be fitted and are left out, so the intervals "
            "may be too narrow"
        )
        kept = self._from_resamples(lambda each: np.array(len(each.values)))
        return [(kept < 0.99 * self.trials, Notice("failed-resamples", message))]
