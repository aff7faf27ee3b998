"""`mlfit classify`: the probability of each class, given the inputs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mlfit.catalogue import CLASSIFIERS
from mlfit.core.models.registry import build
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.pipeline.arguments import Specs, choice, finite, given, require_taken, texts, whole
from mlfit.pipeline.bind_columns import asked_columns
from mlfit.pipeline.bind_targets import chosen_inputs, open_with_target, target_job
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.data_options import ClusterOptions, Reading, Values
from mlfit.pipeline.execute import scan
from mlfit.pipeline.likelihood_arguments import Formulas, interval_options, parameter_options
from mlfit.pipeline.run_settings import Settings
from mlfit.plots import panels_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


@quietly
def classify(
    settings: Settings,
    /,
    data: Any,
    *,
    target: Specs | Values,
    inputs: Specs = None,
    model: str | None = None,
    shrinkage: float = 0.0,
    ridge: float = 0.0,
    folds: int | None = None,
    seed: int | None = None,
    derive: Formulas = None,
    interval: str | None = None,
    run: str | int | None = None,
    trials: int | None = None,
    **shared: Unpack[ClusterOptions],
) -> Report:
    """Fit the probability of each class given the inputs: qda (default), lda, naive or softmax."""
    name = choice(model or "qda", CLASSIFIERS, "-m")
    options = given(
        shrinkage=finite(shrinkage, "--shrinkage"),
        ridge=finite(ridge, "--ridge"),
        folds=folds is not None and whole(folds, "--folds", 2),
        seed=seed is not None and whole(seed, "--seed", 0),
    )
    options |= parameter_options(derive=derive) | interval_options(interval, run, trials)
    require_taken(options, [name])
    reading, estimator = Reading.of(shared, takes_dask=True), build(name, options)
    with open_with_target(
        reading, data, target, [*texts(inputs), *asked_columns(estimator)]
    ) as source:
        y = source.dataset.select(texts(target))
        estimator.target_cells(len(y))
        x, effects = chosen_inputs(source, estimator, y, inputs)
        options |= given(effects=effects)
        if run is not None:
            options["run"] = source.dataset.select(texts(run))[0].name
        (outcome,) = scan(source, [target_job(source, build(name, options), x, y)], settings)
        table = fitted(source, outcome, settings)
        panels = panels_of(settings, "classify", source, [outcome], [table])
        return report_on(
            source, "classify", options, in_shown_order(source, [outcome], [table]), panels
        )
