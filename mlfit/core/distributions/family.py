"""What a family of distributions declares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.numerics.arrays import Array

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

    def holds(self, x: Array) -> Array:
        inside = ((x >= self.low) if self.closed else (x > self.low)) & (x < self.high)
        return np.asarray(inside & (x == np.floor(x)) if self.discrete else inside)


REALS = Support(-np.inf, np.inf, "finite numbers")
POSITIVE = Support(0.0, np.inf, "numbers above 0")
NON_NEGATIVE = Support(0.0, np.inf, "numbers from 0 up", closed=True)
UNIT_INTERVAL = Support(0.0, 1.0, "numbers strictly between 0 and 1")
COUNTS = Support(0.0, np.inf, "whole numbers from 0 up", closed=True, discrete=True)


@dataclass(frozen=True)
class Parameter:
    name: str
    domain: Support
    default: float  # what `simulate` takes to be true, unless it is told
    limit: float | None = None  # an end of the domain where the family is still a distribution


class Family(ABC):
    """Every function broadcasts its values against the parameters in `at`."""

    name: ClassVar[str]
    support: ClassVar[Support] = REALS
    parameters: Sequence[Parameter]

    @abstractmethod
    def log_density(self, x: Array, at: Values) -> Array:
        """For `x` in the support. Of counts, the log of the probability."""

    @abstractmethod
    def log_tails(self, x: Array, at: Values) -> tuple[Array, Array]:
        """log P(X ≤ x) and log P(X > x), finite and accurate however far out `x` is."""

    @abstractmethod
    def quantile(self, share: Array, at: Values) -> Array: ...

    @abstractmethod
    def draw(self, random: Random, size: int, at: Values) -> Array:
        """`size` values. A parameter that is an array has an entry for each."""

    @abstractmethod
    def start(self, rows: Block) -> Values:
        """A rough guess at each parameter for each dataset, from the values in `rows.x[0]`."""
