"""The one job of a model of some columns given others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from mlfit.core.models.estimator import Estimator
from mlfit.core.results.result import Notice
from mlfit.errors import UsageError, quoted, require_option, typed_as
from mlfit.options import Subject
from mlfit.pipeline.arguments import Reading
from mlfit.pipeline.bind_columns import Binding, asked_columns, other_uses
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.summarise import Job
from mlfit.reading.columns.column import Column


def open_with_target(reading: Reading, data: Any, subject: Subject, estimator: Estimator) -> Input:
    require_option(bool(subject.target), "name the target with -y")
    columns = (*subject.target, *subject.inputs, *asked_columns(estimator))
    return Input(reading, data, columns, several=True)


def chosen_inputs(
    source: Input, estimator: Estimator, y: Sequence[Column], inputs: Sequence[str]
) -> tuple[list[Column], list[list[int]]]:
    """With no `inputs`, they are all the columns that have no other use.

    Where a text input is in a product, each effect is given too, by its inputs' places.
    """
    if not inputs:
        used = [*y, *other_uses(source, estimator), *source.group_by]
        used += filter(None, [source.weights])
        has_any = any(
            column not in [part for each in used for part in each.parts]
            for column in source.dataset.columns
        )
        is_optional = (
            estimator.is_conditional
            and (estimator.needs_rows or estimator.spec.model.is_dependent)
            and (estimator.spec.model.let or not has_any)
        )
        return [] if is_optional else source.other_columns(
            used, estimator.inputs, together=True
        ), []
    source.notices += _sums_among(source, source.dataset.select(inputs))
    effects = [each for spec in inputs for each in source.dataset.factors(spec)]
    for at, factors in enumerate(effects):
        if factors[1:] and (
            estimator.inputs == "numbers" or not any(map(source.takes_for_labels, factors))
        ):
            effects[at] = [source.dataset.find(":".join(each.name for each in factors))]
    x = list(dict.fromkeys(chain.from_iterable(effects)))
    places = [list(each) for each in dict.fromkeys(tuple(map(x.index, each)) for each in effects)]
    return x, places if any(each[1:] for each in places) else []


def _sums_among(source: Input, inputs: Sequence[Column]) -> Iterator[Notice]:
    """In R's formulas, a plus lists the inputs."""
    for column in inputs:
        terms = [each.strip() for each in column.name.split("+")]
        if (
            column.recipe
            and terms[1:]
            and all(each.strip("`") in source.dataset.header for each in terms)
        ):
            one, apart = typed_as(column.name), typed_as(",".join(terms))
            message = f"-x {one} is one input, their sum; -x {apart} gives each a coefficient"
            yield Notice("summed-inputs", message, is_note=True)


def target_job(
    source: Input, estimator: Estimator, x: Sequence[Column], y: Sequence[Column]
) -> Job:
    for column in y:
        if any(column.index == each.index for each in x):
            raise UsageError(f"{quoted(column.name)} cannot be both a target and an input")
    source.notices += source.dataset.doubts_about_inputs(x)
    return Job(Binding.of(source, estimator, x, y), [estimator])
