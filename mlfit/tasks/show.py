"""`mlfit show`: a saved model, as the command that made it reported it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from mlfit.core.models.estimator import Estimator
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.core.results.result import Result
from mlfit.pipeline.arguments import spec_options
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_models import ModelSource, Saved


@quietly
def show(settings: Settings, model: ModelSource, **given: Any) -> Report:
    """`derive` adds functions of the parameters, by Wald from the saved covariance."""
    texts, report = spec_options(given).get("derive"), Saved.load(model).report
    if not texts:
        return report
    from mlfit.core.analyses.saved_derivations import with_derived

    estimators: dict[str, Estimator] = {}

    def extended(result: Result) -> Result:
        own = result.state.get("options", report.options)  # a ranked model keeps its own
        if (key := f"{result.model} {own}") not in estimators:
            estimators[key] = build(result.model, own)
        return with_derived(result, estimators[key], texts, report.level)

    results = [extended(each) if each.parameters else each for each in report.results]
    options = {**report.options, "derive": {**report.options.get("derive", {}), **texts}}
    return replace(report, options=options, results=results)
