"""Fitting a family of distributions to one column of numbers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, TypeVar

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.data.order_statistics import distinct
from mlfit.core.data.shards import AnyRows
from mlfit.core.data.variables import Extra, Schema, Variable
from mlfit.core.distributions.family import REALS, Family, Parameter, Values
from mlfit.core.inference.correlations import apart, of_pair
from mlfit.core.inference.data_quantiles import with_data_quantiles
from mlfit.core.inference.drift.data_faults import Extremes
from mlfit.core.inference.drift.stuck import stuck_p_value, tie_share, with_stuck
from mlfit.core.inference.drift.verdicts import Comparison
from mlfit.core.inference.estimates import (
    NOT_CONVERGED,
    Estimate,
    Estimates,
    State,
    likelihood_statistics,
)
from mlfit.core.models.distribution import Conditional, Distribution
from mlfit.core.models.distribution_fit import Density, Truth, require_known
from mlfit.core.models.estimator import NO_VALUES, Rejection, Summary
from mlfit.core.models.likelihood_options import LikelihoodOptions
from mlfit.core.models.registry import family_named
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.fits import Fits
from mlfit.core.results.parameter_names import Names
from mlfit.core.results.result import Fit, Notice, Result, as_float
from mlfit.core.summaries.all_rows import Held
from mlfit.errors import FitError, UsageError, require_option
from mlfit.records import dataclass

if TYPE_CHECKING:
    from mlfit.core.likelihood.derived import Derivations
    from mlfit.core.likelihood.maximum import Maximum
    from mlfit.core.likelihood.parameter_map import ParameterMap
    from mlfit.core.likelihood.uncertainty import Fitted, Uncertainty
    from mlfit.core.models.specification import Specification


class Savable(Summary, Protocol):
    def state(self, index: int) -> Mapping[str, Any]:
        """What a saved fit keeps of one dataset, besides its parameters."""


S = TypeVar("S", bound=Savable)


NO_SPREAD = Notice(
    "no-spread",
    "the values are all equal, so the likelihood has no maximum; "
    "this family needs at least two different values",
)
# The defaults of `simulate`, for fits that take a search.
SEARCH_SIZES, SEARCH_TRIALS = (10, 30, 100), 2_000


def searched(
    parameters: Mapping[str, Estimate],
    log_likelihood: Array,
    n: Array,
    constant: Array,
    correlation: Any = 0.0,
) -> Estimates:
    """The estimates of a family that has no maximum for equal values. NaN marks a failed search.

    `correlation` is between the last two parameters.
    """
    too_few = "there are too few values to correct {}: it would fall below 0"
    warnings = [
        (np.isnan(each.unbiased), Notice("correction-too-large", too_few.format(name)))
        for name, each in parameters.items()
        if each.unbiased is not None
    ]
    errors = [
        (n == 0, NO_VALUES),
        (constant, NO_SPREAD),
        (~np.isfinite(log_likelihood), NOT_CONVERGED),
    ]
    return Estimates(
        parameters,
        likelihood_statistics(log_likelihood, len(parameters), n),
        errors,
        warnings,
        lambda at: apart(
            np.eye(len(parameters) - 2), of_pair(np.broadcast_to(correlation, len(n))[at])
        ),
    )


@dataclass(frozen=True)
class Univariate(LikelihoodOptions, Density[S]):
    """The engine's modules are imported only once an option or an interval needs them."""

    ranked = True
    describes_values: ClassVar[bool] = False  # whether it has statistics besides the likelihood's
    has_many_peaks: ClassVar[bool] = False
    fixable: ClassVar[Collection[str]] = ()  # what a fast path can hold fixed

    quantiles: Sequence[float] = ()

    def __post_init__(self) -> None:
        self.require_meaning()
        if self._is_specified or self.derive:
            _ = self.derivations.quantities
            require_option(
                not self.quantiles or self.derivations.family is not None,
                "--quantiles needs one fitted distribution, but --let gives each row its own",
            )

    @classmethod
    def suits(cls, options: LikelihoodOptions) -> bool:
        """Whether this estimator's own solver gives the estimates."""
        is_plain = options.has_plain_rows and not (options.let or options.start or options.prior)
        return is_plain and set(options.fix) <= set(cls.fixable)

    @property
    def family(self) -> Family:
        return family_named(self.name)

    @lazy
    def specification(self) -> Specification:
        from mlfit.core.models.specification import Specification

        return Specification(self, self.family)

    @lazy
    def parameters(self) -> ParameterMap:
        return self.specification.map()

    @property
    def context(self) -> Sequence[Extra]:
        return self.specification.context if self._is_specified else ()

    @abstractmethod
    def estimate(self, summary: S, schema: Schema) -> Estimates: ...

    @abstractmethod
    def collapsed(self, summary: S) -> AnyRows:
        """As few weighted rows as give the same likelihood, but for a constant, under `terms`."""

    def terms(self, rows: Block, at: Values) -> Array:
        return self.family.log_density(rows.y[0], at)

    def fit(self, summary: S, schema: Schema, level: float | None) -> Fits:
        return self._fits(summary, schema, level, None)

    def fit_with_rows(self, summary: S, rows: Block, schema: Schema, level: float | None) -> Fits:
        return self._fits(summary, schema, level, distinct(rows) if self.quantiles else None)

    def inferred(self, summary: S, schema: Schema) -> Estimates:
        estimates = self.estimate(summary, schema)
        if self._is_complete(estimates, 0.5):
            return estimates
        return self.uncertainty(self.fitted(summary, estimates)).estimates

    def fitted(self, summary: S, estimates: Estimates) -> Fitted:
        """The fast path's estimates, with a likelihood that is built when first needed."""
        from mlfit.core.likelihood.likelihood import Likelihood
        from mlfit.core.likelihood.maximum import maximum_at
        from mlfit.core.likelihood.uncertainty import Fitted

        rows, values = self.collapsed(summary), {k: v.value for k, v in estimates.by_name.items()}

        def maximum() -> Maximum:
            sizes = rows.reduced(
                lambda own: np.max([own.segments.max(np.abs(each)) for each in own.y], axis=0),
                np.maximum,
            )
            likelihood = Likelihood(self.parameters, rows, self.terms, sizes)
            point = self.parameters.point(values, estimates.size)
            return maximum_at(likelihood, point, estimates.failed())

        return Fitted(estimates, rows.n, self.parameters, cache(maximum))

    def uncertainty(self, fitted: Fitted) -> Uncertainty:
        from mlfit.core.likelihood.uncertainty import Uncertainty

        quantiles = {
            Names.every("fitted_quantile", [f"{share:.15g}"]): self.derivations.fitted_quantile(
                share
            )
            for share in self.quantiles
        }
        derived, is_penalised = self.derivations.quantities, bool(self.prior)
        return Uncertainty(
            fitted, self.method, derived, quantiles, is_penalised, int(self.trials), int(self.seed)
        )

    def examined(self, summary: S, schema: Schema, level: float | None) -> tuple[Estimates, State]:
        """The estimates with their intervals, and notes on the ends that are null."""
        estimates = self.estimate(summary, schema)
        if not self._is_complete(estimates, level):
            estimates = self.uncertainty(self.fitted(summary, estimates)).with_notes(level)
        return estimates, summary.state

    def settled(self, summary: S, schema: Schema, level: float | None) -> Uncertainty:
        """For a look at the likelihood around the estimates."""
        return self.uncertainty(self.fitted(summary, self.estimate(summary, schema)))

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        if self._is_specified:
            yield from self.specification.rejections(block)
        elif (support := self.family.support) != REALS:
            reason = f"is outside the {self.name} family, which takes {support.wording}"
            yield Rejection(~support.holds(block.x[0]), 0, reason)

    def is_positive(self, parameter: str) -> bool:
        return any(each.domain.low == 0 for each in self._scalars if each.name == parameter)

    def is_edge(self, parameter: str) -> bool:
        return any(each.kind == "edge" for each in self._scalars if each.name == parameter)

    @property
    def fixed(self) -> Collection[str]:
        return self.specification.fixed if self._is_specified else ()

    def extremes(self, fit: Fit) -> Extremes | None:
        # A pair's first summary is of the values themselves. Moments have a `first` value instead.
        state = fit.state["first"] if "second" in fit.state else fit.state
        return Extremes(as_float(state.get("low")), as_float(state.get("high")))

    def with_stuck_test(self, comparison: Comparison, schema: Callable[[], Schema]) -> Comparison:
        baseline, new = comparison.baseline, comparison.new
        if (known := self.extremes(baseline)) and np.isnan(known.low):
            known = self.likely_extremes(baseline, schema())
        if not (known and known.low < known.high):
            return comparison
        found = None if new.error else self.extremes(new)
        if found.low == found.high if found else new.error and new.error.code == "no-spread":
            with suppress(FitError):
                if isinstance(model := self.model(baseline, schema()), Distribution):
                    share = tie_share(model.family, model.at, known, found.low if found else None)
                    return with_stuck(comparison, stuck_p_value(share, baseline.n, new.n), known)
        return comparison

    def likely_extremes(self, fit: Result, schema: Schema) -> Extremes:
        with suppress(FitError):
            if isinstance(model := self.model(fit, schema), Distribution):
                low, high = model.quantile(np.array([0.5, fit.n + 0.5]) / (fit.n + 1)).tolist()
                return Extremes(low, high, are_estimated=True)
        return super().likely_extremes(fit, schema)

    def values(self, estimates: Callable[[str], Any]) -> Values:
        """From each name's estimates. A null is infinite where the family has such a limit."""
        return {
            each.name: np.nan_to_num(estimates(each.name), nan=np.inf)
            if each.limit == np.inf
            else estimates(each.name)
            for each in self._scalars
        }

    def model(self, fit: Fit, schema: Schema) -> Distribution | Conditional:
        values = self.values(fit.estimate)
        for each in self._scalars:
            value = values[each.name]
            if not each.domain.holds(value) and value != each.limit:
                what = "beyond the range of a double" if np.isnan(value) else f"{value:g}"
                raise FitError(
                    "degenerate", f"the model has no density, as its {each.name} is {what}"
                )
        return self.model_at(values)

    def model_at(self, values: Values) -> Distribution | Conditional:
        if not self._is_specified:
            return Distribution(self.family, values)
        if self.specification.columns:
            return Conditional(self.specification, self.parameters, values)
        at = self.parameters.at(values, Block.single(()))
        return Distribution(self.family, at, self.specification)

    def defaults(self) -> Values:
        return {each.name: self.fix.get(each.name, each.default) for each in self._scalars}

    def truth(self, given: Mapping[str, float]) -> Truth:
        require_known(given, self.defaults(), f"the {self.name} family")
        values = {**self.defaults(), **given}
        for each in self._scalars:
            value, wording = values[each.name], each.domain.wording.removeprefix("numbers ")
            require_option(np.isfinite(value), f"the true {each.name} must be finite")
            require_option(
                bool(each.domain.holds(value)),
                f"the true {each.name} must be {wording}, not {value:g}",
            )
        model = self.model_at(values)
        if not isinstance(model, Distribution):
            raise UsageError("a simulation has no columns, so --let can hold only --start names")
        require_option(
            not np.isnan(model.log_density(model.quantile(np.array([0.5])))).any(),
            f"the true parameters give no {self.name} distribution",
        )
        for name, quantity in self.derivations.quantities.items() if self.derive else ():
            values[name] = float(np.ravel(quantity.function(values))[0])
        return Truth(values, Schema((Variable("x"),)), model)

    @property
    def _is_specified(self) -> bool:
        """Whether the likelihood is anything but the family's own, over plain rows."""
        has_given = any(each.kind == "given" for each in self.family.parameters)
        own = self.fix or self.let or self.start or self.prior or self.resamples_rows
        return bool(own or has_given or not self.has_plain_rows)

    @property
    def _scalars(self) -> Sequence[Parameter]:
        return self.specification.scalars if self._is_specified else self.family.parameters

    @lazy
    def derivations(self) -> Derivations:
        from mlfit.core.likelihood.derived import Derivations

        family = None if self.specification.columns else self.family
        at = partial(self.parameters.at, rows=Block.single(()))
        return Derivations(self.derive, self.parameters.names, family, at)

    def _is_complete(self, estimates: Estimates, level: float | None) -> bool:
        """Whether the fast path's own intervals are those wanted, and nothing is to be added."""
        own = (each.interval for each in estimates.parameters.values())
        is_exact = not level or all(not each or np.all(each.method == "exact") for each in own)
        return is_exact and self.method == "auto" and not (self.derive or self.quantiles)

    def _fits(self, summary: S, schema: Schema, level: float | None, rows: Block | None) -> Fits:
        estimates, state = self.examined(summary, schema, level)
        if self.quantiles:
            rows = None if self.is_ranged else rows
            estimates = with_data_quantiles(estimates, self.quantiles, rows, level, bool(self.run))
        return estimates.fits(level, state)


class Searched(Univariate[Held]):
    """For a family with no fixed-size summary: it keeps the values, and searches them."""

    holds_rows = True
    default_sizes, default_trials = SEARCH_SIZES, SEARCH_TRIALS

    def summarise(self, block: Block, schema: Schema) -> Held:
        return Held.of(block)

    def collapsed(self, summary: Held) -> AnyRows:
        return summary.in_place().mapped(lambda rows: replace(rows, x=(), y=rows.x))


def one_row_each(n: Array, *columns: Array) -> Block:
    """For `collapsed`: each dataset as one row, which weighs as much as all of its own."""
    return Block(Segments(np.ones(len(n), int)), (), columns, n)
