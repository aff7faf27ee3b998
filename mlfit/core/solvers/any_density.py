"""A density that the user typed, by the engine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows
from mlfit.core.distributions.family import Values
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.typed_density import ANCHORS, TypedDensity
from mlfit.core.numerics.arrays import Array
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


@dataclass(frozen=True)
class AnyDensity(AnyFamily):
    """Its saved state is what the quadrature needs."""

    family: TypedDensity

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
