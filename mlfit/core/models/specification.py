"""The options that say what a likelihood is, checked against each other and the family."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Extra
from mlfit.core.distributions.family import REALS, Family, Parameter, Values
from mlfit.core.likelihood.derived import RESERVED
from mlfit.core.likelihood.likelihood import Prior
from mlfit.core.likelihood.observations import Observations
from mlfit.core.likelihood.parameter_map import ParameterMap, Predictor
from mlfit.core.models.distribution_fit import require_known
from mlfit.core.models.estimator import Rejection
from mlfit.core.models.likelihood_options import LikelihoodOptions
from mlfit.core.models.registry import family_named
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.errors import UsageError, quoted, require_option, suggestion
from mlfit.records import dataclass


@dataclass(frozen=True)
class Specification:
    """Raises UsageError, when first used, for what has no meaning."""

    options: LikelihoodOptions
    family: Family
    response: Formula | None = None  # a regression's --formula
    offset: Formula | None = None
    is_regression: bool = False

    @lazy
    def formulas(self) -> dict[str, Formula]:
        own = [each.name for each in self.family.parameters]
        require_known(self.options.let, own, f"--let: the {self.family.name} family")
        for name in self.options.let:
            require_option(name not in self.options.fix, f"{name} cannot have both --let and --fix")
            require_option(
                name != self._responding, f"--let: the inputs or --formula give {name} already"
            )
        for each in self.family.parameters:
            require_option(
                each.name not in self.options.let or each.kind != "share",
                f"--let cannot set {each.name}, as the weights must add up to 1",
            )
        return {
            name: Formula.parse(text, f"--let {name}") for name, text in self.options.let.items()
        }

    @lazy
    def columns(self) -> list[str]:
        """The names in the formulas that are no parameter's, the `inputs` first."""
        every = [*filter(None, [self.response, self.offset]), *self.formulas.values()]
        named = {each.name for each in self.scalars} & {*self.options.start, *self.options.fix}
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
        given = {**self.options.start, **self.options.fix}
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
                    kind == "smooth" or name in self.options.fix,
                    f"the {self.family.name} likelihood has no slope in what {quoted(name)} "
                    "sets, so a formula for that can hold only columns and fixed names",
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
        for name in self.options.start.keys() & {self._responding, *self.formulas}:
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
        known = {each.name: each for each in every}
        for name in known.keys() & {*RESERVED, "pi"}:
            raise UsageError(f"--start: {quoted(name)} is the name of a statistic")
        for name, value in given.items():
            option = "--start" if name in self.options.start else "--fix"
            if name in known:
                domain = known[name].domain
                require_option(
                    bool(domain.holds(value)),
                    f"{option} {name}={value:g}: it takes {domain.wording}",
                )
            elif option == "--start":
                raise UsageError(
                    f"--start: {quoted(name)} is in no formula, and is no "
                    f"parameter.{suggestion(name, known)}"
                )
        left = 1 - sum(self.options.fix.get(each.name, 0) for each in every if each.kind == "share")
        has_room = any(each.kind == "share" and each.name not in self.options.fix for each in every)
        shares = any(each.kind == "share" for each in every)
        require_option(
            not shares or (left > 0 if has_room else abs(left) < 1e-9),
            "--fix: the weights must add up to 1",
        )
        return every

    @lazy
    def fixed(self) -> dict[str, float]:
        given = {each.name: each.default for each in self.scalars if each.kind == "given"}
        return given | dict(self.options.fix)

    def map(self, first_column: int = 0, predictor: Predictor | None = None) -> ParameterMap:
        """The formulas' columns stand in a block's `x` from `first_column` on."""
        columns = {name: at for at, name in enumerate(self.columns, first_column)}
        parameters = ParameterMap(
            self.family,
            self.scalars,
            self.fixed,
            self.formulas,
            predictor or self.response,
            columns,
        )
        owner = "the regression" if self.is_regression else f"the {self.family.name} family"
        require_known(self.options.fix, parameters.names, f"--fix: {owner}")
        require_known(self.options.prior, parameters.names, f"--prior: {owner}")
        for name in self.options.prior.keys() & self.fixed.keys():
            raise UsageError(f"--prior has no meaning for {name}, which is fixed")
        require_option(
            self.options.method != "robust" or not len(parameters.rough),
            f"robust errors need a smooth likelihood, which this {self.family.name} fit lacks; "
            "add --interval bootstrap",
        )
        return parameters

    @lazy
    def priors(self) -> list[Prior]:
        return [_prior(name, *each) for name, each in self.options.prior.items()]

    @lazy
    def observations(self) -> Observations:
        options = self.options
        ends = dict(zip(("floor", "ceiling"), options.truncated or (None, None), strict=True))
        roles = [
            "low",
            *["high"] * options.is_ranged,
            *(role for role, end in ends.items() if isinstance(end, str)),
        ]
        numbers = {role: float(end) for role, end in ends.items() if isinstance(end, int | float)}
        return Observations(self.family, (*roles, *["run"] * bool(options.run)), **numbers)

    @lazy
    def context(self) -> list[Extra]:
        """The further columns that the rows must bring."""
        floor, ceiling = self.options.truncated or (None, None)
        names = {"high": "", "floor": floor, "ceiling": ceiling, "run": self.options.run}
        return [
            *(Extra(name, "formula") for name in self.columns[len(self.inputs) :]),
            *(
                Extra(str(names[role]), role, "labels" if role == "run" else "numbers")
                for role in self.observations.roles[1:]
            ),
        ]

    def seen(self, block: Block) -> Block:
        """A bound block as the likelihood takes it: inputs and the formulas' columns in `x`."""
        split = len(block.x) - len(self.observations.roles) + 1
        if self.is_regression:
            return replace(block, x=block.x[:split], y=(*block.y, *block.x[split:]))
        return replace(block, x=block.x[1:split], y=(block.x[0], *block.x[split:]))

    def known(self, rows: Block) -> Values:
        """Those of the family's parameters that need no estimate, for `seen` rows."""
        columns = dict(zip(self.columns, rows.x[len(rows.x) - len(self.columns) :], strict=True))
        values = {**self.fixed, **columns}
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

    def rejections(self, block: Block) -> Iterator[Rejection]:
        rows, place = self.seen(block), len(block.x) if self.is_regression else 0
        known = self.known(rows)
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
            columns = dict(
                zip(self.columns, rows.x[len(rows.x) - len(self.columns) :], strict=True)
            )
            wrong = np.broadcast_to(~np.isfinite(self.offset.value(columns)), len(rows))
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
            if name not in {*self.options.fix, *self.options.let}
        )
        for wrong, reason in self.observations.faults(rows, self.family.ends(known)):
            yield Rejection(
                wrong,
                place,
                reason or f"cannot occur in a {self.family.name} with {stated}{remedy}",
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


def _prior(name: str, family_name: str, values: Mapping[str, float]) -> Prior:
    family = family_named(family_name)
    own = {each.name: each for each in family.parameters}
    require_option(
        not family.support.discrete and family_name != "mixture",
        f"--prior takes a continuous family of one component, not {family_name}",
    )
    require_known(values, own, f"--prior {name}: the {family_name} family")
    at = {each.name: each.default for each in own.values() if each.kind == "given"} | dict(values)
    for each in own.values():
        require_option(each.name in at, f"--prior {name} needs the {family_name}'s {each.name}")
        require_option(
            bool(each.domain.holds(at[each.name])),
            f"--prior {name}: {each.name} takes {each.domain.wording}",
        )
    return Prior(name, family, at)
