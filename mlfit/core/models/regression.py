"""A family whose centre is given by inputs, or by a formula of them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlfit.catalogue import FOR_NUMBERS, REGRESSIONS
from mlfit.core.data.block import Block
from mlfit.core.data.variables import Cells, Extra, Rejection, Schema
from mlfit.core.distributions.family import Family, Values
from mlfit.core.distributions.registry import family_named
from mlfit.core.inference.methods.wald import Need
from mlfit.core.inference.solution import OneDistribution, Solution
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.models.estimator import Batch, Estimator
from mlfit.core.models.model import Model
from mlfit.core.models.protocols import Truth
from mlfit.core.models.questions import distribution_at, terms_at, with_terms
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Fit
from mlfit.core.solvers.least_squares import solver as least_squares
from mlfit.core.spec.option import flag
from mlfit.errors import UsageError, require_known, require_option

_SPELT = {"effects": "a product of labels"}
_STREAMED = ("degree", "no_intercept", "ridge", "offset", "baseline")


class Regression(Estimator):
    """A Gaussian one goes by the name `linear` or `formula`, and any other by its family's."""

    is_conditional = needs_excerpt = True

    def __post_init__(self) -> None:
        model, formulation = self.spec.model, self.formulation
        require_option(
            self.family.response is not None,
            f"the {self.name} family has no one quantity that inputs could give, so regress "
            "does not take it",
        )
        if formulation.response:
            require_option(
                bool(model.start), "--formula needs --start, with a first guess at each parameter"
            )
            for name in (
                each for each in ("offset", "no_intercept", "degree") if each in self.spec.chosen
            ):
                raise UsageError(
                    f"{flag(name)} does not apply to a --formula; write it into the formula"
                )
            from mlfit.core.inference.derivations import Derivations

            if not self.spec.asked.at:
                _ = Derivations(self.spec.asked, formulation.map().names).quantities
        require_option(
            bool(formulation.response or model.let or not model.start),
            "--start needs --formula or --let",
        )
        if model.ridge and self.needs_rows:
            other = (
                "-m"
                if self.name not in REGRESSIONS
                else next(_SPELT.get(each) or flag(each) for each in self._beyond_streaming)
            )
            raise UsageError(
                f"--ridge is for plain least squares, and does not apply with {other}; a --prior "
                "on a coefficient penalises it"
            )
        require_option(
            not formulation.has_corners
            or (self.spec.seen.is_plain and not (model.let or model.prior or model.bound)),
            f"a {self.name} regression's likelihood has corners, so it takes only plain rows, "
            "and no --let, --prior or --bound",
        )
        _ = formulation.context, formulation.priors
        super().__post_init__()

    @lazy
    def formulation(self) -> Formulation:
        family = family_named(FOR_NUMBERS if self.name in REGRESSIONS else self.name)
        return Formulation(self.spec.model, self.spec.seen, family, is_regression=True)

    @property
    def family(self) -> Family:
        return self.formulation.family

    @property
    def _beyond_streaming(self) -> list[str]:
        return [each for each in self.spec.chosen if each not in _STREAMED]

    @property
    def needs_rows(self) -> bool:
        return self.name != "linear" or bool(self._beyond_streaming)

    @property
    def solves_shards(self) -> bool:
        return not (self.formulation.has_corners or self.spec.model.is_jeffreys)

    @property
    def inputs(self) -> Cells:
        return "numbers" if self.formulation.response else "either"

    @property
    def context(self) -> Mapping[str, Extra]:
        return {**self.formulation.context, **super().context}

    @property
    def fixed(self) -> Collection[str]:
        return self.formulation.fixed

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return (
            {"variance": ("n", "(n−p)")}
            if self.formulation.has_plain_noise and not self.spec.asked.run
            else {}
        )

    @property
    def estimates_noise(self) -> bool:
        return bool(self.formulation.unbound_map.spreads)

    def lacks(self) -> Mapping[Need, str]:
        return self.formulation.lacks()

    def target_cells(self, count: int) -> Cells:
        several = "several -y columns need plain least squares; with these options, fit each alone"
        require_option(
            count <= 1 or not self.needs_rows,
            "--formula takes one -y column" if self.formulation.response else several,
        )
        require_option(count <= 1 or not self.spec.asked.at, "--at takes one -y column")
        return "numbers"

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        if self.needs_rows or self.formulation.offset:
            yield from self.formulation.rejections(block)

    def condensed(self, block: Block, schema: Schema) -> Any:
        return (
            None if self.needs_rows else least_squares.summarised(block, schema, self.formulation)
        )

    def batches(self, summary: Any, rows: Any, schema: Schema) -> Iterator[Batch]:
        schema = schema.with_baselines(self.spec.model.baseline)
        for datasets, solve in self._solvers(summary, rows, schema):
            yield datasets, partial(self._answered, solve, schema)

    def _answered(self, solve: Callable[[], Solution], schema: Schema) -> Solution:
        found, family, point = solve(), self.family, self.spec.asked.point
        if design := found.design:
            found = with_terms(
                found, design, schema, [[e] for e in schema.targets] if schema.y[1:] else [()]
            )
            assert family.response
            is_logged = family.response.domain.is_bounded or family.support.is_bounded
            found = replace(found, has_ratios=is_logged)
        if not self.spec.asked.at:
            return found
        terms, state = terms_at(design, schema, point) if design else {}, found.state
        return replace(
            found,
            distribution=distribution_at(self.formulation, terms, point),
            state=lambda index: {**state(index), "terms_at": terms},
        )

    def saved_distribution(self, fit: Fit) -> OneDistribution | None:
        terms = fit.state.get("terms_at")
        return (
            None
            if terms is None
            else distribution_at(self.formulation, terms, self.spec.asked.point)
        )

    def _solvers(self, summary: Any, rows: Any, schema: Schema) -> Iterator[Batch]:
        if summary is not None:
            for datasets, solver in least_squares.batches(summary, schema, self.formulation):
                yield datasets, solver.solve
            return
        from mlfit.core.solvers.regression.solver import solved
        from mlfit.core.solvers.regression.terms import with_same_labels

        for datasets, levels in with_same_labels(rows, schema):
            yield datasets, partial(solved, self.formulation, rows.only(datasets), schema, levels)

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Any:
        return least_squares.restored(
            [fit.state if fit else None for fit in fits], schema, self.spec.model
        )

    def has_summary(self, fit: Fit) -> bool:
        return "factor" in fit.state

    def model(self, fit: Fit, schema: Schema) -> Model:
        from mlfit.core.models.regressed import regression_model

        return regression_model(self.formulation, fit, schema)

    def solve(self, summary: Any, rows: Any, schema: Schema) -> Solution:
        """For datasets that have the same labels."""
        return next(self.batches(summary, rows, schema))[1]()

    def truth_on(
        self, fit: Fit, changed: Mapping[str, float], schema: Schema, rows: Block
    ) -> Truth:
        from mlfit.core.models.new_targets import truth_on

        own = (name for name in fit.parameters if name not in self.spec.asked.derived)
        values = {name: np.nan_to_num(fit.estimate(name), nan=np.inf) for name in own}
        require_known(changed, values, "the regression")
        design = getattr(self.model(fit, schema), "design", None)
        truth = truth_on(self.formulation, design, values | dict(changed), schema, rows)
        return truth._replace(distribution=self.saved_distribution(fit))

    def expected(self, true: Values, n: int) -> Mapping[str, tuple[float, float]]:
        if self.needs_rows or self.spec.model.penalty:
            return {}
        variance, terms = (
            true["variance"],
            (len(true) - 1) / max(sum(name.startswith("intercept") for name in true), 1),
        )
        own = {name: (value, value) for name, value in true.items() if name != "variance"}
        return own | (
            {}
            if self.spec.model.no_intercept
            else {"variance": (variance * (n - terms) / n, variance)}
        )

    def effort(self) -> tuple[Sequence[int], int]:
        return (), 2_000 if self.needs_rows or not self.spec.asked.is_plain else 10_000
