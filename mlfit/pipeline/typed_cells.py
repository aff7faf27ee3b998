"""The columns and values that `--baseline` and `--at` name, as a model's inputs have them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mlfit.errors import InputError, UsageError, listed, quoted, require_option, typed_as
from mlfit.pipeline.choose_columns import Input
from mlfit.reading.columns.chunk_values import as_label
from mlfit.reading.columns.column import AsLabels, Calculation, Column, Test


def baselines(
    source: Input,
    typed: Mapping[str, str],
    columns: Sequence[Column],
    classes: Sequence[Column] = (),
) -> dict[str, str]:
    """By the names of those of the `columns` that hold labels. `year` stands for `label(year)`."""
    labelled, found = (
        [each for each in columns if typed and source.takes_for_labels(each)] + [*classes],
        {},
    )
    for name, label in typed.items():
        index = _index(source, name)
        own = [
            e
            for e in labelled
            if index in (e.index, *(p.index for p in e.parts[:1] if not e.parts[1:]))
        ]
        if not own:
            others = (
                f"Those are {listed([each.name for each in labelled])}"
                if labelled
                else "There is none"
            )
            raise InputError(f"--baseline: {quoted(name)} is no input that holds labels. {others}")
        found[own[0].name] = label
    return found


def point(
    source: Input, typed: Mapping[str, str], columns: Sequence[Column], numbers: Sequence[Column]
) -> dict[str, Any]:
    """For each of some inputs, and of other `numbers`. A computed one may be given by its parts."""
    cells = dict(zip((_index(source, name) for name in typed), typed.values(), strict=True))
    parts = list(dict.fromkeys(part.name for each in (*columns, *numbers) for part in each.parts))
    known = {index for each in (*columns, *numbers) for index in _indices(each)}
    for name in typed:
        if _index(source, name) not in known:
            raise InputError(
                f"--at: {quoted(name)} is no input. The inputs are {listed(parts) or 'none'}"
            )

    def label(column: Column) -> str:
        if column.index in cells:
            return cells[column.index]
        if isinstance(column.recipe, AsLabels):
            return label(column.recipe.column)
        return as_label(number(column))

    def number(column: Column) -> float:
        recipe = column.recipe
        if column.index in cells:
            return _number(source, column, cells[column.index])
        if recipe is None:
            example = typed_as(f"{column.name}=VALUE")
            raise UsageError(f"--at needs a value for every input: add --at {example}")
        if isinstance(recipe, Test):
            return float(label(recipe.column) == recipe.condition.value)
        operands = [np.float64(number(each)) for each in recipe.inputs]
        if isinstance(recipe, Calculation):
            value = recipe.formula.value(dict(zip(recipe.formula.names, operands, strict=True)))
        else:
            value = math.prod(operands)
        require_option(math.isfinite(value), f"--at: {quoted(column.name)} is undefined there")
        return float(value)

    found = {
        each.name: (label if source.takes_for_labels(each) else number)(each) for each in columns
    }
    return {each.name: number(each) for each in numbers} | found


def _index(source: Input, name: str) -> int | None:
    with suppress(InputError):
        return source.dataset.find(name).index
    return None


def _indices(column: Column) -> list[int]:
    inputs = column.recipe.inputs if column.recipe else ()
    return [column.index, *(index for each in inputs for index in _indices(each))]


def _number(source: Input, column: Column, cell: str) -> float:
    """As Python writes one, or else as the column's own cells are, with their unit."""
    for text in (
        cell,
        source.profile(column).format.value(cell),
        {"true": 1, "false": 0}.get(cell.lower()),
    ):
        with suppress(TypeError, ValueError):
            if math.isfinite(value := float(text)):  # type: ignore[arg-type]
                return value
    raise UsageError(f"--at: {quoted(column.name)} holds numbers, which {quoted(cell)} is not")
