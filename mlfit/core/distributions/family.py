"""What a family of distributions declares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.numerics.arrays import Array
from mlfit.errors import require_option
from mlfit.records import dataclass

# Parameters by name. Each is a float, or an array that broadcasts against the values.
Values: TypeAlias = Mapping[str, Any]
Random: TypeAlias = "np.random.Generator"  # quoted, as importing it takes longer than a small fit


@dataclass(frozen=True)
class Support:
    """The values that a family takes: those between `low` and `high`, and the ends if `closed`."""

    low: float
    high: float
    wording: str
    closed: bool = False
    discrete: bool = False
    is_cut: bool = False  # whether its ends merely cut a wider range, and so bend no interval

    def holds(self, x: Any) -> Array:
        if self.closed:
            inside = (x >= self.low) & (x <= self.high) & np.isfinite(x)
        else:
            inside = (x > self.low) & (x < self.high)
        return np.asarray(inside & (x == np.floor(x)) if self.discrete else inside)

    @property
    def is_bounded(self) -> bool:
        return self.low > -np.inf or self.high < np.inf

    def unbounded(self, x: Any) -> Array:
        """Stretched over the whole line: by a logarithm, the log odds, or not at all."""
        if not self.is_bounded:
            return np.asarray(x, float)
        above = np.log(np.subtract(x, self.low)) if self.low > -np.inf else 0
        return np.asarray(
            above if self.high == np.inf else above - np.log(np.subtract(self.high, x))
        )

    def bounded(self, u: Any) -> Array:
        """The inverse of `unbounded`."""
        if self.low == -np.inf:
            return np.asarray(self.high - np.exp(-u) if self.is_bounded else u)
        width = np.exp(u) if self.high == np.inf else (self.high - self.low) / (1 + np.exp(-u))
        return np.asarray(np.minimum(self.low + width, self.high) if self.low else width)

    def stretch(self, x: Any) -> Array:
        """The slope of `bounded`, where it gives `x`."""
        if self.low == -np.inf:
            return np.asarray(self.high - x) if self.is_bounded else np.ones(np.shape(x))
        room = 1.0 if self.high == np.inf else (self.high - x) / (self.high - self.low)
        return np.asarray((x - self.low) * room)


REALS = Support(-np.inf, np.inf, "finite numbers")
POSITIVE = Support(0.0, np.inf, "numbers above 0")
NON_NEGATIVE = Support(0.0, np.inf, "numbers from 0 up", closed=True)
UNIT_INTERVAL = Support(0.0, 1.0, "numbers strictly between 0 and 1")
PROBABILITY = Support(0.0, 1.0, "numbers from 0 to 1", closed=True)
COUNTS = Support(0.0, np.inf, "whole numbers from 0 up", closed=True, discrete=True)


@dataclass(frozen=True)
class Parameter:
    name: str
    domain: Support
    default: float  # what `simulate` takes to be true, unless it is told
    limit: float | None = None  # an end of the domain where the family is still a distribution
    # How the likelihood depends on it, where that is not smoothly:
    # "given" keeps its default unless it is fixed, and is never estimated;
    # "edge" is an end of the values that can occur; "corner" makes a corner at each value;
    # "share" adds up to 1 with the others of its kind.
    kind: Literal["smooth", "given", "edge", "corner", "share"] = "smooth"
    is_spread: bool = False  # whether it sets how widely values scatter, for any given centre
    is_logarithm: bool = False  # whether it shifts when the values are scaled
    regular_from: float = -np.inf  # below this its bias has no expansion, so this one's stands in
    bounds: tuple[float, ...] = ()  # ends of the domain that an estimate or an interval may reach

    def within(self, low: float, high: float) -> Parameter:
        """Kept to a range, as far as its own domain goes."""
        own = self.domain
        ends = max(low, own.low), min(high, own.high)
        allowed = (*self.bounds, *(e for e in (low, high) if own.holds(e)))
        bounds = tuple(end for end in ends if end in allowed and np.isfinite(end))
        wording = f"numbers from {ends[0]:g} to {ends[1]:g}"
        limit = self.limit if self.limit in ends else None
        return replace(
            self, domain=Support(*ends, wording, is_cut=bool(bounds)), limit=limit, bounds=bounds
        )

    @property
    def limits(self) -> list[float]:
        return [*dict.fromkeys(each for each in (self.limit, *self.bounds) if each is not None)]

    def allows(self, value: Any) -> Array:
        return np.asarray(self.domain.holds(value) | np.isin(value, self.limits))

    def require_true(self, value: float) -> None:
        """For a value to simulate from."""
        wording = self.domain.wording.removeprefix("numbers ")
        require_option(
            bool(self.allows(value)), f"the true {self.name} must be {wording}, not {value:g}"
        )


@dataclass(frozen=True)
class Response:
    """The quantity that a regression's inputs give, and the parameter that it sets."""

    parameter: str
    domain: Support = REALS  # its `unbounded` is the link
    # The parameter, from the quantity and the other parameters.
    setting: Callable[[Any, Values], Any] | None = None


class Family(ABC):
    """Every function broadcasts its values against the parameters in `at`."""

    name: ClassVar[str]
    support: ClassVar[Support] = REALS
    parameters: Sequence[Parameter]
    response: ClassVar[Response | None] = None
    is_gaussian: ClassVar[bool] = False  # on the scale where its support has no ends

    @abstractmethod
    def log_density(self, x: Array, at: Values) -> Array:
        """For `x` in the support. Of counts, the log of the probability."""

    @abstractmethod
    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        """log P(X ≤ x) and log P(X > x), finite and accurate however far out `x` is."""

    def log_survival(self, x: Array, at: Values) -> Array:
        """The upper tail alone, for a family to override where that is cheaper."""
        return self.log_tails(x, at)[1]

    @abstractmethod
    def quantile(self, share: Array, at: Values) -> Array: ...

    @abstractmethod
    def draw(self, random: Random, size: int, at: Values) -> Array:
        """`size` values. A parameter that is an array has an entry for each."""

    @abstractmethod
    def start(self, rows: Block) -> Values:
        """A rough guess at each parameter for each dataset, from the values in `rows.x[0]`."""

    def mean(self, at: Values) -> Array:
        """NaN where there is none. Needed wherever `response` is."""
        raise NotImplementedError

    def noise(self, at: Values) -> Any:
        """One over a value's information about the linked `response`, up to a constant factor."""
        is_location = self.response is not None and self.response.parameter == "location"
        return at["scale"] ** 2 if is_location else 1.0

    def misfits(self, x: Array, at: Values) -> tuple[Array, Array]:
        """Where R's glm has the family: each value's deviance, and its squared Pearson residual."""
        raise NotImplementedError

    def parts(self, x: Array, at: Values) -> Mapping[str, Array]:
        """Where it has several: the chance that each value is from each."""
        return {}

    def ends(self, known: Values) -> tuple[Any, Any]:
        """The least and greatest value that can occur, as far as the `known` parameters tell."""
        return self.support.low, self.support.high

    def canonical(self, at: Values) -> Values:
        """Of parameters that give the same distribution, those that are reported."""
        return at
