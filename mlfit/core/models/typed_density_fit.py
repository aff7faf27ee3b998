"""Fitting a density that the user typed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import REALS, Parameter
from mlfit.core.likelihood.typed_density import ANCHORS, TypedDensity
from mlfit.core.likelihood.uncertainty import Fitted
from mlfit.core.models.any_likelihood import AnyLikelihood
from mlfit.core.models.distribution import Conditional, Distribution
from mlfit.core.models.distribution_fit import Truth
from mlfit.core.models.search import Search
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Fit, Notice
from mlfit.core.summaries.all_rows import Held
from mlfit.errors import UsageError, listed, quoted, require_option
from mlfit.records import dataclass

_FINEST_QUADRATURE = 64
_FINENESS = " fineness"
_UNSETTLED = Notice(
    "not-a-density",
    "the density's integral does not settle: it jumps, or has too narrow a peak. Give an end by "
    "--truncated",
)


@dataclass(frozen=True)
class DensityFit(AnyLikelihood):
    """Its saved state is what the quadrature needs."""

    density: str = ""
    fineness: int = field(default=1, metadata={"option": False})

    @lazy
    def plain(self) -> None:
        return None

    @lazy
    def family(self) -> TypedDensity:
        formula, given = Formula.parse(self.density, "--density"), {**self.fix, **self.start}
        names = [name for name in (*self.start, *self.fix, *self.let) if name in formula.names]
        others = [name for name in formula.names if name not in names]
        require_option(
            len(others) == 1,
            f"--density has {listed(others)}, but only one name can be the column's; give the "
            "parameters in --start"
            if others
            else "--density must hold the column's name, or x",
        )
        require_option(bool(names), "--density needs a parameter to fit, named in --start")
        parameters = tuple(
            Parameter(
                name,
                REALS,
                given.get(name, 1.0),
                kind="corner" if name in formula.cornered_names else "smooth",
                is_spread=len(self.start) > 1,
            )
            for name in dict.fromkeys(names)
        )
        return TypedDensity(formula, others[0], parameters, self.fineness)

    @property
    def _is_specified(self) -> bool:
        return True

    def searched(self, summary: Held, schema: Schema, start: Array | None = None) -> Fitted:
        """Again with a finer rule, until one that is finer still agrees."""
        variable, column = self.family.variable, schema.x[0].name
        if variable != "x" and variable.casefold() != column.casefold():
            raise UsageError(
                f"--density has {quoted(variable)}, which is neither x, the column's name nor in "
                "--start"
            )
        search = Search(
            self.specification, self.parameters, summary.in_place(), self._guesses(schema)
        )
        fitted, finer = search.fitted(start), replace(self, fineness=2 * self.fineness)
        failed, unsettled = fitted.estimates.failed(), np.zeros(len(fitted.n), bool)
        if not self.specification.columns:
            at = self.parameters.at(fitted.values, Block.single(()))
            gap = np.abs(self.family.log_integral(at) - finer.family.log_integral(at))
            unsettled = ~failed & ~(gap < np.minimum(1e-7, 1e-4 / fitted.n) + 1e-11)
        if unsettled.any() and self.fineness < _FINEST_QUADRATURE:
            return finer.searched(
                summary, schema, np.where(failed[:, None], np.nan, fitted.maximum().peak.point)
            )
        errors = [*self._faults(search, fitted), (unsettled, _UNSETTLED), *fitted.estimates.errors]
        anchors = {**fitted.anchors, _FINENESS: np.full(len(failed), self.fineness)}
        return replace(fitted, estimates=replace(fitted.estimates, errors=errors), anchors=anchors)

    def model(self, fit: Fit, schema: Schema) -> Distribution | Conditional:
        centre, unit, floor, ceiling, fineness = fit.state["quadrature"]
        ends = -np.inf if floor is None else floor, np.inf if ceiling is None else ceiling
        anchors = dict(zip(ANCHORS, (centre, unit, *ends), strict=True))
        return replace(self, fineness=int(fineness)).model_at(
            {**self.values(fit.estimate), **anchors}
        )

    def truth(self, given: Mapping[str, float]) -> Truth:
        raise UsageError("a typed density cannot be simulated; `mlfit sample` draws rows from it")

    def _faults(self, search: Search, fitted: Fitted) -> Flags:
        """Where no start gave a likelihood, what is wrong with the density at the user's."""
        faults, datasets = [], np.arange(len(fitted.n))
        undefined = (
            np.isinf(fitted.maximum().peak.value)
            & (fitted.n > 0)
            & (not self.specification.columns)
        )
        for at in np.flatnonzero(undefined).tolist():
            values = {
                **self.start,
                **self.fix,
                **{name: each[at] for name, each in fitted.anchors.items()},
            }
            if fault := self.family.fault(
                search.typical.dataset(at).x[0], self.parameters.at(values, Block.single(()))
            ):
                message = (
                    f"at --start, the density {fault}. Limit its range with --truncated, or mend "
                    "the formula or its start"
                )
                faults.append((datasets == at, Notice("not-a-density", message)))
        return faults
