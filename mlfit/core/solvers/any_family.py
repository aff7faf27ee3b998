"""Any family of one column, with any options, by the engine."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows, merged
from mlfit.core.distributions.family import Values
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.solvers.engine import Search, settled
from mlfit.core.solvers.family_solver import FamilySolver
from mlfit.records import dataclass

_SURVIVES_OPTIONS = ("min", "max", "skewness", "excess_kurtosis", "lag1")


@dataclass(frozen=True)
class AnyFamily(FamilySolver):
    plain: FamilySolver | None = None  # the family's own solver, with no options

    def solve(self, rows: AnyRows) -> Solution:
        found = settled(partial(self.search, rows), self.spec.model)
        statistics = {**found.statistics, **self._descriptions(rows, found.values())}
        return replace(found, statistics=statistics)

    def search(self, rows: AnyRows, start: Array | None) -> Solution:
        return Search(self.formulation, self.map, rows, self.guesses).solve(start)

    def guesses(self, typical: Block) -> list[Values]:
        own = self.family.start(typical)
        if self.plain is None or not self.plain.has_many_peaks:
            return [own]
        found = self.plain.solve(typical)
        best = dict(zip(found.places, found.table().T, strict=True))
        return [
            {name: np.where(np.isfinite(best[name]), best[name], own[name]) for name in own},
            own,
        ]

    def _descriptions(self, rows: AnyRows, values: Values) -> dict[str, Array]:
        """The statistics that a plain fit has besides its likelihood's; null where they fail."""
        if (plain := self.plain) is None or not plain.describes_values:
            return {}
        is_exact, unknown = not self.spec.seen.is_ranged, np.full(len(rows.segments), np.nan)
        summary = rows.reduced(
            lambda own: plain.summarise(own.where(np.full(len(own), is_exact))), merged
        )
        own = {
            name: each if name in _SURVIVES_OPTIONS and is_exact else unknown
            for name, each in plain.solve(summary).statistics.items()
        }
        return own | ({"sd_ml": np.sqrt(values.get("variance", unknown))} if "sd_ml" in own else {})
