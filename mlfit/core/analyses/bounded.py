"""A fitted distribution as its rows could see it: within their bounds of truncation."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.distributions.family import Family, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import log_complement
from mlfit.records import dataclass


@dataclass(frozen=True)
class Bounded:
    """A family within the bounds of truncation. Parameters and bounds may have one for each row."""

    family: Family
    at: Values
    floor: Any = -np.inf
    ceiling: Any = np.inf

    @property
    def is_shared(self) -> bool:
        """Whether every row has the same parameters."""
        return all(len(np.unique(each)) == 1 for each in self.at.values())

    @property
    def has_one_window(self) -> bool:
        return len(np.unique(self.floor)) == len(np.unique(self.ceiling)) == 1

    def of_rows(self, rows: Any) -> Bounded:
        def own(values: Any) -> Any:
            return values[rows] if np.size(values) > 1 else values

        at = {name: own(each) for name, each in self.at.items()}
        return Bounded(self.family, at, own(self.floor), own(self.ceiling))

    def widest(self, floor: float = -np.inf) -> Bounded:
        """Within one window, which holds every row's from `floor` up."""
        return replace(self, floor=max(np.min(self.floor), floor), ceiling=np.max(self.ceiling))

    def density(self, x: Array) -> Array:
        inside = self.family.support.holds(x) & (x >= self.floor) & (x <= self.ceiling)
        logs = self.family.log_density(x, self.at) - _log_between(*self._ends)
        return np.nan_to_num(np.where(inside, np.exp(logs), 0.0))

    def log_tails(self, x: Array) -> tuple[Array, Array]:
        (start, end), own = self._ends, self._tails(np.clip(x, self._below_floor, self.ceiling))
        whole = _log_between(start, end)
        return _log_between(start, own) - whole, _log_between(own, end) - whole

    def quantile(self, share: Array) -> Array:
        start, end = (np.exp(each[0]) for each in self._ends)
        values = self.family.quantile(start + share * (end - start), self.at)
        return np.asarray(np.clip(values, self.floor, self.ceiling))

    def normal_scores(
        self, low: Array, high: Array, random: np.random.Generator
    ) -> tuple[Array, Array]:
        """Quantile residuals of both ends of each row, which are Gaussian if the model is true.

        A count is placed at random within its step, as Dunn and Smyth propose.
        """
        from scipy.special import ndtri_exp

        start, end = self.log_tails(low - self.family.support.discrete), self.log_tails(high)
        if self.family.support.discrete:
            share = random.random(len(low))
            within = np.logaddexp(np.log1p(-share) + start, np.log(share) + end)
            start, end = (np.where(low == high, within, each) for each in (start, end))  # type: ignore[assignment]
        lower, upper = (
            np.where(under < over, ndtri_exp(under), -ndtri_exp(over))
            for under, over in (start, end)
        )
        return lower, upper

    @property
    def _below_floor(self) -> Any:
        return np.ceil(self.floor) - 1 if self.family.support.discrete else self.floor

    @property
    def _ends(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        return self._tails(self._below_floor), self._tails(self.ceiling)

    def _tails(self, x: Any) -> tuple[Array, Array]:
        support = self.family.support
        x = np.atleast_1d(np.floor(x) if support.discrete else x)
        before = x < support.low if support.discrete else x <= support.low
        after = x >= support.high
        under, over = self.family.log_tails(np.where(before | after, 1.0, x), self.at)
        return (
            np.where(before, -np.inf, np.where(after, 0.0, under)),
            np.where(before, 0.0, np.where(after, -np.inf, over)),
        )


def _log_between(start: tuple[Array, Array], end: tuple[Array, Array]) -> Array:
    """From the log tails at two values, by way of the nearer tail."""
    is_low = end[0] < start[1]
    tail = np.where(is_low, end[0], start[1])
    gap = np.minimum(np.where(is_low, start[0], end[1]) - tail, 0)
    return np.where(tail == -np.inf, -np.inf, tail + log_complement(gap))
