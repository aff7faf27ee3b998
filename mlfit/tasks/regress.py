"""`mlfit regress`, `classify` and `loss`: one model of some columns given others."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from mlfit.catalogue import CLASSIFIERS, LOSSES, build, estimator_class
from mlfit.core.models.estimator import Estimator, require_option
from mlfit.core.models.losses import Loss
from mlfit.core.models.regression.nonlinear import Nonlinear
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.result import Notice, Report
from mlfit.errors import InputError, UsageError, quoted
from mlfit.pipeline.arguments import (
    Assignments,
    Names,
    assignments,
    choice,
    finite,
    given,
    require_taken,
    texts,
    whole,
)
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import DataOptions, Input, Reading
from mlfit.pipeline.collect import fitted, report_on
from mlfit.pipeline.summarise import Job, scan
from mlfit.plots.common import first_few, subjects
from mlfit.plots.regression import supervised_panels
from mlfit.reading.dataset import Column

if TYPE_CHECKING:
    from typing_extensions import Unpack

_BARE_PI = re.compile(r"(?<!`)\bpi\b(?!`)")
_SHADOWED_PI = Notice("shadowed-column", "pi is the constant here; write the column as `pi`")


@quietly
def regress(
    data: Any,
    *,
    target: Names,
    inputs: Names = None,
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
    if not isinstance(estimator, Nonlinear):
        return _fit_targets("regress", data, reading, estimator, options, target, inputs)

    require_option(not texts(inputs), "--formula names its own inputs, so it takes no -x")
    with reading.open(data, [*_required(target), *estimator.columns], several=True) as source:
        y = source.dataset.select(texts(target))
        require_option(len(y) == 1, "--formula takes one -y column")
        for parameter in estimator.start:
            require_option(
                parameter not in source.dataset.header,
                f"--start: {quoted(parameter)} is a column's name; call the parameter something"
                " else",
            )
        if "pi" in source.dataset.header and _BARE_PI.search(str(formula)):
            source.notices.append(_SHADOWED_PI)
        try:
            x = [source.dataset.find(name) for name in estimator.columns]
        except InputError as error:
            raise InputError(f"{error} If it is a parameter, give it in --start") from None
        return _report("regress", source, estimator, options, x, y)


@quietly
def classify(
    data: Any,
    *,
    target: Names,
    inputs: Names = None,
    model: str | None = None,
    shrinkage: float = 0.0,
    ridge: float = 0.0,
    folds: int | None = None,
    seed: int | None = None,
    **shared: Unpack[DataOptions],
) -> Report:
    """Fit the probability of each class given the inputs: qda (default), lda, naive or softmax."""
    name = choice(model or "qda", CLASSIFIERS, "-m")
    options = given(
        shrinkage=finite(shrinkage, "--shrinkage"),
        ridge=finite(ridge, "--ridge"),
        folds=folds is not None and whole(folds, "--folds", 2),
        seed=seed is not None and whole(seed, "--seed", 0),
    )
    require_taken(options, [name])
    return _fit_targets(
        "classify", data, Reading.of(shared), build(name, options), options, target, inputs
    )


@quietly
def loss(
    kind: str, data: Any, *, predicted: Names, target: Names = None, **shared: Unpack[DataOptions]
) -> Report:
    """The squared, cross-entropy or density loss of predictions that another program made."""
    name, specs = choice(kind, LOSSES, "loss"), (*texts(predicted), *texts(target))
    require_option(bool(texts(predicted)), "name the predictions with --predicted")
    with Reading.of(shared).open(data, specs, several=len(specs) > 1) as source:
        x, y = source.dataset.select(texts(predicted)), source.dataset.select(texts(target))
        estimator: Loss = estimator_class(name)(len(x))
        estimator.require_targets(len(y))
        (outcome,) = scan(source, [Job(Binding.of(source, estimator, x, y), [estimator])])
        return report_on(source, "loss", {}, fitted(source, outcome).values())


def _required(target: Names) -> tuple[str, ...]:
    require_option(bool(texts(target)), "name the target with -y")
    return texts(target)


def _fit_targets(
    command: str,
    data: Any,
    reading: Reading,
    estimator: Estimator[Any],
    options: Mapping[str, Any],
    target: Names,
    inputs: Names,
) -> Report:
    with reading.open(data, (*_required(target), *texts(inputs)), several=True) as source:
        y = source.dataset.select(texts(target))
        estimator.target_cells(len(y))
        x = source.dataset.select(texts(inputs)) or source.other_columns(
            y, estimator.inputs, together=True
        )
        return _report(command, source, estimator, options, x, y)


def _report(
    command: str,
    source: Input,
    estimator: Estimator[Any],
    options: Mapping[str, Any],
    x: Sequence[Column],
    y: Sequence[Column],
) -> Report:
    for column in y:
        if any(column.index == each.index for each in x):
            raise UsageError(f"{quoted(column.name)} cannot be both a target and an input")
    (outcome,) = scan(source, [Job(Binding.of(source, estimator, x, y), [estimator])])
    results = fitted(source, outcome)
    draw = partial(supervised_panels, level=source.reading.level)
    panels = first_few(subjects(outcome, results), len(results), draw)
    return report_on(source, command, options, results.values(), panels)
