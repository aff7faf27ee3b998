"""Any family of one column, with any options, fitted by the engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field, replace
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows, merged
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Family, Values
from mlfit.core.inference.estimates import Estimates, State
from mlfit.core.likelihood.uncertainty import Fitted, Uncertainty
from mlfit.core.models.registry import family_named, fast_path
from mlfit.core.models.search import Search, settled
from mlfit.core.models.univariate import Searched, Univariate
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import numbers
from mlfit.core.summaries.all_rows import Held
from mlfit.records import dataclass

_SURVIVES_OPTIONS = ("min", "max", "skewness", "excess_kurtosis", "lag1")


@dataclass(frozen=True)
class AnyLikelihood(Searched):
    """Where the family has a fast path that suits the options, that gives the estimates still."""

    ranked = False

    model_name: str = field(default="", metadata={"option": False})
    components: int = 2

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.model_name

    @lazy
    def plain(self) -> Univariate[Any] | None:
        """The family's fast path, with no options but its own."""
        plain = fast_path(self.name, {"components": self.components, "seed": self.seed})
        return plain if isinstance(plain, Univariate) else None

    @lazy
    def _solver(self) -> Univariate[Any] | None:
        if self.plain is None or not self.plain.suits(self):
            return None
        return replace(self.plain, fix=self.fix, let=self.let)

    @property
    def family(self) -> Family:
        return self.plain.family if self.plain else family_named(self.name)

    @property
    def checkable(self) -> bool:  # type: ignore[override]
        return self.plain.checkable if self.plain else True

    @property
    def logarithms(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.plain.logarithms if self.plain and not self.let else ()

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return self._solver.divisors if self._solver and not self.run else {}

    @property
    def takes_shards(self) -> bool:
        return not (self.needs_rows_together or (self._solver and self._solver.holds_rows))

    def summarise(self, block: Block, schema: Schema) -> Held:
        return Held.of(self.specification.seen(block))

    def estimate(self, summary: Held, schema: Schema) -> Estimates:
        return self.searched(summary, schema).estimates

    def inferred(self, summary: Held, schema: Schema) -> Estimates:
        return self.uncertainty(self.searched(summary, schema)).estimates

    def examined(
        self, summary: Held, schema: Schema, level: float | None
    ) -> tuple[Estimates, State]:
        uncertainty = self.settled(summary, schema, level)
        anchors = np.transpose(list(uncertainty.fitted.anchors.values()))

        def state(at: int) -> dict[str, Any]:
            return summary.state(at) | (
                {"quadrature": numbers(anchors[at])} if len(anchors) else {}
            )

        return uncertainty.with_notes(level), state

    def settled(self, summary: Held, schema: Schema, level: float | None) -> Uncertainty:
        search = partial(self.searched, summary, schema)
        return settled(
            search, self.uncertainty, level, has_formulas=bool(self.start and not self.prior)
        )

    def searched(self, summary: Held, schema: Schema, start: Array | None = None) -> Fitted:
        rows = summary.in_place()
        search = Search(self.specification, self.parameters, rows, self._guesses(schema))
        if self._solver:
            return self._solved(self._solver, search, schema)
        fitted = search.fitted(start)
        estimates = self._corrected(fitted.estimates, fitted.values, fitted.n)
        statistics = {**estimates.statistics, **self._descriptions(rows, schema, fitted.values)}
        return replace(fitted, estimates=replace(estimates, statistics=statistics))

    def _guesses(self, schema: Schema) -> Callable[[Block], list[Values]]:
        def guesses(typical: Block) -> list[Values]:
            if self.plain is None or not self.plain.has_many_peaks:
                return [self.family.start(typical)]
            found = self.plain.estimate(self.plain.summarise(typical, schema), schema)
            own = self.family.start(typical)
            usable = {
                name: np.isfinite(each.value) & ~found.failed()
                for name, each in found.by_name.items()
            }
            return [
                {
                    name: np.where(usable[name], found.by_name[name].value, own[name])
                    for name in own
                },
                own,
            ]

        return guesses

    def _solved(self, solver: Univariate[Any], search: Search, schema: Schema) -> Fitted:
        def summary(rows: Block) -> Any:
            return solver.summarise(replace(rows, x=(rows.y[0], *rows.x), y=()), schema)

        def estimate(rows: AnyRows) -> Estimates:
            return solver.estimate(rows.reduced(summary, merged), schema)

        def refit(index: int, rows: Block) -> Values:
            found = estimate(rows)
            return {
                name: np.where(found.failed(), np.nan, each.value)
                for name, each in found.by_name.items()
            }

        return replace(search.around(estimate(search.rows)), refit=refit)

    def _corrected(self, estimates: Estimates, values: Values, n: Array) -> Estimates:
        is_plain = self.has_plain_rows and not (self.let or self.prior)
        if not is_plain or not self.fix.keys() <= {
            each.name for each in self.family.parameters if each.kind == "given"
        }:
            return estimates
        parameters = dict(estimates.parameters)
        for name, bias in self.family.biases(values).items():
            corrected = values[name] - bias / n
            unbiased = (
                np.where(corrected > 0, corrected, np.nan) if self.is_positive(name) else corrected
            )
            parameters[name] = replace(
                parameters[name], unbiased=unbiased, correction="first-order"
            )
        return replace(estimates, parameters=parameters)

    def _descriptions(self, rows: AnyRows, schema: Schema, values: Values) -> dict[str, Array]:
        """The statistics that a plain fit has besides its likelihood's; null where they fail."""
        if (solver := self.plain) is None or not solver.describes_values:
            return {}

        def summary(own: Block) -> Any:
            block = Block(own.segments, own.y[:1], (), own.weights)
            return solver.summarise(block.where(np.full(len(own), not self.is_ranged)), schema)

        plain = solver.estimate(rows.reduced(summary, merged), schema).statistics
        unknown = np.full(len(rows.segments), np.nan)
        own = {
            name: each if name in _SURVIVES_OPTIONS and not self.is_ranged else unknown
            for name, each in list(plain.items())[3:]
        }
        return own | ({"sd_ml": np.sqrt(values.get("variance", unknown))} if "sd_ml" in own else {})
