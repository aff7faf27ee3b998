"""One pass over the input on threads, for any number of models at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.models.one_column import OneColumn
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.fits import Fits
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job, Part, Refusal, summarise
from mlfit.records import dataclass

# So many jobs keep their one column, which fills the cache by itself, and can be drawn.
_UNBATCHED_JOBS = 16
_COLUMNS_IN_BATCH = 512


@dataclass(frozen=True)
class Outcome:
    """What a job has gathered."""

    job: Job
    part: Part
    errors: Sequence[Mapping[int, Notice]]  # the part's refusals, in words

    def fits(self, which: int, level: float | None) -> Fits:
        """Those of one of the job's estimators."""
        estimator, summary = self.job.estimators[which], self.part.summaries[which]
        return estimator.fit(summary, self.job.binding.schema, level)

    def from_rows(self, work: Callable[[Block, Array], Array], width: int) -> Array:
        """(datasets, width): what `work` makes of the rows that were kept, and their datasets."""
        assert self.part.rows
        return work(self.part.rows.gather(), np.arange(len(self.part.n)))


def batched(jobs: Sequence[Job]) -> list[Job]:
    """Neighbours that fit one column of numbers in the same way become one job."""

    def kind(job: Job) -> object:
        alone = isinstance(job.estimators[0], OneColumn) and len(job.binding.sources) == 1
        return (job.estimators, job.keeps_rows) if alone else object()

    joined = list(jobs[:_UNBATCHED_JOBS])
    for _, run in groupby(jobs[_UNBATCHED_JOBS:], kind):
        for first in run:
            alike = tuple(each.binding.x[0] for each in islice(run, _COLUMNS_IN_BATCH - 1))
            joined.append(replace(first, binding=replace(first.binding, alike=alike)))
    return joined


def scan(source: Input, jobs: Sequence[Job], settings: Settings) -> list[Outcome]:
    plan = [
        replace(job, sampled=settings.panels and at < _UNBATCHED_JOBS)
        for at, job in enumerate(jobs)
    ]
    if source.reading.dask is not None:
        from mlfit.pipeline.cluster.scan import scan_on

        return scan_on(source.cluster, source, plan, settings)
    errors: list[list[dict[int, Notice]]] = [[{} for _ in job.estimators] for job in plan]
    merged: list[Part] = []
    read = 0
    for rows, parts in source.dataset.scan(
        source.request(), lambda rows: (rows, summarise(plan, rows)), source.reading.threads
    ):
        merged = list(map(Part.merge, merged, parts)) or parts
        for own, part in zip(errors, parts, strict=True):
            for told, refusals in zip(own, part.refusals, strict=True):
                for at in refusals.keys() - told.keys():
                    told[at] = worded(refusals[at], rows.place(refusals[at].row), rows.source)
        if sum(part.held_values for part in merged) > limits.HELD_VALUES:
            raise too_many_held()
        read += rows.size
        settings.progress(read, "rows", source.dataset.share_read())
    return list(map(Outcome, plan, merged, errors))


def too_many_held(whose: str = "", remedy: str = "Fit") -> InputError:
    return InputError(
        f"this needs every value in memory, and they are past the limit of "
        f"{limits.HELD_VALUES:,}{whose}. {remedy} a sample, or counts with -w"
    )


def worded(refusal: Refusal, place: str, source: str) -> Notice:
    _, column, value, reason = refusal
    text = quoted(value) if isinstance(value, str) else f"{value:.15g}"
    return Notice("outside-support", f"{place}, column {quoted(column)}: {text} {reason}", source)
