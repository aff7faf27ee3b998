"""Any parametric function plus Gaussian noise, by trust-region least squares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema
from mlfit.core.inference.correlations import apart, of_root
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.intervals import t_interval
from mlfit.core.models.estimator import Estimator, fit_each, require_option
from mlfit.core.models.regression.gaussian_noise import Noise, Regression
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import FUNCTIONS, Formula
from mlfit.core.numerics.formula_syntax import CONSTANTS
from mlfit.core.numerics.linear_algebra import (
    column_norms,
    first_dependent,
    from_upper_rows,
    inverse,
    triangular,
    upper_rows,
)
from mlfit.core.results.fits import Fits
from mlfit.core.results.parameter_names import Names
from mlfit.core.results.result import Fit, as_float, number
from mlfit.core.summaries.all_rows import Held
from mlfit.errors import FitError, quoted

_STATISTICS = {"sse", "r_squared", "log_likelihood", "aic", "bic"}
_RESERVED = {"variance", "n", "missing", "model", *_STATISTICS, *FUNCTIONS, *CONSTANTS}
_MOST_EVALUATIONS = 5_000
_POLISHING_STEPS = 50
# Converged: the next step is this small a share of a standard error (Bates and Watts' offset).
_OFFSET = 1e-4
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Nonlinear(Estimator[Held]):
    name = "formula"
    holds_rows = True

    formula: str = ""
    start: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = self.parsed.names
        require_option(
            bool(self.start), "--formula needs --start, with a first guess at each parameter"
        )
        for name in self.start:
            require_option(
                name not in _RESERVED,
                f"--start: {quoted(name)} is the name of a statistic or function",
            )
            require_option(name.isidentifier(), f"--start: {quoted(name)} is not a plain name")
            require_option(name in names, f"--start: {quoted(name)} is not in the formula")

    @lazy
    def parsed(self) -> Formula:
        return Formula.parse(self.formula)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.parsed.names if name not in self.start]

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {"variance": ("n", "(n−p)")}

    def summarise(self, block: Block, schema: Schema) -> Held:
        return Held.of(block)

    def fit(self, summary: Held, schema: Schema, level: float | None) -> Fits:
        rows = summary.gather()
        return fit_each(
            summary.size, lambda index: self._fit_one(rows.dataset(index), schema, level)
        )

    def model(self, fit: Fit, schema: Schema) -> Curve:
        state = fit.state
        point = np.array([fit.estimate(name) for name in state["parameters"]])
        return Curve(
            state["targets"],
            state["sd_ml"],
            as_float(state["sd"]),
            as_float(state["df"]),
            _Function(self.parsed, state["parameters"], self.columns),
            point,
            from_upper_rows(state["r_inverse"]),
        )

    def _fit_one(self, block: Block, schema: Schema, level: float | None) -> Fits:
        names, n = list(self.start), block.n
        if len(block) < len(names):
            raise FitError(
                "too-few-rows", f"{len(names)} parameters need at least as many complete rows"
            )
        problem = _Problem(_Function(self.parsed, names, self.columns), block)
        point, r = problem.minimise(np.array(list(self.start.values())))
        shifted = block.y[0] - block.y[0][0]  # so that a constant target leaves exactly nothing
        deviations = (shifted - block.total(shifted) / n) * problem.root_weights
        residual, total = column_norms(np.column_stack([problem.residuals(point), deviations]))
        residual = residual if residual > problem.rounding else 0.0
        noise = Noise(np.array([residual]), np.array([total or np.nan]), n, len(names))
        r_inverse = inverse(r)
        values, errors = point[None], column_norms(r_inverse.T)[None] * noise.sd
        estimate = Estimate(values, std_error=errors, interval=t_interval(values, errors, noise.df))
        state = {
            "parameters": names,
            "targets": schema.targets,
            "r_inverse": upper_rows(r_inverse),
            "sd_ml": float(noise.sd_ml[0]),
            "sd": number(noise.sd[0]),
            "df": number(noise.df[0]),
        }
        shared = noise.estimates("first-order")
        return replace(
            shared,
            parameters={Names.every("", names): estimate, **shared.parameters},
            correlation=lambda at: apart(of_root(r_inverse.T), np.eye(1)),
        ).fits(level, lambda index: state)


@dataclass(frozen=True)
class _Function:
    formula: Formula
    parameters: Sequence[str]
    columns: Sequence[str]

    def at(self, point: Array, block: Block) -> Array:
        return np.broadcast_to(self.formula.evaluate(self._values(point, block))[0], len(block))

    def jacobian(self, point: Array, block: Block) -> Array:
        """(rows, parameters)"""
        slopes = self.formula.evaluate(self._values(point, block), self.parameters)[1]
        return np.array([np.broadcast_to(slopes[name], len(block)) for name in self.parameters]).T

    def _values(self, point: Array, block: Block) -> dict[str, Array]:
        return dict(zip([*self.parameters, *self.columns], [*point, *block.x], strict=True))


class _Problem:
    def __init__(self, function: _Function, block: Block) -> None:
        self._function, self._block = function, block
        self.root_weights = np.sqrt(block.row_weights)
        self._size = float(column_norms((block.y[0] * self.root_weights)[:, None])[0])
        self.rounding = 4 * _EPSILON * self._size

    def residuals(self, point: Array) -> Array:
        return np.asarray(
            np.multiply(self._function.at(point, self._block) - self._block.y[0], self.root_weights)
        )

    def jacobian(self, point: Array) -> Array:
        return np.multiply(self._function.jacobian(point, self._block), self.root_weights[:, None])

    def minimise(self, start: Array) -> tuple[Array, Array]:
        """The best parameters, and the Jacobian's triangular factor there."""
        if not (
            np.isfinite(self.residuals(start)).all() and np.isfinite(self.jacobian(start)).all()
        ):
            raise FitError(
                "not-finite", "the formula is not finite at --start for some row; try other values"
            )
        failures = []
        # A trust region has a shape, and no one shape suits every problem.
        for scale in (np.where(start == 0, 1.0, np.abs(start)), 1.0, "jac"):
            try:
                return self._polished(self._searched(start, scale))
            except FitError as error:
                failures.append(error)
        raise failures[0]

    def _searched(self, start: Array, scale: Array | float | str) -> Array:
        from scipy.optimize import least_squares

        unit = self._size or 1.0
        try:
            found = least_squares(
                lambda point: self.residuals(point) / unit,
                start,
                lambda point: self.jacobian(point) / unit,
                x_scale=scale,
                ftol=1e-15,
                xtol=1e-15,
                gtol=None,
                max_nfev=_MOST_EVALUATIONS,
            )
        except (ValueError, np.linalg.LinAlgError):
            raise _not_converged() from None
        return np.asarray(found.x)

    def _polished(self, point: Array) -> tuple[Array, Array]:
        """Gauss-Newton steps while they shrink: they see further than the flat sum of squares."""
        best: tuple[float, Array, Array] | None = None
        for _ in range(_POLISHING_STEPS):
            system = np.column_stack([self.jacobian(point), self.residuals(point)])
            if not np.isfinite(system).all():
                break
            r = triangular(system)
            offset = float(column_norms(r[:-1, -1:])[0])
            dependent = int(first_dependent(r[:-1, :-1]))
            if best and (offset >= best[0] or dependent >= 0):
                break
            if dependent >= 0:
                raise FitError(
                    "not-identified",
                    f"the data does not determine {quoted(self._function.parameters[dependent])}"
                    " where the search ended. Drop it from the formula, or try another --start",
                )
            best = offset, point, r
            point = point - inverse(r[:-1, :-1]) @ r[:-1, -1]
        if best is None:
            raise _not_converged()
        offset, point, r = best
        # No step can be finer than the parameters' last digits.
        floor = 64 * self.rounding + column_norms(r[:, :-1]) @ np.spacing(np.abs(point))
        if offset > _OFFSET * abs(r[-1, -1]) / np.sqrt(len(self._block)) + floor:
            raise _not_converged()
        return point, r[:-1, :-1]


@dataclass(frozen=True)
class Curve(Regression):
    curve: _Function
    point: Array
    r_inverse: Array

    def function(self, block: Block) -> Array:
        return self.curve.at(self.point, block)[None]

    def leverage(self, block: Block) -> Array:
        return np.asarray(
            ((self.curve.jacobian(self.point, block) @ self.r_inverse) ** 2).sum(axis=1)
        )


def _not_converged() -> FitError:
    return FitError(
        "not-converged", "the search did not converge; try a --start nearer to the answer"
    )
