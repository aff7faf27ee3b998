"""A fitted regression of any family, ready for other rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.prediction import family_prediction
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.likelihood.parameter_map import ParameterMap, Predictor
from mlfit.core.models.model import Model
from mlfit.core.models.noisy_function import Curve, Hyperplane
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.linear_algebra import from_upper_rows
from mlfit.core.results.parameter_names import coefficient_names
from mlfit.core.results.result import Fit, as_float
from mlfit.core.solvers.regression.nonlinear import Function
from mlfit.records import dataclass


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
            return Hyperplane(
                *noise, design, coefficients.reshape(design.size, -1), offsets, formulation.offset
            )
        assert formulation.response
        function = Function(
            formulation.response, state["parameters"], formulation.inputs, model.fix
        )
        return Curve(
            *noise, function, np.array([fit.estimate(name) for name in function.parameters])
        )
    values = {
        each.name: np.nan_to_num(fit.estimate(each.name), nan=np.inf)
        for each in formulation.scalars
    }
    if design is None:
        return Regressed(formulation, formulation.map(), values, None, coefficients)
    coefficients, unused = coefficients.ravel(), np.zeros(0)
    coefficients[:1] += offsets  # least squares centres the target too
    predictor = Predictor(
        coefficient_names(design.names(schema)), design.matrix, unused, unused, formulation.offset
    )
    return Regressed(formulation, formulation.map(predictor), values, design, coefficients)


@dataclass(frozen=True)
class Regressed(Model):
    formulation: Formulation
    parameters: ParameterMap
    values: Values  # of the scalars
    design: Design | None
    coefficients: Array  # of the design's terms

    def covers(self, block: Block) -> Array:
        return self.design.covers(block) if self.design else super().covers(block)

    def at(self, block: Block) -> Values:
        predicted = self.coefficients @ self.design.matrix(block) if self.design else None
        return self.parameters.at(self.values, block, predicted)

    def centre(self, at: Values, size: int) -> Array:
        """The mean, or the median where there is none."""
        family = self.formulation.family
        mean = np.broadcast_to(family.mean(at), size)
        return (
            mean
            if np.isfinite(mean).all()
            else np.where(np.isfinite(mean), mean, family.quantile(np.array(0.5), at))
        )

    def log_likelihood(self, block: Block) -> Array:
        return self.formulation.observations.of_new_rows(block, self.at(block))

    def losses(self, block: Block) -> Sequence[Array]:
        low, high = self.formulation.observations.ranges(block)
        errors = np.where(low == high, low - self.centre(self.at(block), len(block)), np.nan)
        return [-self.log_likelihood(block), errors**2]

    def scores(self, totals: Sequence[float], n: float) -> dict[str, float]:
        return super().scores(totals, n) | {"sse": totals[1], "rmse": (totals[1] / n) ** 0.5}

    def predict(self, block: Block, level: float) -> Mapping[str, Array]:
        at = self.at(block)
        centre = self.centre(at, len(block))
        ends = family_prediction(self.formulation.family, at, level)
        lower, upper = np.where(np.isnan(centre), np.nan, ends)
        return {"predicted": centre, "lower": lower, "upper": upper}
