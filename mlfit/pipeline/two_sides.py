"""Which old sample `diff` compares with which new one: from two inputs, or by a column's labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlfit import limits
from mlfit.core.data.block import Block
from mlfit.core.data.variables import Labels
from mlfit.core.numerics.arrays import Array, objects
from mlfit.core.results.result import Notice
from mlfit.errors import InputError, UsageError, counted, quoted, suggestion, typed_as
from mlfit.pipeline.arguments import Reading, if_set
from mlfit.pipeline.choose_columns import Input
from mlfit.pipeline.measurements import Measurements
from mlfit.pipeline.parsers import texts
from mlfit.pipeline.run_settings import Settings
from mlfit.reading.cells.kinds import normal_label
from mlfit.reading.cells.label_values import Spellings
from mlfit.reading.columns.column import Column
from mlfit.reading.columns.label_codes import group_order
from mlfit.reading.columns.row_filter import Condition
from mlfit.reading.formats.benchmarks.measurements import NAME
from mlfit.records import dataclass


@dataclass(frozen=True)
class Side:
    """`rows` has a dataset for each column and group, and `missing` a count."""

    rows: Block
    missing: Array
    groups: Array  # the group that stands on this side of each comparison


@dataclass(frozen=True)
class Sides:
    """Each column is compared once for each row of `labels`."""

    old: Side
    new: Side
    columns: list[str]
    group_names: list[str]
    labels: Array  # (comparisons, group names), sorted
    options: Mapping[str, Any]
    notices: list[Notice]
    all_ran: bool  # on the new side


@dataclass(frozen=True)
class Asked:
    reading: Reading
    columns: Sequence[str]
    run: str | None


def of_two_inputs(old: Any, new: Any, asked: Asked, settings: Settings) -> Sides:
    run_labels, named = Labels(), [*asked.columns, *filter(None, [asked.run])]
    with Input(asked.reading, old, named, bool(asked.run)) as first:
        if first.dataset.is_benchmark_export:
            new = first.dataset.name_benchmarks(texts(asked.run), beside=new)
        columns, run = chosen(first, asked, None)
        before = Measurements.read(first, columns, run, run_labels, settings)
        options = recorded(first, run)
        second, after = _read_alike(first, new, columns, run, run_labels, settings)
    group_names = [column.name for column in first.group_by]
    notices = [*first.dataset.notices, *first.notices, *second.dataset.notices]
    notices += _unit_doubts(second)
    labels, olds, news = first.groups.labels(), first.sorted_groups, first.sorted_groups
    if (
        group_names == [NAME]
        and first.dataset.is_benchmark_export
        and len(labels) == 2
        and not any(np.ptp(side.groups) for side in (before, after))
    ):
        olds, news = before.groups[:1], after.groups[:1]
        names = " with ".join(quoted(str(labels[each[0], 0])) for each in (olds, news))
        notices.append(Notice("renamed", f"compared {names}, the only benchmarks", is_note=True))
    return Sides(
        Side(*before.samples(len(labels)), olds),
        Side(*after.samples(len(labels)), news),
        [column.name for column in columns],
        group_names,
        labels[news],
        options,
        notices,
        second.all_ran,
    )


def _read_alike(
    first: Input,
    data: Any,
    columns: Sequence[Column],
    run: Column | None,
    run_labels: Labels,
    settings: Settings,
) -> tuple[Input, Measurements]:
    """The new side is read as the old was: by its columns' names, and in its units."""
    options, group_names = recorded(first, run), [column.name for column in first.group_by]
    reading = replace(
        first.reading,
        group_by=tuple(group_names),
        weights=texts(options.get("weights")),
        where=tuple(map(Condition.parse, options.get("where", ()))),
        options=first.reading.options.changed(unit=tuple(options.get("unit", ()))),
    )
    named = [column.name for column in (*columns, *filter(None, [run]))]
    with Input(reading, data, named, len(first.dataset.header) > 1) as second:
        find = second.dataset.find
        second.group_by, second.groups = list(map(find, group_names)), first.groups
        same = [find(column.name) for column in columns]
        return second, Measurements.read(second, same, run and find(run.name), run_labels, settings)


def of_labels(data: Any, by: str, baseline: str | None, asked: Asked, settings: Settings) -> Sides:
    named = [*asked.columns, by, *filter(None, [asked.run])]
    with Input(asked.reading, data, named, several=True) as source:
        source.dataset.name_benchmarks([by, *texts(asked.run)])
        variant = one_column(source, by, "--by")
        columns, run = chosen(source, asked, variant)
        source.group_by = [*source.group_by, variant]
        rows = Measurements.read(source, columns, run, Labels(), settings)
        options = recorded(source, run)
        options["group_by"] = options["group_by"][:-1]
    labels, notices = source.groups.labels(), [*source.dataset.notices, *source.notices]
    _, first_rows = np.unique(rows.groups, return_index=True)
    variants = dict.fromkeys(labels[rows.groups[np.sort(first_rows)], -1].tolist())
    if variants.pop(None, True) is None:
        unlabelled = int(np.equal(labels[:, -1], np.array(None))[rows.groups].sum())
        message = f"left out {counted(unlabelled, 'row')} with no {quoted(variant.name)}"
        notices.append(Notice("no-label", message))
    reference = _baseline(list(variants), baseline, variant, source)
    ids = {key: at for at, key in enumerate(map(tuple, labels.tolist()))}
    groups = dict.fromkeys(key[:-1] for key in ids)
    if len(groups) * (len(variants) - 1) > limits.GROUPS:
        raise InputError(f"-g and --by make more comparisons than the limit of {limits.GROUPS:,}")
    keys = [(*group, each) for group in groups for each in variants if each != reference]
    wanted = objects(label for key in keys for label in key).reshape(len(keys), -1)
    order, nobody = group_order(wanted), len(ids)
    samples = rows.samples(nobody + 1)
    return Sides(
        Side(*samples, np.array([ids.get((*key[:-1], reference), nobody) for key in keys])[order]),
        Side(*samples, np.array([ids.get(key, nobody) for key in keys])[order]),
        [column.name for column in columns],
        [column.name for column in source.group_by],
        wanted[order],
        {**if_set(**options), "by": variant.name, "baseline": reference},
        notices,
        source.all_ran,
    )


def chosen(source: Input, asked: Asked, by: Column | None) -> tuple[list[Column], Column | None]:
    """The columns to compare, and that of the runs. An export settles what was not asked."""
    run = one_column(source, asked.run, "--run") if asked.run else None
    columns, keys = source.dataset.select(asked.columns), list(filter(None, [by, run]))
    columns = columns or source.times()
    source.group_by_benchmark()
    if by and (by == run or by in source.group_by):
        raise UsageError(f"--by takes {quoted(by.name)}, so -g and --run cannot have it too")
    if any(column.is_range for column in columns):
        raise UsageError("diff compares values, not ranges")
    return columns or source.other_columns(keys, "numbers", together=True, booleans=True), run


def recorded(source: Input, run: Column | None) -> dict[str, Any]:
    """A unit that was found in a column is recorded as that column's alone."""
    found = (f"{name}={unit}" for name, unit in source.dataset.inferred_units().items())
    units = sorted([*source.reading.options.unit, *found])
    return source.recorded() | if_set(unit=units, run=run and run.name)


def one_column(source: Input, spec: str, option: str) -> Column:
    if len(found := source.dataset.select([spec])) != 1:
        raise UsageError(f"{option} takes one column")
    return found[0]


def _baseline(variants: list[str], typed: str | None, column: Column, source: Input) -> str:
    where = f"{source.dataset.source}: column {quoted(column.name)}"
    if len(variants) < 2:
        held = f"only the label {quoted(variants[0])}" if variants else "no label"
        raise InputError(f"{where} has {held}, and --by needs two to compare")
    if typed is None:
        return variants[0]
    (label,) = Spellings(variants).respelt([normal_label(typed)])
    if label not in variants:
        raise InputError(
            f"{where} has no label {quoted(label)} for --baseline.{suggestion(label, variants)}"
        )
    return label


def _unit_doubts(new: Input) -> list[Notice]:
    """The old side's units were given to the new one, so any that it found are its own."""
    return [
        Notice(
            "unit-differs",
            f"column {quoted(name)} is in {unit} here, and the old side was taken to be too;"
            f" --unit {typed_as(unit)} confirms that, and another unit converts to it",
            new.dataset.source,
        )
        for name, unit in new.dataset.inferred_units().items()
    ]
