"""`mlfit regress`: a distribution that depends on inputs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mlfit.catalogue import FOR_NUMBERS, UNIVARIATE
from mlfit.core.data.variables import Extra
from mlfit.core.models.estimator import Estimator, require_option
from mlfit.core.models.likelihood_options import LikelihoodOptions
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, quoted, typed_as
from mlfit.pipeline.arguments import Assignments, Specs, choice, finite, flag, given, texts, whole
from mlfit.pipeline.bind_columns import asked_columns, extra_column
from mlfit.pipeline.bind_targets import chosen_inputs, open_with_target, target_job
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.data_options import Reading, RowOptions
from mlfit.pipeline.execute import scan
from mlfit.pipeline.likelihood_arguments import Formulas, interval_options, parameter_options
from mlfit.pipeline.run_settings import Settings
from mlfit.plots import panels_of
from mlfit.reading.columns.column import Column

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SPELT = {"model": "-m", "effects": "a product of labels"}
_BARE_PI = re.compile(r"(?<!`)\bpi\b(?!`)")
_SHADOWED_PI = Notice("shadowed-column", "pi is the constant here; write the column as `pi`")


@quietly
def regress(
    settings: Settings,
    /,
    data: Any,
    *,
    target: Specs,
    inputs: Specs = None,
    model: str | None = None,
    degree: int = 1,
    no_intercept: bool = False,
    ridge: float = 0.0,
    offset: str | None = None,
    formula: str | None = None,
    start: Assignments = None,
    fix: Assignments = None,
    let: Formulas = None,
    prior: Formulas = None,
    derive: Formulas = None,
    interval: str | None = None,
    run: str | int | None = None,
    trials: int | None = None,
    seed: int | None = None,
    **shared: Unpack[RowOptions],
) -> Report:
    """Fit a distribution that depends on the inputs: by default a function plus Gaussian noise."""
    degree, family = whole(degree, "--degree", 1), choice(model or FOR_NUMBERS, UNIVARIATE, "-m")
    reading = Reading.of(shared, takes_ranges=True)
    for name, text in (("--offset", offset), ("--formula", formula)):
        require_option(
            isinstance(text, str | None), f"{name} takes text, such as 'log(x)' of a column x"
        )
    options = given(
        model=family != FOR_NUMBERS and family,
        degree=degree if degree > 1 else None,
        no_intercept=bool(no_intercept),
        ridge=finite(ridge, "--ridge"),
        offset=offset,
        formula=formula,
    )
    options |= parameter_options(fix, let, start, prior, derive) | dict(reading.seen)
    options |= interval_options(interval, run, trials, seed)
    require_option(
        formula is not None or "start" not in options or "let" in options,
        "--start needs --formula or --let",
    )
    require_option(
        formula is None or not texts(inputs), "--formula names its own inputs, so it takes no -x"
    )
    estimator = _estimator(options, formula)
    with open_with_target(
        reading, data, target, [*texts(inputs), *asked_columns(estimator)]
    ) as source:
        y = source.dataset.select(texts(target))
        if family == "binomial":
            _require_successes(source, y[0])
        if formula is None:
            x, effects = chosen_inputs(source, estimator, y, inputs)
        else:
            x, effects = _formula_inputs(source, estimator), []
        options |= given(effects=effects, ranges=any(each.is_range for each in y))
        if run is not None:
            options["run"] = source.dataset.select(texts(run))[0].name
        (outcome,) = scan(
            source, [target_job(source, _estimator(options, formula), x, y)], settings
        )
        table = fitted(source, outcome, settings)
        panels = panels_of(settings, "regress", source, [outcome], [table])
        return report_on(
            source, "regress", options, in_shown_order(source, [outcome], [table]), panels
        )


def _estimator(options: Mapping[str, Any], formula: str | None) -> Estimator[Any]:
    estimator = build("linear" if formula is None else "formula", {**options, "formula": formula})
    if "ridge" in options and isinstance(estimator, LikelihoodOptions):
        other = next(name for name in options if name not in ("ridge", "degree", "no_intercept"))
        raise UsageError(
            "--ridge is for plain least squares, and does not apply with "
            f"{_SPELT.get(other) or flag(other)}; a --prior on a coefficient penalises it"
        )
    return estimator


def _require_successes(source: Input, target: Column) -> None:
    profile = source.profile(target)
    if profile.kind == "text" and len(labels := sorted(set(profile.cells))) == 2:
        name = target.name if target.name.isidentifier() else f"`{target.name}`"
        success = typed_as(f'{name}=="{labels[1]}"')
        raise InputError(
            f"{source.dataset.source}: column {quoted(target.name)} holds labels, not counts. "
            f"-y {success} counts one as a success, as does classify -m softmax"
        )


def _formula_inputs(source: Input, estimator: Any) -> list[Column]:
    for parameter in estimator.start:
        require_option(
            parameter not in source.dataset.header,
            f"--start: {quoted(parameter)} is a column's name; call the parameter something else",
        )
    if "pi" in source.dataset.header and _BARE_PI.search(estimator.formula):
        source.notices.append(_SHADOWED_PI)
    return [extra_column(source, Extra(name, "formula")) for name in estimator.columns]
