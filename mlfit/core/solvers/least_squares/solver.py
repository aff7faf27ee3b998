"""Linear and polynomial regression. The noise variance is SSE/n, and unbiased over n − p."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.variables import Labels, Schema
from mlfit.core.distributions.gaussian import Gaussian
from mlfit.core.inference.laws import Mean
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.likelihood.linearised import Linearised, Residuals
from mlfit.core.likelihood.parameter_map import ParameterMap, Predictor
from mlfit.core.numerics.arrays import Array, appended
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.linear_algebra import (
    column_norms,
    dependences,
    first_dependent,
    triangular,
    upper_rows,
)
from mlfit.core.results.fits import Flags
from mlfit.core.results.notices import SAME_NAME
from mlfit.core.results.parameter_names import Names, coefficient_names
from mlfit.core.results.result import Notice
from mlfit.core.solvers.least_squares.coefficients import Coefficients, solve
from mlfit.core.solvers.least_squares.far_powers import with_far_powers_solved
from mlfit.core.solvers.noise import Noise
from mlfit.core.solvers.objective import collapsed_likelihood, scattered, with_objective
from mlfit.core.spec.spec import ModelSpec
from mlfit.core.summaries.qr_by_labels import ByLabels
from mlfit.core.summaries.qr_factor import Factor
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.likelihood import Likelihood

_NEW_DIRECTION = 1e-10  # the least part of a column that others must leave unexplained
_REFERENCE_KEPT = Notice(
    "reference-label",
    "a term for every label would be collinear with the other inputs, so the first label has none",
    is_note=True,
)
_NO_TERMS = Notice("no-terms", "there is no term to fit; drop --no-intercept")
_OVERFLOW = Notice("out-of-range", "a term is beyond the range of a double; rescale the inputs")


def summarised(block: Block, schema: Schema, formulation: Formulation) -> ByLabels:
    """Under an offset the targets come twice: less the offset, and then as they are, for R²."""
    numbers, labels = (tuple(block.x[at] for at in places) for places in _places(schema))
    model, offset, targets = formulation.model, formulation.offset, block.y
    if offset:
        targets = (*(each - offset.value(block.context) for each in targets), *targets)
    columns = Block(block.segments, numbers + targets, (), block.weights)
    return ByLabels.of(columns, labels, _degrees(schema, model))


def restored(
    states: Sequence[Mapping[str, Any] | None], schema: Schema, model: ModelSpec
) -> ByLabels:
    factors = [each and each["factor"] for each in states]
    return ByLabels.restore(factors, _degrees(schema, model), _dictionaries(schema))


def batches(
    summary: ByLabels, schema: Schema, formulation: Formulation
) -> Iterator[tuple[Array, LeastSquares]]:
    """Datasets that have the same labels, and so the same terms."""
    model, offset, (numbers, labels) = formulation.model, formulation.offset, _places(schema)
    for datasets, levels, saved in summary.alike([schema.x[at] for at in labels]):
        by_place = dict(zip(labels, levels, strict=True))
        design = Design(
            dict.fromkeys(numbers, 0.0), by_place, int(model.degree), not model.no_intercept
        )
        complete = LeastSquares(model, offset, schema, design, saved).keeps_every_label()
        for every_label in np.unique(complete).tolist():
            some, own = (
                np.flatnonzero(complete == every_label),
                replace(design, every_label=every_label),
            )
            yield datasets[some], LeastSquares(model, offset, schema, own, saved.only(some))


@dataclass(frozen=True)
class LeastSquares:
    model: ModelSpec
    offset: Formula | None
    schema: Schema
    design: Design  # about 0
    saved: Factor

    def solve(self) -> Solution:
        if not len(self.terms):
            return Solution.failure(_NO_TERMS, self.saved.size)
        names, found, noise = self.design.names(self.schema), self.found, self.noise
        errors, n = (
            column_norms(found.unit_root) * noise.sd[:, None],
            noise.targets * noise.n[:, None],
        )
        coefficients = {
            Names.every("", coefficient_names(names, *[target] * (noise.targets > 1))): Mean(
                found.plain[:, :, place], n, errors, noise.df[:, None]
            )
            for place, target in enumerate(self.schema.targets)
        }
        solution = noise.solution(
            coefficients,
            self._failures(names),
            found.unit_root,
            is_penalised=bool(self.model.ridge),
        )
        lacks_label = (
            self.model.no_intercept and bool(self.design.levels) and not self.design.every_label
        )
        solution = replace(
            solution,
            warnings=[*solution.warnings, (lacks_label, _REFERENCE_KEPT)],
            state=partial(self._state, solution.failed),
            influences=self._influences,
            linearised=self._linearised,
            design=self.design,
        )
        return with_objective(
            solution, partial(self._likelihood, list(solution.places)), lambda: self._collapsed[2]
        )

    @lazy
    def centred(self) -> Factor:
        """Of the inputs, the targets less any offset, and the labels."""
        if not self.offset:
            return self.saved
        return self.saved.picked(slice(-len(self.schema.y)), np.arange(self.saved.slots))

    @lazy
    def factor(self) -> Factor:
        return self._origin(self.centred)

    @lazy
    def terms(self) -> Array:
        """The factor's column for each of the design's terms."""
        design, columns = self.design, {}
        for rank, at in enumerate(design.centres):
            columns[at] = 1 + rank * design.degree + np.arange(design.degree)
        end = 1 + sum(self.centred.degrees)
        for at, codes in design.levels.items():
            end += len(codes)
            columns[at] = np.arange(end - len(design.indicated(at)), end)
        return np.concatenate(
            [np.zeros(int(design.intercept)), *map(columns.__getitem__, sorted(columns))]
        ).astype(int)

    @lazy
    def targets(self) -> Array:
        return np.arange(-len(self.schema.y), 0) + 1 + sum(self.centred.degrees)

    @lazy
    def found(self) -> Coefficients:
        found = solve(self.factor, self.terms, self.targets, self.model.ridge)
        if self.model.ridge and self.model.degree > 1:
            return with_far_powers_solved(
                found, self.centred, self.terms, self.targets, self.model.ridge
            )
        return found

    @lazy
    def noise(self) -> Noise:
        total, count = self.found.total, len(self.schema.y)
        if self.offset:
            own = self._origin(self.saved.picked(slice(-count, None), np.zeros(0))).r
            total = column_norms(own[:, int(self.design.intercept) :, 1:].reshape(len(own), -1, 1))[
                :, 0
            ]
        return Noise(self.found.residual, total, self.saved.n, len(self.terms), count)

    def keeps_every_label(self) -> Array:
        """A text input's labels add up to a constant, which the other terms may make already."""
        if self.design.intercept or not self.design.levels:
            return np.zeros(self.saved.size, bool)
        columns = appended(self.terms, 0)
        r = triangular(np.nan_to_num(self.factor.r[:, :, columns]))
        is_new = np.abs(r[:, -1, -1]) > _NEW_DIRECTION * np.sqrt(self.saved.n)
        # Powers far from 0 only seem to make a constant, as the centred terms show.
        centred = triangular(np.nan_to_num(self.centred.r[:, :, np.roll(columns, 1)]))
        return np.asarray(is_new | (first_dependent(centred) < 0))

    def _origin(self, factor: Factor) -> Factor:
        """Without an intercept, nothing is centred."""
        return factor if self.design.intercept else factor.about(np.zeros_like(factor.centre))

    def _design_about(self, centre: Array) -> Design:
        return replace(
            self.design, centres=dict(zip(self.design.centres, centre.tolist(), strict=False))
        )

    def _state(self, failed: Array, index: int) -> dict[str, Any]:
        labels = zip(_dictionaries(self.schema), self.design.levels.values(), strict=True)
        indicators = [
            [rank, name] for rank, (own, codes) in enumerate(labels) for name in own.named(codes)
        ]
        summary, centre = self.saved.state(index, indicators), self.factor.centre[index] + 0.0
        if failed[index]:
            return {"inputs": self.design.state(self.schema), "factor": summary}
        return {
            "inputs": self._design_about(centre).state(self.schema),
            **({"every_label": True} if self.design.every_label else {}),
            "targets": self.schema.targets,
            "coefficients": (self.found.working[index] + 0.0).tolist(),
            "offsets": centre[-len(self.targets) :].tolist(),
            "r_inverse": upper_rows(self.found.r_inverse[index]),
            **self.noise.state(index),
            **({"sd": None} if self.model.ridge else {}),
            "factor": summary,
        }

    def _linearised(self) -> Linearised:
        def residuals(datasets: Array, rows: Block) -> Residuals:
            own = self._residuals(datasets, rows) / rows.segments.spread(self.noise.sd_ml[datasets])
            return Residuals(own, own)

        places = np.arange(len(self.targets) * len(self.terms)).reshape(len(self.targets), -1)
        to_plain = self.found.unit_root.swapaxes(1, 2)
        return Linearised(
            places, to_plain, self._white, residuals, {places.size: range(len(places))}
        )

    def _matrix(self, datasets: Array, rows: Block) -> Array:
        centres = rows.segments.spread(self.factor.centre[datasets]).T
        x = list(rows.x)
        for at, centre in zip(self.design.centres, centres, strict=False):
            x[at] = x[at] - centre
        return self.design.matrix(replace(rows, x=tuple(x)))

    def _white(self, datasets: Array, rows: Block) -> Array:
        return rows.segments.times(
            self.found.r_inverse[datasets].swapaxes(1, 2), self._matrix(datasets, rows)
        )

    def _residuals(self, datasets: Array, rows: Block) -> Array:
        centres = rows.segments.spread(self.factor.centre[datasets, -len(self.targets) :]).T
        fitted = rows.segments.times(
            self.found.working[datasets].swapaxes(1, 2), self._matrix(datasets, rows)
        )
        offset = self.offset.value(rows.context) if self.offset else 0
        return np.asarray(np.array(rows.y) - offset - centres - fitted)

    def _influences(self, datasets: Array, rows: Block) -> Array:
        residuals, spread = self._residuals(datasets, rows), rows.segments.spread
        levers = rows.segments.times(
            self.found.unit_root[datasets].swapaxes(1, 2), self._white(datasets, rows)
        )
        excess = (residuals**2).mean(axis=0) - spread(self.noise.sd_ml[datasets]) ** 2
        return np.vstack(
            [*(levers * each for each in residuals), excess / spread(self.noise.n[datasets])]
        )

    @lazy
    def _collapsed(self) -> tuple[Design, Array, Array]:
        """About one centre for the batch: the design, all targets' factor, and the point."""
        centre, count = np.median(np.nan_to_num(self.factor.centre), axis=0), len(self.targets)
        found = solve(
            self.factor.about(np.tile(centre, (self.saved.size, 1))), self.terms, self.targets, 0.0
        )
        found.working[:, 0] += centre[-count:]
        coefficients = found.working.swapaxes(1, 2).reshape(self.saved.size, -1)
        point = np.column_stack([coefficients, 2 * np.log(self.noise.sd_ml)])
        return self._design_about(centre), np.kron(np.eye(count), found.r), point

    def _likelihood(self, names: Sequence[str]) -> Likelihood:
        """The factor's rows have the same sums of products as the data's."""
        (design, r, point), weights = self._collapsed, self.saved.n / len(self.terms)
        terms, size = r / np.sqrt(weights)[:, None, None], r.shape[1]
        targets = (terms @ point[:, :-1, None]).ravel(), self.noise.sd_ml.repeat(size)
        rows = Block(
            Segments(np.full(len(r), size)),
            tuple(terms.reshape(-1, size).T),
            targets,
            weights.repeat(size),
        )
        scales = np.nan_to_num(np.median(column_norms(terms), axis=0) / np.sqrt(len(self.terms)))
        to_plain = np.kron(np.eye(len(self.targets)), design.to_plain)
        predictor = Predictor(
            names[:-1], lambda own: np.array(own.x), np.where(scales > 0, scales, 1.0), to_plain
        )
        parameters = ParameterMap(
            Gaussian.parameters[1:],
            {},
            predictor,
            declared=Gaussian.parameters,
            link=Gaussian.response,
        )
        return collapsed_likelihood(parameters, rows, scattered)

    def _failures(self, names: list[str]) -> Flags:
        factor, found, model = self.factor, self.found, self.model
        too_few = Notice(
            "too-few-rows",
            f"{len(names)} terms need at least as many complete rows; use fewer terms, or --ridge",
        )
        short = (factor.n < len(names)) & (found.dependent >= 0) & (not model.ridge)
        out_of_range = ~np.isfinite(factor.r).all(axis=(1, 2))
        if model.degree > 1 and not model.ridge:
            # A power that underflows would pass for a constant.
            norms, highest = column_norms(factor.r), np.cumsum(factor.degrees)
            varies = norms[:, highest + 1 - factor.degrees] > 0
            out_of_range |= (varies & (norms[:, highest] < np.finfo(float).tiny)).any(axis=1)
        failures = [
            (np.full(len(factor.n), len(set(names)) < len(names)), SAME_NAME),
            (short, too_few),
            (out_of_range, _OVERFLOW),
        ]
        dependent = np.where(short | out_of_range, -1, found.dependent)
        for mask, term, cause in dependences(found.r, dependent, names):
            is_power = model.degree > 1 and "^" in names[term]
            remedy = "Lower --degree" if is_power else "Leave it out with -x"
            ridge = "raise" if model.ridge else "add"
            message = f"{cause}, so no one fit is best. {remedy}, or {ridge} --ridge"
            failures.append((mask, Notice("collinear", message)))
        return [*failures, (~np.isfinite(found.plain).all(axis=(1, 2)), _OVERFLOW)]


def _degrees(schema: Schema, model: ModelSpec) -> tuple[int, ...]:
    return (int(model.degree),) * len(_places(schema)[0]) + (1,) * len(schema.y) * (
        1 + bool(model.offset)
    )


def _places(schema: Schema) -> tuple[list[int], list[int]]:
    """Of the inputs that hold numbers, and of those that hold labels."""
    labelled = [at for at, variable in enumerate(schema.x) if variable.labels is not None]
    return [at for at, variable in enumerate(schema.x) if variable.labels is None], labelled


def _dictionaries(schema: Schema) -> list[Labels]:
    return [variable.labels for variable in schema.x if variable.labels is not None]
