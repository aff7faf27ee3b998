"""`mlfit regress`: a distribution that depends on inputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from mlfit.catalogue import FOR_NUMBERS, UNIVARIATE
from mlfit.core.models.registry import build
from mlfit.core.models.regression import Regression
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted, require_option, typed_as
from mlfit.options import Subject
from mlfit.pipeline.arguments import Reading, if_set, spec_options, values
from mlfit.pipeline.bind_columns import extra_column
from mlfit.pipeline.bind_targets import chosen_inputs, open_with_target, target_job
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.execute import scan
from mlfit.pipeline.parsers import choice
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.typed_cells import baselines, point
from mlfit.pipeline.whole_counts import in_formula
from mlfit.plots import panels_of
from mlfit.reading.columns.column import Column
from mlfit.regex import regex

_BARE_PI = regex(r"(?<!`)\bpi\b(?!`)")
_SHADOWED_PI = Notice("shadowed-column", "pi is the constant here; write the column as `pi`")


@quietly
def regress(settings: Settings, /, data: Any, **given: Any) -> Report:
    """Fit a distribution that depends on the inputs: by default a function plus Gaussian noise."""
    subject = values(Subject, given)
    family, inputs = choice(subject.model or FOR_NUMBERS, "-m", *UNIVARIATE), subject.inputs
    options = if_set(model=family != FOR_NUMBERS and family) | spec_options(given)
    formula = options.get("formula")
    require_option(
        formula is None or not inputs, "--formula names its own inputs, so it takes no -x"
    )
    estimator = _estimator(options)
    with open_with_target(Reading.of(given), data, subject, estimator) as source:
        options |= source.column_options(options)
        y, estimator = source.dataset.select(subject.target), _estimator(options)
        if family == "binomial":
            _require_successes(source, y[0])
        if formula is None:
            x, effects = chosen_inputs(source, estimator, y, inputs)
        else:
            x, effects = _formula_inputs(source, estimator), []
        options |= if_set(effects=effects, ranges=any(each.is_range for each in y))
        options |= if_set(baseline=baselines(source, estimator.spec.model.baseline, x))
        if at := estimator.spec.asked.at:
            roles = estimator.context.items()
            others = [e.name for role, e in roles if role == e.name or e.may_be_input]
            numbers = [extra_column(source, name, True) for name in others]
            options["point"] = point(source, at, x, numbers)
        (outcome,) = scan(source, [target_job(source, _estimator(options), x, y)], settings)
        table = fitted(source, outcome, settings)
        panels = panels_of(settings, "regress", source, [outcome], [table])
        return report_on(
            source, "regress", options, in_shown_order(source, [outcome], [table]), panels
        )


def _estimator(options: Mapping[str, Any]) -> Regression:
    return cast(Regression, build("formula" if "formula" in options else "linear", options))


def _require_successes(source: Input, target: Column) -> None:
    profile = source.profile(target)
    if profile.kind == "text" and len(labels := sorted(set(profile.cells))) == 2:
        success = typed_as(f'{in_formula(target)}=="{labels[1]}"')
        raise InputError(
            f"{source.dataset.source}: column {quoted(target.name)} holds labels, not counts. "
            f"-y {success} counts one as a success, as does classify -m softmax"
        )


def _formula_inputs(source: Input, estimator: Regression) -> list[Column]:
    if "pi" in source.dataset.header and _BARE_PI.search(estimator.spec.model.formula or ""):
        source.notices.append(_SHADOWED_PI)
    return [extra_column(source, name, True) for name in estimator.formulation.inputs]
