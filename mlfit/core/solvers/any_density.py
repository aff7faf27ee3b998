"""A density that the user typed, by the engine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import HIGH, Block
from mlfit.core.data.shards import AnyRows
from mlfit.core.distributions.family import Values
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.landmarks import kinks
from mlfit.core.likelihood.summed_density import SummedDensity
from mlfit.core.likelihood.typed_density import ANCHORS, TypedDensity
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.notices import NOT_CONVERGED
from mlfit.core.results.result import Notice, numbers
from mlfit.core.solvers.any_family import AnyFamily
from mlfit.core.solvers.engine import Search
from mlfit.records import dataclass

_FINEST_QUADRATURE = 64
_UNSETTLED = Notice(
    "not-a-density",
    "the density's integral does not settle: it jumps, or has too narrow a peak. Give an end by "
    "--truncated",
)
_MAY_BE_COUNTS = Notice(
    "counts-or-amounts",
    "the values are whole, and summing the density over whole numbers gives another answer than "
    "integrating it. Give --counts if they are counts, or --no-counts if they are rounded amounts",
)


@dataclass(frozen=True)
class AnyDensity(AnyFamily):
    """Its saved state is what the quadrature needs."""

    family: TypedDensity

    def solve(self, rows: AnyRows) -> Solution:
        """Whole values may be counts, or rounded amounts. Where that matters, the user must say."""
        found = self._solved(rows)
        if self.spec.model.counts is not None or not found.objective:
            return found
        is_whole = rows.reduced(_all_whole, np.minimum) & (rows.n > 0)
        if not is_whole.any():
            return found
        own, peak = replace(self, family=SummedDensity(**self._fields)), found.objective().peak
        start = np.where(
            found.failed[:, None], self.map.point(self.spec.model.start, found.size), peak.point
        )
        summed = own.search(rows, np.where(is_whole[:, None], start, np.nan))
        errors = np.column_stack(
            [
                each.error + 0 * found.n if each.error is not None else 0 * found.n
                for each in found.parameters.values()
            ]
        )
        differs = (np.abs(summed.table() - found.table()) > errors / 5).any(axis=1) | found.failed
        return replace(
            found, errors=[(differs & is_whole & ~summed.failed, _MAY_BE_COUNTS), *found.errors]
        )

    @property
    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self.family, name) for name in ("formula", "variable", "parameters")}

    def _solved(self, rows: AnyRows) -> Solution:
        """A threshold beyond every row makes no corner, and its peak is the one near the start.

        Far from that, the likelihood may rise without end as the threshold nears a row.
        """
        if len(self.map.rough) and self._is_clear(rows, self.spec.model.start).all():
            parameters = tuple(replace(each, kind="smooth") for each in self.family.parameters)
            smooth = replace(self, family=replace(self.family, parameters=parameters))
            found = smooth.search(rows, None)
            is_peak = ~found.failed & self._is_clear(rows, found.values())
            if is_peak.any():
                return replace(found, errors=[*found.errors, (~is_peak, NOT_CONVERGED)])
        return super().solve(rows)

    def _is_clear(self, rows: AnyRows, values: Values) -> Array:
        """Whether all of a dataset's rows are on one side of each kink that a parameter moves."""
        family, seen, rough = (
            self.family,
            self.formulation.observations,
            self.spec.model.start.keys(),
        )
        own = [each for each in kinks(family.formula, family.variable) if rough & set(each.names)]

        def sides(block: Block) -> Array:
            at = {
                n: block.segments.spread(e) if np.ndim(e) else e
                for n, e in {**values, **self.fix}.items()
            }
            at = {**self.map.at(at, block), family.variable: seen.middles(block)}
            signs = (np.nan_to_num(np.sign(each.value(at))) for each in own)
            return np.array([[block.segments.max(e), block.segments.max(-e)] for e in signs])

        return (
            np.asarray((rows.reduced(sides, np.maximum).sum(axis=1) == 0).all(axis=0))
            if own
            else np.zeros(1, bool)
        )

    def search(self, rows: AnyRows, start: Array | None) -> Solution:
        """Again with a finer rule, until one that is finer still agrees."""
        search, fineness = (
            Search(self.formulation, self.map, rows, self.guesses),
            self.family.fineness,
        )
        found, finer = search.solve(start), replace(self.family, fineness=2 * fineness)
        assert found.objective
        peak, unsettled, faults = found.objective().peak, np.zeros(found.size, bool), []
        if not self.formulation.columns:
            at = self.map.at(found.values(), Block.single(()))
            gap = np.abs(self.family.log_integral(at) - finer.log_integral(at))
            unsettled = ~found.failed & ~(gap < np.minimum(1e-7, 1e-4 / found.n) + 1e-11)
            faults = list(self._faults(search, np.isinf(peak.value) & (found.n > 0)))
        if unsettled.any() and fineness < _FINEST_QUADRATURE:
            start = np.where(found.failed[:, None], np.nan, peak.point)
            return replace(self, family=finer).search(rows, start)
        anchors = np.column_stack([*found.constants.values(), np.full(found.size, fineness)])
        return replace(
            found,
            errors=[*faults, (unsettled, _UNSETTLED), *found.errors],
            state=lambda index: {"quadrature": numbers(anchors[index])},
        )

    def restored(self, state: Mapping[str, Any]) -> tuple[AnyDensity, Values]:
        """With a saved fit's rule, and its anchors."""
        centre, unit, floor, ceiling, fineness = state["quadrature"]
        ends = -np.inf if floor is None else floor, np.inf if ceiling is None else ceiling
        own = replace(self, family=replace(self.family, fineness=int(fineness)))
        return own, dict(zip(ANCHORS, (centre, unit, *ends), strict=True))

    def _faults(self, search: Search, undefined: Array) -> Iterator[tuple[Array, Notice]]:
        """Where no start gave a likelihood, what is wrong with the density at the user's."""
        for at in np.flatnonzero(undefined).tolist():
            anchors = {name: each[at] for name, each in search.likelihood.anchors.items()}
            values = self.map.at({**self.spec.model.start, **self.fix, **anchors}, Block.single(()))
            if fault := self.family.fault(search.typical.dataset(at).x[0], values):
                message = (
                    f"at --start, the density {fault}. Limit its range with --truncated, or mend "
                    "the formula or its start"
                )
                yield np.arange(len(undefined)) == at, Notice("not-a-density", message)


def _all_whole(rows: Block) -> Array:
    is_whole = rows.modelled == np.floor(rows.modelled)
    return rows.segments.min(is_whole & ~(rows.context.get(HIGH, rows.modelled) % 1 > 0))
