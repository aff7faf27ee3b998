"""`mlfit loss`: the loss of another program's predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mlfit.catalogue import LOSSES
from mlfit.core.models.estimator import require_option
from mlfit.core.models.losses import Loss
from mlfit.core.models.registry import estimator_class
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.pipeline.arguments import Specs, choice, texts
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.collect import fitted, in_shown_order, report_on
from mlfit.pipeline.data_options import DataOptions, Reading, Values
from mlfit.pipeline.execute import scan
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.summarise import Job

if TYPE_CHECKING:
    from typing_extensions import Unpack


@quietly
def loss(
    settings: Settings,
    /,
    kind: str,
    data: Any,
    *,
    predicted: Specs,
    target: Specs | Values = None,
    **shared: Unpack[DataOptions],
) -> Report:
    """The squared, cross-entropy or density loss of predictions that another program made."""
    name, specs = choice(kind, LOSSES, "loss"), (*texts(predicted), *texts(target))
    require_option(bool(texts(predicted)), "name the predictions with --predicted")
    with Input(Reading.of(shared), data, specs, several=len(specs) > 1) as source:
        x, y = source.dataset.select(texts(predicted)), source.dataset.select(texts(target))
        estimator: Loss = estimator_class(name)(len(x))
        estimator.require_targets(len(y))
        (outcome,) = scan(source, [Job(Binding.of(source, estimator, x, y), [estimator])], settings)
        results = in_shown_order(source, [outcome], [fitted(source, outcome, settings)])
        return report_on(source, "loss", {}, results)
