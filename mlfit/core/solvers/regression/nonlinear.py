"""Any parametric function plus Gaussian noise, by trust-region least squares."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.shards import AnyRows, Shards
from mlfit.core.data.thinning import thinned
from mlfit.core.inference.laws import Asymptotic, Known
from mlfit.core.inference.solution import Solution
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.linear_algebra import (
    column_norms,
    first_dependent,
    inverse,
    stacked,
    triangular,
    upper_rows,
)
from mlfit.core.results.fits import by_error
from mlfit.core.results.result import Notice
from mlfit.core.solvers.noise import Noise
from mlfit.core.solvers.starts import other_starts
from mlfit.errors import FitError, quoted
from mlfit.records import dataclass

_MOST_EVALUATIONS, _EVALUATIONS_ELSEWHERE = 5_000, 60
_POLISHING_STEPS = 50
# Converged: the next step is this small a share of a standard error (Bates and Watts' offset).
_OFFSET = 1e-4
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Nonlinear:
    """A formula's fast path, for plain Gaussian noise. A block's `x` starts with `columns`."""

    formula: Formula
    start: Mapping[str, float]  # of the free parameters
    fixed: Mapping[str, float]
    order: Sequence[str]  # of both

    @property
    def columns(self) -> list[str]:
        return [name for name in self.formula.names if name not in self.order]

    def solve(
        self,
        rows: AnyRows,
        targets: Sequence[str],
        starts: Array | None = None,
        *,
        explore: bool = True,
    ) -> Solution:
        """`starts` may replace each dataset's start. With `explore`, a few others are tried too."""
        names, size = list(self.start), len(rows.segments)
        points, roots = (
            np.full((size, len(names)), np.nan),
            np.full((size, len(names), len(names)), np.nan),
        )
        norms, errors = np.full((2, size), np.nan), np.full(size, None)
        for index in range(size):
            start = np.array(list(self.start.values())) if starts is None else starts[index]
            try:
                points[index], roots[index], norms[:, index] = self._fit_one(
                    rows.dataset(index), start, explore
                )
            except FitError as error:
                errors[index] = Notice(error.code, str(error))
        noise, root = (
            Noise(norms[0], norms[1], rows.n, len(names)),
            np.zeros((size, len(names), len(self.order))),
        )
        root[:, :, [self.order.index(name) for name in names]] = roots.swapaxes(1, 2)
        laws = {
            name: Asymptotic(points[:, names.index(name)], unit * noise.sd, df=noise.df)
            if name in names
            else Known(np.full(size, self.fixed[name]))
            for name, unit in zip(self.order, column_norms(root).T, strict=True)
        }

        def state(index: int) -> dict[str, Any]:
            own = {"parameters": names, "targets": targets, "r_inverse": upper_rows(roots[index])}
            return {} if errors[index] else own | noise.state(index)

        def refit(index: int, resamples: Block) -> Array:
            starts = points[np.full(len(resamples.segments), index)]
            return self.solve(resamples, targets, starts, explore=False).table()

        return replace(
            noise.solution(laws, by_error(errors), root, "first-order"), state=state, refit=refit
        )

    def _fit_one(
        self, block: AnyRows, start: Array, explore: bool
    ) -> tuple[Array, Array, tuple[float, float]]:
        """The parameters, a root of their covariance, and the residuals' and the data's norms."""
        if len(block) < len(start):
            raise FitError(
                "too-few-rows", f"{len(start)} parameters need at least as many complete rows"
            )
        function = Function(self.formula, list(self.start), self.columns, self.fixed)
        problem = (
            _Problem(function, block) if isinstance(block, Block) else _Sharded(function, block)
        )
        point, r = (
            problem.best(start, _Problem(function, thinned(block)))
            if explore
            else problem.minimise(start)
        )
        # So that a constant target leaves exactly nothing.
        origin = block.reduced(lambda own: own.y[0][0], lambda first, later: first)
        mean = block.reduced(lambda own: own.total(own.y[0] - origin)) / block.n
        total = _weighted_norm(block, lambda own: own.y[0] - origin - mean)
        residual = problem.norm(point)
        return (
            point,
            inverse(r),
            (residual if residual > problem.rounding else 0.0, total or np.nan),
        )


@dataclass(frozen=True)
class Function:
    formula: Formula
    parameters: Sequence[str]
    columns: Sequence[str]
    fixed: Mapping[str, float]

    def at(self, point: Array, block: Block) -> Array:
        return np.broadcast_to(self.formula.evaluate(self._values(point, block))[0], len(block))

    def jacobian(self, point: Array, block: Block) -> Array:
        """(rows, parameters)"""
        slopes = self.formula.evaluate(self._values(point, block), self.parameters)[1]
        return np.array([np.broadcast_to(slopes[name], len(block)) for name in self.parameters]).T

    def _values(self, point: Array, block: Block) -> dict[str, Any]:
        return {
            **self.fixed,
            **dict(zip([*self.parameters, *self.columns], [*point, *block.x], strict=False)),
        }


def _weighted_norm(rows: AnyRows, values: Callable[[Block], Array]) -> float:
    def norm(own: Block) -> float:
        return float(column_norms((values(own) * np.sqrt(own.row_weights))[:, None])[0])

    return rows.reduced(norm, math.hypot)


class _Problem:
    def __init__(self, function: Function, block: Any) -> None:
        self._function, self._block = function, block
        self._size = _weighted_norm(block, lambda own: own.y[0])
        self.rounding = 4 * _EPSILON * self._size

    @lazy
    def _root_weights(self) -> Array:
        return np.asarray(np.sqrt(self._block.row_weights))

    def residuals(self, point: Array) -> Array:
        gaps = self._function.at(point, self._block) - self._block.y[0]
        return np.asarray(gaps * self._root_weights)

    def jacobian(self, point: Array) -> Array:
        return np.multiply(self._function.jacobian(point, self._block), self._root_weights[:, None])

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

    def best(self, start: Array, sample: _Problem) -> tuple[Array, Array]:
        """`minimise`, unless another start, tried on the `sample`, leads clearly lower."""
        found, failure = None, None
        try:
            found = self.minimise(start)
        except FitError as error:
            if error.code == "not-finite":
                raise
            failure = error
        for other in other_starts(start[None]):
            with suppress(FitError):
                reached = sample._explored(other[0])
                if (
                    found is None
                    or self.norm(reached) < self.norm(found[0]) * (1 - 1e-7) - self.rounding
                ):
                    found = self._polished(
                        self._searched(reached, "jac", 10 * _EVALUATIONS_ELSEWHERE)
                    )
        if found is None:
            raise failure or _not_converged()
        return found

    def _explored(self, start: Array) -> Array:
        """Roughly where a start leads, by MINPACK, whose steps cost a fraction of `_searched`'s."""
        from scipy.optimize import leastsq

        found = leastsq(
            self.residuals,
            start,
            Dfun=self.jacobian,
            full_output=True,
            ftol=1e-4,
            maxfev=_EVALUATIONS_ELSEWHERE,
        )
        return np.asarray(found[0])

    def norm(self, point: Array) -> float:
        return float(column_norms(self.residuals(point)[:, None])[0])

    def _searched(
        self, start: Array, scale: Array | float | str, most: int = _MOST_EVALUATIONS
    ) -> Array:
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
                max_nfev=most,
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


class _Sharded(_Problem):
    """The triangular factor of the Jacobian and the residuals has their sums of products."""

    def __init__(self, function: Function, shards: Shards) -> None:
        super().__init__(function, shards)
        self._last: tuple[bytes, Array] = b"", np.zeros(0)

    def residuals(self, point: Array) -> Array:
        return self._factor(point)[:, -1]

    def jacobian(self, point: Array) -> Array:
        return self._factor(point)[:, :-1]

    def _factor(self, point: Array) -> Array:
        function = self._function

        def factor(shard: Block) -> Array:
            own = _Problem(function, shard)
            return triangular(np.column_stack([own.jacobian(point), own.residuals(point)]))

        if self._last[0] != point.tobytes():
            self._last = point.tobytes(), self._block.reduced(factor, stacked)
        return self._last[1]


def _not_converged() -> FitError:
    return FitError(
        "not-converged", "the search did not converge; try a --start nearer to the answer"
    )
