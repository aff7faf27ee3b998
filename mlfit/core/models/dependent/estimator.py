"""`--random` and `--serial`, for one column or a regression."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.catalogue import FOR_NUMBERS
from mlfit.core.data.block import LABEL, SEQUENCE, SLOPE, Block, Segments
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.variables import Cells, Extra, Rejection, Schema, Variable
from mlfit.core.distributions.family import Values
from mlfit.core.distributions.gaussian import Gaussian
from mlfit.core.inference.methods.wald import Need
from mlfit.core.inference.solution import OneDistribution, Solution
from mlfit.core.models.estimator import Batch, Estimator
from mlfit.core.models.model import Model
from mlfit.core.models.protocols import Truth
from mlfit.core.models.questions import terms_at, with_terms
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.results.parameter_names import coefficient_names
from mlfit.core.results.result import Fit
from mlfit.core.solvers.dependent.effects import parameter_names
from mlfit.core.solvers.dependent.solver import Solver
from mlfit.core.solvers.dependent.system import System
from mlfit.core.solvers.regression.terms import design_of, with_same_labels
from mlfit.core.spec.option import flag
from mlfit.core.spec.random_terms import Term, parsed
from mlfit.core.summaries.cells import Use
from mlfit.core.summaries.dependent_rows import DependentRows
from mlfit.core.summaries.series import is_complete
from mlfit.errors import FitError, UsageError, require_known, require_option

_TAKEN = ("random", "serial", "sequence", "degree", "no_intercept", "offset", "effects", "baseline")
_SQUARED_ROWS_IN_BATCH = 1 << 25


class Dependent(Estimator):
    """Of one column, whose pooled rows have it as their target."""

    estimates_noise = True

    def __post_init__(self) -> None:
        model, asked = self.spec.model, self.spec.asked
        own = self._option
        others = [each for each in self.spec.chosen if each not in _TAKEN]
        for name in others + [each for each in ("run", "quantiles") if getattr(asked, each)]:
            raise UsageError(f"{own} cannot go with {flag(name)}")
        require_option(
            self.name in (FOR_NUMBERS, "linear"),
            f"{own} is for Gaussian noise, so it cannot go with -m {self.name}. --run makes any "
            "family's intervals allow for rows that belong together",
        )
        count = sum(len(parameter_names(each)) for each in self.terms) + model.serial
        require_option(
            count <= limits.RANDOM_PARAMETERS,
            f"--random has {count} parameters, past the limit of {limits.RANDOM_PARAMETERS}",
        )
        super().__post_init__()

    @property
    def _option(self) -> str:
        return "--random" if self.spec.model.random else "--serial"

    @lazy
    def terms(self) -> list[Term]:
        return parsed(self.spec.model.random)

    @lazy
    def offset(self) -> Formula | None:
        return Formula.parse(self.spec.model.offset, "--offset") if self.spec.model.offset else None

    @lazy
    def _roles(self) -> dict[str, Extra]:
        """Those that stay with the pooled rows."""
        labels = {LABEL + name: Extra(name, "labels") for e in self.terms for name in e.labels}
        slopes = (name for each in self.terms for name in each.slopes)
        series = self.spec.seen.sequence
        return (
            labels
            | {SLOPE + name: Extra(name, may_be_input=True) for name in slopes}
            | ({SEQUENCE: Extra(series, "labels")} if series else {})
        )

    @property
    def context(self) -> Mapping[str, Extra]:
        return self._roles | {
            name: Extra(name) for name in (self.offset.names if self.offset else ())
        }

    @property
    def keeps_gaps(self) -> bool:
        return self.spec.model.serial

    def saved_distribution(self, fit: Fit) -> OneDistribution | None:
        return self._distribution(fit.state.get("terms_at"))

    def _distribution(self, terms: Mapping[str, float] | None) -> OneDistribution | None:
        """Of a row with new labels. `terms` is what each coefficient multiplies at --at."""
        point, parts = self.spec.asked.point, {"variance": 1.0}
        if terms is None and (self.is_conditional or any(each.slopes for each in self.terms)):
            return None
        for term in self.terms:
            row: Any = [1.0, *(point[name] for name in term.slopes)]
            parts |= {
                n: row[a] * row[b] * (1 + (a != b)) for n, (a, b) in parameter_names(term).items()
            }
        sums = {"mean": {"mean": 1.0} if terms is None else terms, "variance": parts}
        offset = self.offset.value(point) if self.offset else 0.0

        def at(values: Values) -> Values:
            own = {k: sum(values.get(n, 0.0) * each for n, each in sums[k].items()) for k in sums}
            return own | {"mean": own["mean"] + offset}

        return OneDistribution(Gaussian(), at, names=[*sums["mean"], *parts])

    def lacks(self) -> Mapping[Need, str]:
        return dict.fromkeys(["scores", "refit"], f"{self._option}, whose rows are not independent")

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        if self.offset:
            wrong = ~np.isfinite(self.offset.value(block.context)) & is_complete(block)
            reason = "is in a row where --offset is not finite; --where can leave such rows out"
            yield Rejection(wrong, len(block.x), reason)

    def own_schema(self, schema: Schema) -> Schema:
        """Of `own_rows`."""
        context = {role: schema.context[role] for role in self._roles}
        own = Schema(schema.x * self.is_conditional, (Variable(""),), context)
        return own.with_baselines(self.spec.model.baseline)

    def own_rows(self, block: Block) -> Block:
        """With a target, from which any offset is taken. Rows that lack one have 0."""
        target = (block.y if self.is_conditional else block.y or block.x) or [np.zeros(len(block))]
        own = target[0] - (self.offset.value(block.context) if self.offset else 0.0)
        context = {role: block.context[role] for role in self._roles}
        return Block(block.segments, block.x * self.is_conditional, (own,), block.weights, context)

    def condensed(self, block: Block, schema: Schema) -> DependentRows:
        model, inputs = self.spec.model, self.own_schema(schema).x
        numbers = {at: 0.0 for at, each in enumerate(inputs) if each.labels is None}
        levels = {at: np.zeros(0) for at in range(len(inputs)) if at not in numbers}
        plain = Design(numbers, levels, model.degree, effects=model.effects).plain_numbers
        uses: list[Use] = ["number" if at in plain else "key" for at in range(len(inputs))]
        uses.append("number")
        uses += [
            "key" if e.cells == "labels" else "slope"
            for r, e in self._roles.items()
            if r != SEQUENCE
        ]
        return DependentRows.of(self.own_rows(block), uses, model.serial)

    def batches(self, summary: DependentRows, rows: Any, schema: Schema) -> Iterator[Batch]:
        """Datasets of like size, as a batch is as wide as its widest."""
        counts = summary.rows.segments.counts
        for alike, levels in with_same_labels(summary.rows, self.own_schema(schema)):
            for size in np.unique(sizes := np.frexp(counts[alike])[1]).tolist():
                own = alike[sizes == size]
                for some in np.array_split(
                    own, min(len(own), 1 + len(own) * 4**size // _SQUARED_ROWS_IN_BATCH)
                ):
                    yield some, partial(self._solved, summary, schema, some, levels)

    def solve(self, summary: DependentRows, rows: Any, schema: Schema) -> Solution:
        """For datasets that have the same labels."""
        return self._solved(
            summary, schema, *next(with_same_labels(summary.rows, self.own_schema(schema)))
        )

    def _solved(
        self, summary: DependentRows, schema: Schema, datasets: Any, levels: Mapping[int, Any]
    ) -> Solution:
        rows, schema = summary.rows.only(datasets), self.own_schema(schema)
        design = design_of(self.spec.model, rows.where(rows.row_weights > 0), schema, levels)

        places = {role: at for at, role in enumerate(schema.context, len(schema.x) + 1)}
        factors = [[places[LABEL + name] for name in each.labels] for each in self.terms]
        factors.append([at for at in range(len(schema.x)) if summary.uses[at] == "key"])

        terms = terms_at(design, schema, self.spec.asked.point) if self.spec.asked.at else None

        def state(index: int) -> dict[str, Any]:
            own: dict[str, Any] = {"inputs": design.state(schema)} if self.is_conditional else {}
            own |= {} if terms is None else {"terms_at": terms}
            return own | summary.state(datasets[index], schema, factors)

        system = System(self.terms, design, rows)
        solver = Solver(system, design.names(schema), self.names(design, schema), state, self.pace)
        found = replace(solver.solve(), distribution=self._distribution(terms))
        return with_terms(found, design, schema) if self.is_conditional else found

    def names(self, design: Design, schema: Schema) -> list[str]:
        return coefficient_names(design.names(schema)) if self.is_conditional else ["mean"]

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> DependentRows:
        columns = [np.zeros(0, float if each.labels is None else int) for each in schema.variables]
        nothing = self.condensed(schema.block(columns, Segments(np.zeros(1, int))), schema)
        return nothing.restored(
            [each.state if each else None for each in fits], self.own_schema(schema)
        )

    def has_summary(self, fit: Fit) -> bool:
        return "cells" in fit.state

    def design(self, fit: Fit, schema: Schema) -> Design:
        model, inputs = self.spec.model, fit.state.get("inputs", [])
        has_every = model.no_intercept and any(isinstance(each, list) for each in inputs)
        return Design.restore(
            inputs, schema, model.degree, not model.no_intercept, has_every, model.effects
        )

    def model(self, fit: Fit, schema: Schema) -> Model:
        from mlfit.core.models.dependent.fitted import Fitted, FittedColumn

        if "sd" not in fit.state:
            raise FitError("no-model", "the saved fit has no estimates")
        system = System(self.terms, self.design(fit, schema), self.restore([fit], schema).rows)
        is_drawn = self._distribution(None) is not None
        return (FittedColumn if is_drawn else Fitted)(
            system, fit, self.own_rows, self.spec.seen.sequence
        )

    def truth_on(
        self, fit: Fit, changed: Mapping[str, float], schema: Schema, rows: Block
    ) -> Truth:
        from mlfit.core.models.dependent.draws import NewTargets

        values = {n: fit.estimate(n) for n in fit.parameters if n not in self.spec.asked.derived}
        require_known(changed, values, "the model")
        values, design = values | dict(changed), self.design(fit, schema)
        design.require_labels_of(rows, schema)
        own = self.own_rows(rows)
        working = np.linalg.solve(design.to_plain, [values[n] for n in self.names(design, schema)])
        means = working @ design.matrix(own) + (own.y[0] * -1 if self.offset else 0)
        return Truth(
            values,
            schema,
            NewTargets.of(self.terms, values, own, means),
            rows,
            self.saved_distribution(fit),
        )

    def expected(self, true: Values, n: int) -> Mapping[str, tuple[float, float]]:
        return {}

    def effort(self) -> tuple[Sequence[int], int]:
        return (), 2_000


class DependentRegression(Dependent):
    is_conditional = True

    @property
    def inputs(self) -> Cells:
        return "either"

    def target_cells(self, count: int) -> Cells:
        require_option(count <= 1, f"{self._option} takes one -y column; fit each alone")
        return "numbers"
