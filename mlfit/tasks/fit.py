"""`mlfit fit`: a distribution for each column."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from mlfit import limits
from mlfit.catalogue import FAMILIES, FOR_LABELS, FOR_NUMBERS, build, option_names
from mlfit.core.data.order_statistics import distinct, quantiles_of
from mlfit.core.models.distribution_fit import Density
from mlfit.core.models.estimator import Estimator, require_option
from mlfit.core.models.univariate import Family
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.panels import Panel
from mlfit.core.results.result import Report, Result
from mlfit.pipeline.arguments import (
    Assignments,
    Names,
    Numbers,
    assignments,
    choice,
    finite,
    given,
    require_taken,
    texts,
    whole,
)
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import DataOptions, Input, Reading, left_out
from mlfit.pipeline.collect import fitted, report_on
from mlfit.pipeline.quantiles import parsed_shares, with_quantiles
from mlfit.pipeline.run_settings import wishes
from mlfit.pipeline.summarise import Job, Outcome, scan
from mlfit.reading.dataset import Column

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
    options = _applicable(options, [family(name, options) for name in names], shares)
    with reading.open(data, (*specs, *texts(sequence)), several=sequence is not None) as source:
        if sequence is not None:
            options["sequence"] = source.dataset.select(texts(sequence))[0].name
        jobs = _jobs(source, specs, [family(name, options) for name in names], bool(shares))
        _applicable(options, [job.estimators[0] for job in jobs], shares)
        outcomes = _without_label_floods(source, scan(source, jobs))
        by_group = [_results(source, outcome, shares) for outcome in outcomes]
        results = [result for each in by_group for result in each.values()]
        panels = _panels(outcomes, by_group) if wishes().panels else []
        return report_on(source, "fit", options | given(quantiles=shares), results, panels)


def mixture_options(components: int | None, seed: int | None) -> dict[str, Any]:
    return given(
        components=components is not None and whole(components, "-k", 1, limits.COMPONENTS),
        seed=seed is not None and whole(seed, "--seed", 0),
    )


def _applicable(
    options: Mapping[str, Any], estimators: Sequence[Estimator[Any]], shares: Sequence[float]
) -> dict[str, Any]:
    """Refuses an option that no estimator takes, but for a seed, which is simply not needed."""
    names = dict.fromkeys(each.name for each in estimators)
    require_taken(options.keys() - {"seed"}, names)
    has_quantiles = any(isinstance(each, Family) for each in estimators)
    require_option(
        has_quantiles or not shares, f"--quantiles does not apply to the {' or '.join(names)} model"
    )
    return {
        option: value
        for option, value in options.items()
        if any(option in option_names(name) for name in names)
    }


def _results(source: Input, outcome: Outcome, shares: Sequence[float]) -> dict[int, Result]:
    results = fitted(source, outcome)
    if not outcome.job.keeps_rows:
        return results
    observed, estimator = quantiles_of(distinct(outcome.rows), shares), outcome.job.estimators[0]
    return {
        group: with_quantiles(result, estimator, shares, observed[group])
        for group, result in results.items()
    }


def _panels(outcomes: Sequence[Outcome], results: Sequence[Mapping[int, Result]]) -> list[Panel]:
    from mlfit.plots.common import first_few, subjects
    from mlfit.plots.distributions import fit_panels

    every = chain.from_iterable(map(subjects, outcomes, results))
    return first_few(every, sum(map(len, results)), fit_panels)


def family(name: str, options: Mapping[str, Any]) -> Density[Any]:
    estimator = build(name, options)
    assert isinstance(estimator, Density)
    return estimator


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
    profiles = source.prepare(chosen)

    def job(columns: Sequence[Column]) -> Job:
        estimator = estimators[-1] if profiles[columns[0]].kind in ("text", "date") else first
        binding = Binding.of(source, estimator, columns, optional=not specs)
        return Job(binding, [estimator], keeps_rows=quantiles and isinstance(estimator, Family))

    return [job(chosen)] if first.joint else [job([column]) for column in chosen]


def _without_label_floods(source: Input, outcomes: Sequence[Outcome]) -> list[Outcome]:
    flooded = {column: None for column, each in source.dictionaries.items() if each.given_up}
    if flooded:
        reason = f"over {limits.UNASKED_LABELS:,} labels"
        source.notices.append(left_out([column.name for column in flooded], reason))
    if kept := [each for each in outcomes if each.job.binding.x[0] not in flooded]:
        return kept
    raise source.nothing_to_fit()
