"""`mlfit fit`: a distribution for each column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlfit import limits
from mlfit.catalogue import FAMILIES, FOR_LABELS, FOR_NUMBERS
from mlfit.core.models.estimator import Estimator
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.core.spec.option import declared
from mlfit.core.spec.spec import Asked
from mlfit.errors import require_option
from mlfit.options import Subject
from mlfit.pipeline.arguments import Reading, require_taken, spec_options, values
from mlfit.pipeline.bind_columns import Binding, asked_columns, default_columns
from mlfit.pipeline.choose_columns import Input, left_out
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.execute import batched, scan
from mlfit.pipeline.outcome import Outcome
from mlfit.pipeline.parsers import choice
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job
from mlfit.plots import panels_of
from mlfit.reading.columns.column import Column

# With any other option, text is fitted beside the numbers only if it is named, and takes that.
_FOR_MIXED_COLUMNS = {"fix", "quantiles", "smoothing", "sequence", "components", "derive"}
_SHAPELESS = {"n", "missing", "mean", "variance", "sd_ml", "sd_sample", "min", "max", "quantile"}


@quietly
def fit(settings: Settings, /, data: Any, **given: Any) -> Report:
    """Fit a distribution to each column: by default Gaussian for numbers, categorical for text."""
    reading, subject = Reading.of(given), values(Subject, given)
    specs, model = subject.columns, subject.model and choice(subject.model, "-m", *FAMILIES)
    options = settings.implying(spec_options(given, is_seeded=model == "mixture"))
    density = options.get("density")
    require_option(not (model and density), "--density is the model, so it takes no -m")
    is_mixed = not model and options.keys() <= _FOR_MIXED_COLUMNS.union(
        declared(Asked) if specs else ()
    )
    names = [FOR_NUMBERS, FOR_LABELS] if is_mixed else [model or FOR_NUMBERS]
    require_taken(options, names)
    names = ["density"] if density else names
    first = build(names[0], options)
    with Input(
        reading, data, (*specs, *asked_columns(first)), several=bool(asked_columns(first))
    ) as source:
        source.group_by_benchmark()
        options |= source.column_options(options)
        if any(column.is_range for column in source.dataset.select(specs)):
            options["ranges"] = True
            names = names[:1]
        has_shape = settings.intervals or not (settings.stems and settings.stems <= _SHAPELESS)
        kinds = [replace(build(name, options), has_shape=has_shape) for name in names]
        jobs = _jobs(source, specs, kinds)
        if not density:
            require_taken(options, dict.fromkeys(job.estimators[0].name for job in jobs))
        outcomes = _without_label_floods(source, scan(source, batched(jobs), settings))
        tables = [fitted(source, outcome, settings) for outcome in outcomes]
        results = in_shown_order(source, outcomes, tables)
        panels = panels_of(settings, "fit", source, outcomes, tables)
        return report_on(source, "fit", options, results, panels)


def _jobs(source: Input, specs: Sequence[str], estimators: Sequence[Estimator]) -> list[Job]:
    """`estimators` is the one asked for, or else the defaults for numbers and for labels."""
    first = estimators[0]
    cells = first.inputs if len(estimators) == 1 else "either"
    chosen = source.dataset.select(specs) or default_columns(
        source, first, cells, together=first.joint
    )
    source.prepare(chosen)

    def job(columns: Sequence[Column]) -> Job:
        estimator = (
            estimators[-1] if cells == "either" and source.takes_for_labels(columns[0]) else first
        )
        binding = Binding.of(source, estimator, columns, optional=not specs)
        return Job(binding, [estimator])

    return [job(chosen)] if first.joint else [job([column]) for column in chosen]


def _without_label_floods(source: Input, outcomes: Sequence[Outcome]) -> list[Outcome]:
    flooded = {column: None for column, each in source.dictionaries.items() if each.given_up}
    if flooded:
        reason = f"over {limits.UNASKED_LABELS:,} labels"
        source.notices.append(left_out([column.name for column in flooded], reason))
    if kept := [each for each in outcomes if each.job.binding.x[0] not in flooded]:
        return kept
    raise source.nothing_to_fit()
