"""`mlfit regress`: a function of the inputs, plus noise."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING, Any

from mlfit.core.models.estimator import require_option
from mlfit.core.models.registry import build
from mlfit.core.models.regression.nonlinear import Nonlinear
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, quoted
from mlfit.pipeline.arguments import (
    Assignments,
    Specs,
    assignments,
    finite,
    given,
    require_taken,
    texts,
    whole,
)
from mlfit.pipeline.bind_targets import chosen_job, open_with_target, target_job
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.data_options import DataOptions, Reading
from mlfit.pipeline.execute import scan
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job
from mlfit.plots.common import first_few, subjects
from mlfit.plots.regression import regression_panels

if TYPE_CHECKING:
    from typing_extensions import Unpack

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
    degree: int = 1,
    no_intercept: bool = False,
    ridge: float = 0.0,
    formula: str | None = None,
    start: Assignments = None,
    **shared: Unpack[DataOptions],
) -> Report:
    """Fit a function of the inputs, plus Gaussian noise, to the targets."""
    degree = whole(degree, "--degree", 1)
    options = given(
        degree=degree if degree > 1 else None,
        no_intercept=bool(no_intercept),
        ridge=finite(ridge, "--ridge"),
        formula=formula,
        start=assignments(start, "--start"),
    )
    require_option(formula is not None or "start" not in options, "--start needs --formula")
    name = "linear" if formula is None else "formula"
    require_taken(options, [name])
    estimator, reading = build(name, options), Reading.of(shared)
    named = estimator.columns if isinstance(estimator, Nonlinear) else texts(inputs)
    require_option(
        formula is None or not texts(inputs), "--formula names its own inputs, so it takes no -x"
    )
    with open_with_target(reading, data, target, named) as source:
        job = (
            _formula_job(source, estimator, target)
            if isinstance(estimator, Nonlinear)
            else chosen_job(source, estimator, target, inputs)
        )
        (outcome,) = scan(source, [job], settings)
        table, draw = (
            fitted(source, outcome, settings),
            partial(regression_panels, level=reading.level),
        )
        panels = first_few(subjects(source, outcome, table), len(table), draw)
        return report_on(
            source, "regress", options, in_shown_order(source, [outcome], [table]), panels
        )


def _formula_job(source: Input, estimator: Nonlinear, target: Specs) -> Job:
    y = source.dataset.select(texts(target))
    require_option(len(y) == 1, "--formula takes one -y column")
    for parameter in estimator.start:
        require_option(
            parameter not in source.dataset.header,
            f"--start: {quoted(parameter)} is a column's name; call the parameter something else",
        )
    if "pi" in source.dataset.header and _BARE_PI.search(estimator.formula):
        source.notices.append(_SHADOWED_PI)
    try:
        x = [source.dataset.find(name) for name in estimator.columns]
    except InputError as error:
        raise InputError(f"{error} If it is a parameter, give it in --start") from None
    return target_job(source, estimator, x, y)
