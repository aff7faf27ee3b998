"""Wald's interval, from the standard error. Every other method starts from this one."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from mlfit.core.data.block import RUN, Block
from mlfit.core.data.order_statistics import distinct
from mlfit.core.inference.correlations import extended
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.intervals import Interval, wald_interval
from mlfit.core.inference.laws import Asymptotic, Known
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms, first_dependent, inverse, triangular
from mlfit.core.results.fits import Flags
from mlfit.core.spec.spec import Asked
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.inference.delta import Delta
    from mlfit.core.likelihood.quantity import Quantity

Need = Literal["information", "objective", "scores", "refit"]


@dataclass(frozen=True, eq=False)
class Wald:
    """A `key` is one of the solution's, and a `name` is one of the `quantities`."""

    needs: ClassVar[Need] = "information"
    reads_rows: ClassVar[bool] = False  # whether its errors come from how the rows scatter
    # Whether a function of one parameter takes that one's interval.
    takes_images: ClassVar[bool] = True

    solution: Solution
    asked: Asked
    level: float
    quantities: Mapping[Any, Quantity]
    _intervals: dict[Any, Interval] = field(default_factory=dict)

    def interval(self, key: Any) -> Interval:
        interval = self.solution.parameters[key].wald(
            self.error(key), self.level, self.wald_df(key)
        )
        return interval._replace(method=self.wald_name)

    def test(self, key: Any) -> tuple[Array, Any]:
        """The statistic behind the interval, as Student's t against 0, and its df."""
        return self.solution.parameters[key].value / self.error(key), self.wald_df(key)

    def joint_test(self, own: Sequence[str], related: Sequence[str]) -> tuple[Array, Array]:
        """Of some coefficients, with the `related` ones at 0: their count times F, and its df."""
        solution, names = self.solution, [*related, *own]
        keys, places = (
            list(map(solution.key_of, names)),
            np.array([solution.places[e] for e in names]),
        )
        ratios = {
            key: solution.parameters[key].value / self.error(key) for key in dict.fromkeys(keys)
        }
        dfs = {key: self.df(key) for key in ratios}
        t, df = (
            np.column_stack(
                [solution.picked(n, table[k]) for n, k in zip(names, keys, strict=True)]
            )
            for table in (ratios, dfs)
        )
        if solution.unit_root is not None and not self.reads_rows:
            root = solution.unit_root[:, :, places % solution.unit_root.shape[2]]
        else:
            every = np.nan_to_num([self.correlation(at, places) for at in range(solution.size)])
            sizes, axes = np.linalg.eigh(every)
            root = (axes * np.sqrt(np.where(sizes > 1e-13, sizes, 0))[:, None]).swapaxes(1, 2)
        r = triangular(np.nan_to_num(root / column_norms(root)[:, None]))
        is_known = first_dependent(r) < 0
        parts = (t[:, None] @ inverse(r, is_known))[:, 0, len(related) :]
        squares, df = np.where(is_known, (parts**2).sum(axis=1), np.nan), df[:, len(related) :]
        if not self.reads_rows:
            return squares, df.min(axis=1)
        # Hotelling's T², as a whole matrix was estimated on so few degrees of freedom.
        left = df.mean(axis=1) - len(own) + 1
        return np.where(left > 0, squares / (1 + (len(own) - 1) / left), np.nan), left

    def wider(self, key: Any, factors: Array) -> Interval:
        """Where its statistic reaches so many times the critical value."""
        law = self.solution.parameters[key]
        return law.stretched(self.own_interval(key), factors)

    def wald_df(self, key: Any) -> Any:
        law = self.solution.parameters[key]
        return law.df if isinstance(law, Asymptotic) else np.inf

    def df(self, key: Any) -> Any:
        """Of the statistic behind the interval."""
        return self.wald_df(key)

    def spread(self, key: Any) -> Array:
        """The deviation of the maximum-likelihood estimates."""
        return np.asarray(self.solution.parameters[key].error)

    def correlation(self, index: int, places: Array) -> Array:
        """Of some of one dataset's parameters."""
        whole = self.solution.correlation
        return np.asarray(whole(index)[np.ix_(places, places)] if whole else np.eye(len(places)))

    def root(self) -> Array | None:
        """(datasets, ways, parameters): of the covariance, with digits that correlations lose."""
        if not self.solution.objective:
            return None
        maximum = self.solution.objective()
        return np.asarray(
            maximum.likelihood.map.slopes(maximum.peak.point) @ maximum.root
        ).swapaxes(1, 2)

    def derived_error(self, name: Any) -> Array:
        return self.delta(name).error

    def derived_unbiased(self, name: Any) -> Array:
        """At the unbiased parameters, less what the model says that their scatter adds."""
        solution, quantity, delta = (
            self.solution,
            self.quantities[name],
            Wald(self.solution, self.asked, 0.0, self.quantities).delta(name),
        )
        laws = {each: solution.parameters[solution.key_of(each)] for each in delta.errors}
        is_unseen = any(each in self.unseen_spreads for each in laws)
        if quantity.smoothed or is_unseen or any(each.unbiased is None for each in laws.values()):
            return np.full(solution.size, np.nan)
        own = {each: solution.picked(each, law.unbiased) for each, law in laws.items()}
        value, moved = self.value(name), replace(delta, values={**delta.values, **own})
        near = {each: at + 1e-3 * (own.get(each, at) - at) for each, at in delta.values.items()}
        straight = 1e3 * (value - quantity.function(near)) + delta.bend
        found = np.full(solution.size, np.nan)
        # Where the two parts are large but cancel, both are taken at the estimate.
        for each, size, error in (
            (value - straight, np.abs(straight), delta.error),
            (quantity.function(moved.values) - moved.bend, np.abs(moved.bend), moved.error),
        ):
            # Near a pole, the term that is dropped is as large as the one that is kept.
            is_sound = (size <= error / np.where(each * value < 0, 10, 2)) | (size == 0)
            found = np.where(is_sound & quantity.domain.holds(each), each, found)
        return found

    def joint_interval(self, name: Any, factors: Any = 1.0) -> Interval:
        """For a function of several parameters, with the critical value times the `factors`."""
        quantity, solution = self.quantities[name], self.solution
        value, smoothed = self.value(name), quantity.smoothed
        centre = smoothed(self.values(name)) if smoothed else value
        dfs = [
            solution.picked(each, self.wald_df(solution.key_of(each))) for each in self.moving(name)
        ]
        df = np.min(dfs, axis=0, initial=np.inf) if self.reads_rows else None
        lower, upper, _ = wald_interval(
            quantity.domain, centre, factors * self.derived_error(name), self.level, df
        )
        if smoothed:
            lower, upper = np.where(value % 1 == 0, np.round([lower, upper]), [lower, upper])
            lower, upper = np.minimum(lower, value), np.maximum(upper, value)
        return Interval(lower, upper, self.wald_name)

    def joint_correlation(self, index: int) -> Array:
        """Of one dataset's parameters, and then of the derived ones."""
        places = self.solution.places
        slopes = np.zeros((len(self.asked.derived), len(places)))
        for row, (moving, values) in zip(slopes, self._slopes, strict=True):
            row[moving] = values[index]
        own = self.correlation(index, np.arange(len(places)))
        return extended(own, slopes) if len(slopes) else own

    def doubts(self, found: Mapping[Any, Estimate]) -> Flags:
        return []

    @property
    def wald_name(self) -> str:
        """What results call an interval that this method makes from a standard error."""
        return self.asked.method if self.reads_rows else "wald"

    def error(self, key: Any) -> Array:
        """The standard error. Beside an exact correction, it is the unbiased estimate's."""
        law = self.solution.parameters[key]
        is_scaled = self.reads_rows and law.correction == "exact" and law.domain.is_bounded
        return self.spread(key) * (law.centre / law.value) if is_scaled else self.spread(key)

    @lazy
    def runs(self) -> Array | None:
        """How many there are, where the rows are in runs."""
        rows = self.solution.rows
        if not (self.asked.run and isinstance(rows, Block)):
            return None
        return distinct(Block(rows.segments, (rows.context[RUN],))).segments.counts

    @lazy
    def unseen_spreads(self) -> Collection[str]:
        """Within runs, a spread of the rows has no unbiased form and no interval."""
        objective = self.solution.objective
        return objective().likelihood.map.spreads if objective and self.runs is not None else ()

    def own_interval(self, key: Any) -> Interval:
        if key not in self._intervals:
            self._intervals[key] = self.interval(key)
        return self._intervals[key]

    def values(self, name: Any) -> dict[str, Any]:
        return self.solution.values(self.quantities[name].names)

    def value(self, name: Any) -> Array:
        return np.broadcast_to(
            self.quantities[name].function(self.values(name)), self.solution.size
        )

    def moving(self, name: Any) -> list[str]:
        """The estimated parameters that a quantity depends on."""
        solution = self.solution
        own = (each for each in self.quantities[name].names if each in solution.places)
        return [
            each
            for each in own
            if not isinstance(solution.parameters[solution.key_of(each)], Known)
        ]

    def image(self, name: Any, parameter: str, own: Interval) -> Interval:
        """What a quantity runs over as one parameter runs over the interval of its key."""
        from mlfit.core.inference.delta import image

        lower, upper, method = (self.solution.picked(parameter, each) for each in own)
        method = np.where(np.isfinite(self.values(name)[parameter]), method, np.array(None))
        return Interval(
            *image(self.quantities[name], self.values(name), parameter, (lower, upper)), method
        )

    @lazy
    def _slopes(self) -> list[tuple[list[int], Array]]:
        """Of each derived parameter: the places of those that it moves with, and how far."""
        places = self.solution.places
        return [
            ([places[each] for each in self.moving(name)], self.delta(name).slopes)
            for name in self.asked.derived
        ]

    def delta(self, name: Any, moving: Sequence[str] = ()) -> Delta:
        """With only the `moving` parameters uncertain, if any are named."""
        from mlfit.core.inference.delta import Delta

        solution, moving = self.solution, moving or self.moving(name)
        places = np.array([solution.places[each] for each in moving], int)
        errors = {
            each: solution.picked(each, self.spread(solution.key_of(each))) for each in moving
        }
        is_apart = len(moving) < 2 or not (solution.correlation or self.reads_rows)
        return Delta(
            self.quantities[name],
            self.values(name),
            errors,
            solution.size,
            None if is_apart else lambda index: self.correlation(index, places),
            lambda: None if (root := self.root()) is None else root[:, :, places],
        )


METHOD = Wald
