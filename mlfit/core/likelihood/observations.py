"""What each row adds to the log-likelihood: it is a value or a range, and may be truncated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import CEILING, FLOOR, HIGH, Block
from mlfit.core.distributions.bounded import log_between
from mlfit.core.distributions.family import Family, Values
from mlfit.core.numerics.arrays import Array, equal_runs
from mlfit.core.spec.spec import Seen
from mlfit.records import dataclass

_NARROW = 1e-5  # a range with a smaller share of its tail is measured by its density instead


@dataclass(frozen=True)
class Observations:
    """How the rows were seen. A row is its value, unless it has a `HIGH` that differs."""

    family: Family
    seen: Seen

    def ranges(self, rows: Block) -> tuple[Array, Array]:
        return rows.modelled, rows.context.get(HIGH, rows.modelled)

    def bounds(self, rows: Block) -> tuple[Any, Any]:
        """Of truncation, from the rows' own columns or else from the numbers that were given."""
        floor, ceiling = self.seen.window
        return rows.context.get(FLOOR, floor), rows.context.get(CEILING, ceiling)

    def clipped(self, rows: Block) -> Block:
        """Each range cut to the bounds. Otherwise the likelihood would have no maximum."""
        if HIGH not in rows.context or not self.seen.truncated:
            return rows
        (low, high), (floor, ceiling) = self.ranges(rows), self._whole_bounds(rows)
        context, low = {**rows.context, HIGH: np.minimum(high, ceiling)}, np.maximum(low, floor)
        return (
            replace(rows, y=(low,), context=context)
            if rows.y
            else replace(rows, x=(low,), context=context)
        )

    def by_kind(self, rows: Block) -> Block:
        """Each dataset's values, then its ranges, as a run of one kind is quicker to measure."""
        if HIGH not in rows.context:
            return rows
        kinds = 2 * rows.segments.ids() + np.not_equal(*self.ranges(rows))
        return rows.take(np.argsort(kinds, kind="stable"), rows.segments)

    def faults(self, rows: Block, ends: tuple[Any, Any]) -> Iterator[tuple[Array, str]]:
        """Rows that no parameters allow, with the reason; "" for those beyond the `ends`."""
        (low, high), (floor, ceiling) = self.ranges(rows), self.bounds(rows)
        support, name, exact = self.family.support, self.family.name, low == high

        def beyond(least: Any, most: Any) -> Array:
            touches = ~exact & ((high == least) | (low == most)) & (not support.discrete)
            return np.asarray((high < least) | (low > most) | touches)

        outside = (exact & ~support.holds(low)) | beyond(support.low, support.high)
        if support.discrete:
            outside |= (low != np.floor(low)) | (high != np.floor(high))
        yield low > high, "runs backwards"
        yield outside, f"is outside the {name} family, which takes {support.wording}"
        yield beyond(floor, ceiling), "is outside the bounds of --truncated"
        if not support.discrete:
            yield (
                np.broadcast_to(floor == ceiling, len(low)),
                "has --truncated bounds that are equal",
            )
        yield beyond(*ends), ""

    def typical(self, rows: Block) -> Block:
        """The `middles` of the rows that say anything."""
        values = self.middles(rows)
        return rows.with_values(values).where(~np.isnan(values))

    def middles(self, rows: Block) -> Array:
        """A value for each row: itself, its range's middle, its one end, or else NaN."""
        (low, high), support = self.ranges(rows), self.family.support
        has_low, has_high = (np.isfinite(each) & support.holds(each) for each in (low, high))
        middle = np.floor(low / 2 + high / 2) if support.discrete else low / 2 + high / 2
        return np.select(
            [low == high, has_low & has_high, has_low, has_high], [low, middle, low, high], np.nan
        )

    def log_likelihood(self, rows: Block, at: Values) -> Array:
        """Of `clipped` rows. The parameters may have leading axes before that of the rows."""
        low, high = self.ranges(rows)
        if (exact := low == high).all():
            logs = self.family.log_density(low, at)
        elif not exact.any():
            logs = self.log_probability(low, high, at)
        else:
            logs = np.empty(np.broadcast_shapes(low.shape, *map(np.shape, at.values())))
            logs[..., exact] = self.family.log_density(low[exact], _among(at, exact))
            logs[..., ~exact] = self.log_probability(low[~exact], high[~exact], _among(at, ~exact))
        if not self.seen.truncated:
            return logs
        floor, ceiling = self._whole_bounds(rows)
        firsts, runs = equal_runs([floor, ceiling, *at.values()], len(rows))
        floor, ceiling = (np.broadcast_to(each, len(rows))[firsts] for each in (floor, ceiling))
        return np.asarray(
            logs - self.log_probability(floor, ceiling, _among(at, firsts))[..., runs]
        )

    def of_new_rows(self, rows: Block, at: Values) -> Array:
        """Their log-likelihoods, with -inf for one that could not have been seen."""
        impossible = np.any([wrong for wrong, _ in self.faults(rows, (-np.inf, np.inf))], axis=0)
        return np.where(impossible, -np.inf, self.log_likelihood(self.clipped(rows), at))

    def log_probability(self, low: Array, high: Array, at: Values) -> Array:
        """Of each range, with its ends. It comes from the nearer tail, so that nothing cancels."""
        family = self.family
        low = low - 1 if family.support.discrete else low
        logs = np.empty(np.broadcast_shapes(low.shape, *map(np.shape, at.values())))
        if (above := high == np.inf).all():
            logs[...] = family.log_survival(low, at)
            return logs
        below = (low == -np.inf) & ~above
        if above.any():
            logs[..., above] = family.log_survival(low[above], _among(at, above))
        if below.any():
            logs[..., below] = family.log_tails(high[below], _among(at, below))[0]
        if (between := ~above & ~below).any():
            logs[..., between] = self._between(low[between], high[between], _among(at, between))
        return logs

    def _whole_bounds(self, rows: Block) -> tuple[Any, Any]:
        floor, ceiling = self.bounds(rows)
        return (
            (np.ceil(floor), np.floor(ceiling))
            if self.family.support.discrete
            else (floor, ceiling)
        )

    def _between(self, low: Array, high: Array, at: Values) -> Array:
        start, end = (self.family.log_tails(each, at) for each in (low, high))
        logs = log_between(start, end)
        is_narrow = logs - np.minimum(end[0], start[1]) < np.log(_NARROW)
        if self.family.support.discrete or not is_narrow.any():
            return logs
        middle = self.family.log_density(low / 2 + high / 2, at)
        return np.where(is_narrow, middle + np.log(high - low), logs)


def _among(at: Values, rows: Array) -> Values:
    return {
        name: values[..., rows] if np.shape(values)[-1:] not in ((), (1,)) else values
        for name, values in at.items()
    }
