"""A mean, with how far the values diverge from it on a logarithmic scale.

Gamma, beta and Poisson likelihoods hang on a gap such as log(mean) − mean(log), which two plain
sums would lose to cancellation. As a Bregman divergence the gap is a sum of positive terms, and
two parts merge by adding how far each part's mean lies from the joint one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.special_functions import count_gap, log_gap
from mlfit.core.summaries.base import Batched
from mlfit.records import dataclass

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True)
class Divergence(Batched):
    sums = ("total",)

    mean: Array
    total: Array
    low: Array  # NaN, like `high`, for a model that was saved without it
    high: Array

    @staticmethod
    def between(x: Array, mean: Array) -> Array:
        raise NotImplementedError

    @classmethod
    def of(cls, block: Block) -> Self:
        values, segments = block.x[0], block.segments
        low, high = segments.min(values), segments.max(values)
        unit = np.ldexp(1.0, np.frexp(high)[1] - 1)
        mean = np.clip(
            np.nan_to_num(block.total(values / segments.spread(unit)) / block.n) * unit, low, high
        )
        total = block.total(cls.between(values, segments.spread(mean)))
        return cls(block.n, mean, total, low, high)

    def _combine(self, later: Self) -> Self:
        n = self.n + later.n
        larger, smaller = (
            np.where(self.n >= later.n, a.mean, b.mean) for a, b in ((self, later), (later, self))
        )
        mean = larger + (smaller - larger) * np.nan_to_num(np.minimum(self.n, later.n) / n)
        moved = (
            np.where(each.n > 0, each.n * self.between(each.mean, mean), 0.0)
            for each in (self, later)
        )
        low = np.minimum(*(np.where(each.n > 0, each.low, np.inf) for each in (self, later)))
        high = np.maximum(self.high, later.high)  # no value is below an empty dataset's 0
        total = self.total + later.total + sum(moved)
        return type(self)(n, mean, total, np.where(n > 0, low, 0.0), high)


class LogGap(Divergence):
    """`total` / n is log(mean) − mean(log)."""

    @staticmethod
    def between(x: Array, mean: Array) -> Array:
        return log_gap(x, mean)


class CountGap(Divergence):
    """`total` is Σ x log(x / mean), half the Poisson deviance."""

    @staticmethod
    def between(x: Array, mean: Array) -> Array:
        return count_gap(x, mean)
