"""A family of distributions for one column of numbers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfit.catalogue import MODELS, loaded
from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows
from mlfit.core.data.variables import Extra, Rejection, Schema, Variable
from mlfit.core.distributions.family import REALS, Family, Parameter, Values
from mlfit.core.distributions.registry import family_named
from mlfit.core.inference.methods.wald import Need
from mlfit.core.inference.solution import OneDistribution, Solution, State
from mlfit.core.models.distribution import Conditional, Distribution
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.protocols import Truth
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Fit, numbers
from mlfit.core.solvers.family_solver import SEARCHED, FamilySolver, Theory
from mlfit.core.solvers.objective import collapsed_likelihood, with_objective
from mlfit.core.spec.spec import Spec
from mlfit.errors import FitError, UsageError, require_known, require_option

if TYPE_CHECKING:
    from mlfit.core.likelihood.likelihood import Likelihood
    from mlfit.core.likelihood.linearised import Linearised


class OneColumn(Estimator):
    """The engine's modules are imported only once an option or an interval needs them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.spec.asked.derive or not self.solver.is_plain:
            from mlfit.core.inference.derivations import Derivations

            _ = Derivations(self.spec.asked, self.solver.map.names, self.distribution).quantities

    @lazy
    def solver(self) -> FamilySolver:
        """The family's own where that suits the spec, and otherwise the engine."""
        model, spec = self.spec.model, self.spec
        if model.density:
            from mlfit.core.likelihood.summed_density import SummedDensity
            from mlfit.core.likelihood.typed_density import TypedDensity
            from mlfit.core.solvers.any_density import AnyDensity

            return AnyDensity((SummedDensity if model.counts else TypedDensity).of(model), spec)
        if self._own and self._own.suits():
            return self._own
        from mlfit.core.solvers.any_family import AnyFamily

        plain = self._own and replace(self._own, spec=Spec.of({"seed": spec.asked.seed}))
        return AnyFamily(family_named(self.name, model.components), spec, self.brief, plain)

    @lazy
    def _own(self) -> FamilySolver | None:
        if not (module := MODELS[self.name].solver):
            return None
        family = family_named(self.name, self.spec.model.components)
        own: FamilySolver = loaded(f"solvers.{module}.Solver")(family, self.spec, self.brief)
        return own if self.has_shape else replace(own, has_shape=False)

    @property
    def family(self) -> Family:
        return self.solver.family

    @property
    def distribution(self) -> OneDistribution | None:
        solver = self.solver
        if solver.is_plain:
            return OneDistribution(self.family)
        at = partial(solver.map.at, rows=Block.single(()))
        own = OneDistribution(self.family, at, self.spec.seen.window)
        return None if solver.formulation.columns else own

    @property
    def needs_rows(self) -> bool:
        return not self.solver.summaries

    @property
    def solves_shards(self) -> bool:
        return self.solver.takes_shards and not self.spec.model.is_jeffreys

    @property
    def context(self) -> Mapping[str, Extra]:
        return {
            **({} if self.solver.is_plain else self.solver.formulation.context),
            **super().context,
        }

    @property
    def fixed(self) -> Collection[str]:
        return () if self.solver.is_plain else self.solver.formulation.fixed

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {} if self.spec.asked.run else self.solver.divisors

    @lazy
    def estimates_noise(self) -> bool:
        if self.solver.is_plain:
            return any(each.is_spread for each in self.family.parameters)
        return bool(self.solver.map.spreads)

    @lazy
    def needs_excerpt(self) -> bool:
        """Of a family's own parameters, only the one that a regression would set is widened."""
        return bool(self.family.response and not self.solver.moment_names)

    def lacks(self) -> Mapping[Need, str]:
        return self.solver.formulation.lacks()

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        if not self.solver.is_plain:
            yield from self.solver.formulation.rejections(block)
        elif (support := self.family.support) != REALS:
            reason = f"is outside the {self.name} family, which takes {support.wording}"
            yield Rejection(~support.holds(block.x[0]), 0, reason)

    def condensed(self, block: Block, schema: Schema) -> Any:
        return self.solver.summarise(block)

    def solve(self, summary: Any, rows: Any, schema: Schema) -> Solution:
        solver, source = self.solver, rows if summary is None else summary
        found = solver.solve(source)

        def likelihood() -> Likelihood:
            if not self.reads_rows:
                return collapsed_likelihood(solver.map, solver.collapsed(source), solver.terms)
            from mlfit.core.solvers.engine import Search

            return Search(solver.formulation, solver.map, rows).likelihood

        state = (
            found.state
            if self.brief
            else _with_extremes(found.state, rows)
            if summary is None
            else summary.state
        )

        def linearised() -> Linearised | None:
            from mlfit.core.likelihood.linearised import of_family

            return of_family(
                solver.formulation, solver.map, solver.map.point(found.values(), found.size)
            )

        is_judged = solver.moment_names and self.spec.asked.method == "auto" and not self.brief
        own = replace(
            found,
            state=state,
            family=self.family,
            distribution=self.distribution,
            linearised=linearised,
            moments=(summary, solver.moment_names) if is_judged else None,
        )
        return own if own.objective else with_objective(own, likelihood)

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Any:
        return self.solver.restore(fits)

    def has_summary(self, fit: Fit) -> bool:
        return not self.needs_rows

    def extremes(self, fit: Fit) -> Sequence[float] | None:
        return (self._own or self.solver).extremes(fit.state)

    def parameter(self, name: str) -> Parameter:
        return next(
            (each for each in self.solver.scalars if each.name == name), Parameter(name, REALS, 0.0)
        )

    def values(self, estimates: Callable[[str], Any]) -> Values:
        """From each name's estimates. A null is infinite where the family has such a limit."""
        return {
            each.name: np.nan_to_num(estimates(each.name), nan=np.inf)
            if each.limit == np.inf
            else estimates(each.name)
            for each in self.solver.scalars
        }

    def model(self, fit: Fit, schema: Schema) -> Distribution | Conditional:
        values = self.values(fit.estimate)
        if restored := getattr(self.solver, "restored", None):
            solver, anchors = restored(fit.state)
            return _model_at(solver, {**values, **anchors})
        for each in self.solver.scalars:
            value = values[each.name]
            if not each.allows(value):
                what = "beyond the range of a double" if np.isnan(value) else f"{value:g}"
                raise FitError(
                    "degenerate", f"the model has no density, as its {each.name} is {what}"
                )
        return _model_at(self.solver, values)

    def truth(self, given: Mapping[str, float]) -> Truth:
        require_option(
            not self.spec.model.density,
            "a typed density cannot be simulated; `mlfit sample` draws rows from it",
        )
        scalars = self.solver.scalars
        values = {each.name: self.spec.model.fix.get(each.name, each.default) for each in scalars}
        require_known(given, values, f"the {self.name} family")
        values |= given
        for each in scalars:
            require_option(np.isfinite(values[each.name]), f"the true {each.name} must be finite")
            each.require_true(values[each.name])
        model = _model_at(self.solver, values)
        if not isinstance(model, Distribution):
            raise UsageError("a simulation has no columns, so --let can hold only --start names")
        total = sum(values[each.name] for each in scalars if each.kind == "share") or 1
        require_option(
            abs(total - 1) < 1e-9, f"the true weights must add up to 1, not {total:.10g}"
        )
        require_option(
            self.family.canonical(model.at) == model.at, "the true means must rise from mean[1] on"
        )
        require_option(
            not np.isnan(model.log_density(model.quantile(np.array([0.5])))).any(),
            f"the true parameters give no {self.name} distribution",
        )
        return Truth(values, Schema((Variable("x"),)), model)

    def expected(self, true: Values, n: int) -> Theory:
        return self.solver.expected(true, n)

    def effort(self) -> tuple[Sequence[int], int]:
        return SEARCHED if self.reads_rows else self.solver.effort


def _model_at(solver: FamilySolver, values: Values) -> Distribution | Conditional:
    if solver.is_plain:
        return Distribution(solver.family, values)
    if solver.formulation.columns:
        return Conditional(solver.formulation, solver.map, values)
    return Distribution(solver.family, solver.map.at(values, Block.single(())), solver.formulation)


def _with_extremes(state: State, rows: AnyRows) -> State:
    """Of rows, a model file holds only their range. That of ranges is of their lower ends."""

    def reach(own: Block) -> Array:
        values, is_empty = own.modelled, own.segments.counts[:, None] == 0
        low = own.segments.min(np.where(values > -np.inf, values, np.inf))
        return np.where(is_empty, -np.inf, np.column_stack([-low, own.segments.max(values)]))

    ends = rows.reduced(reach, np.maximum) * [-1, 1]
    return lambda index: {
        **dict(zip(("low", "high"), numbers(ends[index]), strict=True)),
        **state(index),
    }
