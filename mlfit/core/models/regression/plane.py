"""Fitting a linear predictor through a link, for datasets that have the same terms."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design
from mlfit.core.data.shards import AnyRows
from mlfit.core.data.variables import Schema
from mlfit.core.distributions.family import Values
from mlfit.core.inference.correlations import apart, of_root
from mlfit.core.inference.estimates import NOT_CONVERGED, Estimate, Estimates, likelihood_statistics
from mlfit.core.inference.intervals import linked_interval
from mlfit.core.likelihood.parameter_map import ParameterMap
from mlfit.core.likelihood.uncertainty import Fitted
from mlfit.core.models.regression.gaussian_noise import Noise
from mlfit.core.models.regression.median import least_absolute
from mlfit.core.models.regression.predictor import Terms
from mlfit.core.models.search import Search, thinned
from mlfit.core.models.specification import Specification
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.linear_algebra import column_norms, inverse, stacked
from mlfit.core.results.fits import Flags
from mlfit.core.results.result import Notice
from mlfit.records import dataclass

_NO_RESIDUALS = Notice(
    "no-spread", "the function passes through every row, so the likelihood has no maximum"
)


@dataclass(frozen=True)
class Plane:
    specification: Specification
    parameters: ParameterMap
    terms: Terms

    @staticmethod
    def of(
        specification: Specification, design: Design, schema: Schema, rows: AnyRows, inputs: int
    ) -> Plane:
        terms = Terms(design, schema, rows, specification.offset)
        return Plane(specification, specification.map(inputs, terms.predictor), terms)

    def searched(self, start: Array | None) -> Fitted:
        working, faults = self._first_coefficients
        plain = dict(
            zip(
                self.parameters.coefficients,
                (working @ self.terms.design.to_plain.T).T,
                strict=True,
            )
        )

        def guesses(residuals: Block) -> list[Values]:
            return [{**self.parameters.family.start(residuals), **plain}]

        search = Search(
            self.specification,
            self.parameters,
            self.terms.rows,
            guesses,
            self._residuals(working),
            [*faults, *self._extreme_labels()],
        )
        return search.fitted(start)

    def least_squares(self) -> Fitted:
        """Plain Gaussian noise needs no search, so the function may pass through every row."""
        rows, parameters, faults = self.terms.rows, self.parameters, self._first_coefficients[1]
        failed = np.any([mask for mask, _ in faults], axis=0)
        r = rows.reduced(lambda own: self.terms.factor(own, self._free, self._target), stacked)
        r_inverse, residual = inverse(r[:, :-1, :-1], ~failed), np.abs(r[:, -1, -1])
        largest = rows.reduced(lambda own: own.segments.max(np.abs(own.y[0])), np.maximum)
        rounding = 8 * np.finfo(float).eps * np.sqrt(rows.n) * largest
        noise = Noise(
            np.where(residual <= rounding, 0, residual), residual, rows.n, len(self._free)
        )
        point = np.column_stack([np.tile(self._held, (len(r), 1)), 2 * np.log(noise.sd_ml)])
        point[:, self._free] = (r_inverse @ r[:, :-1, -1:])[:, :, 0]
        root = (self.terms.design.to_plain[:, self._free] @ r_inverse).swapaxes(1, 2)
        values, own, estimates = parameters.named(point), noise.estimates("exact"), {}
        for name, unit in zip(parameters.coefficients, column_norms(root).T, strict=True):
            # With no noise, rounding would pass for a coefficient that surely is not 0.
            is_zero = (noise.residual == 0) & (np.abs(values[name]) < rounding * unit)
            error = None if name in parameters.fixed else unit * noise.sd_ml
            estimates[name] = Estimate(np.where(is_zero, 0.0, values[name]), std_error=error)
        return Search(self.specification, parameters, rows, lambda typical: []).around(
            Estimates(
                {**estimates, **own.parameters},
                own.statistics,
                faults,
                own.warnings,
                lambda at: apart(of_root(root[at]), np.eye(1)),
            )
        )

    def least_absolute(self) -> Fitted:
        """The Laplace's fit, with errors from its expected information."""
        rows, parameters, faults = self.terms.rows, self.parameters, self._first_coefficients[1]
        assert isinstance(rows, Block)
        failed = np.any([mask for mask, _ in faults], axis=0)
        point = self._absolute_point(rows, failed)
        values, n = parameters.named(point), rows.n
        r = self.terms.factor(rows, self._free, self._target)[:, :-1, :-1]
        root = (self.terms.design.to_plain[:, self._free] @ inverse(r, ~failed)).swapaxes(1, 2)
        errors = dict(zip(parameters.coefficients, column_norms(root).T, strict=True)) | {
            "scale": n**-0.5
        }
        estimates = {name: Estimate(value) for name, value in values.items()}
        for each in parameters.estimated:
            value, error = values[each.name], errors[each.name] * values["scale"]
            estimates[each.name] = Estimate(
                value, std_error=error, interval=linked_interval(each.domain, value, error)
            )
        search = Search(self.specification, parameters, rows, lambda typical: [])
        log_likelihood = search.likelihood.values(np.arange(len(n)), point)
        failures = [
            *faults,
            (values["scale"] == 0, _NO_RESIDUALS),
            (np.isinf(log_likelihood), NOT_CONVERGED),
        ]
        statistics = likelihood_statistics(log_likelihood, len(parameters.free), n)
        fitted = search.around(
            Estimates(
                estimates, statistics, failures, (), lambda at: apart(of_root(root[at]), np.eye(1))
            )
        )

        def refit(index: int, resamples: Block) -> Values:
            return parameters.named(
                self._absolute_point(resamples, np.zeros(len(resamples.segments), bool))
            )

        return replace(fitted, refit=refit)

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
            (mask & (each.code != "collinear" or not self.specification.priors), each)
            for mask, each in faults
        ]

    def _linked(self, rows: Block) -> Array:
        """Roughly what each row says that the linear predictor is."""
        family, known = self.parameters.family, self.specification.known(rows)
        assert family.response
        values = self.specification.observations.middles(
            self.specification.observations.clipped(rows)
        )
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
        columns = {name: rows.x[place] for name, place in self.parameters.columns.items()}
        offset = self.terms.offset.value(columns) if self.terms.offset else 0.0
        held = self._held @ self.terms.design.matrix(rows) if self._held.any() else 0.0
        return np.asarray(self._linked(rows) - offset - held)

    def _residuals(self, working: Array) -> Block | None:
        """A sample of the values as they would be with equal inputs, to guess the spread from."""
        rows, family = thinned(self.terms.rows), self.parameters.family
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
        return replace(rows, x=(domain.bounded(left),), y=())

    def _extreme_labels(self) -> Flags:
        seen, options = self.specification.observations, self.specification.options
        if (
            options.prior
            or self._held.any()
            or len(self._free) < len(self._held)
            or not self.terms.design.levels
        ):
            return []
        family, known, where = (
            self.parameters.family,
            self.specification.known,
            self.terms.labels_where,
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
        if not options.is_ranged:
            return []
        return where(lambda own: seen.ranges(own)[1] == np.inf, "every row is censored")
