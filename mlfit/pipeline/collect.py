"""From what a scan gathered to results, and from results to a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.numerics.arrays import Array, objects
from mlfit.core.numerics.threads import Pace
from mlfit.core.results.notices import NO_VALUES
from mlfit.core.results.panels import Panel
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, Result, counts
from mlfit.core.results.table import ResultTable
from mlfit.pipeline.arguments import if_set
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.outcome import Outcome
from mlfit.pipeline.run_settings import Settings

_MOST_OF_A_KIND = 5
_ONLY_MISSING = Notice("no-values", "the rows with no group label have no values either")
_NOT_MEASURED = Notice("no-values", "this benchmark does not measure it", is_note=True)


def fitted(source: Input, outcome: Outcome, settings: Settings, which: int = 0) -> ResultTable:
    """The results of one of a job's estimators, in the order of the datasets."""
    binding, estimator, part = outcome.job.binding, outcome.job.estimators[which], outcome.part
    steps = 0

    def watch(more: int) -> None:
        nonlocal steps
        settings.progress(steps := steps + more, "values of the likelihood", None)

    changes: dict[str, Any] = {"corrects": settings.corrections, "stems": settings.stems}
    if estimator.spec.model.is_dependent:
        changes["pace"] = Pace(source.reading.threads, watch)
    if any(getattr(estimator, name) != each for name, each in changes.items()):
        estimators = [replace(each, **changes) for each in outcome.job.estimators]
        outcome = replace(outcome, job=replace(outcome.job, estimators=estimators))
    fits = outcome.fits(which, source.reading.level if settings.intervals else None)
    labels = source.groups.labels().repeat(binding.width, axis=0)
    # Rows that are blank or unreadable throughout are counted, but are no failed fit.
    empty, groups = part.n == 0, len(part.n) // binding.width
    has_values = np.tile(part.n.reshape(-1, binding.width).any(axis=0), groups)
    blank = empty & ~labels.astype(bool).any(axis=1) & has_values
    # Nor need every benchmark have every metric, unless one has failed.
    is_lenient = source.is_by_benchmark and source.all_ran
    lacking = empty & has_values & is_lenient
    errors = np.where(empty & ~blank & ~lacking, np.array(NO_VALUES), np.array(None))
    errors[list(outcome.errors[which])] = list(outcome.errors[which].values())
    fits = fits.without(empty | errors.astype(bool), errors)
    return ResultTable(
        fits.flagged(warnings=[(blank, _ONLY_MISSING), (lacking, _NOT_MEASURED)]),
        np.full(len(fits), estimator.name, object),
        np.tile(objects(binding.columns), groups),
        objects([binding.schema.targets]).repeat(len(fits)),
        counts(part.n),
        counts(part.missing),
        {column.name: labels[:, at] for at, column in enumerate(source.group_by)},
    )


def shown_order(source: Input, outcome: Outcome) -> Array:
    """A job's datasets column by column, with the groups sorted."""
    width = outcome.job.binding.width
    return np.asarray((source.sorted_groups * width + np.arange(width)[:, None]).ravel())


def in_shown_order(
    source: Input, outcomes: Sequence[Outcome], tables: Sequence[ResultTable]
) -> ResultTable:
    starts = np.cumsum([0, *map(len, tables)])
    orders = [
        start + shown_order(source, each) for start, each in zip(starts, outcomes, strict=False)
    ]
    return ResultTable.joined(tables, np.concatenate(orders))


def report_on(
    source: Input,
    command: str,
    options: Mapping[str, Any],
    results: Sequence[Result],
    panels: Sequence[Panel] = (),
) -> Report:
    notices = [*source.dataset.notices, *source.notices]
    recorded = {**source.recorded(), **options} | if_set(computed=source.dataset.computed)
    return report(command, source.reading.level, recorded, notices, results, panels)


def report(
    command: str,
    level: float,
    options: Mapping[str, Any],
    notices: Iterable[Notice],
    results: Sequence[Result],
    panels: Sequence[Panel] = (),
) -> Report:
    """Gathers the results' own warnings, each under the name of its column and group."""
    warnings = abridged([*notices, *ResultTable.of(results).warnings()])
    return Report(
        command=command,
        level=level,
        options=options,
        warnings=warnings,
        results=results,
        panels=panels,
    )


def abridged(notices: Iterable[Notice]) -> list[Notice]:
    """A thousand groups must not give a thousand lines."""
    seen: Counter[tuple[str, bool, bool]] = Counter()
    kept = []
    for notice in dict.fromkeys(notices):
        seen[kind := (notice.code, notice.is_note, notice.is_aside)] += 1
        if seen[kind] <= _MOST_OF_A_KIND:
            kept.append(notice)
    return kept + [
        Notice(code, f"and {times - _MOST_OF_A_KIND:,} more of the kind '{code}'", None, *marks)
        for (code, *marks), times in seen.items()
        if times > _MOST_OF_A_KIND
    ]
