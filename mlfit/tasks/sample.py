"""`mlfit sample`: rows drawn from a saved distribution."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mlfit.core.data.block import LABEL, Segments
from mlfit.core.data.variables import MISSING, Coded, Labels, Schema, Variable
from mlfit.core.models.model import Sampling
from mlfit.core.numerics.arrays import Array, quietly
from mlfit.core.results.result import Notice
from mlfit.core.results.row_stream import Stream, StreamColumn
from mlfit.errors import FitError, require_option
from mlfit.options import Draws
from mlfit.pipeline.arguments import seed_or_fresh, values
from mlfit.pipeline.collect import abridged
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_models import GroupKey, Member, ModelSource, Saved

_CELLS_IN_BLOCK = 1 << 18


@quietly
def sample(settings: Settings, model: ModelSource, **given: Any) -> Stream:
    """Each row draws its group, in proportion to the groups' sizes, and then its values."""
    draws = values(Draws, given)
    total, seed = draws.n or 0, seed_or_fresh(draws.seed)
    require_option(total > 0, "say how many rows to draw with -n")
    saved = Saved.load(model).for_new_rows(given)
    random = np.random.Generator(np.random.SFC64(seed))
    sizes: dict[GroupKey, float] = {}
    for member in saved.members:
        sizes |= {key: max(sizes.get(key, 0), each.n) for key, each in member.fitted.items()}
    if not sizes:
        raise saved.refusal("it holds no fitted model")
    keys, shares = list(sizes), np.array(list(sizes.values())) / sum(sizes.values())
    drawers = [_drawer(saved, member, keys, random) for member in saved.members]
    labels = [Labels() for _ in saved.group_by]
    codes = [
        np.array([MISSING if key[at] is None else each.code(str(key[at])) for key in keys])
        for at, each in enumerate(labels)
    ]
    names = [*saved.group_by, *(each.name for member in saved.members for each in _drawn(member))]

    def blocks() -> Iterator[Sequence[StreamColumn]]:
        step = max(_CELLS_IN_BLOCK // len(names), 256)
        for done in range(0, total, step):
            size = min(step, total - done)
            ids = random.choice(len(keys), size, p=shares) if len(keys) > 1 else np.zeros(size, int)
            order, segments = Segments.sorting(ids, len(keys))
            groups = [Coded(own[ids], each.names) for own, each in zip(codes, labels, strict=True)]
            yield [*groups, *(column for draw in drawers for column in draw(order, segments))]
            settings.progress(done + size, "rows", (done + size) / total)

    unfitted = abridged(
        Notice("no-model", f"{result.subject} has no fit, so nothing was drawn for it")
        for member in saved.members
        for result in member.results.values()
        if result.error
    )
    return Stream(names, blocks(), unfitted, seed)


def _drawn(member: Member, schema: Schema | None = None) -> list[Variable]:
    """Its columns, and then the labels of any random effects, which are numbered."""
    schema = schema or member.schema()
    labels = (each for role, each in schema.context.items() if role.startswith(LABEL))
    return [*schema.x, *(Variable(each.name) for each in labels)]


def _drawer(
    saved: Saved, member: Member, keys: Sequence[GroupKey], random: np.random.Generator
) -> Callable[[Array, Segments], list[StreamColumn]]:
    schema, samplers = member.schema(), {}
    for key, model in member.models(schema).items():
        if isinstance(model, Sampling):
            samplers[key] = model.sampler(random)
        elif key in member.fitted:
            reason = (
                model
                if isinstance(model, FitError)
                else f"this {member.first.model} model depends on other columns, so it is no "
                "distribution to draw rows from"
            )
            raise saved.refusal(f"{member.results[key].subject}: {reason}")
    variables = _drawn(member, schema)

    @quietly
    def draw(order: Array, segments: Segments) -> list[StreamColumn]:
        columns = [
            np.full(len(order), np.nan if each.labels is None else MISSING) for each in variables
        ]
        for group in segments.filled.tolist():
            if sampler := samplers.get(keys[group]):
                rows = order[segments.span(group)]
                for column, drawn in zip(columns, sampler(len(rows)), strict=True):
                    column[rows] = drawn
        return [
            column if each.labels is None else Coded(column, each.labels.names)
            for column, each in zip(columns, variables, strict=True)
        ]

    return draw
