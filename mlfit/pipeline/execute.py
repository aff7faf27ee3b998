"""One pass over the input on threads, for any number of models at once."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, islice

from mlfit import limits
from mlfit.core.models.one_column import OneColumn
from mlfit.core.results.result import Notice
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.outcome import Outcome, too_many_held, worded
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job, Part, summarise

# So many jobs keep their one column, which fills the cache by itself, and can be drawn.
_UNBATCHED_JOBS = 16
_COLUMNS_IN_BATCH = 512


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
    if any(job.holds_rows for job in plan):  # which are now copied, beside what reading has freed
        with suppress(AttributeError, OSError, TypeError):  # only glibc keeps that, or has this
            ctypes.CDLL(None).malloc_trim(0)
    return list(map(Outcome, plan, merged, errors))
