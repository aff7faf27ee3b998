"""`mlfit loss`: the loss of another program's predictions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

from mlfit.catalogue import LOSSES
from mlfit.core.analyses.losses import Loss
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.errors import require_option
from mlfit.options import Subject
from mlfit.pipeline.arguments import Reading, values
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.execute import scan
from mlfit.pipeline.parsers import choice
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job


@quietly
def loss(settings: Settings, /, kind: str, data: Any, **given: Any) -> Report:
    """The squared, cross-entropy or density loss of predictions that another program made."""
    name, subject = choice(kind, "loss", *LOSSES), values(Subject, given)
    require_option(bool(subject.predicted), "name the predictions with --predicted")
    specs = (*subject.predicted, *subject.target)
    with Input(Reading.of(given), data, specs, several=len(specs) > 1) as source:
        x, y = source.dataset.select(subject.predicted), source.dataset.select(subject.target)
        estimator = replace(cast(Loss, build(name, {})), predictions=len(x))
        estimator.require_targets(len(y))
        (outcome,) = scan(source, [Job(Binding.of(source, estimator, x, y), [estimator])], settings)
        results = in_shown_order(source, [outcome], [fitted(source, outcome, settings)])
        return report_on(source, "loss", {}, results)
