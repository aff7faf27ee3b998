"""`mlfit fit`: a distribution for each column."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mlfit import limits
from mlfit.core.arrays import quietly
from mlfit.core.families.density import Density
from mlfit.core.registry import FAMILIES, FOR_LABELS, FOR_NUMBERS, build
from mlfit.core.result import Report, Result
from mlfit.reading.dataset import Column
from mlfit.tasks.arguments import (
    Assignments,
    Names,
    assignments,
    choice,
    finite,
    given,
    require_taken,
    texts,
)
from mlfit.tasks.blocks import Binding
from mlfit.tasks.inputs import DataOptions, Input, Reading, left_out
from mlfit.tasks.results import fitted, report_on
from mlfit.tasks.scan import Job, Outcome, scan

if TYPE_CHECKING:
    from typing_extensions import Unpack


@quietly
def fit(
    data: Any,
    *,
    columns: Names = None,
    model: str | None = None,
    fix: Assignments = None,
    smoothing: float = 0.0,
    **shared: Unpack[DataOptions],
) -> Report:
    """Fit a distribution to each column: by default Gaussian for numbers, categorical for text."""
    reading, specs = Reading.of(shared), texts(columns)
    options = given(fix=assignments(fix, "--fix"), smoothing=finite(smoothing, "--smoothing"))
    names = [choice(model, FAMILIES, "-m")] if model else [FOR_NUMBERS, FOR_LABELS]
    require_taken(options, names)
    estimators = [family(name, options) for name in names]
    with reading.open(data, specs) as source:
        jobs = _jobs(source, specs, estimators)
        require_taken(options, dict.fromkeys(job.estimators[0].name for job in jobs))
        outcomes = _without_label_floods(source, scan(source, jobs))
        results: list[Result] = []
        for outcome in outcomes:
            results += fitted(source, outcome).values()
        return report_on(source, "fit", options, results)


def family(name: str, options: Mapping[str, Any]) -> Density[Any]:
    estimator = build(name, options)
    assert isinstance(estimator, Density)
    return estimator


def _jobs(source: Input, specs: Sequence[str], estimators: Sequence[Density[Any]]) -> list[Job]:
    """`estimators` is the one asked for, or else the defaults for numbers and for labels."""
    first = estimators[0]
    cells = first.inputs if len(estimators) == 1 else "either"
    context = [source.dataset.find(name) for name in first.context]
    chosen = source.dataset.select(specs) or source.other_columns(
        context, cells, together=first.joint
    )
    profiles = source.prepare(chosen)

    def job(columns: Sequence[Column]) -> Job:
        estimator = estimators[-1] if profiles[columns[0]].kind in ("text", "date") else first
        return Job(Binding.of(source, estimator, columns, optional=not specs), [estimator])

    return [job(chosen)] if first.joint else [job([column]) for column in chosen]


def _without_label_floods(source: Input, outcomes: Sequence[Outcome]) -> list[Outcome]:
    flooded = {column: None for column, each in source.dictionaries.items() if each.given_up}
    if flooded:
        reason = f"over {limits.UNASKED_LABELS:,} labels"
        source.notices.append(left_out([column.name for column in flooded], reason))
    if kept := [each for each in outcomes if each.job.binding.x[0] not in flooded]:
        return kept
    raise source.nothing_to_fit()
