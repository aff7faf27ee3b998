"""`mlfit fit`: a distribution for each column."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from mlfit import limits
from mlfit.catalogue import FAMILIES, FOR_LABELS, FOR_NUMBERS
from mlfit.core.data.order_statistics import distinct
from mlfit.core.models.distribution_fit import Density
from mlfit.core.models.estimator import Estimator, require_option
from mlfit.core.models.registry import option_names
from mlfit.core.models.univariate import Univariate
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.panels import Panel
from mlfit.core.results.report import Report
from mlfit.core.results.table import ResultTable
from mlfit.pipeline.arguments import (
    Assignments,
    Numbers,
    Specs,
    assignments,
    choice,
    density,
    finite,
    given,
    mixture_options,
    require_taken,
    texts,
)
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import Input, left_out
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.data_options import DataOptions, Reading
from mlfit.pipeline.execute import Outcome, batched, scan
from mlfit.pipeline.quantiles import parsed_shares, with_quantiles
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job
from mlfit.reading.dataset import Column

if TYPE_CHECKING:
    from typing_extensions import Unpack


@quietly
def fit(
    settings: Settings,
    /,
    data: Any,
    *,
    columns: Specs = None,
    model: str | None = None,
    fix: Assignments = None,
    smoothing: float = 0.0,
    sequence: str | int | None = None,
    components: int | None = None,
    seed: int | None = None,
    quantiles: Numbers = None,
    **shared: Unpack[DataOptions],
) -> Report:
    """Fit a distribution to each column: by default Gaussian for numbers, categorical for text."""
    reading, specs = Reading.of(shared), texts(columns)
    options = given(fix=assignments(fix, "--fix"), smoothing=finite(smoothing, "--smoothing"))
    options |= given(sequence=next(iter(texts(sequence)), None)) | mixture_options(components, seed)
    names = [choice(model, FAMILIES, "-m")] if model else [FOR_NUMBERS, FOR_LABELS]
    shares = parsed_shares(quantiles)
    options = _applicable(options, [density(name, options) for name in names], shares)
    with Input(reading, data, (*specs, *texts(sequence)), several=sequence is not None) as source:
        if sequence is not None:
            options["sequence"] = source.dataset.select(texts(sequence))[0].name
        jobs = _jobs(source, specs, [density(name, options) for name in names], bool(shares))
        _applicable(options, [job.estimators[0] for job in jobs], shares)
        outcomes = _without_label_floods(source, scan(source, batched(jobs), settings))
        tables = [_results(source, outcome, settings, shares) for outcome in outcomes]
        results = in_shown_order(source, outcomes, tables)
        panels = _panels(source, outcomes, tables) if settings.panels else []
        return report_on(source, "fit", options | given(quantiles=shares), results, panels)


def _applicable(
    options: Mapping[str, Any], estimators: Sequence[Estimator[Any]], shares: Sequence[float]
) -> dict[str, Any]:
    """Refuses an option that no estimator takes, but for a seed, which is simply not needed."""
    names = dict.fromkeys(each.name for each in estimators)
    require_taken(options.keys() - {"seed"}, names)
    has_quantiles = any(isinstance(each, Univariate) for each in estimators)
    require_option(
        has_quantiles or not shares, f"--quantiles does not apply to the {' or '.join(names)} model"
    )
    return {
        option: value
        for option, value in options.items()
        if any(option in option_names(name) for name in names)
    }


def _results(
    source: Input, outcome: Outcome, settings: Settings, shares: Sequence[float]
) -> ResultTable:
    table, job = fitted(source, outcome, settings), outcome.job
    if not job.keeps_rows:
        return table
    fits = with_quantiles(table.fits, job.estimators[0], shares, distinct(outcome.rows))
    return replace(table, fits=fits)


def _panels(
    source: Input, outcomes: Sequence[Outcome], results: Sequence[ResultTable]
) -> list[Panel]:
    from mlfit.plots.common import first_few, subjects
    from mlfit.plots.distributions import fit_panels

    every = chain.from_iterable(map(partial(subjects, source), outcomes, results))
    return first_few(every, sum(map(len, results)), fit_panels)


def _jobs(
    source: Input, specs: Sequence[str], estimators: Sequence[Density[Any]], quantiles: bool
) -> list[Job]:
    """`estimators` is the one asked for, or else the defaults for numbers and for labels."""
    first = estimators[0]
    cells = first.inputs if len(estimators) == 1 else "either"
    context = [source.dataset.find(name) for name in first.context]
    chosen = source.dataset.select(specs) or source.other_columns(
        context, cells, together=first.joint
    )
    source.prepare(chosen)

    def job(columns: Sequence[Column]) -> Job:
        estimator = (
            estimators[-1] if cells == "either" and source.takes_for_labels(columns[0]) else first
        )
        binding = Binding.of(source, estimator, columns, optional=not specs)
        return Job(binding, [estimator], keeps_rows=quantiles and isinstance(estimator, Univariate))

    return [job(chosen)] if first.joint else [job([column]) for column in chosen]


def _without_label_floods(source: Input, outcomes: Sequence[Outcome]) -> list[Outcome]:
    flooded = {column: None for column, each in source.dictionaries.items() if each.given_up}
    if flooded:
        reason = f"over {limits.UNASKED_LABELS:,} labels"
        source.notices.append(left_out([column.name for column in flooded], reason))
    if kept := [each for each in outcomes if each.job.binding.x[0] not in flooded]:
        return kept
    raise source.nothing_to_fit()
