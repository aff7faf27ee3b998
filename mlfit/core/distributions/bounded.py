"""A fitted distribution as its rows could see it: within their bounds of truncation."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.distributions.common import bisected_quantile
from mlfit.core.distributions.family import Family, Values
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import log_complement
from mlfit.records import dataclass

_FAR_TAIL = np.log(1e-6)
_NODES_IN_MEAN, _COUNTS_IN_MEAN = 113, 1_000


@dataclass(frozen=True)
class Bounded:
    """A family within the bounds of truncation. Parameters and bounds may have one for each row."""

    family: Family
    at: Values
    floor: Any = -np.inf
    ceiling: Any = np.inf

    @property
    def is_whole(self) -> bool:
        return bool(np.isinf(self.floor).all() and np.isinf(self.ceiling).all())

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
        logs = self.family.log_density(x, self.at) - log_between(*self._ends)
        return np.nan_to_num(np.where(inside, np.exp(logs), 0.0))

    def log_tails(self, x: Array) -> tuple[Array, Array]:
        if self.is_whole and not np.isinf(x).any():
            return self.family.log_tails(x, self.at)
        (start, end), own = self._ends, self._tails(np.clip(x, self._below_floor, self.ceiling))
        whole = log_between(start, end)
        return log_between(start, own) - whole, log_between(own, end) - whole

    def quantile(self, share: Array) -> Array:
        if self.is_whole:
            return self.family.quantile(share, self.at)
        start, end = self._ends
        values = self.family.quantile(
            np.exp(start[0]) + share * (np.exp(end[0]) - np.exp(start[0])), self.at
        )
        if (is_far := (start[1] < _FAR_TAIL) | (end[0] < np.log(np.finfo(float).tiny))).any():
            values = np.where(is_far, self._far_quantile(share + 0 * is_far), values)
        is_discrete = self.family.support.discrete
        highest = np.floor(self.ceiling) if is_discrete else self.ceiling
        values = np.clip(values, self._below_floor + is_discrete, highest)
        return np.asarray(values.reshape(np.broadcast_shapes(np.shape(share), self._shape)))

    def mean(self) -> Array:
        """NaN where there is none."""
        if self.is_whole:
            return self.family.mean(self.at)
        values, weights = self.nodes(
            _COUNTS_IN_MEAN if self.family.support.discrete else _NODES_IN_MEAN
        )
        has_mean = np.isfinite(self.family.mean(self.at)) | np.isfinite(self.ceiling - self.floor)
        return np.where(has_mean, (values * weights).sum(axis=0), np.nan)

    def nodes(self, count: int) -> tuple[Array, Array]:
        """About so many (nodes, rows) values, with weights that add up to 1, for averages."""
        from scipy.special import ndtr

        scores = np.linspace(-7, 7, count)[:, None]
        weights = np.exp(-scores * scores / 2)
        if self.family.is_gaussian and self.is_whole:  # which are exact to the fifth power
            scores, weights = np.array([[-1], [0], [1]]) * 3**0.5, np.array([[1.0], [4], [1]])
        if not self.family.support.discrete:
            return self.quantile(ndtr(scores)), weights / weights.sum()
        # Every count where they are few, and else the lowest ones and then ever fewer.
        low, high = self.quantile(ndtr(scores[[0, -1]]))
        steps = np.arange(min(count, np.nanmax(high - low, initial=1) + 1))[:, None]
        values = low + np.rint(
            steps + np.maximum(high - low - steps[-1], 0) * (steps / max(steps[-1, 0], 1)) ** 2
        )
        weights = self.density(values) * (np.gradient(values, axis=0) if len(steps) > 1 else 1)
        return values, weights / weights.sum(axis=0)

    def _far_quantile(self, share: Array) -> Array:
        """Where the window holds too little of the family for its own quantile to find it."""

        def reaches(x: Array) -> Array:
            return np.asarray(np.exp(self.log_tails(x)[0]) >= share)

        anchor = np.where(np.isfinite(self.floor), self.floor, self.ceiling)
        width = np.abs(anchor) + 1 + 0 * share
        for _ in range(100):
            low, high = anchor - width, anchor + width
            if not (is_short := (~reaches(high) | reaches(low)) & (share > 0) & (share < 1)).any():
                break
            width = np.where(is_short, 16 * width, width)
        return bisected_quantile(reaches, share, low, high, self.family.support.discrete)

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
    def _shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*map(np.shape, (*self.at.values(), self.floor, self.ceiling)))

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


def log_between(start: tuple[Array, Array], end: tuple[Array, Array]) -> Array:
    """From the log tails at two values, by way of the nearer tail."""
    is_low = end[0] < start[1]
    tail = np.where(is_low, end[0], start[1])
    gap = np.minimum(np.where(is_low, start[0], end[1]) - tail, 0)
    return np.where(tail == -np.inf, -np.inf, tail + log_complement(gap))
