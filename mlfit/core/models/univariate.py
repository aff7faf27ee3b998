"""The base of every family with named parameters for one column of numbers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeAlias, TypeVar

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.data.variables import Schema, Variable
from mlfit.core.inference.estimates import Estimate, Estimates, likelihood_statistics
from mlfit.core.models.distribution_fit import Density, Truth, require_known
from mlfit.core.models.estimator import NO_VALUES, Model, Rejection, Summary, require_option
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.result import Fit, Notice
from mlfit.core.summaries.all_rows import Held
from mlfit.errors import FitError

Values: TypeAlias = Mapping[str, float]


class Savable(Summary, Protocol):
    def state(self, index: int) -> Mapping[str, Any]:
        """What a saved fit keeps of one dataset, besides its parameters."""


S = TypeVar("S", bound=Savable)


@dataclass(frozen=True)
class Support:
    holds: Callable[[Array], Array]
    wording: str
    discrete: bool = False


REALS = Support(np.isfinite, "finite numbers")
POSITIVE = Support(lambda x: x > 0, "numbers above 0")
NON_NEGATIVE = Support(lambda x: x >= 0, "numbers from 0 up")
UNIT_INTERVAL = Support(lambda x: (x > 0) & (x < 1), "numbers strictly between 0 and 1")
COUNTS = Support(lambda x: (x >= 0) & (x == np.floor(x)), "whole numbers from 0 up", discrete=True)

NO_SPREAD = Notice(
    "no-spread",
    "the values are all equal, so the likelihood has no maximum; "
    "this family needs at least two different values",
)
NOT_CONVERGED = Notice("not-converged", "the search for the maximum likelihood did not converge")
# The defaults of `simulate`, for fits that take a search.
SEARCH_SIZES, SEARCH_TRIALS = (10, 30, 100), 2_000


def searched(
    parameters: Mapping[str, Estimate], log_likelihood: Array, n: Array, constant: Array
) -> Estimates:
    """The estimates of a family that has no maximum for equal values. NaN marks a failed search."""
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
        parameters, likelihood_statistics(log_likelihood, len(parameters), n), errors, warnings
    )


def split_tails(
    x: Array, middle: float, lower: Callable[[Array], Array], upper: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Both tails, computing only the smaller at each `x`."""
    is_low, small = x < middle, np.empty(len(x))
    small[is_low], small[~is_low] = lower(x[is_low]), upper(x[~is_low])
    return np.where(is_low, small, 1 - small), np.where(is_low, 1 - small, small)


class Family(Density[S]):
    """The distribution's functions take `at`, the parameters by name."""

    support: ClassVar[Support] = REALS
    ranked: ClassVar[bool] = True  # whether `compare` tries it unasked
    standard: ClassVar[Values]  # every parameter, with the value that `simulate` defaults to
    unbounded: ClassVar[tuple[str, ...]] = ()  # the parameters that need not be positive
    limiting: ClassVar[tuple[str, ...]] = ()  # those that may be infinite, and so null

    @abstractmethod
    def estimate(self, summary: S, schema: Schema) -> Estimates: ...

    @abstractmethod
    def log_density(self, x: Array, at: Values) -> Array: ...

    @abstractmethod
    def tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        """P(X ≤ x) and P(X > x), each accurate where it is small."""

    @abstractmethod
    def quantile(self, share: Array, at: Values) -> Array: ...

    @abstractmethod
    def draw(self, random: np.random.Generator, size: int, at: Values) -> Array: ...

    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        """The logarithms of `tails`. Families with light tails keep them from underflowing."""
        lower, upper = self.tails(x, at)
        return np.log(lower), np.log(upper)

    def fit(self, summary: S, schema: Schema, level: float | None) -> list[Fit]:
        return self.estimate(summary, schema).fits(level, summary.state)

    def rejections(self, block: Block, schema: Schema) -> Iterator[Rejection]:
        if self.support is not REALS:
            reason = f"is outside the {self.name} family, which takes {self.support.wording}"
            yield Rejection(~self.support.holds(block.x[0]), 0, reason)

    def is_positive(self, parameter: str) -> bool:
        return parameter.partition("[")[0] not in self.unbounded

    def values(self, fit: Fit) -> Values:
        """A null is infinite where the family has such a limit, and otherwise unknown."""
        return {
            name: np.inf
            if entry["estimate"] is None and name in self.limiting
            else fit.estimate(name)
            for name, entry in fit.parameters.items()
        }

    def model(self, fit: Fit, schema: Schema) -> Distribution:
        values = self.values(fit)
        for name, value in values.items():
            vanishes = value <= 0 and self.is_positive(name) and not self.support.discrete
            if vanishes or np.isnan(value):
                what = "0" if vanishes else "beyond the range of a double"
                raise FitError("degenerate", f"the model has no density, as its {name} is {what}")
        return Distribution(self, values)

    def defaults(self) -> Values:
        return self.standard

    def truth(self, given: Mapping[str, float]) -> Truth:
        require_known(given, self.defaults(), f"the {self.name} family")
        values = {**self.defaults(), **given}
        for name, value in values.items():
            require_option(np.isfinite(value), f"the true {name} must be finite")
            require_option(
                value > 0 or not self.is_positive(name),
                f"the true {name} must be above 0, not {value:g}",
            )
        return Truth(values, Schema((Variable("x"),)), Distribution(self, values))


class HeldFamily(Family[Held]):
    """A family with no fixed-size summary: it keeps the values, and searches them."""

    holds_rows = True
    default_sizes, default_trials = SEARCH_SIZES, SEARCH_TRIALS

    def summarise(self, block: Block, schema: Schema) -> Held:
        return Held.of(block)


@dataclass(frozen=True)
class Distribution(Model):
    """A family with its parameters set."""

    family: Family[Any]
    at: Values

    def log_likelihood(self, block: Block) -> Array:
        return self.log_density(block.x[0])

    def log_density(self, x: Array) -> Array:
        return np.where(self.family.support.holds(x), self.family.log_density(x, self.at), -np.inf)

    def quantile(self, share: Array) -> Array:
        return self.family.quantile(share, self.at)

    def sampler(self, random: np.random.Generator) -> Callable[[int], tuple[Array, ...]]:
        return lambda size: (np.asarray(self.family.draw(random, size, self.at), float),)
