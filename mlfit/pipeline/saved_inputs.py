"""The inputs of a saved regression, read from a file, for new targets to be drawn on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block, Segments
from mlfit.core.data.variables import Schema
from mlfit.core.results.result import Notice, Result
from mlfit.pipeline.apply_models import Applied
from mlfit.pipeline.execute import scan
from mlfit.pipeline.parsers import whole
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_models import Member, Saved
from mlfit.pipeline.summarise import Job


def inputs_of(
    saved: Saved, data: Any, given: Mapping[str, Any], settings: Settings, notices: list[Notice]
) -> Iterator[tuple[Result, Schema, Block]]:
    """Each fit with its group's rows, a weighted one as often as it counts."""
    (member,), reading = saved.members, saved.reading({**given, "dask": None})
    with saved.open(reading, data, targets=False) as source:
        applied = Applied(saved, member, source, targets=False)
        job = Job(applied.binding, [], keeps_rows=True)
        (outcome,) = scan(source, [job], replace(settings, panels=False))
        notices += source.dataset.notices
    assert outcome.part.rows
    rows, schema = outcome.part.rows.gather(), replace(applied.binding.schema, y=member.schema().y)
    if rows.has_fractions.any():
        raise saved.refusal(
            "its weights are precisions, which simulate cannot repeat; fit it with --let "
            "'variance=v/COLUMN' instead"
        )
    if rows.n.max(initial=0) > limits.DATASET_SIZE:
        raise saved.refusal(f"the rows are past simulate's limit of {limits.DATASET_SIZE:,}")
    groups = {applied.key(group): group for group in rows.segments.filled.tolist()}
    for key, result in member.fitted.items():
        if key not in groups:
            raise saved.refusal(f"the data has no complete row for {result.subject}")
        own = rows.dataset(groups[key])
        copies = np.arange(len(own)).repeat(own.row_weights.astype(int))
        yield (
            result,
            schema,
            replace(own.take(copies, Segments(np.array([len(copies)]))), weights=None),
        )


def bare_series(member: Member, sizes: Sequence[int]) -> Iterator[tuple[Result, Schema, Block]]:
    """For one series with no inputs, which needs only a length."""
    for result in member.fitted.values():
        for size in sizes or [whole(result.n, "the model's n", 1, limits.DATASET_SIZE)]:
            yield result, member.schema(), Block(Segments(np.array([size])), ())
