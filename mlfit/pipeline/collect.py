"""From what a scan gathered to results, and from results to a report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mlfit.core.models.estimator import NO_VALUES
from mlfit.core.results.panels import Panel
from mlfit.core.results.result import Fit, Notice, Report, Result, count
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.run_settings import wishes
from mlfit.pipeline.summarise import Outcome
from mlfit.reading.columns.label_codes import group_order

_MOST_OF_A_KIND = 5
_ONLY_MISSING = Notice("no-values", "the rows with no group label have no values either")


def fitted(source: Input, outcome: Outcome, which: int = 0) -> dict[int, Result]:
    """The results of one of a job's estimators, by group id, in the order of their labels."""
    binding, estimator = outcome.job.binding, outcome.job.estimators[which]
    level = source.reading.level if wishes().intervals else None
    fits = estimator.fit(outcome.summaries[which], binding.schema, level)
    labels, names = source.groups.labels(), [column.name for column in source.group_by]
    n, missing = outcome.n.tolist(), outcome.missing.tolist()
    columns, targets = binding.names, binding.schema.targets
    results = {}
    for group in group_order(labels):
        fit = fits[group]
        if group in outcome.errors[which]:
            fit = Fit(error=outcome.errors[which][group])
        elif not n[group]:
            # Rows that are blank or unreadable throughout are counted, but are no failed fit.
            blank = all(label is None for label in labels[group]) and any(n)
            fit = Fit(warnings=[_ONLY_MISSING]) if blank else Fit(error=NO_VALUES)
        results[group] = Result(
            **vars(fit),
            model=estimator.name,
            columns=columns,
            targets=targets,
            group=dict(zip(names, labels[group], strict=True)),
            n=count(n[group]),
            missing=count(missing[group]),
        )
    return results


def report_on(
    source: Input,
    command: str,
    options: Mapping[str, Any],
    results: Iterable[Result],
    panels: Sequence[Panel] = (),
) -> Report:
    notices = [*source.dataset.notices, *source.notices]
    recorded = {**source.recorded(), **options}
    return report(command, source.reading.level, recorded, notices, results, panels)


def report(
    command: str,
    level: float,
    options: Mapping[str, Any],
    notices: Iterable[Notice],
    results: Iterable[Result],
    panels: Sequence[Panel] = (),
) -> Report:
    """Gathers the results' own warnings, each under the name of its column and group."""
    results = list(results)
    own = (
        replace(notice, message=f"{result.subject}: {notice.message}")
        for result in results
        for notice in result.warnings
    )
    warnings = abridged([*notices, *own])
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
    seen: Counter[str] = Counter()
    kept = []
    for notice in dict.fromkeys(notices):
        seen[notice.code] += 1
        if seen[notice.code] <= _MOST_OF_A_KIND:
            kept.append(notice)
    return kept + [
        Notice(code, f"and {times - _MOST_OF_A_KIND:,} more of the kind '{code}'")
        for code, times in seen.items()
        if times > _MOST_OF_A_KIND
    ]
