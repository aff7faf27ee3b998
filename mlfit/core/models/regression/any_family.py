"""Regression for any family: the inputs, or a formula, give one of its parameters."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.data.design_matrix import Design, saved_cells
from mlfit.core.data.shards import AnyRows
from mlfit.core.data.variables import Cells, Extra, Schema
from mlfit.core.distributions.family import Family, Values
from mlfit.core.inference.estimates import State, mean_estimate
from mlfit.core.likelihood.derived import Derivations
from mlfit.core.likelihood.parameter_map import ParameterMap, Predictor
from mlfit.core.likelihood.profile import Quantity
from mlfit.core.likelihood.uncertainty import Fitted, Uncertainty
from mlfit.core.models.estimator import NO_VALUES, SAME_NAME, Estimator, Model, Rejection
from mlfit.core.models.likelihood_options import LikelihoodOptions
from mlfit.core.models.registry import family_named
from mlfit.core.models.regression.family_model import Regressed
from mlfit.core.models.regression.gaussian_noise import Noise
from mlfit.core.models.regression.nonlinear import Nonlinear
from mlfit.core.models.regression.plane import Plane
from mlfit.core.models.regression.predictor import with_same_labels
from mlfit.core.models.search import Search, settled, thinned
from mlfit.core.models.specification import Specification
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.numerics.formula import Formula
from mlfit.core.numerics.linear_algebra import triangular
from mlfit.core.results.fits import Fits
from mlfit.core.results.parameter_names import coefficient_names
from mlfit.core.results.result import Fit, Notice, as_float, number, numbers
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.qr_factor import require_few_terms
from mlfit.errors import InputError, UsageError, listed, require_option
from mlfit.records import dataclass

_OVERDISPERSED = (
    "the counts vary more than a {} allows, so these intervals and p-values are too narrow; "
    "{}--interval robust allows for that"
)
_MANY_TERMS = (
    "the interval of {} covers less often than it says when terms are many beside the rows"
)
_NO_TERM = Notice(
    "no-term",
    "its labels do not give a coefficient that --fix, --prior or --derive names; --where can "
    "leave the group out",
)
_RUNAWAY = (
    ". The inputs separate the outcomes, or a term has too few rows; leave it out, or add a --prior"
)


@dataclass(frozen=True)
class FamilyRegression(LikelihoodOptions, Estimator[Held]):
    holds_rows = True

    family_name: str = field(default="gaussian", metadata={"option": False})
    formula: str | None = None
    offset: str | None = None
    degree: int = 1
    no_intercept: bool = False
    effects: Sequence[Sequence[int]] = ()

    def __post_init__(self) -> None:
        self.require_meaning()
        require_option(
            self.family.response is not None,
            f"the {self.family_name} family has no one quantity that inputs could give, so "
            "regress does not take it",
        )
        require_option(
            self.degree < limits.TERMS, f"--degree is past the limit of {limits.TERMS:,} terms"
        )
        if self.formula is not None:
            _ = self.specification.response
            require_option(
                bool(self.start), "--formula needs --start, with a first guess at each parameter"
            )
            for name in ("offset", "no_intercept", "degree"):
                require_option(
                    getattr(self, name) == getattr(FamilyRegression, name),
                    f"--{name.replace('_', '-')} does not apply to a --formula; write it into "
                    "the formula",
                )
            self._derivations(self.specification.map())
        _ = self.specification.context, self.specification.priors
        require_option(
            not self._has_corners
            or (
                self.has_plain_rows
                and not (self.let or self.prior)
                and self.method in ("auto", "wald", "bootstrap")
            ),
            "a laplace regression's likelihood has corners, so it takes only plain rows, --fix, "
            "and --interval wald or bootstrap",
        )

    @property
    def name(self) -> str:  # type: ignore[override]
        own = "linear" if self.formula is None else "formula"
        return own if self.family_name == "gaussian" else self.family_name

    @property
    def inputs(self) -> Cells:  # type: ignore[override]
        return "either" if self.formula is None else "numbers"

    @property
    def family(self) -> Family:
        return family_named(self.family_name)

    @lazy
    def specification(self) -> Specification:
        response = None if self.formula is None else Formula.parse(self.formula)
        offset = None if self.offset is None else Formula.parse(self.offset, "--offset")
        return Specification(self, self.family, response, offset, is_regression=True)

    @property
    def columns(self) -> list[str]:
        return self.specification.inputs

    @property
    def context(self) -> Sequence[Extra]:
        return self.specification.context

    @property
    def divisors(self) -> Mapping[str, tuple[str, str]]:
        return {"variance": ("n", "(n−p)")} if self._is_least_squares and not self.run else {}

    def target_cells(self, count: int) -> Cells:
        several = "several -y columns need plain least squares; with these options, fit each alone"
        require_option(count <= 1, "--formula takes one -y column" if self.formula else several)
        return "numbers"

    def input_cells(self, fit: Fit, count: int) -> Sequence[Cells]:
        return saved_cells(fit.state["inputs"]) if "inputs" in fit.state else [self.inputs] * count

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        return self.specification.rejections(block)

    @property
    def takes_shards(self) -> bool:
        return not (self.needs_rows_together or self._has_corners)

    def summarise(self, block: Block, schema: Schema) -> Held:
        return Held.of(self.specification.seen(block))

    def fit(self, summary: Held, schema: Schema, level: float | None) -> Fits:
        parts = [
            (datasets, uncertainty.with_notes(level).fits(level, state))
            for datasets, uncertainty, state in self.settled(summary, schema, level)
        ]
        fits = Fits.joined(summary.size, parts)
        if (unfitted := ~fits.fitted & ~fits.failed).any():
            fits = fits.flagged([(unfitted & (summary.in_place().n > 0), _NO_TERM)])
        return fits.flagged([(~fits.fitted, NO_VALUES)])

    def settled(
        self, summary: Held, schema: Schema, level: float | None
    ) -> Iterator[tuple[Array, Uncertainty, State]]:
        """For each batch of datasets that have the same terms."""
        rows, inputs = summary.in_place(), len(schema.x) - len(self.context)
        batches, refusals = list(with_same_labels(rows, schema, inputs)), list[UsageError]()
        for datasets, levels in batches:
            own, states = rows.only(datasets), list[State]()

            def search(
                start: Array | None,
                own: AnyRows = own,
                levels: Any = levels,
                states: list[State] = states,
            ) -> Fitted:
                fitted, state = (
                    self._curve(own, schema, start)
                    if self.formula
                    else self._plane(own, schema, levels, start)
                )
                states.append(state)
                return self._with_notes(fitted)

            try:
                found = settled(
                    search, self._uncertainty, level, bool(self.start and not self.prior)
                )
            except UsageError as error:  # another group may have the label that was named
                refusals.append(error)
            else:
                yield datasets, found, states[-1]
        if refusals and len(refusals) == len(batches):
            raise refusals[0]

    def model(self, fit: Fit, schema: Schema) -> Model:
        state, inputs = fit.state, len(schema.x) - len(self.context)
        if "r_inverse" in state and self._least_squares:
            return self._least_squares.model(fit)
        values = {
            each.name: np.nan_to_num(fit.estimate(each.name), nan=np.inf)
            for each in self.specification.scalars
        }
        if self.formula:
            return Regressed(
                self.specification, self.specification.map(), values, None, np.zeros(0)
            )
        design = Design.restore(
            state["inputs"],
            schema,
            int(self.degree),
            not self.no_intercept,
            state.get("every_label", False),
            self.effects,
        )
        predictor = Predictor(
            coefficient_names(design.names(schema)),
            design.matrix,
            np.zeros(0),
            np.zeros(0),
            self.specification.offset,
        )
        coefficients = np.array(state["coefficients"], float).ravel()
        coefficients[:1] += state.get("offsets", 0)  # least squares centres the target too
        noise = (
            (
                as_float(state["sd"]),
                as_float(state["df"]),
                np.array(state["root"], float).reshape(-1, design.size),
            )
            if "root" in state
            else None
        )
        return Regressed(
            self.specification,
            self.specification.map(inputs, predictor),
            values,
            design,
            coefficients,
            noise,
        )

    @property
    def _is_least_squares(self) -> bool:
        is_plain = self.has_plain_rows and not (self.let or self.prior or "variance" in self.fix)
        return is_plain and self.family_name == "gaussian"

    @property
    def _has_corners(self) -> bool:
        assert self.family.response
        return any(
            each.name == self.family.response.parameter and each.kind == "corner"
            for each in self.family.parameters
        )

    @lazy
    def _least_squares(self) -> Nonlinear | None:
        response, own = self.specification.response, self.specification.scalars[:-1]
        start = {each.name: each.default for each in own if each.name not in self.fix}
        if not (response and self._is_least_squares and start) or any(
            each.kind != "smooth" for each in own
        ):
            return None
        return Nonlinear(response, start, self.fix, [each.name for each in own])

    def _derivations(self, parameters: ParameterMap) -> Mapping[str, Quantity]:
        return Derivations(self.derive, parameters.names).quantities

    def _uncertainty(self, fitted: Fitted) -> Uncertainty:
        method = "wald" if self._has_corners and self.method == "auto" else self.method
        return Uncertainty(
            fitted,
            method,
            self._derivations(fitted.map),
            {},
            bool(self.prior),
            int(self.trials),
            int(self.seed),
        )

    def _curve(self, rows: AnyRows, schema: Schema, start: Array | None) -> tuple[Fitted, State]:
        parameters = self.specification.map()
        search, solver = (
            Search(
                self.specification, parameters, rows, lambda typical: [self.family.start(typical)]
            ),
            self._least_squares,
        )
        if solver is None:
            fitted = search.fitted(start)
            assert self.specification.response
            return self._described(fitted, self.specification.response.names, rows)[
                0
            ], lambda index: {}
        estimates, state = solver.estimate(
            rows, schema.targets, None if start is None else start[:, :-1]
        )
        point = np.transpose([estimates.by_name[name].value for name in solver.start])

        def refit(index: int, resamples: Block) -> Values:
            starts = point[np.full(len(resamples.segments), index)]
            found = solver.estimate(resamples, schema.targets, starts, explore=False)[0]
            return {
                name: np.where(found.failed(), np.nan, each.value)
                for name, each in found.by_name.items()
            }

        has_peak = estimates.by_name["variance"].unbiased > 0  # type: ignore[operator]
        return replace(
            search.around(estimates),
            refit=refit,
            exact_when_adjusted=["variance"],
            has_peak=has_peak,
        ), state

    def _plane(
        self, rows: AnyRows, schema: Schema, levels: Mapping[int, Array], start: Array | None
    ) -> tuple[Fitted, State]:
        inputs = len(schema.x) - len(self.context)
        plane = Plane.of(
            self.specification, self._design(rows, schema, levels, inputs), schema, rows, inputs
        )
        if self._is_least_squares:
            fitted = plane.least_squares()
            fitted = replace(fitted, has_peak=fitted.values["variance"] > 0)
        else:
            fitted = plane.least_absolute() if self._has_corners else plane.searched(start)
        fitted, noise = self._described(fitted, plane.parameters.coefficients, rows)
        design, size = plane.terms.design, plane.terms.design.size

        def state(index: int) -> dict[str, Any]:
            own: dict[str, Any] = {
                "inputs": design.state(schema),
                "coefficients": numbers(fitted.maximum().peak.point[index, :size]),
            }
            if noise:
                root = fitted.maximum().root[index, :size].T / noise.sd_ml[index]
                own |= {
                    "sd": number(noise.sd[index]),
                    "df": number(noise.df[index]),
                    "root": numbers(triangular(np.nan_to_num(root))),
                }
            return own | ({"every_label": True} if design.every_label else {})

        return fitted, state

    def _design(
        self, rows: AnyRows, schema: Schema, levels: Mapping[int, Array], inputs: int
    ) -> Design:
        """Centred, unless that would hide a coefficient that is fixed."""
        sample = thinned(rows)
        centres = {at: float(np.median(sample.x[at])) for at in range(inputs) if at not in levels}
        every_label = self.no_intercept and bool(levels)
        design = Design(
            centres, levels, int(self.degree), not self.no_intercept, every_label, self.effects
        )
        require_few_terms(design.size)
        names = coefficient_names(design.names(schema))
        if len(set(names)) < len(names) or not names:
            raise InputError(
                SAME_NAME.message if names else "there is no term to fit; drop --no-intercept"
            )
        hidden = np.isin(names, list(self.fix)) & (np.count_nonzero(design.to_plain, axis=1) > 1)
        return (
            replace(design, centres=dict.fromkeys(centres, 0.0))
            if self.no_intercept or hidden.any()
            else design
        )

    def _described(
        self, fitted: Fitted, tested: Collection[str], rows: AnyRows
    ) -> tuple[Fitted, Noise | None]:
        """With the coefficients' tests and, for a Gaussian, what least squares would say."""
        estimates, noise = fitted.estimates, None
        parameters, statistics = dict(estimates.parameters), dict(estimates.statistics)
        free = [each.name for each in fitted.map.estimated if each.name in tested]
        if self.family_name == "gaussian":
            sse = self._total(fitted, lambda piece, at: (piece.y[0] - at["mean"]) ** 2)
            about = rows.reduced(lambda own: own.total(own.y[0])) / rows.n * (not self.no_intercept)
            total = rows.reduced(
                lambda own: own.total((own.y[0] - own.segments.spread(about)) ** 2)
            )
            sse = np.where(self.is_ranged, np.nan, sse)
            sse = np.where(fitted.values.get("variance", 1) == 0, 0, sse)
            statistics |= {"sse": sse, "r_squared": 1 - sse / total}
            noise = (
                Noise(np.sqrt(sse), np.sqrt(total), rows.n, len(free))
                if self._is_least_squares
                else None
            )
        for name in free:
            own = parameters[name]
            if noise and own.std_error is not None:
                error = own.std_error * np.sqrt(noise.n / noise.df)
                exact = mean_estimate(own.value, error, noise.df)
                own = replace(own, std_error=error) if self.formula else exact
            parameters[name] = replace(own, tested_on=noise.df if noise else np.inf)
        if noise:
            parameters |= noise.estimates("first-order" if self.formula else "exact").parameters
        errors = [
            (
                mask,
                replace(each, message=each.message + _RUNAWAY)
                if each.code == "separated"
                else each,
            )
            for mask, each in estimates.errors
        ]
        estimates = replace(estimates, parameters=parameters, statistics=statistics, errors=errors)
        return replace(fitted, estimates=estimates, exact_when_adjusted=["variance"]), noise

    def _with_notes(self, fitted: Fitted) -> Fitted:
        notes, family, is_robust = [], self.family, self.resamples_rows or bool(self.prior)
        if (
            family.support.discrete
            and not any(each.is_spread for each in family.parameters)
            and self.has_plain_rows
            and not is_robust
        ):
            from scipy.special import chdtrc

            def pearson(piece: Block, at: Values) -> Array:
                mean = family.mean(at)
                # One trial cannot vary more than its probability says.
                squares = (piece.y[0] - mean) ** 2 / (mean * (1 - at.get("p", 0)))
                return np.where(at.get("trials", 2) > 1, np.nan_to_num(squares), 0)

            squares, df = self._total(fitted, pearson), fitted.n - len(fitted.map.free)
            remedy = "-m negative-binomial or " * (self.family_name == "poisson")
            message = _OVERDISPERSED.format(self.family_name, remedy)
            notes.append(
                (
                    (chdtrc(df, squares) < 0.01) & (squares > 1.1 * df) & (df > 0),
                    Notice("overdispersed", message, is_note=True),
                )
            )
        spreads = [
            name
            for name in fitted.map.spreads
            if not (self._is_least_squares and self.method in ("auto", "adjusted"))
        ]
        if spreads and not is_robust and len(fitted.map.free) - len(spreads) > 1:
            few_rows = fitted.n < 100 * len(fitted.map.free)
            notes.append(
                (few_rows, Notice("many-terms", _MANY_TERMS.format(listed(spreads)), is_note=True))
            )
        return replace(
            fitted,
            estimates=replace(fitted.estimates, warnings=[*fitted.estimates.warnings, *notes]),
        )

    @staticmethod
    def _total(fitted: Fitted, terms: Callable[[Block, Values], Array]) -> Array:
        """Each dataset's sum of something at the estimates; NaN where it is not finite."""
        found = fitted.maximum()
        totals = replace(found.likelihood, terms=terms, priors=()).values(
            np.arange(len(fitted.n)), found.peak.point
        )
        return np.asarray(np.where(np.isfinite(totals), totals, np.nan))
