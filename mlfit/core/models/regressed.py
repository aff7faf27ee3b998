"""A fitted regression of any family, ready for other rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.bounded import Bounded
from mlfit.core.distributions.family import Values
from mlfit.core.inference.prediction import Doubt, family_prediction, joint_errors, mean_interval
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.models.model import MEAN_ENDS, Model
from mlfit.core.models.noisy_function import Curve, Hyperplane
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import from_upper_rows
from mlfit.core.results.parameter_names import coefficient_names
from mlfit.core.results.result import Fit, as_float, rows_behind
from mlfit.core.solvers.regression.nonlinear import Function
from mlfit.records import dataclass

_STEP = 1e-3  # of a standard error


def regression_model(formulation: Formulation, fit: Fit, schema: Schema) -> Model:
    """A fit by least squares saves its noise, and with plain rows predicts by that."""
    model, state, design = formulation.model, fit.state, None
    if "inputs" in state:
        labelled = state.get("every_label", False), model.effects
        design = Design.restore(
            state["inputs"], schema, int(model.degree), not model.no_intercept, *labelled
        )
    coefficients, offsets = (
        np.array(state.get("coefficients", ()), float),
        np.array(state.get("offsets", [0.0])),
    )
    if "sd" in state and formulation.has_plain_noise:
        sd_ml = state["sd_ml"] if "sd_ml" in state else fit.estimate("variance") ** 0.5
        root = (
            from_upper_rows(state["r_inverse"]).T
            if "r_inverse" in state
            else np.array(state["root"], float)
        )
        noise = schema.targets, sd_ml, as_float(state["sd"]), as_float(state["df"]), root
        if design:
            terms, targets = design.names(schema), schema.targets
            names = (coefficient_names(terms, *[each] * (len(targets) > 1)) for each in targets)
            doubts = [Doubt.of(state, each, design.to_plain) for each in names]
            return Hyperplane(
                *noise,
                doubts,
                design,
                coefficients.reshape(design.size, -1),
                offsets,
                formulation.offset,
            )
        assert formulation.response
        function = Function(
            formulation.response, state["parameters"], formulation.inputs, model.fix
        )
        point = np.array([fit.estimate(name) for name in function.parameters])
        return Curve(*noise, [Doubt.of(state, function.parameters)], function, point)
    values = {
        each.name: np.nan_to_num(fit.estimate(each.name), nan=np.inf)
        for each in formulation.scalars
    }
    if design is None:
        return Regressed(formulation, formulation.map(), values, None, coefficients, fit)
    coefficients = coefficients.ravel()
    coefficients[:1] += offsets  # least squares centres the target too
    parameters = formulation.map_of(design, coefficient_names(design.names(schema)))
    return Regressed(formulation, parameters, values, design, coefficients, fit)


@dataclass(frozen=True)
class Regressed(Model):
    formulation: Formulation
    parameters: ParameterMap
    values: Values  # of the scalars
    design: Design | None
    coefficients: Array  # of the design's terms
    fit: Any  # a result, for its uncertainty

    def covers(self, block: Block) -> Array:
        return self.design.covers(block) if self.design else super().covers(block)

    def at(self, block: Block) -> Values:
        predicted = self.coefficients @ self.design.matrix(block) if self.design else None
        return self.parameters.at(self.values, block, predicted)

    def fitted(self, block: Block) -> Bounded:
        """Of the rows that could be seen."""
        return Bounded(self.formulation.family, self.at(block), *self.formulation.seen.window)

    def centre(self, fitted: Bounded, size: int) -> Array:
        """The mean, or the median where there is none."""
        mean = np.broadcast_to(fitted.mean(), size)
        if np.isfinite(mean).all():
            return mean
        return np.where(np.isfinite(mean), mean, fitted.quantile(np.array(0.5)))

    def errors(self, block: Block) -> Array:
        """The standard errors of the linked response. A penalised fit has none, so they are 0."""
        slopes = self.parameters.centre_slopes(self.values, block)
        return np.asarray(np.linalg.norm(self._root @ slopes, axis=0))

    def log_likelihood(self, block: Block) -> Array:
        return self.formulation.observations.of_new_rows(block, self.at(block))

    def losses(self, block: Block) -> Sequence[Array]:
        low, high = self.formulation.observations.ranges(block)
        errors = np.where(low == high, low - self.centre(self.fitted(block), len(block)), np.nan)
        return [-self.log_likelihood(block), errors**2]

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        return super().scores(totals, n) | {"sse": totals[1], "rmse": (totals[1] / n) ** 0.5}

    def predict(self, block: Block, level: float) -> Mapping[str, Array]:
        fitted, parameters = self.fitted(block), self.parameters
        centre, n = self.centre(fitted, len(block)), rows_behind(self.fit)
        df = n - len(parameters.free) + 1 if parameters.spreads else np.inf
        slopes = parameters.centre_slopes(self.values, block) / np.sqrt(
            fitted.family.noise(fitted.at)
        )
        ends = family_prediction(
            fitted, self.errors(block), n, df if df > 0 else np.nan, level, self.doubt, slopes
        )
        lower, upper = np.where(np.isnan(centre), np.nan, ends)
        found = {"predicted": centre, "lower": lower, "upper": upper}
        return found | dict(
            zip(MEAN_ENDS, self._mean_ends(block, fitted, centre, n, df, level), strict=True)
        )

    def _mean_ends(
        self, block: Block, fitted: Bounded, centre: Array, n: float, df: float, level: float
    ) -> Array:
        """By the delta method, as the mean may move with a spread or a shape too."""
        family, parameters, state = fitted.family, self.parameters, self.fit.state
        assert family.response
        name, link = family.response.parameter, family.response.domain
        low, high = family.ends(self.formulation.known(block))
        unit = np.where(low > -np.inf, centre - low, 1) * np.where(
            high < np.inf, (high - centre) / (high - low), 1
        )

        def slope(up: Bounded, down: Bounded) -> Array:
            return np.asarray(
                (self.centre(up, len(block)) - self.centre(down, len(block))) / (2 * _STEP * unit)
            )

        errors = self.errors(block)
        shifted = link.bounded(link.unbounded(fitted.at[name]) + _STEP * np.outer([1, -1], errors))
        own = np.nan_to_num(
            slope(*(replace(fitted, at={**fitted.at, name: each}) for each in shifted))
        )
        others = [
            (each.name, error)
            for each in parameters.estimated
            if each.name not in parameters.centre_names
            and (error := as_float(self.fit.parameters[each.name]["std_error"])) > 0
        ]
        moves = np.zeros((len(others), len(block)))
        for at, (other, error) in enumerate(others):
            sides = (
                {**self.values, other: self.values[other] + e * error} for e in (_STEP, -_STEP)
            )
            moves[at] = slope(*(replace(self, values=each).fitted(block) for each in sides))
        among, across = np.eye(len(others)), np.zeros(moves.shape)
        if others and parameters.centre_names and "covariance" in state:
            names, sizes = list(self.fit.parameters), np.array([error for _, error in others])
            rows, columns = (
                [names.index(e) for e in own] for own in (parameters.centre_names, dict(others))
            )
            whole = np.nan_to_num(from_upper_rows(state["covariance"], True))[:, columns] / sizes
            across = np.linalg.solve(self._to_plain, whole[rows]).T @ parameters.centre_slopes(
                self.values, block
            )
            among, across = (
                whole[columns] / sizes[:, None],
                np.where(errors > 0, across / errors, 0),
            )
        errors = (
            joint_errors(own, moves, among, across, n, df) if len(self._root) else centre * np.nan
        )
        return mean_interval(
            centre, errors, (low, high), df if df > 0 else np.nan, level, self.doubt
        )

    @lazy
    def doubt(self) -> Doubt:
        return Doubt.of(self.fit.state, self.parameters.centre_names, self._to_plain)

    @lazy
    def _to_plain(self) -> Array:
        own = [self.parameters.names.index(name) for name in self.parameters.centre_names]
        return self.design.to_plain[np.ix_(own, own)] if self.design else np.eye(len(own))

    @lazy
    def _root(self) -> Array:
        """Of the working coefficients' covariance. Some fits have only the plain ones'."""
        state, names = self.fit.state, self.parameters.centre_names
        if "centre_root" in state:
            return from_upper_rows(state["centre_root"])
        if "covariance" not in state or not names:
            return np.zeros((0, len(names)))
        own = [list(self.fit.parameters).index(name) for name in names]
        plain = np.nan_to_num(from_upper_rows(state["covariance"], True)[np.ix_(own, own)])
        working = np.linalg.solve(self._to_plain, np.linalg.solve(self._to_plain, plain).T)
        values, axes = np.linalg.eigh(working)
        return np.asarray((axes * np.sqrt(np.maximum(values, 0))).T)
