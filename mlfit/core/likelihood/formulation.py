"""A family's likelihood as a spec has it, with the options checked against each other."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import CEILING, FLOOR, HIGH, Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.variables import Extra, Rejection
from mlfit.core.distributions.family import REALS, Family, Parameter, Values
from mlfit.core.likelihood.observations import Observations
from mlfit.core.likelihood.parameter_map import ParameterMap, Predictor
from mlfit.core.likelihood.priors import Prior, prior_on
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.results.parameter_names import RESERVED
from mlfit.core.spec.spec import ModelSpec, Seen
from mlfit.errors import UsageError, quoted, require_known, require_option, suggestion
from mlfit.records import dataclass


@dataclass(frozen=True)
class Formulation:
    """Raises UsageError, when first used, for what has no meaning."""

    model: ModelSpec
    seen: Seen
    family: Family
    is_regression: bool = False

    @lazy
    def response(self) -> Formula | None:
        return None if self.model.formula is None else Formula.parse(self.model.formula)

    @lazy
    def offset(self) -> Formula | None:
        return Formula.parse(self.model.offset, "--offset") if self.model.offset else None

    @lazy
    def formulas(self) -> dict[str, Formula]:
        own = [each.name for each in self.family.parameters]
        require_known(self.model.let, own, f"--let: the {self.family.name} family")
        for name in self.model.let:
            require_option(name not in self.model.fix, f"{name} cannot have both --let and --fix")
            require_option(
                name != self._responding, f"--let: the inputs or --formula give {name} already"
            )
        for each in self.family.parameters:
            require_option(
                each.name not in self.model.let or each.kind != "share",
                f"--let cannot set {each.name}, as the weights must add up to 1",
            )
        return {name: Formula.parse(text, f"--let {name}") for name, text in self.model.let.items()}

    @lazy
    def columns(self) -> list[str]:
        """The names in the formulas that are no parameter's, the `inputs` first."""
        every = [*filter(None, [self.response, self.offset]), *self.formulas.values()]
        named = {each.name for each in self.scalars} & {*self.model.start, *self.model.fix}
        return list(
            dict.fromkeys(name for each in every for name in each.names if name not in named)
        )

    @lazy
    def inputs(self) -> list[str]:
        """The columns of a regression's --formula."""
        return [name for name in self.columns if self.response and name in self.response.names]

    @lazy
    def scalars(self) -> list[Parameter]:
        """The family's parameters, with a formula's names in place of what it gives."""
        given = {**self.model.start, **self.model.fix}
        own = {
            each.name: each
            for each in self.family.parameters
            if each.name not in self.formulas and each.name != self._responding
        }
        typed: dict[str, Parameter] = {}

        def names_of(formula: Formula | None, kind: str = "smooth") -> Iterator[Parameter]:
            for name in (
                name for name in given if formula and name in formula.names and name not in own
            ):
                assert formula
                require_option(name.isidentifier(), f"--start: {quoted(name)} is not a plain name")
                require_option(
                    kind == "smooth" or name in self.model.fix,
                    f"the {self.family.name} likelihood has no slope in what {quoted(name)} "
                    "sets, so a formula for that can hold only columns and fixed names",
                )
                require_option(
                    name in self.model.fix or name not in formula.floored_names,
                    f"{quoted(name)} has no slope inside floor(); hold it with --fix, or write the "
                    "step as a comparison",
                )
                is_rough = name in formula.stepped_names
                yield typed.setdefault(
                    name,
                    Parameter(name, REALS, given[name], kind="edge" if is_rough else "smooth"),
                )

        responding = next(
            (each.kind for each in self.family.parameters if each.name == self._responding),
            "smooth",
        )
        every = list(names_of(self.response, responding))
        for name in own.keys() & given.keys() & set(self.response.names if self.response else ()):
            raise UsageError(
                f"--start: {quoted(name)} is the name of the {self.family.name}'s own parameter"
            )
        for name in self.model.start.keys() & {self._responding, *self.formulas}:
            require_option(
                name in self.formulas and name in self.formulas[name].names,
                f"--start: {quoted(str(name))} is given by a formula or the inputs; write that "
                "out in its place",
            )
        for name in given.keys() & set(self.offset.names if self.offset else ()):
            raise UsageError(
                f"--offset holds only columns and numbers, and {quoted(name)} is a parameter"
            )
        for each in self.family.parameters:
            every += (
                [own[each.name]]
                if each.name in own
                else names_of(self.formulas.get(each.name), each.kind)
            )
        every = [
            replace(each, kind="corner")
            if each.name in self._rough_priors and each.kind == "smooth"
            else each
            for each in dict.fromkeys(every)
        ]
        every = self._with_bounds(every)
        known = {each.name: each for each in every}
        for name in known.keys() & {*RESERVED, "pi"}:
            raise UsageError(f"--start: {quoted(name)} is the name of a statistic")
        for name, value in given.items():
            option = "--start" if name in self.model.start else "--fix"
            if name in known:
                domain = known[name].domain
                require_option(
                    bool(domain.holds(value)) or value in known[name].bounds,
                    f"{option} {name}={value:g}: it takes {domain.wording}",
                )
            elif option == "--start":
                raise UsageError(
                    f"--start: {quoted(name)} is in no formula, and is no "
                    f"parameter.{suggestion(name, known)}"
                )
        left = 1 - sum(self.model.fix.get(each.name, 0) for each in every if each.kind == "share")
        has_room = any(each.kind == "share" and each.name not in self.model.fix for each in every)
        shares = any(each.kind == "share" for each in every)
        require_option(
            not shares or (left > 0 if has_room else abs(left) < 1e-9),
            "--fix: the weights must add up to 1",
        )
        return every

    def _with_bounds(self, scalars: Sequence[Parameter]) -> list[Parameter]:
        found = {each.name: each for each in scalars}
        for name, (low, high) in self.model.bound.items():
            require_option(
                name in found
                or not (self.is_regression and name.startswith(("coef[", "intercept"))),
                f"--bound cannot hold {name}; write a --formula, and bound the name in that",
            )
            require_known([name], found, "--bound: the model")
            found[name] = own = found[name].within(
                -np.inf if low is None else low, np.inf if high is None else high
            )
            require_option(
                own.kind == "smooth" or (own.kind == "corner" and bool(self.model.density)),
                f"--bound cannot hold {name}, along which the likelihood is not smooth",
            )
            require_option(own.domain.low < own.domain.high, f"--bound leaves {name} no value")
        return list(found.values())

    @lazy
    def fixed(self) -> dict[str, float]:
        given = {each.name: each.default for each in self.scalars if each.kind == "given"}
        return given | dict(self.model.fix)

    @lazy
    def unbound_map(self) -> ParameterMap:
        """Without a linear predictor, whose terms depend on the rows."""
        return ParameterMap(
            self.scalars,
            self.fixed,
            self.response,
            self.formulas,
            self.inputs,
            self.family.parameters,
            self.family.response,
        )

    def map_of(self, design: Design, names: Sequence[str]) -> ParameterMap:
        """For coefficients that are known, and so need no scales to search along."""
        return self.map(Predictor(names, design.matrix, np.zeros(0), design.to_plain, self.offset))

    def map(self, predictor: Predictor | None = None) -> ParameterMap:
        parameters = replace(self.unbound_map, response=predictor or self.response)
        owner = "the regression" if self.is_regression else f"the {self.family.name} family"
        require_known(self.model.fix, parameters.names, f"--fix: {owner}")
        require_known([each.name for each in self.priors], parameters.names, f"--prior: {owner}")
        for name in self.model.prior.keys() & self.fixed.keys():
            raise UsageError(f"--prior has no meaning for {name}, which is fixed")
        return parameters

    @lazy
    def priors(self) -> list[Prior]:
        if not self.model.is_jeffreys:
            return [prior_on(name, *each) for name, each in self.model.prior.items()]
        if culprit := self._against_jeffreys:
            raise UsageError(
                f"--prior jeffreys cannot go with {culprit}. It is for a linear predictor of "
                "plain binomial or Poisson counts"
            )
        return []

    @property
    def remedy_for_separation(self) -> str:
        return "a --prior" if self._against_jeffreys else "--prior jeffreys"

    @property
    def _against_jeffreys(self) -> str | None:
        """Elsewhere the penalty would not be the one that removes the bias."""
        family, seen = self.family, self.seen
        has_spread = any(
            each.bounds or (each.is_spread and each.name not in self.model.fix)
            for each in family.parameters
        )
        if not (family.support.discrete and family.response) or has_spread:
            return "--density" if self.model.density else f"-m {family.name}"
        if self.response or family.response.parameter in self.model.let:
            return "--formula" if self.response else f"--let {family.response.parameter}"
        if family.response.parameter in self.model.fix:
            return f"--fix {family.response.parameter}"
        return (
            None if seen.is_plain else "--truncated" if seen.truncated else "--censored or --ranges"
        )

    @lazy
    def observations(self) -> Observations:
        return Observations(self.family, self.seen)

    @lazy
    def context(self) -> dict[str, Extra]:
        """The further columns that the rows must bring, by role."""
        bounds = zip((FLOOR, CEILING), self.seen.truncated, strict=False)
        return {
            **{name: Extra(name) for name in self.columns[len(self.inputs) :]},
            **({HIGH: Extra("")} if self.seen.is_ranged else {}),
            **{role: Extra(end) for role, end in bounds if isinstance(end, str)},
        }

    def known(self, rows: Block) -> Values:
        """Those of the family's parameters that need no estimate."""
        values = {**self.fixed, **rows.context, **dict(zip(self.inputs, rows.x, strict=False))}
        found = {
            name: each.value(values)
            for name, each in self.formulas.items()
            if values.keys() >= set(each.names)
        }
        return {
            each.name: value
            for each in self.family.parameters
            if (value := {**self.fixed, **found}.get(each.name)) is not None
        }

    def rejections(self, rows: Block) -> Iterator[Rejection]:
        known, place = self.known(rows), len(rows.x) if self.is_regression else 0
        for each in self.family.parameters:
            if each.name in self.formulas and each.name in known:
                wrong = np.broadcast_to(~each.domain.holds(known[each.name]), len(rows))
                yield Rejection(
                    wrong,
                    place,
                    f"is in a row where --let gives a {each.name} that is not among the "
                    f"{each.domain.wording}",
                )
        if self.offset:
            wrong = np.broadcast_to(~np.isfinite(self.offset.value(rows.context)), len(rows))
            yield Rejection(
                wrong,
                place,
                "is in a row where --offset is not finite; --where can leave such rows out",
            )
        given = [each.name for each in self.family.parameters if each.kind == "given"]
        stated = ", ".join(
            f"{name} {f'= {value:g}' if not np.ndim(value) else 'from --let'}"
            for name, value in known.items()
        )
        remedy = "".join(
            f". Give {name} with --fix or --let"
            for name in given
            if name not in {*self.model.fix, *self.model.let}
        )
        for wrong, reason in self.observations.faults(rows, self.family.ends(known)):
            yield Rejection(
                wrong,
                place,
                reason or f"cannot occur in a {self.family.name} with {stated}{remedy}",
            )

    def lacks(self) -> dict[Any, str]:
        """What an interval method cannot have of it, each with the option to blame."""
        is_own = any(each.kind in ("edge", "corner") for each in self.family.parameters)
        culprit = (
            "--density"
            if self.model.density
            else f"-m {self.family.name}"
            if is_own
            else "a step in a formula"
        )
        rough = f"{culprit}, whose likelihood is not smooth"
        if self.has_corners:
            return {"objective": rough, "scores": rough}
        if self.model.is_jeffreys:
            return {"scores": "--prior jeffreys"}
        return {"scores": rough} if len(self.unbound_map.rough) else {}

    @property
    def has_plain_noise(self) -> bool:
        """Whether its maximum is that of least squares."""
        model = self.model
        is_plain = self.seen.is_plain and not (
            model.let or model.prior or model.bound or "variance" in model.fix
        )
        return is_plain and self.family.name == "gaussian"

    @property
    def has_corners(self) -> bool:
        """In what a regression's inputs give."""
        return any(
            each.name == self._responding and each.kind == "corner"
            for each in self.family.parameters
        )

    @property
    def _responding(self) -> str | None:
        return (
            self.family.response.parameter if self.is_regression and self.family.response else None
        )

    @lazy
    def _rough_priors(self) -> set[str]:
        return {
            each.name
            for each in self.priors
            if any(own.kind in ("edge", "corner") for own in each.family.parameters)
        }
