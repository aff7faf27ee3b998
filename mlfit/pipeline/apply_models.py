"""Applying a saved member's models, group by group, to blocks of new rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from mlfit.core.data.block import Block
from mlfit.core.models.model import Model
from mlfit.core.numerics.arrays import Array
from mlfit.errors import FitError
from mlfit.pipeline.bind_columns import Binding
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.saved_models import GroupKey, Member, Saved
from mlfit.records import dataclass


@dataclass(frozen=True)
class Answered:
    """The rows of one group that its model has an answer for."""

    group: int
    model: Model
    block: Block
    rows: Array  # their places in the whole block


class Applied:
    def __init__(self, saved: Saved, member: Member, source: Input, *, targets: bool) -> None:
        self.member = member
        self.binding: Binding = member.bind(source, targets=targets)
        schema = (
            self.binding.schema if targets else replace(self.binding.schema, y=member.schema().y)
        )
        self.models: Mapping[GroupKey, Model | FitError] = member.models(schema)
        ids = saved.group_ids(source, member)
        self._keys = None if ids is None else {group: key for key, group in ids.items()}

    def key(self, group: int) -> GroupKey | None:
        """The saved group that serves a group of the new data."""
        return () if self._keys is None else self._keys.get(group)

    def parts(self, block: Block) -> Iterator[Answered]:
        """A sequential model's `block` must be linked."""
        for group in block.segments.filled.tolist():
            key = self.key(group)
            if key is not None and isinstance(model := self.models[key], Model):
                own, span = block.dataset(group), block.segments.span(group)
                covered, rows = model.covers(own), np.arange(span.start, span.stop)
                if not covered.all():
                    own, rows = own.where(covered), rows[covered]
                yield Answered(group, model, own, rows)
