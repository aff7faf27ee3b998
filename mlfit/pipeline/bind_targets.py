"""The one job of a model of some columns given others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mlfit.core.models.estimator import Estimator, require_option
from mlfit.errors import UsageError, quoted
from mlfit.pipeline.arguments import Specs, texts
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.data_options import Reading
from mlfit.pipeline.summarise import Job
from mlfit.reading.columns.column import Column


def open_with_target(reading: Reading, data: Any, target: Specs, inputs: Sequence[str]) -> Input:
    require_option(bool(texts(target)), "name the target with -y")
    return Input(reading, data, (*texts(target), *inputs), several=True)


def chosen_job(source: Input, estimator: Estimator[Any], target: Specs, inputs: Specs) -> Job:
    """With no `inputs`, they are all the other columns."""
    y = source.dataset.select(texts(target))
    estimator.target_cells(len(y))
    x = source.dataset.select(texts(inputs))
    return target_job(
        source, estimator, x or source.other_columns(y, estimator.inputs, together=True), y
    )


def target_job(
    source: Input, estimator: Estimator[Any], x: Sequence[Column], y: Sequence[Column]
) -> Job:
    for column in y:
        if any(column.index == each.index for each in x):
            raise UsageError(f"{quoted(column.name)} cannot be both a target and an input")
    source.notices += source.dataset.doubts_about_inputs(x)
    return Job(Binding.of(source, estimator, x, y), [estimator])
