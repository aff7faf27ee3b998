"""One side of a batch of comparisons: values in their order, with robust summaries of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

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
    trims: bool = True
    blur: Array | float = 0.0  # values this near are ties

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
    def tied(self) -> Array:
        """Where there are several values, and those that are kept are all equal."""
        low, high = self._kept_ends
        return np.asarray((high - low <= self.blur) & (self.n > 1))

    @lazy
    def average(self) -> Array:
        """The mean of what is kept. Counted up from the least, so it is exact for equal values."""
        low, high = self._kept_ends
        rises = self.segments.sum(self.winsorised - self.segments.spread(low))
        return np.asarray(low + (rises - self._trimmed * (high - low)) / self.kept)

    @lazy
    def variance(self) -> Array:
        """Of one value, untrimmed, as the lone value that it predicts is."""
        return np.asarray(self.segments.sum(self.centred(self.values) ** 2) / (self.n - 1))

    @property
    def spacing(self) -> tuple[Array, Array]:
        """The least gap between different values, infinite if there is none; and if any repeat."""
        gaps = np.diff(self._sorted, prepend=0.0)
        gaps[self.segments.starts] = np.inf
        return self.segments.min(np.where(gaps > 0, gaps, np.inf)), self.segments.min(gaps) == 0

    @property
    def is_tally(self) -> Array:
        """Where the values are sorted and mostly repeat, as when counts are written out."""
        steps = np.diff(self.values, prepend=0.0)
        steps[self.segments.starts] = 0
        rises, falls = (self.segments.sum(each.astype(np.int32)) for each in (steps > 0, steps < 0))
        return np.asarray((np.minimum(rises, falls) == 0) & (10 * (rises + falls) < self.n))

    def deviations(self, step: Callable[[], Array]) -> Array:
        """Of the winsorised values. Ties hide that a cut may move, so there it gets one `step`."""
        if not self._trimmed.any():
            return self.centred(self.values)
        low, high = self._kept_ends
        below, above = self.ranked(self._trimmed - 1), self.ranked(self.n - self._trimmed)
        among_ties = (np.array([low - below, above - high]) <= self.blur) | self.tied
        if not among_ties.any():
            return self.centred(self.winsorised)
        room = np.where(among_ties, step(), 0.0)
        ends = map(self.segments.spread, (low - room[0], high + room[1]))
        return self.centred(np.clip(self.values, *ends))

    def covariance(self, deviations: Array, others: Array) -> Array:
        """Of two averages, as Yuen gives it for independent values."""
        return np.asarray(self.segments.dot(deviations, others) / (self.kept * (self.kept - 1.0)))

    def centred(self, values: Array) -> Array:
        rises = values - self.segments.spread(self.segments.first(values))
        rises -= self.segments.spread(self.segments.sum(rises) / self.n)
        return np.asarray(rises)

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
        return np.where(self.n >= _LEAST_TO_TRIM, self.n // 5 * self.trims, 0)

    @lazy
    def _kept_ends(self) -> tuple[Array, Array]:
        if not self._trimmed.any():
            return self.segments.min(self.values), self.segments.max(self.values)
        return self.ranked(self._trimmed), self.ranked(self.n - 1 - self._trimmed)


def inflations(series: Iterable[tuple[Segments, Array]]) -> list[Array]:
    """What one autocorrelation, shared by centred series, multiplies each mean's variance by.

    Each series votes by its length, so that a noisier one does not decide alone.
    """
    sizes, votes = [], []
    for segments, centred in series:
        lagged = centred * np.roll(centred, 1)
        lagged[segments.starts] = 0
        measured = segments.sum(lagged) / segments.dot(centred, centred)
        sizes.append(segments.counts)
        votes.append(measured + (1 + 4 * measured) / segments.counts)  # short series understate it
    weights = np.where(np.isnan(votes), 0, sizes)
    shared = np.nansum(weights * votes, axis=0) / np.maximum(weights.sum(axis=0), 1)
    rho = np.clip(shared, 0, _MOST_CORRELATION)
    return [np.minimum((1 + rho) / (1 - rho), np.maximum(n / _LEAST_WORTH, 1)) for n in sizes]
