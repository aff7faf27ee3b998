"""A pure function from a plan and a chunk of rows to what the models need of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlfit.core.data.block import HIGH
from mlfit.core.data.recoding import Recoding
from mlfit.core.data.variables import Rejection
from mlfit.core.models.estimator import Estimator
from mlfit.core.numerics.arrays import Array, grown
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.row_sample import Reservoir
from mlfit.pipeline.bind_columns import Binding, Selection, SortedRows
from mlfit.reading.source_reader import Rows
from mlfit.records import dataclass


@dataclass(frozen=True)
class Job:
    """Estimators that read the same columns."""

    binding: Binding
    estimators: Sequence[Estimator]
    keeps_rows: bool = False  # for statistics that need the rows after the fit
    sampled: bool = False  # for a picture
    defers: bool = False  # whether the summaries wait, to be made from the rows that are kept

    @property
    def holds_rows(self) -> bool:
        return self.keeps_rows or any(each.holds_rows for each in self.estimators)


class Refusal(NamedTuple):
    """A dataset's first rejected row. Its line is slow to find, so that waits until it is told."""

    row: int  # in its chunk
    column: str
    value: float | str
    reason: str


@dataclass(frozen=True)
class Part:
    """What one job has of some rows, for each dataset."""

    n: Array
    missing: Array
    summaries: Sequence[Any]  # by estimator
    refusals: Sequence[Mapping[int, Refusal]]  # by estimator, then by dataset
    rows: Held | None
    sample: Reservoir | None
    held_values: int

    def merge(self, later: Part) -> Part:
        size = max(len(self.n), len(later.n))
        return Part(
            grown(self.n, size) + grown(later.n, size),
            grown(self.missing, size) + grown(later.missing, size),
            [a.merge(b) for a, b in zip(self.summaries, later.summaries, strict=True)],
            [{**b, **a} for a, b in zip(self.refusals, later.refusals, strict=True)],
            self.rows and later.rows and self.rows.merge(later.rows),
            self.sample and later.sample and self.sample.merge(later.sample),
            self.held_values + later.held_values,
        )

    def recoded(self, job: Job, recoding: Recoding) -> Part:
        """For a part with no `rows`."""
        summaries = zip(job.estimators, self.summaries, strict=not job.defers)
        return Part(
            recoding.placed(self.n),
            recoding.placed(self.missing),
            [estimator.recoded(summary, recoding) for estimator, summary in summaries],
            [{recoding.datasets.item(at): own[at] for at in own} for own in self.refusals],
            None,
            self.sample and Reservoir(recoding.block(self.sample.keyed)),
            self.held_values,
        )


def summarise(plan: Sequence[Job], chunk: Rows) -> list[Part]:
    by_group = SortedRows(chunk)
    return [_part(job, by_group.select(job.binding), chunk) for job in plan]


def _part(job: Job, selection: Selection, chunk: Rows) -> Part:
    block, schema = selection.block, job.binding.schema
    summaries, refusals = [], []
    for estimator in job.estimators:
        rejections = [each for each in estimator.rejections(block, schema) if each.rows.any()]
        refusals.append(dict(_refusals(rejections, selection, job.binding, chunk.size)))
        if job.defers:
            continue
        rejected = np.any([each.rows for each in rejections], axis=0)
        summaries.append(
            estimator.summarise(block.where(~rejected) if rejections else block, schema)
        )
    return Part(
        selection.n,
        selection.missing,
        summaries,
        refusals,
        Held.of(block) if job.keeps_rows else None,
        Reservoir.of(block, chunk.index) if job.sampled else None,
        len(block) * len(job.binding.sources) * job.holds_rows,
    )


def _refusals(
    rejections: Sequence[Rejection], selection: Selection, binding: Binding, size: int
) -> Iterator[tuple[int, Refusal]]:
    if not rejections:
        return
    block, columns = selection.block, binding.columns
    rejected = np.flatnonzero(np.any([each.rows for each in rejections], axis=0))
    datasets, firsts = np.unique(block.segments.ids()[rejected], return_index=True)
    for dataset, row in zip(datasets.tolist(), rejected[firsts].tolist(), strict=True):
        rejection = next(each for each in rejections if each.rows[row])
        variable = binding.schema.variables[rejection.column]
        value = block.columns[rejection.column].item(row)
        is_fraction = rejection.column in binding.counted and value % 1 > 0 and value > 0
        if HIGH in block.context and (high := block.context[HIGH].item(row)) != value:
            value = "..".join(f"{end:.15g}" * math.isfinite(end) for end in (value, high))
        yield (
            dataset,
            Refusal(
                selection.origins.item(row) % size,
                columns[dataset % binding.width][0] if binding.alike else variable.name,
                value if variable.labels is None else variable.labels.names[value],
                rejection.reason + binding.for_fractions * is_fraction,
            ),
        )
