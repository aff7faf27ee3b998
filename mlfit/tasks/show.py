"""`mlfit show`: a saved model, as the command that made it reported it."""

from __future__ import annotations

from dataclasses import replace

from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.pipeline.likelihood_arguments import Formulas, parameter_options
from mlfit.pipeline.saved_models import ModelSource, Saved


@quietly
def show(model: ModelSource, derive: Formulas = None) -> Report:
    """`derive` adds functions of the parameters, by Wald from the saved covariance."""
    texts, report = parameter_options(derive=derive).get("derive"), Saved.load(model).report
    if not texts:
        return report
    from mlfit.core.models.saved_derivations import with_derived

    estimators = {
        name: build(name, report.options) for name in {each.model for each in report.results}
    }
    results = [
        with_derived(each, estimators[each.model], texts, report.level) if each.parameters else each
        for each in report.results
    ]
    options = {**report.options, "derive": {**report.options.get("derive", {}), **texts}}
    return replace(report, options=options, results=results)
