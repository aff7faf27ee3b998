"""Fitting a family of distributions to one column of numbers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema, Variable
from mlfit.core.distributions.family import REALS, Family, Values
from mlfit.core.inference.correlations import apart, of_pair
from mlfit.core.inference.estimates import Estimate, Estimates, likelihood_statistics
from mlfit.core.models.distribution_fit import Density, Truth, require_known
from mlfit.core.models.estimator import NO_VALUES, Model, Rejection, Summary, require_option
from mlfit.core.models.registry import family_named
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.fits import Fits
from mlfit.core.results.result import Fit, Notice
from mlfit.core.summaries.all_rows import Held
from mlfit.errors import FitError


class Savable(Summary, Protocol):
    def state(self, index: int) -> Mapping[str, Any]:
        """What a saved fit keeps of one dataset, besides its parameters."""


S = TypeVar("S", bound=Savable)


NO_SPREAD = Notice(
    "no-spread",
    "the values are all equal, so the likelihood has no maximum; "
    "this family needs at least two different values",
)
NOT_CONVERGED = Notice("not-converged", "the search for the maximum likelihood did not converge")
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


class Univariate(Density[S]):
    ranked: ClassVar[bool] = True  # whether `compare` tries it unasked

    @property
    def family(self) -> Family:
        return family_named(self.name)

    @abstractmethod
    def estimate(self, summary: S, schema: Schema) -> Estimates: ...

    def fit(self, summary: S, schema: Schema, level: float | None) -> Fits:
        return self.estimate(summary, schema).fits(level, summary.state)

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        if (support := self.family.support) != REALS:
            reason = f"is outside the {self.name} family, which takes {support.wording}"
            yield Rejection(~support.holds(block.x[0]), 0, reason)

    def is_positive(self, parameter: str) -> bool:
        return any(
            each.domain.low == 0 for each in self.family.parameters if each.name == parameter
        )

    def values(self, estimates: Callable[[str], Any]) -> Values:
        """From each name's estimates. A null is infinite where the family has such a limit."""
        return {
            each.name: np.nan_to_num(estimates(each.name), nan=np.inf)
            if each.limit == np.inf
            else estimates(each.name)
            for each in self.family.parameters
        }

    def model(self, fit: Fit, schema: Schema) -> Distribution:
        values = self.values(fit.estimate)
        for each in self.family.parameters:
            value = values[each.name]
            if np.isnan(value) or (value <= each.domain.low and value != each.limit):
                what = "beyond the range of a double" if np.isnan(value) else "0"
                raise FitError(
                    "degenerate", f"the model has no density, as its {each.name} is {what}"
                )
        return Distribution(self.family, values)

    def defaults(self) -> Values:
        return {each.name: each.default for each in self.family.parameters}

    def truth(self, given: Mapping[str, float]) -> Truth:
        require_known(given, self.defaults(), f"the {self.name} family")
        values = {**self.defaults(), **given}
        for name, value in values.items():
            require_option(np.isfinite(value), f"the true {name} must be finite")
            require_option(
                value > 0 or not self.is_positive(name),
                f"the true {name} must be above 0, not {value:g}",
            )
        return Truth(values, Schema((Variable("x"),)), Distribution(self.family, values))


class Searched(Univariate[Held]):
    """For a family with no fixed-size summary: it keeps the values, and searches them."""

    holds_rows = True
    default_sizes, default_trials = SEARCH_SIZES, SEARCH_TRIALS

    def summarise(self, block: Block, schema: Schema) -> Held:
        return Held.of(block)


@dataclass(frozen=True)
class Distribution(Model):
    """A family with its parameters set."""

    family: Family
    at: Values

    def log_likelihood(self, block: Block) -> Array:
        return self.log_density(block.x[0])

    def log_density(self, x: Array) -> Array:
        return np.where(self.family.support.holds(x), self.family.log_density(x, self.at), -np.inf)

    def quantile(self, share: Array) -> Array:
        return self.family.quantile(share, self.at)

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        return lambda size: (np.asarray(self.family.draw(random, size, self.at), float),)
