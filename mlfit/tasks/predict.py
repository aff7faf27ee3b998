"""`mlfit predict`: one output row for each input row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit.core.data.block import Segments
from mlfit.core.data.variables import MISSING, Coded, Labels
from mlfit.core.models.model import Model
from mlfit.core.models.protocols import linker_of
from mlfit.core.numerics.arrays import Array, appended, quietly
from mlfit.core.results.parameter_names import indexed
from mlfit.core.results.result import Notice
from mlfit.core.results.row_stream import Copied, Stream, StreamColumn
from mlfit.errors import InputError, UsageError, counted, listed, require_option
from mlfit.pipeline.apply_models import Applied
from mlfit.pipeline.bind_columns import SortedRows
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.parsers import texts
from mlfit.pipeline.run_settings import Settings
from mlfit.pipeline.saved_models import ModelSource, Saved
from mlfit.reading.columns.column import Column
from mlfit.reading.source_reader import Rows

_ROWS_WRITTEN_AT_ONCE = 16_384  # as text, a whole chunk's answers are several times its size


@quietly
def predict(
    settings: Settings, model: ModelSource, data: Any, copy: bool = True, **given: Any
) -> Stream:
    """`copy` puts the input's own cells before the predictions."""
    require_option(
        not texts(given.get("where")) + texts(given.get("weights")),
        "predict takes no --where or -w",
    )
    saved = Saved.load(model, given).for_new_rows(given)
    with ExitStack() as files:
        source = files.enter_context(
            saved.open(saved.reading(given, ["group_by", "na", "unit"]), data, targets=False)
        )
        predictors = [
            _Predictor(saved, Applied(saved, each, source, targets=False), source)
            for each in saved.members
        ]
        outputs = [name for each in predictors for name in each.names]
        header = source.dataset.header
        inputs = [
            header[each.index] if any(header) else each.name for each in source.dataset.columns
        ]
        warnings = []
        if copy and (repeated := [name for name in outputs if name in inputs]):
            warnings.append(
                Notice(
                    "repeated-name",
                    f"the input has {listed(repeated)} too, so the name comes twice",
                )
            )
        blocks = _blocks(files.pop_all(), source, predictors, copy, warnings, settings)
    return Stream([*inputs, *outputs] if copy else outputs, blocks, warnings)


def _blocks(
    files: ExitStack,
    source: Input,
    predictors: Sequence[_Predictor],
    copy: bool,
    warnings: list[Notice],
    settings: Settings,
) -> Iterator[Sequence[StreamColumn]]:
    def work(rows: Rows) -> tuple[int, int, list[Array | Coded | Copied]]:
        by_group = SortedRows(rows)
        answers = [each.columns(by_group) for each in predictors]
        columns = [column for own, _ in answers for column in own]
        return (
            rows.size,
            max(lacking for _, lacking in answers),
            [*map(Copied, rows.text), *columns],
        )

    targets = [column for each in predictors for column in each.targets.values()]
    request = replace(source.request(copy), lenient=targets)
    in_sequence = any(each.applied.binding.keeps_gaps for each in predictors)
    done = unanswered = 0
    with files:
        for size, lacking, columns in source.dataset.scan(
            request, work, 1 if in_sequence else source.reading.threads
        ):
            done, unanswered = done + size, unanswered + lacking
            settings.progress(done, "rows", source.dataset.share_read())
            for start in range(0, max(size, 1), _ROWS_WRITTEN_AT_ONCE):
                yield [_cut(each, slice(start, start + _ROWS_WRITTEN_AT_ONCE)) for each in columns]
    warnings += source.dataset.notices
    if unanswered and not in_sequence:
        message = (
            f"no prediction for {counted(unanswered, 'complete row')}: the model has no fit for "
            "the group, never saw a label, or is undefined at those inputs"
        )
        warnings.append(Notice("no-prediction", message))


def _cut(column: Array | Coded | Copied, rows: slice) -> StreamColumn:
    if isinstance(column, Copied):
        return Copied(column.strings[rows])
    return Coded(column.codes[rows], column.names) if isinstance(column, Coded) else column[rows]


class _Predictor:
    """One member's output columns: the union of those of its groups' models."""

    def __init__(self, saved: Saved, applied: Applied, source: Input) -> None:
        self.applied, self._level = applied, source.reading.level
        self._link = linker_of(applied.member.estimator)
        models = [each for each in applied.models.values() if isinstance(each, Model)]
        if not models:
            raise saved.refusal(f"{applied.member.name}: {next(iter(applied.models.values()))}")
        schema = applied.binding.schema
        columns = [np.zeros(0, float if each.labels is None else int) for each in schema.variables]
        nothing = schema.block(columns, Segments(np.zeros(1, int)))
        nothing = linker_of(applied.member.estimator)(nothing)
        self._labels: dict[str, Labels | None] = {}
        for model in models:
            for name, column in model.predict(nothing, self._level).items():
                labels = self._labels.setdefault(
                    name, Labels() if isinstance(column, Coded) else None
                )
                if labels is not None and isinstance(column, Coded):
                    labels.codes(column.names)
        index = [applied.member.name] if len(saved.members) > 1 else []
        self.targets = dict(self._present_targets(source))
        residuals = (name.replace("predicted", "residual", 1) for name in self.targets)
        self.names = [indexed(name, *index) for name in (*self._labels, *residuals)]

    def _present_targets(self, source: Input) -> Iterator[tuple[str, Column]]:
        """By the names of their predictions: those that the input has, as numbers."""
        first = self.applied.member.first
        for target in (targets := first.targets or first.columns):
            name = indexed("predicted", *[target] * (len(targets) > 1))
            if self._labels.get(name, True) is None and any(source.dataset.header):
                with suppress(InputError, UsageError):
                    column = source.dataset.find(target)
                    if not column.is_range and all(
                        e.name in source.dataset.header for e in column.parts
                    ):
                        yield name, column

    def columns(self, by_group: SortedRows) -> tuple[list[Array | Coded], int]:
        """The outputs in the order of the input, and how many complete rows have none."""
        selection = by_group.select(self.applied.binding)
        size = by_group.rows.size
        outputs = {
            name: np.full(size, np.nan if labels is None else MISSING)
            for name, labels in self._labels.items()
        }
        for part in self.applied.parts(self._link(selection.block)):
            for name, column in part.model.predict(part.block, self._level).items():
                labels = self._labels[name]
                if isinstance(column, Coded) and labels is not None:
                    column = appended(labels.codes(column.names), MISSING)[column.codes]
                outputs[name][selection.origins[part.rows]] = column
        numbers = [outputs[name] for name, labels in self._labels.items() if labels is None]
        lacking = int(np.isnan(numbers)[:, selection.origins].all(axis=0).sum())
        own = [
            outputs[name] if labels is None else Coded(outputs[name], labels.names)
            for name, labels in self._labels.items()
        ]
        residuals = (
            by_group.rows.numbers[each] - outputs[name] for name, each in self.targets.items()
        )
        return [*own, *residuals], lacking
