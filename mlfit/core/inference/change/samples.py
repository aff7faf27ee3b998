"""One side of a batch of comparisons: values in their order, with robust summaries of them."""

from __future__ import annotations

import numpy as np

from mlfit.core.data.block import Segments
from mlfit.core.numerics.arrays import Array
from mlfit.core.numerics.cached_property import lazy
from mlfit.records import dataclass

_LEAST_TO_TRIM = 10
_MOST_CORRELATION = 0.95
_LEAST_WORTH = 2  # of a series, in independent values; a short one can seem to be worth none


@dataclass(frozen=True)
class Samples:
    """No sample is empty."""

    values: Array
    segments: Segments
    logged: Array | bool = False  # which samples hold logarithms

    @property
    def n(self) -> Array:
        return self.segments.counts

    @lazy
    def kept(self) -> Array:
        """How many values are left once a fifth is trimmed from each end."""
        return np.asarray(self.n - 2 * self._trimmed)

    @lazy
    def winsorised(self) -> Array:
        """The values, with those that are trimmed moved to the nearest that is kept."""
        if not self._trimmed.any():
            return self.values
        return np.clip(self.values, *map(self.segments.spread, self._kept_ends))

    @lazy
    def typical(self) -> Array:
        """The trimmed mean. Counted up from the least, so that it is exact for equal values."""
        low, high = self.segments.min(self.winsorised), self.segments.max(self.winsorised)
        rises = self.segments.sum(self.winsorised - self.segments.spread(low))
        return np.asarray(low + (rises - self._trimmed * (high - low)) / self.kept)

    @lazy
    def error_variance(self) -> Array:
        """Of `typical`, as Yuen gives it for independent values."""
        return np.asarray(self._squares(self.winsorised) / (self.kept * (self.kept - 1.0)))

    @lazy
    def variance(self) -> Array:
        """Of one value, untrimmed, as the lone value that it predicts is."""
        return np.asarray(self._squares(self.values) / (self.n - 1))

    def inflation(self, series: Array) -> Array:
        """How much the autocorrelation of `series` multiplies the variance of its mean."""
        centred = self._centred(series)
        lagged = centred * np.roll(centred, 1)
        lagged[self.segments.starts] = 0
        measured = self.segments.sum(lagged) / self.segments.sum(centred**2)
        # A short series understates its autocorrelation.
        rho = np.clip(np.nan_to_num(measured + (1 + 4 * measured) / self.n), 0, _MOST_CORRELATION)
        return np.asarray(np.minimum((1 + rho) / (1 - rho), np.maximum(self.n / _LEAST_WORTH, 1)))

    def quantile(self, share: float) -> Array:
        return self.ranked((self.n - 1) * share)

    def ranked(self, ranks: Array) -> Array:
        """Interpolated between the sorted values, which count from 0. Infinite past either end."""
        inside = np.clip(ranks, 0, self.n - 1)
        below, above = (
            self._sorted[self.segments.starts + whole(inside).astype(np.intp)]
            for whole in (np.floor, np.ceil)
        )
        gap, part = above - below, inside % 1
        # It is the values themselves that are interpolated, as in `fit --quantiles`.
        found = below + np.where(self.logged, np.log1p(np.expm1(gap) * part), gap * part)
        return np.where(ranks < 0, -np.inf, np.where(ranks > self.n - 1, np.inf, found))

    @lazy
    def _sorted(self) -> Array:
        if len(self.values) == len(self.n):
            return self.values
        if len(self.n) == 1:
            return np.sort(self.values)
        by_value = np.argsort(self.values)
        by_sample, _ = Segments.sorting(self.segments.ids()[by_value], len(self.n))
        return np.asarray(self.values[by_value[by_sample]])

    @lazy
    def _trimmed(self) -> Array:
        return np.where(self.n >= _LEAST_TO_TRIM, self.n // 5, 0)

    @property
    def _kept_ends(self) -> tuple[Array, Array]:
        return self.ranked(self._trimmed), self.ranked(self.n - 1 - self._trimmed)

    def _centred(self, values: Array) -> Array:
        rises = values - self.segments.spread(self.segments.first(values))
        return np.asarray(rises - self.segments.spread(self.segments.sum(rises) / self.n))

    def _squares(self, values: Array) -> Array:
        return self.segments.sum(self._centred(values) ** 2)
