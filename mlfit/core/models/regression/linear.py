"""Linear and polynomial regression. The noise variance is SSE/n, and unbiased over n − p."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design, saved_cells
from mlfit.core.data.variables import Cells, Labels, Schema
from mlfit.core.inference.correlations import apart, of_root
from mlfit.core.inference.estimates import Estimate, Estimates, mean_estimate
from mlfit.core.models.estimator import NO_VALUES, SAME_NAME, Estimator
from mlfit.core.models.regression.far_powers import with_far_powers_solved
from mlfit.core.models.regression.gaussian_noise import Noise, Regression
from mlfit.core.models.regression.least_squares import Solution, solve
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import (
    column_norms,
    dependences,
    first_dependent,
    from_upper_rows,
    triangular,
    upper_rows,
)
from mlfit.core.results.fits import Fits, Flags
from mlfit.core.results.parameter_names import Names, coefficient_names
from mlfit.core.results.result import Fit, Notice, as_float, number
from mlfit.core.summaries.qr_factor import Factor
from mlfit.errors import require_option
from mlfit.records import dataclass

_NEW_DIRECTION = 1e-10  # the least part of a column that others must leave unexplained
_REFERENCE_KEPT = Notice(
    "reference-label",
    "a term for every label would be collinear with the other inputs, so the first label has none",
    is_note=True,
)
_NO_TERMS = Notice("no-terms", "there is no term to fit; drop --no-intercept")
_OVERFLOW = Notice("out-of-range", "a term is beyond the range of a double; rescale the inputs")


@dataclass(frozen=True)
class Linear(Estimator[Factor]):
    name = "linear"
    inputs = "either"

    degree: int = 1
    no_intercept: bool = False
    ridge: float = 0.0

    def __post_init__(self) -> None:
        require_option(self.ridge >= 0, "--ridge must be 0 or more")
        require_option(
            self.degree < limits.TERMS, f"--degree is past the limit of {limits.TERMS:,} terms"
        )

    @property
    def penalty(self) -> str | None:
        return f"--ridge {self.ridge:g}" if self.ridge else None

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {"variance": ("n", "(n−p)")}

    def summarise(self, block: Block, schema: Schema) -> Factor:
        numbers, labels = (tuple(block.x[at] for at in places) for places in _places(schema))
        regrouped = Block(block.segments, numbers + block.y, labels, block.weights)
        return Factor.of(regrouped, self._degrees(schema), refined=True)

    def fit(self, summary: Factor, schema: Schema, level: float | None) -> Fits:
        parts = []
        for datasets, factor in summary.by_labels(_dictionaries(schema)):
            complete = self._keeps_every_label(factor, schema)
            for every_label in np.unique(complete).tolist():
                some = np.flatnonzero(complete == every_label)
                fits = self._fit_alike(factor.only(some), schema, level, every_label)
                if self.no_intercept and factor.indicators and not every_label:
                    fits = fits.flagged(warnings=[(np.ones(len(some), bool), _REFERENCE_KEPT)])
                parts.append((datasets[some], fits))
        return Fits.joined(len(summary.n), parts).flagged([(summary.n == 0, NO_VALUES)])

    def input_cells(self, fit: Fit, count: int) -> Sequence[Cells]:
        return saved_cells(fit.state["inputs"])

    def restore(self, fits: Sequence[Fit | None], schema: Schema) -> Factor:
        states = [fit.state["factor"] if fit else None for fit in fits]
        return Factor.restore(states, self._degrees(schema), _dictionaries(schema))

    def model(self, fit: Fit, schema: Schema) -> Hyperplane:
        state = fit.state
        return Hyperplane(
            state["targets"],
            state["sd_ml"],
            as_float(state["sd"]),
            as_float(state["df"]),
            Design.restore(
                state["inputs"],
                schema,
                int(self.degree),
                not self.no_intercept,
                state.get("every_label", False),
            ),
            np.array(state["coefficients"], float),
            np.array(state["offsets"], float),
            from_upper_rows(state["r_inverse"]),
        )

    def _degrees(self, schema: Schema) -> list[int]:
        return [int(self.degree)] * len(_places(schema)[0]) + [1] * len(schema.y)

    def _keeps_every_label(self, factor: Factor, schema: Schema) -> Array:
        """A text input's labels add up to a constant, which the other terms may make already."""
        if not (self.no_intercept and factor.indicators):
            return np.zeros(len(factor.n), bool)
        columns = np.append(self._terms(factor, schema, False)[1], 0).astype(int)
        r = triangular(np.nan_to_num(factor.about(np.zeros_like(factor.centre)).r[:, :, columns]))
        is_new = np.abs(r[:, -1, -1]) > _NEW_DIRECTION * np.sqrt(factor.n)
        # Powers far from 0 only seem to make a constant, as the centred terms show.
        centred = triangular(np.nan_to_num(factor.r[:, :, np.roll(columns, 1)]))
        return np.asarray(is_new | (first_dependent(centred) < 0))

    def _fit_alike(
        self, saved: Factor, schema: Schema, level: float | None, every_label: bool
    ) -> Fits:
        """Datasets that have the same labels, and so the same terms."""
        factor = saved.about(np.zeros_like(saved.centre)) if self.no_intercept else saved
        design, terms = self._terms(factor, schema, every_label)
        if not len(terms):
            return Fits.blank(len(factor.n), _NO_TERMS)
        names, m = design.names(schema), len(schema.y)
        targets = np.arange(m) + 1 + sum(factor.degrees) - m
        solution = solve(factor, terms, targets, self.ridge)
        if self.ridge and self.degree > 1:
            solution = with_far_powers_solved(solution, saved, terms, targets, self.ridge)
        noise = Noise(solution.residual, solution.total, factor.n, len(terms), m)
        shared = noise.estimates("exact", bool(self.ridge))
        errors = column_norms(solution.unit_root) * noise.sd[:, None]
        parameters: dict[Names, Estimate] = {}
        for place, target in enumerate(schema.targets):
            estimate = mean_estimate(solution.coefficients[:, :, place], errors, noise.df[:, None])
            named = Names.every("", coefficient_names(names, *[target] * (m > 1)))
            parameters[named] = replace(estimate, tested_on=noise.df[:, None]).penalised(
                bool(self.ridge)
            )

        def state(index: int) -> dict[str, Any]:
            centre = factor.centre[index] + 0.0
            own = replace(design, centres=dict(zip(design.centres, centre.tolist(), strict=False)))
            summary = saved.state(index, _dictionaries(schema))
            if any(mask[index] for mask, _ in failures):
                return {"inputs": design.state(schema), "factor": summary}
            return {
                "inputs": own.state(schema),
                **({"every_label": True} if every_label else {}),
                "targets": schema.targets,
                "coefficients": (solution.working[index] + 0.0).tolist(),
                "offsets": centre[-m:].tolist(),
                "r_inverse": upper_rows(solution.r_inverse[index]),
                "sd_ml": float(sd_ml[index]),
                "sd": None if self.ridge else number(sd[index]),
                "df": number(df[index]),
                "factor": summary,
            }

        sd_ml, sd, df = noise.sd_ml, noise.sd, noise.df
        failures = self._failures(factor, solution, names, len(set(names)) < len(names))
        everything = Estimates(
            {**parameters, **shared.parameters},
            shared.statistics,
            failures,
            shared.warnings,
            lambda at: apart(*[of_root(solution.unit_root[at])] * m, np.eye(1)),
        )
        return everything.fits(level, state)

    def _terms(self, factor: Factor, schema: Schema, every_label: bool) -> tuple[Design, Array]:
        """The design, and the factor's column for each of its terms."""
        numbers, labels = _places(schema)
        degree, fixed = int(self.degree), 1 + sum(factor.degrees)
        columns = {
            at: list(range(1 + rank * degree, 1 + (rank + 1) * degree))
            for rank, at in enumerate(numbers)
        }
        levels = {}
        for rank, at in enumerate(labels):
            own = [place for place, each in enumerate(factor.indicators) if each[0] == rank]
            levels[at] = np.array([factor.indicators[place][1] for place in own])
            columns[at] = [fixed + place for place in own[0 if every_label and rank == 0 else 1 :]]
        terms = [0] * (not self.no_intercept) + [
            each for at in sorted(columns) for each in columns[at]
        ]
        design = Design(
            dict.fromkeys(numbers, 0.0), levels, degree, not self.no_intercept, every_label
        )
        return design, np.array(terms, int)

    def _failures(self, factor: Factor, solution: Solution, names: list[str], clash: bool) -> Flags:
        too_few = Notice(
            "too-few-rows",
            f"{len(names)} terms need at least as many complete rows; use fewer terms, or --ridge",
        )
        short = (factor.n < len(names)) & (solution.dependent >= 0) & (not self.ridge)
        out_of_range = ~np.isfinite(factor.r).all(axis=(1, 2))
        if self.degree > 1 and not self.ridge:
            # A power that underflows would pass for a constant.
            norms, highest = column_norms(factor.r), np.cumsum(factor.degrees)
            varies = norms[:, highest + 1 - factor.degrees] > 0
            out_of_range |= (varies & (norms[:, highest] < np.finfo(float).tiny)).any(axis=1)
        failures = [
            (np.full(len(factor.n), clash), SAME_NAME),
            (short, too_few),
            (out_of_range, _OVERFLOW),
        ]
        dependent = np.where(short | out_of_range, -1, solution.dependent)
        for mask, term, cause in dependences(solution.r, dependent, names):
            is_power = self.degree > 1 and "^" in names[term]
            remedy = "Lower --degree" if is_power else "Leave it out with -x"
            ridge = "raise" if self.ridge else "add"
            message = f"{cause}, so no one fit is best. {remedy}, or {ridge} --ridge"
            failures.append((mask, Notice("collinear", message)))
        return [*failures, (~np.isfinite(solution.coefficients).all(axis=(1, 2)), _OVERFLOW)]


@dataclass(frozen=True)
class Hyperplane(Regression):
    design: Design
    coefficients: Array  # (terms, targets), about the design's centres
    offsets: Array
    r_inverse: Array

    def covers(self, block: Block) -> Array:
        return self.design.covers(block)

    def function(self, block: Block) -> Array:
        return np.asarray(
            np.add(self.coefficients.T @ self.design.matrix(block), self.offsets[:, None])
        )

    def leverage(self, block: Block) -> Array:
        white = self.r_inverse.T @ self.design.matrix(block)
        return np.asarray(np.einsum("ij,ij->j", white, white))


def _places(schema: Schema) -> tuple[list[int], list[int]]:
    """Of the inputs that hold numbers, and of those that hold labels."""
    labelled = [at for at, variable in enumerate(schema.x) if variable.labels is not None]
    return [at for at, variable in enumerate(schema.x) if variable.labels is None], labelled


def _dictionaries(schema: Schema) -> list[Labels]:
    return [variable.labels for variable in schema.x if variable.labels is not None]
