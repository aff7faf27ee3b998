"""`mlfit classify`: the probability of each class, given the inputs."""

from __future__ import annotations

from typing import Any

from mlfit.catalogue import CLASSIFIERS
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.options import Subject
from mlfit.pipeline.arguments import Reading, if_set, require_taken, spec_options, values
from mlfit.pipeline.bind_targets import chosen_inputs, open_with_target, target_job
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.execute import scan
from mlfit.pipeline.parsers import choice
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.typed_cells import baselines
from mlfit.plots import panels_of


@quietly
def classify(settings: Settings, /, data: Any, **given: Any) -> Report:
    """Fit the probability of each class given the inputs: qda (default), lda, naive or softmax."""
    subject, options = values(Subject, given), spec_options(given, is_seeded=True)
    name = choice(subject.model or "qda", "-m", *CLASSIFIERS)
    require_taken(options, [name])
    estimator = build(name, options)
    with open_with_target(Reading.of(given), data, subject, estimator) as source:
        y = source.dataset.select(subject.target)
        estimator.target_cells(len(y))
        x, effects = chosen_inputs(source, estimator, y, subject.inputs)
        options |= if_set(effects=effects)
        options |= if_set(
            baseline=baselines(source, estimator.spec.model.baseline, x, y[: len(y) == 1])
        )
        options |= source.column_options(options)
        (outcome,) = scan(source, [target_job(source, build(name, options), x, y)], settings)
        table = fitted(source, outcome, settings)
        panels = panels_of(settings, "classify", source, [outcome], [table])
        return report_on(
            source, "classify", options, in_shown_order(source, [outcome], [table]), panels
        )
