"""One pass over the input, summarising it for any number of models at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.models.estimator import Estimator, Rejection
from mlfit.core.numerics.arrays import Array, grown
from mlfit.core.numerics.cached_property import lazy
from mlfit.core.results.result import Notice
from mlfit.core.summaries.all_rows import Held
from mlfit.core.summaries.row_sample import Reservoir
from mlfit.errors import InputError, quoted
from mlfit.pipeline.bind_columns import Binding, Selection, SortedRows
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.run_settings import wishes
from mlfit.reading.dataset import Rows

_MOST_SAMPLED_JOBS = 16

# A dataset, and how to word its first rejected row. Wording needs the line, which is slow to find.
Refusal = tuple[int, Callable[[], Notice]]


@dataclass(frozen=True)
class Job:
    """Estimators that read the same columns."""

    binding: Binding
    estimators: Sequence[Estimator[Any]]
    keeps_rows: bool = False  # for statistics that need the rows after the fit

    @property
    def holds_rows(self) -> bool:
        return self.keeps_rows or any(each.holds_rows for each in self.estimators)


@dataclass(frozen=True)
class _Part:
    n: Array
    missing: Array
    summaries: list[Any]  # the estimators', then the held rows and the sample, or None for those
    refusals: list[list[Refusal]]
    cells: int


@dataclass
class Outcome:
    """What a job has gathered, for each group."""

    job: Job
    n: Array = field(default_factory=lambda: np.zeros(0))
    missing: Array = field(default_factory=lambda: np.zeros(0))
    summaries: list[Any] = field(default_factory=list)
    errors: list[dict[int, Notice]] = field(default_factory=list)  # by estimator, then by group

    @lazy
    def rows(self) -> Block:
        held: Held = self.summaries[-2]
        return held.gather()

    @property
    def sample(self) -> Block | None:
        reservoir: Reservoir | None = self.summaries[-1]
        return reservoir.rows if reservoir else None

    def add(self, part: _Part) -> None:
        self.n = grown(self.n, len(part.n)) + part.n
        self.missing = grown(self.missing, len(part.n)) + part.missing
        if self.summaries:
            pairs = zip(self.summaries, part.summaries, strict=True)
            self.summaries = [None if a is None else a.merge(b) for a, b in pairs]
        else:
            self.summaries, self.errors = part.summaries, [{} for _ in part.refusals]
        for errors, refusals in zip(self.errors, part.refusals, strict=True):
            errors.update(
                {group: worded() for group, worded in reversed(refusals) if group not in errors}
            )


def scan(source: Input, jobs: Sequence[Job], *, in_sequence: bool = False) -> list[Outcome]:
    """`in_sequence` summarises on one thread, for estimators that remember the last block."""
    wanted = wishes()

    def work(rows: Rows) -> tuple[int, list[_Part]]:
        by_group = SortedRows(rows)
        return rows.size, [
            _summarise(job, by_group, wanted.panels and place < _MOST_SAMPLED_JOBS)
            for place, job in enumerate(jobs)
        ]

    outcomes = [Outcome(job) for job in jobs]
    held = read = 0
    threads = 1 if in_sequence else source.reading.threads
    for size, parts in source.dataset.scan(source.request(), work, threads):
        for outcome, part in zip(outcomes, parts, strict=True):
            outcome.add(part)
            held += part.cells
        if held > limits.HELD_VALUES:
            raise InputError(
                f"this needs every value in memory, and they are past the limit of "
                f"{limits.HELD_VALUES:,}. Fit a sample, or counts with -w"
            )
        read += size
        wanted.progress(read, "rows", source.dataset.share_read())
    return outcomes


def _summarise(job: Job, by_group: SortedRows, sampled: bool) -> _Part:
    selection = by_group.select(job.binding)
    block, schema = selection.block, job.binding.schema
    summaries: list[Any] = []
    refusals: list[list[Refusal]] = []
    for estimator in job.estimators:
        rejections = [each for each in estimator.rejections(block, schema) if each.rows.any()]
        refusals.append(list(_refusals(rejections, selection, job.binding, by_group.rows)))
        taken = (
            block.where(~np.any([each.rows for each in rejections], axis=0))
            if rejections
            else block
        )
        summaries.append(estimator.summarise(taken, schema))
    summaries.append(Held.of(block) if job.keeps_rows else None)
    summaries.append(Reservoir.of(block, by_group.rows.index) if sampled else None)
    cells = len(block) * len(job.binding.variables) * job.holds_rows
    return _Part(selection.n, selection.missing, summaries, refusals, cells)


def _refusals(
    rejections: Sequence[Rejection], selection: Selection, binding: Binding, rows: Rows
) -> Iterator[Refusal]:
    """The first rejected row of each group."""
    if not rejections:
        return
    block = selection.block
    rejected = np.flatnonzero(np.any([each.rows for each in rejections], axis=0))
    groups, firsts = np.unique(block.segments.ids()[rejected], return_index=True)

    def wording(row: int) -> Callable[[], Notice]:
        def worded() -> Notice:
            rejection = next(each for each in rejections if each.rows[row])
            variable, value = (
                binding.variables[rejection.column],
                (block.x + block.y)[rejection.column][row],
            )
            text = (
                f"{value:.15g}" if variable.labels is None else quoted(variable.labels.names[value])
            )
            place = rows.place(int(selection.origins[row]))
            message = f"{place}, column {quoted(variable.name)}: {text} {rejection.reason}"
            return Notice("outside-support", message, rows.source)

        return worded

    yield from zip(groups.tolist(), map(wording, rejected[firsts].tolist()), strict=True)
