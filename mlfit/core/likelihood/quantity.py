"""What an interval is for: a parameter, or a function of some."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import itemgetter

from mlfit.core.distributions.family import REALS, Support, Values
from mlfit.core.numerics.arrays import Array
from mlfit.records import dataclass


@dataclass(frozen=True)
class Quantity:
    """A function of the named parameters."""

    function: Callable[[Values], Array]
    names: Sequence[str]  # those that it depends on
    smoothed: Callable[[Values], Array] | None = None  # where it steps, as a quantile of counts
    domain: Support = REALS  # where that is known from its form
    gaussian_share: float | None = None  # where it is that quantile of a Gaussian on its `domain`

    @staticmethod
    def of(name: str, domain: Support = REALS) -> Quantity:
        return Quantity(itemgetter(name), [name], domain=domain)
