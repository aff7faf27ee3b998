"""Fitting a linear predictor through a link, for datasets that have the same terms."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.thinning import thinned
from mlfit.core.distributions.family import Values
from mlfit.core.inference.correlations import apart, of_root
from mlfit.core.inference.laws import Asymptotic, Known, Law, Mean
from mlfit.core.inference.solution import Solution
from mlfit.core.likelihood.formulation import Formulation
from mlfit.core.likelihood.likelihood import Likelihood
from mlfit.core.likelihood.linearised import of_family
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import (
    column_norms,
    inverse,
    stacked,
    triangular,
    upper_rows,
)
from mlfit.core.results.fits import Flags
from mlfit.core.results.notices import NOT_CONVERGED
from mlfit.core.results.result import Notice, numbers
from mlfit.core.solvers.engine import Search
from mlfit.core.solvers.noise import Noise, total_norm
from mlfit.core.solvers.objective import with_objective
from mlfit.core.solvers.regression.median import least_absolute
from mlfit.core.solvers.regression.terms import Terms
from mlfit.records import dataclass

_NO_RESIDUALS = Notice(
    "no-spread", "the function passes through every row, so the likelihood has no maximum"
)


def centre_state(found: Solution, index: int) -> dict[str, Any]:
    """What a prediction needs: a root of the covariance of the parameters that give the centre."""
    assert found.objective
    parameters = found.objective().likelihood.map
    own = [parameters.coordinates.index(name) for name in parameters.centre_names]
    return _root_state(found.objective().root[index, own]) if own else {}


def _root_state(root: Array) -> dict[str, Any]:
    return {"centre_root": upper_rows(triangular(root.T))} if np.isfinite(root).all() else {}


@dataclass(frozen=True)
class Plane:
    formulation: Formulation
    terms: Terms

    @lazy
    def parameters(self) -> ParameterMap:
        return self.formulation.map(self.terms.predictor)

    def searched(self, start: Array | None) -> Solution:
        working, faults = self._first_coefficients
        plain = dict(
            zip(
                self.parameters.coefficients,
                (working @ self.terms.design.to_plain.T).T,
                strict=True,
            )
        )

        def guesses(residuals: Block) -> list[Values]:
            return [{**self.formulation.family.start(residuals), **plain}]

        search = Search(
            self.formulation,
            self.parameters,
            self.terms.rows,
            guesses,
            self._residuals(working),
            [*faults, *self._extreme_labels()],
        )
        found = search.solve(start)
        assert found.objective
        point = found.objective().peak.point
        return replace(found, state=lambda at: self._state(point, at) | centre_state(found, at))

    def least_squares(self) -> Solution:
        """Plain Gaussian noise needs no search, so the function may pass through every row."""
        rows, parameters = self.terms.rows, self.parameters
        r = rows.reduced(lambda own: self.terms.factor(own, self._free, self._target), stacked)
        r_inverse, residual = inverse(r[:, :-1, :-1], ~self._failed), np.abs(r[:, -1, -1])
        largest = rows.reduced(lambda own: own.segments.max(np.abs(own.y[0])), np.maximum)
        rounding = 8 * np.finfo(float).eps * np.sqrt(rows.n) * largest
        total = total_norm(rows, self.terms.design.intercept)
        noise = Noise(np.where(residual <= rounding, 0, residual), total, rows.n, len(self._free))
        point = np.column_stack([np.tile(self._held, (len(r), 1)), 2 * np.log(noise.sd_ml)])
        point[:, self._free] = (r_inverse @ r[:, :-1, -1:])[:, :, 0]
        root = (self.terms.design.to_plain[:, self._free] @ r_inverse).swapaxes(1, 2)
        values, laws = parameters.named(point), dict[str, Law]()
        for name, unit in zip(parameters.coefficients, column_norms(root).T, strict=True):
            # With no noise, rounding would pass for a coefficient that surely is not 0.
            value = np.where(
                (noise.residual == 0) & (np.abs(values[name]) < rounding * unit), 0.0, values[name]
            )
            laws[name] = (
                Known(value)
                if name in parameters.fixed
                else Mean(value, rows.n, unit * noise.sd, noise.df)
            )

        def state(index: int) -> dict[str, Any]:
            working = np.zeros((len(self._held), len(self._held)))
            working[np.ix_(self._free, self._free)] = np.nan_to_num(r_inverse[index])
            return (
                self._state(point, index) | noise.state(index) | {"r_inverse": upper_rows(working)}
            )

        found = noise.solution(laws, self._first_coefficients[1], root)
        linearised = partial(of_family, self.formulation, parameters, point)
        found = replace(found, state=state, linearised=linearised)
        return with_objective(found, lambda: self._likelihood, lambda: point)

    def least_absolute(self) -> Solution:
        """The Laplace's fit, with errors from its expected information."""
        rows, parameters = self.terms.rows, self.parameters
        assert isinstance(rows, Block)
        point = self._absolute_point(rows, self._failed)
        values, n = parameters.named(point), rows.n
        r = self.terms.factor(rows, self._free, self._target)[:, :-1, :-1]
        r_inverse = inverse(r, ~self._failed)
        root = (self.terms.design.to_plain[:, self._free] @ r_inverse).swapaxes(1, 2)
        units = dict(zip(parameters.names, [*column_norms(root).T, n**-0.5], strict=True))
        laws = {name: Known(each) for name, each in values.items()} | {
            each.name: Asymptotic(
                values[each.name], units[each.name] * values["scale"], each.domain
            )
            for each in parameters.estimated
        }
        log_likelihood = self._likelihood.values(np.arange(len(n)), point)
        faults = [(values["scale"] == 0, _NO_RESIDUALS), (np.isinf(log_likelihood), NOT_CONVERGED)]
        found = Solution(
            laws,
            n,
            log_likelihood,
            [*self._first_coefficients[1], *faults],
            correlation=lambda at: apart(of_root(root[at]), np.eye(1)),
            state=lambda at: (
                self._state(point, at) | _root_state(r_inverse[at] * values["scale"][at])
            ),
            linearised=partial(of_family, self.formulation, parameters, point),
            has_peak=False,
            refit=lambda _, own: parameters.table(
                self._absolute_point(own, np.zeros(len(own.segments), bool))
            ),
        )
        return with_objective(found, lambda: self._likelihood, lambda: point)

    def _state(self, point: Array, index: int) -> dict[str, Any]:
        design = self.terms.design
        own = {
            "inputs": design.state(self.terms.schema),
            "coefficients": numbers(point[index, : design.size]),
        }
        return own | ({"every_label": True} if design.every_label else {})

    @lazy
    def _likelihood(self) -> Likelihood:
        return Search(self.formulation, self.parameters, self.terms.rows).likelihood

    @lazy
    def _failed(self) -> Array:
        return np.asarray(np.any([mask for mask, _ in self._first_coefficients[1]], axis=0))

    def _absolute_point(self, rows: Block, failed: Array) -> Array:
        point = np.full((len(failed), len(self.parameters.coordinates)), np.nan)
        for at in np.flatnonzero(~failed).tolist():
            own, size = rows.dataset(at), len(self._held)
            terms, target = self.terms.design.matrix(own)[self._free], self._target(own)
            point[at, :size] = self._held
            point[at, self._free] = least_absolute(terms, target, own.row_weights)
            point[at, size:] = np.log(
                own.total(np.abs(target - point[at, self._free] @ terms)) / own.n
            )
        return point

    @lazy
    def _free(self) -> Array:
        return self.parameters.free[self.parameters.free < len(self.parameters.coefficients)]

    @lazy
    def _held(self) -> Array:
        return np.array(
            [self.parameters.fixed.get(name, 0.0) for name in self.parameters.coefficients]
        )

    @lazy
    def _first_coefficients(self) -> tuple[Array, Flags]:
        working = np.tile(self._held, (len(self.terms.rows.segments), 1))
        working[:, self._free], faults = self.terms.least_squares(self._free, self._target)
        return working, [
            (mask & (each.code != "collinear" or not self.formulation.priors), each)
            for mask, each in faults
        ]

    def _linked(self, rows: Block) -> Array:
        """Roughly what each row says that the linear predictor is."""
        family, known = self.formulation.family, self.formulation.known(rows)
        assert family.response
        values = self.formulation.observations.middles(self.formulation.observations.clipped(rows))
        if "trials" in known:
            values = (values + 0.5) / (known["trials"] + 1)
        elif family.response.domain.is_bounded:
            values = values - known.get("location", 0) + 0.5 * family.support.discrete
        linked = (
            family.response.domain if family.response.domain.is_bounded else family.support
        ).unbounded(values)
        usable = np.isfinite(linked)
        return np.where(usable, linked, linked[usable].min() if usable.any() else 0.0)

    def _target(self, rows: Block) -> Array:
        """That, less the offset and the fixed terms."""
        offset = self.terms.offset.value(rows.context) if self.terms.offset else 0.0
        held = self._held @ self.terms.design.matrix(rows) if self._held.any() else 0.0
        return np.asarray(self._linked(rows) - offset - held)

    def _residuals(self, working: Array) -> Block | None:
        """A sample of the values as they would be with equal inputs, to guess the spread from."""
        rows, family = thinned(self.terms.rows), self.formulation.family
        assert family.response
        if family.support.discrete:
            return None
        left = np.concatenate(
            [
                self._target(piece)
                - (
                    piece.segments.spread(working[touched][:, self._free]).T
                    * self.terms.design.matrix(piece)[self._free]
                ).sum(axis=0)
                for touched, piece in rows.pieces(4096)
            ]
        )
        domain = family.response.domain if family.response.domain.is_bounded else family.support
        return rows.with_values(domain.bounded(left))

    def _extreme_labels(self) -> Flags:
        seen = self.formulation.observations
        if (
            self.formulation.model.prior
            or self._held.any()
            or len(self._free) < len(self._held)
            or not self.terms.design.levels
        ):
            return []
        family, known, where = (
            self.formulation.family,
            self.formulation.known,
            partial(self.terms.labels_where, prior=self.formulation.remedy_for_separation),
        )
        if family.support.discrete:
            return [
                *where(
                    lambda own: seen.ranges(own)[1] <= family.ends(known(own))[0],
                    "the counts are all 0",
                ),
                *where(
                    lambda own: seen.ranges(own)[0] >= family.ends(known(own))[1],
                    "every trial is a success",
                ),
            ]
        if not self.formulation.seen.is_ranged:
            return []
        return where(lambda own: seen.ranges(own)[1] == np.inf, "every row is censored")
