"""The bootstrap, as a batch of weights on one dataset's rows, with Efron's BCa interval."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.data.block import RUN, Block, Segments
from mlfit.core.inference.correlations import of_root
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.intervals import Interval
from mlfit.core.inference.methods.wald import Wald
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.critical_values import normal_critical
from mlfit.core.numerics.linear_algebra import column_norms
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Notice
from mlfit.core.summaries.qr_factor import require_few_terms
from mlfit.records import dataclass

_CELLS_AT_ONCE = 1 << 20
_MOST_DRAWN = 1e12
_TRIALS = 2_000
_MOST_LEFT_OUT = 1_000  # the jackknife of more units is that of a random sample of them


_FAILED = Notice(
    "failed-resamples",
    "over 1% of the resamples could not be fitted and are left out, so the intervals may be too "
    "narrow",
)


class Bootstrap(Wald):
    """Every array over the resamples has the parameters, and then the other quantities."""

    needs, reads_rows, takes_images = "refit", True, False

    def interval(self, key: Any) -> Interval:
        return Interval(*self._ends[:, :, self.solution.columns[key]], "bootstrap")  # type: ignore[call-arg]

    def test(self, key: Any) -> tuple[Array, Any]:
        scores = np.array([each.scores_of_zero() for each in self._resamples])
        return scores[:, self.solution.columns[key]], np.inf

    def spread(self, key: Any) -> Array:
        return self._errors[:, self.solution.columns[key]]

    def derived_error(self, name: Any) -> Array:
        return self._errors[:, self._place(name)]

    def joint_interval(self, name: Any, factors: Any = 1.0) -> Interval:
        return Interval(*self._ends[:, :, self._place(name)], "bootstrap")  # type: ignore[call-arg]

    def correlation(self, index: int, places: Array) -> Array:
        return self._resamples[index].correlation(places)

    def joint_correlation(self, index: int) -> Array:
        return self.correlation(
            index, np.arange(len(self.solution.places) + len(self.asked.derived))
        )

    def doubts(self, found: Mapping[Any, Estimate]) -> Flags:
        kept = np.array([len(each.values) for each in self._resamples])
        return [(kept < 0.99 * (self.asked.trials or _TRIALS), _FAILED)]

    def _place(self, name: Any) -> int:
        return len(self.solution.places) + list(self.quantities).index(name)

    @lazy
    def _errors(self) -> Array:
        return np.array([each.std_errors for each in self._resamples])

    @lazy
    def _ends(self) -> Array:
        return np.stack([each.bounds(self.level) for each in self._resamples], axis=1)

    @lazy
    def _resamples(self) -> list[_Resamples]:
        solution, trials = self.solution, int(self.asked.trials or _TRIALS)
        require_few_terms(len(solution.places), "parameters")

        def with_quantities(index: int, table: Array) -> Array:
            values = dict(zip(solution.places, table.T, strict=True))
            values |= {name: each[index] for name, each in solution.constants.items()}
            own = (each.function(values) for each in self.quantities.values())
            return np.column_stack([table, *(np.broadcast_to(each, len(table)) for each in own)])

        def refit(index: int, rows: Block) -> Array:
            assert solution.refit
            return with_quantities(index, solution.refit(index, rows))

        assert isinstance(solution.rows, Block)
        found = []
        for index, own in enumerate(solution.table()):
            (estimates,), rows = with_quantities(index, own[None]), solution.rows.dataset(index)
            found.append(
                _Resamples(estimates, np.zeros((0, len(estimates))), estimates)
                if solution.failed[index]
                else _resampled(
                    rows, estimates, partial(refit, index), trials, int(self.asked.seed)
                )
            )
        return found


@dataclass(frozen=True)
class _Resamples:
    """Of some quantities, along the last axis. A resample that could not be fitted is left out."""

    estimates: Array
    values: Array
    acceleration: Array

    @property
    def std_errors(self) -> Array:
        return np.asarray(column_norms(self._deviations) / np.sqrt(len(self.values) - 1))

    def correlation(self, places: Array) -> Array:
        return of_root(self._deviations[:, places])

    @property
    def _deviations(self) -> Array:
        return np.asarray(self.values - self.values.sum(axis=0) / len(self.values))

    @property
    def _bias(self) -> Array:
        return self._score(self.estimates)

    def _score(self, values: Any) -> Array:
        """The Gaussian quantile of the share of the resamples that lie below each value."""
        from scipy.special import ndtri

        below = ((self.values < values).sum(axis=0) + (self.values <= values).sum(axis=0)) / 2
        return np.asarray(ndtri(np.clip(below, 0.5, len(self.values) - 0.5) / len(self.values)))

    def scores_of_zero(self) -> Array:
        """The critical value at which each interval would end at 0."""
        moved = self._score(0.0) - self._bias
        return np.asarray(moved / np.maximum(1 + self.acceleration * moved, 1e-9) - self._bias)

    def bounds(self, level: float) -> Array:
        """(2, quantities)"""
        from scipy.special import ndtr

        size, bias = len(self.values), self._bias
        if size < 2:
            return np.full((2, len(self.estimates)), np.nan)
        z = bias + normal_critical(level) * np.array([[-1], [1]])
        ranks = (size - 1) * ndtr(bias + z / np.maximum(1 - self.acceleration * z, 1e-9))
        ordered = np.sort(self.values, axis=0)
        low, high = (
            np.take_along_axis(ordered, each(ranks).astype(int), 0) for each in (np.floor, np.ceil)
        )
        return np.where(low == high, low, low + (high - low) * (ranks % 1))


def _resampled(
    rows: Block,
    estimates: Array,
    refit: Callable[[Block], Array],
    trials: int,
    seed: int,
) -> _Resamples:
    """`refit` gives (datasets, quantities). Whole runs are drawn where there are some."""
    runs = rows.context.get(RUN)
    random = np.random.Generator(np.random.SFC64(seed))
    units = np.arange(len(rows)) if runs is None else np.unique(runs, return_inverse=True)[1]
    copies = rows.copies if runs is None else np.ones(units.max() + 1)
    each_weighs = rows.row_weights / copies[units]

    def refitted(count: int, counts_of: Callable[[Array], Array]) -> Array:
        parts = []
        for some in np.array_split(
            np.arange(count), min(count, 1 + count * len(rows) // _CELLS_AT_ONCE)
        ):
            weights = counts_of(some)[:, units] * each_weighs
            kept = weights > 0
            batch = rows.take(np.nonzero(kept)[1], Segments(kept.sum(axis=1)))
            parts.append(refit(replace(batch, weights=weights[kept])))
        return np.concatenate(parts)

    total = max(round(copies.sum()), 1)

    def drawn(some: Array) -> Array:
        if total < _MOST_DRAWN:
            return random.multinomial(total, copies / copies.sum(), len(some))
        # Poisson counts, scaled to their total. The largest are Gaussian to rounding.
        few = np.minimum(copies, _MOST_DRAWN)
        noise = random.poisson(few, (len(some), len(few))) - few
        counts = copies + noise * np.sqrt(np.maximum(copies / _MOST_DRAWN, 1))
        return np.asarray(counts * (copies.sum() / counts.sum(axis=1, keepdims=True)))

    values = refitted(trials, drawn)
    left_out = random.permutation(len(copies))[:_MOST_LEFT_OUT]
    without = refitted(
        len(left_out), lambda some: copies - (left_out[some, None] == np.arange(len(copies)))
    )
    weights = (copies[left_out] * (len(copies) / len(left_out)))[:, None] * np.isfinite(without)
    without = np.where(weights > 0, without - estimates, 0)
    influence = (weights * without).sum(axis=0) / weights.sum(axis=0) - without
    influence /= np.abs(influence).max(axis=0)
    skew = (weights * influence**3).sum(axis=0) / (6 * (weights * influence**2).sum(axis=0) ** 1.5)
    return _Resamples(estimates, values[~np.isnan(values).all(axis=1)], np.nan_to_num(skew))


METHOD = Bootstrap
