"""Fitting rows that stay on the workers.

Datasets are packed into bins, and a worker fits each bin whole, as one machine would. A dataset
too large for a bin stays in its shards if its estimator can work from their sums.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.shards import Shards
from mlfit.core.data.variables import Schema
from mlfit.core.models.estimator import Estimator
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.fits import Fits
from mlfit.core.summaries.all_rows import Held
from mlfit.errors import UsageError
from mlfit.pipeline.cluster.connection import Cluster, Future
from mlfit.pipeline.outcome import Outcome
from mlfit.records import dataclass

T = TypeVar("T")

# As with shares, a bin's size depends on the input alone.
_FEWEST_ROWS_IN_BIN, _BINS_WANTED = 1_000_000, 64


@dataclass(frozen=True)
class Shard:
    """One job's rows in one share."""

    future: Future
    job: int
    recoding: Recoding
    filled: Array  # the datasets that it has rows of

    @staticmethod
    def of(future: Future, job: int, recoding: Recoding, counts: Array) -> Shard:
        return Shard(future, job, recoding, np.flatnonzero(counts).astype(np.int32))


@dataclass(frozen=True)
class KeptOutcome(Outcome):
    cluster: Cluster
    shards: Sequence[Shard]
    counts: Array  # of each dataset's rows

    def fits(self, which: int, level: float | None) -> Fits:
        estimator, schema = self.job.estimators[which], self.job.binding.schema
        wanted = self.counts > 0
        wanted[list(self.errors[which])] = False
        stays = wanted & (self.counts > self._bin_rows)
        stays &= not self.job.keeps_rows and estimator.takes_shards
        fit = partial(_fitted, estimator, schema, level)
        parts = self._in_bins(
            wanted & ~stays,
            fit,
            "--quantiles" if estimator.spec.asked.quantiles else f"this {estimator.name} fit",
        )
        for dataset in np.flatnonzero(stays)[:, None]:
            rows = _Remote(self.cluster, self._cuts(dataset))
            parts.append((dataset, _detached(estimator.fit_shards(rows, schema, level))))
        return Fits.joined(len(self.counts), parts)

    def from_rows(self, work: Callable[[Block, Array], Array], width: int) -> Array:
        found = np.full((len(self.counts), width), np.nan)
        for datasets, values in self._in_bins(self.counts > 0, work, "this"):
            found[datasets] = values
        return found

    @property
    def _bin_rows(self) -> int:
        most = limits.HELD_VALUES // len(self.job.binding.sources) // 4
        return min(max(int(self.counts.sum()) // _BINS_WANTED, _FEWEST_ROWS_IN_BIN), most)

    def _in_bins(
        self, wanted: Array, work: Callable[[Block, Array], T], what: str
    ) -> list[tuple[Array, T]]:
        datasets = np.flatnonzero(wanted)
        if not len(datasets):
            return []
        counts = self.counts[datasets]
        if (values := int(counts.max()) * len(self.job.binding.sources)) > limits.HELD_VALUES:
            what = "compare" if self.job.keeps_rows else what
            raise UsageError(
                f"{what} needs all of a group's rows on one worker, so --dask cannot run it on "
                f"{values:,} values, past the limit of {limits.HELD_VALUES:,}. "
                "Fit a sample, groups with -g, or counts with -w"
            )
        is_large = counts > self._bin_rows
        places = np.cumsum(np.where(is_large, 0, counts)) // self._bin_rows
        starts = (np.diff(places) > 0) | is_large[1:] | is_large[:-1]
        bins = np.split(datasets, np.flatnonzero(starts) + 1)
        packed = self.cluster.packed(partial(_whole, work))
        futures = (self.cluster.submit(packed, each, *self._cuts(each)) for each in bins)
        return list(zip(bins, map(self.cluster.result, self.cluster.ahead(futures)), strict=True))

    def _cuts(self, datasets: Array) -> list[Future]:
        """Each shard's rows of some datasets, as a block that has just those."""
        packed = self.cluster.packed(partial(_cut, datasets))
        return [
            self.cluster.submit(packed, each.future, each.job, each.recoding)
            for each in self.shards
            if np.isin(each.filled, datasets).any()
        ]


class _Remote(Shards):
    def __init__(self, cluster: Cluster, futures: Sequence[Future]) -> None:
        self._cluster, self._futures = cluster, futures

    def mapped(self, work: Callable[[Block], Block]) -> Shards:
        return _Remote(self._cluster, self._each(work))

    def reduced(self, work: Callable[[Block], T], combine: Any = operator.add) -> T:
        found: T = reduce(combine, self._cluster.results(self._each(work)))
        return found

    def _each(self, work: Callable[[Block], Any]) -> list[Future]:
        return self._cluster.submit_each(self._cluster.packed(work), self._futures)


def _cut(datasets: Array, read: Any, job: int, recoding: Recoding) -> Block:
    places = np.full(recoding.size + datasets[-1] + 1, -1)
    places[datasets] = np.arange(len(datasets))
    pieces = []
    for filled, block in read[job].pieces:
        own = places[recoding.datasets[filled]]
        if len(chosen := np.flatnonzero(own >= 0)):
            pieces.append((own[chosen], block.only(chosen)))
    return recoding.labelled(Held(len(datasets), tuple(pieces)).gather())


def _whole(work: Callable[[Block, Array], T], datasets: Array, *cuts: Block) -> T:
    return work(reduce(Held.merge, map(Held.of, cuts)).gather(), datasets)


def _fitted(
    estimator: Estimator,
    schema: Schema,
    level: float | None,
    rows: Block,
    datasets: Array,
) -> Fits:
    return _detached(estimator.fit(estimator.summarise(rows, schema), schema, level))


def _detached(fits: Fits) -> Fits:
    """A state is made on demand, by a function that still has the rows."""
    return replace(fits, state=[dict(fits.state(at)) for at in range(len(fits))].__getitem__)
